"""CPU per event through Apache Kafka: other teams' records by a mapping, beside our own.

The same labeled events are sent in each form, keyed by their ids, to one service that reads them
from three topics in turn. The mapped forms are nested, have the id in the key alone, and so also
get the key as a header on each prediction.
"""

import random
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import orjson

from benchmarks.support.harness import compare, data
from benchmarks.support.rig import PARTITIONS, SOURCES, Rig, broker, cpu_seconds, events, rig
from stream_nb.sources.reader import Event, read
from tests.support.servers.registry import record_of, registry, serializer

CLIENTS = ("librdkafka", "kafka-python")
FORMS = {"events": "our own records", "json": "mapped JSON", "avro": "mapped Avro"}
_AVRO_TYPES = {str: "string", int: "long", float: "double"}


def _tickets() -> Iterator[Event]:
    """The bodies of posts in 20 classes, with three made-up fields.

    With fewer, the journal's snapshots could all fall into the turns of one form.
    """
    rng, posts = random.Random(0), list(read([str(data() / SOURCES["20 classes"])]))
    for post in rng.sample(posts, len(posts)):
        body = post["mail"].partition(b"\n\n")[2].decode("latin-1")
        fields = {"plan": rng.choice("abc"), "zone": rng.choice("nesw"), "seats": rng.randrange(99)}
        yield {"id": post["id"], "text": body, "features": fields, "label": post["label"]}


WORKLOADS: dict[str, tuple[str, Callable[[], Iterable[Any]]]] = {
    "tickets": ("adaptive", _tickets),
    "Electricity": ("adaptive", lambda: read([str(data() / "tables/elec.csv")])),
    "SMS": ("multinomial", lambda: map(orjson.loads, events("SMS", 30_000))),
}
"""Each with its kind of model. The cheaper an event is, the more its mapping shows."""


def _nested(event: Event) -> dict[str, Any]:
    note = {"note": {"body": event["text"]}} if "text" in event else {}
    account = {"account": event["features"]} if "features" in event else {}
    return {"ticket": note | account, "routing": {"queue": event["label"]}}


def _table(event: Event) -> dict[str, Any]:
    text = ["ticket.note.body"] if "text" in event else []
    features = {name: f"ticket.account.{name}" for name in event.get("features", ())}
    return {"id": "@key", "text": text, "features": features, "label": "routing.queue"}


def _schema(value: Any, name: str = "event") -> Any:
    if not isinstance(value, dict):
        return _AVRO_TYPES[type(value)]
    return record_of(name.title(), **{key: _schema(it, key) for key, it in value.items()})


def _own_values(sent: list[Event], ids: list[str]) -> list[bytes]:
    return [orjson.dumps(event | {"id": name}) for event, name in zip(sent, ids, strict=True)]


def _cost(
    bench: Rig, service: Any, topic: str, sent: list[Event], values: list[bytes] | None
) -> float:
    """Each turn has new ids, so that no event is a repeat."""
    ids = [f"event-{bench.sent + number}" for number in range(len(sent))]
    records = zip(values or _own_values(sent, ids), ids, strict=True)
    before = cpu_seconds(service.process)
    for value, key in records:
        bench.producer.produce(bench.deployment.topic(topic), value, key)
    bench.producer.flush()
    bench.sent += len(sent)
    bench.wait()
    return (cpu_seconds(service.process) - before) / len(sent) * 1e6


def side_by_side(address: str, client: str, title: str) -> None:
    kind, source = WORKLOADS[title]
    sent = list(source())
    nested, table = list(map(_nested, sent)), _table(sent[0])
    with rig(address, kafka__client=client, model__kind=kind) as bench, registry() as server:
        deployment = bench.deployment
        to_avro = serializer(server.url, deployment.topic("avro"), _schema(nested[0]))
        values = {"json": list(map(orjson.dumps, nested)), "avro": list(map(to_avro, nested))}
        for short in values:
            deployment.create(short, PARTITIONS)
        tables = {deployment.topic(short): table | {"format": short} for short in values}
        service = deployment.start(input=tables, schema_registry=server.settings).becomes("learner")
        turns = {
            FORMS[it]: partial(_cost, bench, service, it, sent, values.get(it)) for it in FORMS
        }
        for warm_up in turns.values():
            warm_up()
        compare(f"{title}, on {client}", turns)


if __name__ == "__main__":
    with broker() as bootstrap:
        for workload in WORKLOADS:
            for library in CLIENTS:
                if {*sys.argv[1:]} <= {workload, library}:
                    side_by_side(bootstrap, library, workload)
