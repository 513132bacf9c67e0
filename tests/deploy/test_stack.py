"""Apache Kafka, the compose file's processes and Prometheus, through traffic and a failover."""

import math
import socket
import time
from collections import Counter
from types import SimpleNamespace

import orjson
import pytest

from stream_nb.engine.records import encode
from stream_nb.sources.synthetic import generate
from tests.deploy.stack import (
    DASHBOARDS,
    PANELS,
    ComposeBroker,
    Prometheus,
    arguments,
    feeder_command,
    panel,
)
from tests.support.broker import free_port
from tests.support.deployment import Deployment, until

MAILS = 600
OTHER = {"ham": "spam", "spam": "ham"}


@pytest.fixture(scope="module")
def stack(apache_kafka, program, tmp_path_factory):
    folder, prometheus_program = tmp_path_factory.mktemp("stack"), program("prometheus")
    with ComposeBroker(folder / "kafka") as broker, Deployment(broker.address, folder) as product:
        spamd_port = free_port()
        learner, standby, *_ = services = [
            product.start(*arguments(name), **broker.settings(name), spamd__port=spamd_port)
            for name in ("learner", "standby", "scorer", "spamd")
        ]
        ports = [service.port for service in services]
        with Prometheus(prometheus_program, folder, ports) as prometheus:
            roles = ["learner", "scorer", "spamd", "standby"]
            until(lambda: sorted(service.role for service in services) == roles)
            stack = SimpleNamespace(product=product, prometheus=prometheus, began=time.time())
            feed_for_a_moment(stack, broker)
            stack.midway, stack.fed = time.time(), labels(stack).keys()
            send_through_a_failover(stack, *sorted([learner, standby], key=lambda it: it.role))
            ping(spamd_port)
            settle(stack)
            time.sleep(5)  # One step of the panels' subqueries.
            ping(spamd_port)
            yield stack


def feed_for_a_moment(stack, broker):
    command = [*arguments("feeder"), "--rate", "200"]
    feeder = stack.product.start(*command, command=feeder_command(), **broker.settings("feeder"))
    stack.product.read(at_least=200)
    feeder.stop()
    settle(stack)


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
    """Wait until Prometheus has seen every record that was sent, for more than a second."""
    sent = sum(1 for _ in stack.product.messages("events"))
    seen = "sum(stream_nb_events_total) + sum(stream_nb_dead_letters_total)"
    until(lambda: stack.prometheus.value(seen) == sent, pause=0.2)
    time.sleep(2.5)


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
    return stack.prometheus.series(panel(title)["targets"][0], stack.product.name, start)


def test_every_query_of_every_panel_has_data(stack):
    empty = []
    for each in PANELS:
        for target in each["targets"]:
            found = stack.prometheus.series(target, stack.product.name, stack.began)
            if not any(math.isfinite(value) for _, points in found for _, value in points):
                empty.append((each["title"], target.get("legendFormat")))
    assert set(empty) <= {("Roles and alerts", "{{alertname}}")}


def test_the_model_can_be_chosen_and_its_drift_is_marked(stack):
    models = stack.prometheus.ask("label/model/values", **{"match[]": "stream_nb_role"})
    assert models == [stack.product.name]
    [marks] = [mark for it in DASHBOARDS for mark in it["annotations"].get("list", [])]
    assert stack.prometheus.series(marks, stack.product.name, stack.midway)


def test_the_accuracy_panel_matches_the_predictions_topic(stack):
    [(_, [(_, accuracy)])] = shown(stack, "Accuracy", stack.began)
    assert accuracy == pytest.approx(accuracy_of(confusion_on_the_topics(stack)), abs=1e-12)


def test_the_panels_of_a_range_are_exact_across_a_failover_and_corrections(stack):
    expected = confusion_on_the_topics(stack, without=stack.fed)
    cells = shown(stack, "Confusion", stack.midway - 1)
    assert Counter({(it["actual"], it["predicted"]): n for it, [(_, n)] in cells}) == expected
    assert expected.total() == MAILS
    [(_, [(_, accuracy)])] = shown(stack, "Accuracy in range", stack.midway - 1)
    assert accuracy == pytest.approx(accuracy_of(expected))


def test_only_one_process_exports_the_journals_figures(stack):
    assert stack.prometheus.value("count(stream_nb_restores_total)") == 3
    assert stack.prometheus.value("count(stream_nb_accuracy)") == 1


def test_every_alert_evaluates_and_the_dead_letter_is_noticed(stack):
    rules = [rule for group in stack.prometheus.ask("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    states = {rule["name"]: rule["state"] for rule in rules}
    assert states["StreamNbDeadLetters"] == "firing"
    assert states["StreamNbNoLearner"] == states["StreamNbStaleReplica"] == "inactive"


def test_logs_are_json_and_hold_no_mail(stack):
    logs = "".join(service.log for service in stack.product.services)
    assert all(orjson.loads(line)["level"] for line in logs.splitlines())
    assert "Learning" in logs
    assert not any(text in logs for text in ("Hello", "office.example", "not JSON"))
