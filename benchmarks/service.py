"""CPU per event through Apache Kafka: the service beside the recipe, Quix Streams and the floor.

Each contender is a process of its own, and only its CPU counts, all threads included. It is
warmed with a few events, then given the rest at once. The service has its default settings:
transactions, journal, ledger, every measure and the mail model. BENCH_CHART names a picture
to draw.
"""

import os
import sys
from functools import partial
from pathlib import Path

from benchmarks.support.chart import draw
from benchmarks.support.harness import ROUNDS, compare
from benchmarks.support.rig import broker, cpu_seconds, events, rig
from tests.support.deployment import until

CLIENTS = ("librdkafka", "kafka-python")
QUIX = Path(sys.prefix, "quix/bin/python")
WARM_UP = 200
SLOW_EVENTS = 6046
"""Peers with river get no more than this, to save time; their cost does not depend on it."""
HEADLINES = ("mail", "SMS")
"""The other workloads are run once."""
WORKLOADS = {
    "mail": ("mail", None, True),
    "unlabeled mail, after 200 labeled": ("mail", None, False),
    "short mail": ("short mail", None, True),
    "SMS": ("SMS", 100_000, True),
    "Chinese reviews": ("Chinese", None, True),
    "posts in 20 classes": ("20 classes", None, True),
}


def _cost(bench, processes, values: list[bytes], is_done=lambda: True) -> list[float]:
    bench.send(values[:WARM_UP])
    bench.wait()
    before = [cpu_seconds(process) for process in processes]
    bench.send(values[WARM_UP:])
    bench.wait()
    until(is_done, pause=0.5)
    spent = [cpu_seconds(process) - then for process, then in zip(processes, before, strict=True)]
    return [seconds / (len(values) - WARM_UP) * 1e6 for seconds in spent]


def ours(address: str, client: str, values: list[bytes]) -> float:
    with rig(address, kafka__client=client) as bench:
        service = bench.deployment.start().becomes("learner")
        return _cost(bench, [service.process], values)[0]


def peer(address: str, kind: str, values: list[bytes]) -> float:
    python = str(QUIX) if kind == "quix" else sys.executable
    with rig(address) as bench:
        command = [python, str(Path(__file__).parent / "support/recipes.py")]
        service = bench.deployment.start(kind, address, bench.deployment.name, command=command)
        return _cost(bench, [service.process], values if kind == "floor" else values[:SLOW_EVENTS])[
            0
        ]


def behind_scorer(address: str, client: str, values: list[bytes]) -> list[float]:
    """The costs of a scorer and of the learner."""
    with rig(address, kafka__client=client) as bench:
        learner, scorer = (
            bench.deployment.start("run", "--role", r) for r in ("learner", "scorer")
        )
        scorer.becomes("scorer")
        is_done = lambda: learner.metric("stream_nb_events_total") == len(values)  # noqa: E731
        return _cost(bench, [scorer.process, learner.process], values, is_done)


def stream(name: str, count: int | None, labeled: bool) -> list[bytes]:
    return [*events(name, WARM_UP), *list(events(name, count, labeled))[WARM_UP:]]


def side_by_side(address: str, title: str) -> dict[str, float]:
    values = stream(*WORKLOADS[title])
    peers = {"floor": "floor (no model)", "recipe": "the recipe"}
    if QUIX.exists():
        peers["quix"] = "the recipe on Quix Streams"
    contenders = {f"run, {client}": partial(ours, address, client, values) for client in CLIENTS}
    contenders |= {shown: partial(peer, address, kind, values) for kind, shown in peers.items()}
    return compare(
        f"Through Kafka: {title}", contenders, rounds=ROUNDS if title in HEADLINES else 1
    )


def scaled_out(address: str, name: str, count: int | None, labeled: bool) -> None:
    values, learner_costs, contenders = stream(name, count, labeled), [], {}

    def scorer(client: str) -> float:
        cost, learner_cost = behind_scorer(address, client, values)
        learner_costs.append(learner_cost)
        return cost

    for client in CLIENTS:
        contenders[f"scorer, {client}"] = partial(scorer, client)
        contenders[f"its learner, {client}"] = learner_costs.pop
        contenders[f"a learner alone, {client}"] = partial(ours, address, client, values)
    compare(
        f"Scaled out: {'labeled' if labeled else 'unlabeled'} {name}",
        contenders,
        rounds=ROUNDS if labeled else 1,
    )


def main(wanted: list[str]) -> None:
    if not QUIX.exists():
        print("Quix Streams is left out: `make bench` installs it")
    with broker() as address:
        costs = {it: side_by_side(address, it) for it in WORKLOADS if not wanted or it in wanted}
        if path := os.environ.get("BENCH_CHART"):
            draw({title: costs[title] for title in HEADLINES}, path)
        if not wanted or "scorers" in wanted:
            scaled_out(address, "SMS", 200_000, False)
            scaled_out(address, "mail", None, False)
            scaled_out(address, "SMS", 100_000, True)
            scaled_out(address, "mail", None, True)


if __name__ == "__main__":
    main(sys.argv[1:])
