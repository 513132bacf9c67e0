"""The panels of Pipeline health."""

from deploy.grafana.panels import SHARE, Panel, amounts, figure, stacked, with_limit
from deploy.grafana.promql import growth, now, own_rate, quantile, rate, series

_FIRING = 'ALERTS{alertname=~"StreamNb.+", alertstate="firing", model=~"$model|"}'
_LAG = now("consumer_lag_offsets", by="topic")
_LEARNERS = series("role", 'role="learner"')
_FOLLOWERS = series("role", 'role=~"standby|scorer|spamd"')


def vital_signs() -> list[Panel]:
    """With these both dashboards begin."""
    return [
        figure(
            "Alerts",
            "How many are firing. Pipeline health names them; docs/runbook.md says what to do.",
            f"count({_FIRING}) or vector(0)",
            "none",
            ("green", 1, "red"),
        ),
        figure(
            "Learners",
            "There should be one. With none, no label is learned and no measure is exported.",
            f"sum({_LEARNERS}) or vector(0)",
            "none",
            ("red", 1, "green", 2, "orange"),
        ),
        figure(
            "Lag",
            "Offsets of the input topics that have yet to reach the learner.",
            f"sum({_LAG})",
            "short",
            ("green", 10_000, "orange", 100_000, "red"),
        ),
    ]


def rows() -> dict[str, list[Panel]]:
    return {
        "Now": [*vital_signs(), *_figures()],
        "Keeping up": [*_flow(), *_timing()],
        "Trouble": _trouble(),
        "Room": _room(),
        "spamd": _spamd(),
    }


def _figures() -> list[Panel]:
    return [
        figure(
            "Followers",
            "Standbys, scorers and spamd processes that hold a replica of the model.",
            f"sum({_FOLLOWERS}) or vector(0)",
            "none",
        ),
        figure(
            "Throughput",
            "Usable records a second, events and feedback together.",
            f"sum({rate('events_total', by='kind')})",
            "cps",
        ).decimals(1),
        figure(
            "Latency",
            "99 batches in 100 are committed within this time of their oldest record.",
            f"{quantile(0.99, 'end_to_end_seconds')} >= 0",
            "s",
            ("green", 2.5, "orange", 30, "red"),
        ).decimals(1),
        figure(
            "Dead letters",
            "Records in this time range that could not be used.",
            f"sum{growth('dead_letters_total', by='reason')}",
            "short",
            ("green", 1, "orange"),
        ),
        figure(
            "Ledger",
            "How full it is. Once full, the oldest events can no longer get feedback.",
            _fill("ledger_entries", "ledger_capacity_entries"),
            SHARE,
        ),
    ]


def _flow() -> list[Panel]:
    return [
        amounts(
            "Records",
            "A repeat has the id and content of an earlier event. Feedback has no payload.",
            {"{{kind}}": rate("events_total", by="kind")},
            "cps",
            width=12,
        ),
        amounts(
            "Lag by topic",
            "A line that keeps rising means that input comes faster than it is handled.",
            {"{{topic}}": _LAG},
            "short",
            width=12,
        ).axis_soft_max(10),
    ]


def _timing() -> list[Panel]:
    return [
        amounts(
            "End-to-end latency",
            "From the timestamp of a batch's oldest record to its commit; for spamd, to answer.",
            _quantiles("end_to_end_seconds")
            | {"spamd, 99th percentile": quantile(0.99, "spamd_request_seconds")},
            "s",
        ),
        amounts(
            "Commit latency",
            "Writing and committing one transaction. If it rises, look at the brokers.",
            _quantiles("commit_seconds"),
            "s",
        ),
        amounts(
            "Batch size",
            "Records in a transaction. At kafka.batch_records, a process is working flat out.",
            {"mean": f"{own_rate('batch_records_sum')} / {own_rate('batch_records_count')}"},
            "short",
        ),
    ]


def _trouble() -> list[Panel]:
    roles = amounts(
        "Roles and alerts",
        "Processes in each role, restores from the journal, and the alerts that fire.",
        {
            "{{role}}": f"sum by (role) ({series('role')}) > 0",
            "restores": f"ceil(sum(increase({series('restores_total')}[$__rate_interval])))",
            "{{alertname}}": f"count by (alertname) ({_FIRING})",
        },
        "none",
    )
    staleness = amounts(
        "Staleness",
        "How far each follower's replica may be behind, and the longest pause of a run loop.",
        {
            "{{instance}}": series("replica_staleness_seconds"),
            "slowest loop": now("loop_age_seconds"),
        },
        "s",
    )
    return [
        amounts(
            "Dead letters by reason",
            "The dead-letter topic holds each record with its place and the details.",
            {"{{reason}}": rate("dead_letters_total", by="reason")},
            "cps",
        ).axis_soft_max(1),
        stacked(roles),
        with_limit(staleness, "green", 60, "red"),
    ]


def _room() -> list[Panel]:
    def of_processes(expr: str) -> dict[str, str]:
        return {"{{instance}}": f"{expr} and on (job, instance) {series('restores_total')}"}

    fills = {
        "model": now("model_fill_ratio"),
        "ledger": _fill("ledger_entries", "ledger_capacity_entries"),
        "waiting feedback": _fill("waiting_feedback", "waiting_feedback_capacity"),
    }
    return [
        amounts(
            "Fill",
            "A full model merges or drops features. Feedback with no room is dead-lettered.",
            fills,
            SHARE,
            width=6,
        ).axis_soft_max(1),
        amounts(
            "Journal",
            "What a starting process has to read. It falls at each snapshot.",
            {"journal": now("journal_bytes")},
            "bytes",
            width=6,
        ),
        amounts(
            "Memory",
            "Resident memory of each process.",
            of_processes("process_resident_memory_bytes"),
            "bytes",
            width=6,
        ),
        amounts(
            "CPU",
            "A process can use little more than one core. Near 100%, add scorers.",
            of_processes("rate(process_cpu_seconds_total[$__rate_interval])"),
            SHARE,
            width=6,
        ),
    ]


def _spamd() -> list[Panel]:
    requests = own_rate("spamd_requests_total", by="command, outcome")
    return [
        amounts(
            "spamd requests",
            "By command and outcome, and the records that were dropped before reaching Kafka.",
            {
                "{{command}} {{outcome}}": requests,
                "dropped": f"{own_rate('spamd_unpublished_total')} or vector(0)",
            },
            "reqps",
            width=12,
        ),
        amounts(
            "spamd backlog",
            "Mail that has been answered and waits for Kafka, up to spamd.backlog_megabytes.",
            {"backlog": f"sum({series('spamd_backlog_bytes')}) or vector(0)"},
            "bytes",
            width=12,
        ),
    ]


def _quantiles(name: str) -> dict[str, str]:
    return {"median": quantile(0.5, name), "99th percentile": quantile(0.99, name)}


def _fill(used: str, capacity: str) -> str:
    return f"{now(used)} / {now(capacity)}"
