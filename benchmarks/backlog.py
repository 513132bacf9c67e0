"""Backlogs through Apache Kafka: the service's peak memory, and how well time order is kept.

Everything is written before the service starts, except late labels, which come after a restart.
"""

import random
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import chain

import orjson
from confluent_kafka import Producer

from benchmarks.service import CLIENTS
from benchmarks.support.harness import table
from benchmarks.support.rig import PARTITIONS, broker, rig
from tests.support.deployment import until

LARGE_MAILS, LATE_LABELS, MAIL_BYTES = 4000, 2000, 500_000
PER_MILLISECOND = 50


def write(deployment, records: Iterable[tuple[str, dict]], codec: str = "none") -> None:
    """Records are stamped as if they had come live, `PER_MILLISECOND` at a time."""
    producer = Producer({**deployment.client, "compression.type": codec})
    start = int(time.time() * 1000) - 600_000
    for number, (topic, record) in enumerate(records):
        while len(producer) > (200 if "mail" in record else 50_000):
            producer.poll(0.01)
        value, key = orjson.dumps(record), str(record["id"])
        timestamp = start + number // PER_MILLISECOND
        producer.produce(deployment.topic(topic), value, key, timestamp=timestamp)
    producer.flush()


def large_mails(count: int) -> Iterator[tuple[str, dict]]:
    chance = random.Random(0)
    for number in range(count):
        line = " ".join(f"w{chance.randrange(5000)}" for _ in range(12)) + "\n"
        body = line * (MAIL_BYTES // len(line))
        yield "events", {"id": number, "mail": f"Subject: report {number}\n\n{body}"}


def late_labels(events: int, delay: int) -> Iterator[tuple[str, dict]]:
    for number in range(events + delay):
        if number < events:
            yield "events", {"id": number, "text": f"message {number % 1000}"}
        if number >= delay:
            yield "labels", {"id": number - delay, "label": ["ham", "spam"][number % 2]}


def drain(service, records: int) -> str:
    """Wait until the service has read so many records in all, and describe its run."""
    started = time.monotonic()
    until(lambda: service.role and service.metric("stream_nb_events_total") == records, 900, 0.5)
    peak = service.peak_megabytes
    assert service.stop() == 0
    return f"{peak:.0f} MB, {time.monotonic() - started:.0f} s"


def mail(deployment, codec: str) -> str:
    write(deployment, large_mails(LARGE_MAILS), codec)
    return drain(deployment.start(), LARGE_MAILS)


def labels_on_mail(deployment) -> str:
    write(deployment, large_mails(LATE_LABELS))
    drain(deployment.start(), LATE_LABELS)
    write(deployment, (("labels", {"id": n, "label": "spam"}) for n in range(LATE_LABELS)))
    outcome = drain(deployment.start(), 2 * LATE_LABELS)
    return f"{outcome}; {deployment.inspect()['model_version']:,} learned"


def order(deployment, events: int = 60_800, delay: int = 500) -> str:
    write(deployment, late_labels(events, delay))
    outcome = drain(deployment.start(), 2 * events)
    error = max(abs(it["model_version"] - max(it["id"] - delay, 0)) for it in deployment.read())
    return f"{outcome}; model_version off by at most {error}"


def orphans(deployment, count: int = 60_000, events: int = 1_300_000) -> str:
    labels = (("labels", {"id": f"none{n}", "label": "ham"}) for n in range(count))
    write(deployment, chain(labels, late_labels(events, 500)))
    outcome = drain(deployment.start(), count + 2 * events)
    return f"{outcome}; {events - deployment.inspect()['model_version']:,} labels lost"


LOADS = {
    "large mail": lambda deployment: mail(deployment, "none"),
    "large mail, gzip": lambda deployment: mail(deployment, "gzip"),
    "large mail, zstd": lambda deployment: mail(deployment, "zstd"),
    "late labels on large mail": labels_on_mail,
    "labels 500 late": order,
    "labels without events": orphans,
}


def run(address: str, load: str, client: str) -> str:
    with rig(address, kafka__client=client) as bench:
        bench.deployment.create("labels", PARTITIONS)
        return LOADS[load](bench.deployment)


def main(wanted: list[str]) -> None:
    with broker() as address:
        rows = ([it, *(run(address, it, client) for client in CLIENTS)] for it in wanted or LOADS)
        table("Backlogs", ("", *CLIENTS), rows)


if __name__ == "__main__":
    main(sys.argv[1:])
