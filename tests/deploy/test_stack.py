"""Apache Kafka, the compose file's processes and Prometheus, through traffic and a failover."""

import math
import socket
import time
from collections import Counter
from types import SimpleNamespace

import orjson
import pytest

from stream_nb.engine.records.message import encode
from stream_nb.sources.mail.synthetic import generate
from tests.deploy.stack import (
    DASHBOARDS,
    PANELS,
    ROOT,
    ComposeBroker,
    Prometheus,
    arguments,
    feeder_command,
    panel,
)
from tests.support.deployment import Deployment, until
from tests.support.servers.broker import free_port

MAILS = 600
OTHER = {"ham": "spam", "spam": "ham"}


@pytest.fixture(scope="module")
def stack(apache_kafka, program, tmp_path_factory):
    folder, prometheus_program = tmp_path_factory.mktemp("stack"), program("prometheus")
    with ComposeBroker(folder / "kafka") as broker, Deployment(broker.address, folder) as product:
        spamd_port = free_port()
        own = {"spamd__port": spamd_port, "challengers": {"rival": {"kind": "multinomial"}}}
        learner, standby, *_ = services = [
            product.start(*arguments(name), **broker.settings(name), **own)
            for name in ("learner", "standby", "scorer", "spamd")
        ]
        ports = [service.port for service in services]
        with Prometheus(prometheus_program, folder, ports) as prometheus:
            roles = ["learner", "scorer", "spamd", "standby"]
            until(lambda: sorted(service.role for service in services) == roles)
            stack = SimpleNamespace(product=product, prometheus=prometheus, began=time.time())
            feed_for_a_moment(stack, broker)
            stack.midway, stack.fed = settle(stack) - 0.01, labels(stack).keys()
            ping(spamd_port)
            send_through_a_failover(stack, *sorted([learner, standby], key=lambda it: it.role))
            last_change = settle(stack)
            ping(spamd_port)
            # The panels' subqueries look every five seconds, and our range queries every second.
            until(lambda: settle(stack) > last_change + 6, pause=1)
            stack.ended = settle(stack) + 0.01
            yield stack


def feed_for_a_moment(stack, broker):
    command = [*arguments("feeder"), "--rate", "200"]
    feeder = stack.product.start(*command, command=feeder_command(), **broker.settings("feeder"))
    stack.product.read(at_least=200)
    feeder.stop()


def send_through_a_failover(stack, learner, standby):
    records = list(generate(MAILS))
    wrong = [{"id": it["id"], "label": "spam"} for it in records[:9] if it.get("label") == "ham"]
    stack.product.produce(*map(encode, records[: MAILS // 2]), b"not JSON", partition=0)
    settle(stack)
    assert learner.stop() == 0
    drifted = [
        it | {"label": OTHER[it["label"]]} if "label" in it else it for it in records[MAILS // 2 :]
    ]
    stack.product.produce(*map(encode, drifted), *wrong, partition=0)
    standby.becomes("learner")


def ping(port):
    with socket.create_connection(("127.0.0.1", port), 10) as connection:
        connection.sendall(b"PING SPAMC/1.5\r\n\r\n")
        assert b"PONG" in connection.recv(100)


def settle(stack):
    """Wait for a scrape that has every record that was sent, and return its time."""

    def scraped():
        sent = sum(1 for _ in stack.product.messages("events"))
        seen = "sum(stream_nb_events_total) + sum(stream_nb_dead_letters_total)"
        return stack.prometheus.value(
            f"max(timestamp(stream_nb_events_total)) and {seen} == {sent}"
        )

    return until(scraped, pause=0.3)


def labels(stack):
    """The last word on each event, which is None if it has had no label."""
    values = (message.value() for message in stack.product.messages("events"))
    return {it["id"]: it.get("label") for it in map(orjson.loads, filter(is_json, values))}


def is_json(value):
    return value.startswith(b"{")


def confusion_on_the_topics(stack, without=()):
    actual = labels(stack)
    pairs = (
        (actual[it["id"]], it["label"]) for it in stack.product.read() if it["id"] not in without
    )
    return Counter(pair for pair in pairs if None not in pair)


def accuracy_of(confusion):
    return sum(n for (actual, given), n in confusion.items() if actual == given) / confusion.total()


def shown(stack, title, start):
    return result(stack, panel(title)["targets"][0], start)


def result(stack, target, start):
    return stack.prometheus.series(target, stack.product.name, start, stack.ended)


def test_every_query_of_every_panel_has_data(stack):
    empty = []
    for each in PANELS:
        for target in each["targets"]:
            found = result(stack, target, stack.began)
            if not any(math.isfinite(value) for _, points in found for _, value in points):
                empty.append((each["title"], target.get("legendFormat")))
    assert set(empty) <= {("Roles and alerts", "{{alertname}}")}


def test_the_model_can_be_chosen_and_its_drift_is_marked(stack):
    models = stack.prometheus.ask("label/model/values", **{"match[]": "stream_nb_role"})
    assert models == [stack.product.name]
    [marks] = [mark for it in DASHBOARDS for mark in it["annotations"].get("list", [])]
    assert result(stack, marks, stack.midway)


def test_the_accuracy_panel_matches_the_predictions_topic(stack):
    [(_, [(_, accuracy)])] = shown(stack, "Accuracy", stack.began)
    assert accuracy == pytest.approx(accuracy_of(confusion_on_the_topics(stack)), abs=1e-12)


def test_the_tiles_speak_of_mail_and_the_models_stand_side_by_side(stack):
    captions = [
        it["basis"]
        for title in ("False alarms", "Misses")
        for it, _ in shown(stack, title, stack.began)
    ]
    assert captions == ["ham lost", "spam missed"]
    lines = shown(stack, "Accuracy by model", stack.began)
    assert {it["candidate"] for it, _ in lines} == {"main", "rival"}


def test_the_panels_of_a_range_are_exact_across_a_failover_and_corrections(stack):
    expected = confusion_on_the_topics(stack, without=stack.fed)
    cells = shown(stack, "Confusion", stack.midway)
    assert Counter({(it["actual"], it["predicted"]): n for it, [(_, n)] in cells}) == expected
    assert expected.total() == MAILS
    [(_, [(_, accuracy)])] = shown(stack, "Accuracy in range", stack.midway)
    assert accuracy == pytest.approx(accuracy_of(expected))


def test_only_one_process_exports_the_journals_figures(stack):
    def exporters(name):
        [(_, points)] = result(stack, {"expr": f"count(stream_nb_{name})"}, stack.began)
        return max(count for at, count in points if at < stack.midway + 1)

    assert (exporters("restores_total"), exporters("accuracy")) == (4, 1)


def test_every_alert_evaluates_and_the_dead_letter_is_noticed(stack):
    rules = [rule for group in stack.prometheus.ask("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    states = {rule["name"]: rule["state"] for rule in rules}
    assert states["StreamNbDeadLetters"] == "firing"
    assert "firing" not in (states["StreamNbNoLearner"], states["StreamNbStaleReplica"])


def test_the_queries_of_the_docs_have_data(stack):
    examples = (ROOT / "docs/metrics.md").read_text().split("```promql")[1].split("```")[0]
    for query in examples.replace('"stream-nb"', '"$model"').replace("15s", "5s").split("\n\n"):
        assert result(stack, {"expr": query}, stack.began)


def test_logs_are_json_and_hold_no_mail(stack):
    logs = "".join(service.log for service in stack.product.services)
    assert all(orjson.loads(line)["level"] for line in logs.splitlines())
    assert "Learning" in logs
    assert not any(text in logs for text in ("Hello", "office.example", "not JSON"))
