"""The shipped alerts and panels, on what the engine exports in the course of whole streams."""

import json
import subprocess

import pytest

from tests.deploy.stack import PROMETHEUS, filled, panel
from tests.support.scenarios import labeling_everything, payments, reporting_missed_spam, scraped
from tests.support.streams import Stream

FIRED = 'group by (alertname) (last_over_time(ALERTS{alertstate="firing", model="m"}[1d]))'


@pytest.fixture
def check(program, tmp_path):
    """Asserts that at the last minute, each query gives series with just these labels."""

    def run(series, expected, step=1):
        """`step` is the number of minutes between samples."""
        ticks = range(max(map(max, series.values())) + 1)
        rules = PROMETHEUS / "alerts.yml"
        used = rules.read_text() + "".join(expected)
        inputs = [
            {"series": name, "values": " ".join(str(values.get(at, "stale")) for at in ticks)}
            for name, values in series.items()
            if name.partition("{")[0] in used
        ]
        queries = [
            {
                "expr": f"group without () ({query})",
                "eval_time": f"{ticks[-1] * step}m",
                "exp_samples": [{"labels": it, "value": 1} for it in labels],
            }
            for query, labels in expected.items()
        ]
        case = {"interval": f"{step}m", "input_series": inputs, "promql_expr_test": queries}
        whole = {"rule_files": [str(rules)], "evaluation_interval": f"{step}m", "tests": [case]}
        (tmp_path / "case.yml").write_text(json.dumps(whole))
        command = [program("promtool"), "test", "rules", tmp_path / "case.yml"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def query(title):
    return filled(panel(title)["targets"][0]["expr"].replace("$__rate_interval", "2m"), "m")


def test_a_site_that_reports_only_missed_spam_sees_no_alarm_and_no_accuracy_of_0(check):
    stream = Stream(evaluation__window=200, decision__loss={})
    series = scraped(stream, reporting_missed_spam(stream, mail()))
    assert stream.engine.measures().window.accuracy == 0
    expected = {
        FIRED: [],
        f"({query('Recent accuracy')}) > 0.8": ['{basis="estimated"}'],
        query("Misses"): ['{basis="ham verdicts overturned"}'],
        query("Accuracy against the baselines"): [],
    }
    check(series, expected)


@pytest.mark.parametrize(
    ("hours", "fired"), [(70, []), (75, ['{alertname="StreamNbLabelsDriedUp"}'])]
)
def test_a_site_with_few_reports_may_go_a_weekend_without_any(check, hours, fired):
    series = {
        'stream_nb_events_total{model="m",kind="unlabeled"}': {at: 500 * at for at in range(hours)},
        'stream_nb_label_delay_seconds_count{model="m"}': dict.fromkeys(range(hours), 50),
        'stream_nb_label_coverage_after_training{model="m"}': dict.fromkeys(range(hours), 0.01),
    }
    check(series, {FIRED: fired}, step=60)


def mail():
    """One spam in seven reads like ham."""
    for n in range(7000):
        label = ("ham", "spam")[n % 2]
        yield {"id": n, "text": "pills" if label == "spam" and n % 7 else "lunch", "label": label}


@pytest.mark.parametrize("change_at", [None, 18_000])
def test_rare_positives_raise_an_alarm_only_when_they_are_lost(check, change_at):
    loss = {"fraud": {"ok": 50}}
    stream = Stream(model__kind="gaussian", classes=["fraud", "ok"], decision__loss=loss)
    events = payments(20_000, ("ok", "fraud"), change_at)
    expected = {
        FIRED: [f'{{alertname="StreamNb{it}"}}' for it in ("Drift", "RecallFell") if change_at],
        query("Recent accuracy"): ['{basis="measured"}'],
        query("Accuracy against the baselines"): ["{}"],
        query("False alarms"): ['{basis="measured"}'],
    }
    check(scraped(stream, labeling_everything(stream, events)), expected)
