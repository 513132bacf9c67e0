"""The product under `data_dir`, with the methods of a deployment on Kafka."""

import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import orjson

from stream_nb.config.connection import Connection
from stream_nb.transport.cluster import Cluster
from tests.support.deployment import Deployment


class StoredMessage:
    """A row of the view `records`, with the methods of confluent-kafka's message."""

    def __init__(self, row):
        self._row = row

    def __getattr__(self, name):
        return lambda: self._row[name]


class BufferedProducer:
    """Has the methods of confluent-kafka's producer that the fault campaign calls."""

    def __init__(self, deployment):
        self._producer = deployment.connect().producer()

    def produce(self, topic, value, key=None, partition=None):
        self._producer.send(topic, [key and key.encode()], [value], partition)

    def flush(self, seconds):
        self._producer.flush()

    poll = flush


class LocalDeployment(Deployment):
    def __init__(self, folder, **settings):
        self.name, self.folder = f"test-{uuid.uuid4().hex[:12]}", Path(folder)
        self.settings = {"name": self.name, "data_dir": str(self.folder / self.name), **settings}
        self.data_dir = Path(self.settings["data_dir"])
        self.database = self.data_dir / "stream-nb.sqlite"
        self.services = []

    def connect(self, **more):
        return Cluster(Connection(**more).in_folder(self.data_dir))

    def create(self, short, partitions=1):
        with self.connect() as cluster:
            cluster.admin.create(self.topic(short), partitions, 1, {})

    def produce(self, *values, to="events", key=None, partition=None, headers=None):
        """Dicts go as JSON."""
        self.create(to)
        values = [orjson.dumps(it) if isinstance(it, dict) else it for it in values]
        keys = [key.encode() if isinstance(key, str) else key] * len(values)
        with self.connect() as cluster:
            producer = cluster.producer()
            producer.send(self.topic(to), keys, values, partition, [headers] * len(values))
            producer.flush()

    def messages(self, short):
        """Every record that the topic now holds, read as docs/single-machine.md says."""
        query = """
            SELECT topic, partition, offset, CAST(key AS BLOB) AS key, CAST(value AS BLOB) AS value
            FROM records WHERE topic = ?
        """
        with self.connect() as cluster:
            if not cluster.admin.topics([self.topic(short)]):
                return []
        with closing(sqlite3.connect(self.database, 60)) as database:
            database.row_factory = sqlite3.Row
            return list(map(StoredMessage, database.execute(query, [self.topic(short)])))
