"""How far the learner is behind its inputs."""

import time
from collections import Counter

from stream_nb.kafka.port import Admin, Offsets
from stream_nb.service.settings import TopicSettings
from stream_nb.service.topics import all_partitions


class Backlog:
    def __init__(self, admin: Admin, topics: TopicSettings) -> None:
        self._admin, self._topics = admin, topics
        self.settled = 0.0
        """Every event that was in Kafka at this time has reached the learner."""
        self._goal: Offsets = {}
        self._goal_time = 0.0

    @property
    def is_behind(self) -> bool:
        return bool(self._goal)

    def measure(self, reached: Offsets) -> dict[str, int]:
        """Ask Kafka where the inputs end, and return the lag of each topic."""
        now, partitions = time.time(), all_partitions(self._admin.topics(self._topics.inputs))
        firsts, ends = (self._admin.offsets(partitions, edge) for edge in ("first", "stable"))
        lags = {at: max(0, end - reached.get(at, firsts[at])) for at, end in ends.items()}
        if not self._goal:
            events = self._topics.events
            self._goal = {at: ends[at] for at, lag in lags.items() if lag and at[0] in events}
            self._goal_time = now
        self.advance(reached)
        by_topic: Counter[str] = Counter()
        for (topic, _), lag in lags.items():
            by_topic[topic] += lag
        return dict(by_topic)

    def advance(self, reached: Offsets) -> None:
        self._goal = {at: end for at, end in self._goal.items() if reached.get(at, 0) < end}
        if not self._goal:
            self.settled = self._goal_time
