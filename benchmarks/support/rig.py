"""What the benchmarks on Kafka share: a broker, streams of events, and a count of the answers."""

import itertools
import os
import random
import string
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from benchmarks.support.harness import data
from stream_nb.engine.records.message import encode
from stream_nb.sources.reader import read
from tests.support.deployment import Deployment
from tests.support.servers.broker import Broker

SOURCES = {
    "mail": "spamassassin/index",
    "short mail": "enron2/index",
    "SMS": "text/SMSSpamCollection",
    "Chinese": "text/waimai_10k.csv",
    "20 classes": "20news-bydate-test",
}
PARTITIONS = 4


@contextmanager
def broker() -> Iterator[str]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        yield (
            os.environ.get("KAFKA_BOOTSTRAP")
            or stack.enter_context(Broker(folder, java=[])).address
        )


def events(name: str, count: int | None = None, labeled: bool = True) -> Iterator[bytes]:
    """A corpus, shuffled. Each further pass over texts swaps the letters, so its words are new."""
    corpus = list(read([str(data() / SOURCES[name])]))
    random.Random(0).shuffle(corpus)
    for number in range(len(corpus) if count is None else count):
        lap, position = divmod(number, len(corpus))
        if position == 0:
            letters = "".join(random.Random(lap).sample(string.ascii_lowercase, 26))
            cipher = str.maketrans(string.ascii_lowercase, letters)
        event = {**corpus[position], "id": f"event-{number}"}
        if lap and "text" in event:
            event["text"] = event["text"].translate(cipher)
        yield bytes(memoryview(encode(event if labeled else {**event, "label": None})))


def cpu_seconds(process) -> float:
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system + times.children_user + times.children_system


class Rig:
    """A fresh name with its events and predictions topics, fed and watched from outside."""

    def __init__(self, deployment: Deployment, consumer: Consumer) -> None:
        self.deployment, self.consumer = deployment, consumer
        for topic in ("events", "predictions"):
            deployment.create(topic, PARTITIONS)
        topic = deployment.topic("predictions")
        consumer.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(PARTITIONS)])
        self.producer = Producer({**deployment.client, "queue.buffering.max.messages": 0})
        self._partitions = itertools.cycle(range(PARTITIONS))
        self.sent = self.answered = 0

    def send(self, values: Iterable[bytes]) -> None:
        topic = self.deployment.topic("events")
        for value in values:
            self.producer.produce(topic, value, None, next(self._partitions))
            self.sent += 1
        self.producer.flush()

    def wait(self, outstanding: int = 0) -> None:
        heard = time.monotonic()
        while self.sent - self.answered > outstanding:
            if found := len(self.consumer.consume(10_000, 0.02)):
                self.answered, heard = self.answered + found, time.monotonic()
            assert time.monotonic() - heard < 120, self.deployment.logs


@contextmanager
def rig(address: str, **settings: object) -> Iterator[Rig]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(address, Path(folder), **settings) as d,
    ):
        options = {"group.id": "bench", "fetch.queue.backoff.ms": 10, "socket.nagle.disable": True}
        with closing(Consumer({**d.client, **options})) as consumer:
            yield Rig(d, consumer)
    ours = [topic for topic in d.admin.list_topics().topics if topic.startswith(d.name)]
    for future in d.admin.delete_topics(ours).values():
        future.result()
