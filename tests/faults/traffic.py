"""Seeded traffic of every kind, from producers that agree on nothing."""

import heapq
import itertools
import random
import threading
import time
from collections import Counter

import orjson
from confluent_kafka import Producer

from tests.support.deployment import until

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
PARTITIONERS = ["murmur2_random", "consistent_random", "fnv1a_random"]
PER_SECOND = 4000


def _text(chance, label):
    shift = 150 if label == "spam" else 0
    return " ".join(f"w{shift + int(chance.expovariate(1 / 300))}" for _ in range(6))


def story(chance, name, vandal):
    """What is said of one event, as (events later, topic, record, partition or None)."""
    label, other = chance.sample(["ham", "spam"], 2)
    event, feedback = {"id": name, "text": _text(chance, label)}, {"id": name, "label": label}
    later = chance.randrange(1, 3000)
    stories = {
        40: [(0, "events", {**event, "label": label}, None)],
        25: [(0, "events", event, None)],
        20: [(0, "events", event, None), (later, "labels", feedback, None)],
        5: [(later, "events", event, None), (0, "labels", feedback, None)],
        4: [(0, "events", {**event, "label": other}, None), (later, "events", feedback, None)],
        3: [  # Only one partition keeps an order.
            (0, "events", event, None),
            (1, "labels", {"id": name, "label": other}, 0),
            (later + 1, "labels", feedback, 0),
            (later + 2, "labels", chance.choice([feedback, {"id": name, "forget": True}]), 0),
        ],
        6: [  # Two users outvote a later one, who may then think better of it.
            (0, "events", event, None),
            (1, "labels", {**feedback, "user": "ann"}, 0),
            (2, "labels", {**feedback, "user": "bob"}, 0),
            (later + 2, "labels", {"id": name, "label": other, "user": "eve"}, 0),
            (later + 3, "labels", {"id": name, "forget": True, "user": "eve"}, 0),
        ][: chance.choice([4, 5])],
        7: [  # The last word is that of a user whose labels may be undone.
            (0, "events", event, None),
            *[(0, "labels", feedback, 0)] * chance.choice([0, 1]),
            (0, "labels", {"id": name, "label": other, "user": vandal}, 0),
        ],
        2: [(0, "more-events", {**event, "label": label}, None)],
        1: [(0, "events", event, None), (0, "events", {"id": name, "text": 17}, None)],
    }
    return chance.choices(list(stories.values()), list(stories))[0]


def kafka_producers(deployment):
    settings = {**deployment.client, "enable.idempotence": True, "linger.ms": 20}
    settings["topic.metadata.refresh.interval.ms"] = 2000
    return [
        Producer({**settings, "compression.type": codec, "partitioner": partitioner})
        for codec, partitioner in zip(CODECS, itertools.cycle(PARTITIONERS))
    ]


class Traffic(threading.Thread):
    """Sends events as far as `allow` has said, and at `finish` whatever is still owed."""

    def __init__(self, deployment, seed, producers=None):
        super().__init__(daemon=True)
        self._deployment, self._chance = deployment, random.Random(seed)
        self._producers = producers or kafka_producers(deployment)
        self._due, self._order = [], itertools.count()
        self._allowed = self.sent = 0
        self._is_over, self._vandal, self._votes = False, 0, Counter()
        self.start()

    def allow(self, events):
        self._allowed += events

    def retire_vandal(self):
        """Go on under another name. Return the old one, and how many labels were sent under it."""
        name = f"vandal{self._vandal}"
        until(lambda: self._votes[name] or self.allow(20))
        self._vandal, sent = self._vandal + 1, self.sent
        self.allow(2)
        until(lambda: self.sent > sent + 1)
        return name, self._votes[name]

    def finish(self):
        self._is_over = True
        self.join()
        while self._due:
            self._send(*heapq.heappop(self._due)[2:])
        assert not any(producer.flush(120) for producer in self._producers)

    def run(self):
        while not (self._is_over and self.sent >= self._allowed):
            for _ in range(min(PER_SECOND // 50, self._allowed - self.sent)):
                self.sent += 1
                for later, *rest in story(self._chance, f"e{self.sent}", f"vandal{self._vandal}"):
                    heapq.heappush(self._due, (self.sent + later, next(self._order), *rest))
                while self._due and self._due[0][0] <= self.sent:
                    self._send(*heapq.heappop(self._due)[2:])
            for producer in self._producers:
                producer.poll(0)
            time.sleep(0.02)

    def _send(self, topic, record, partition):
        self._votes[record.get("user")] += 1
        if partition is None:
            producer = self._chance.choice(self._producers)
            how = {"key": self._chance.choice([record["id"], "a user", None])}
        else:
            producer, how = self._producers[0], {"partition": partition}
        producer.produce(self._deployment.topic(topic), orjson.dumps(record), **how)
