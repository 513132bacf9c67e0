"""Topics and their offsets, on kafka-python."""

from collections.abc import Collection
from typing import Any

from kafka import IsolationLevel, KafkaAdminClient, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResourceType
from kafka.protocol.admin import DescribeConfigsRequest

from stream_nb.config.connection import Connection
from stream_nb.transport.kafka_python.client import Client
from stream_nb.transport.port import Edge, Offsets, Partition, Topic


class Admin(Client):
    _only_validates = False

    def __init__(self, connection: Connection) -> None:
        super().__init__(KafkaAdminClient, connection)

    def brokers(self) -> int:
        return len(self._bounded(self._client.describe_cluster)["brokers"])

    def members(self, group: str) -> int:
        return len(self._bounded(lambda: self._client.describe_groups([group]))[group]["members"])

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        found = {}
        for topic in self._bounded(lambda: self._client.describe_topics(list(names))):
            if topic["error_code"] == errors.TopicAuthorizationFailedError.errno:
                self._check(topic["error_code"], topic["name"])
            if topic["partitions"]:
                digits = str(topic.get("topic_id") or "").replace("-", "")
                replicas = min(len(each["replica_nodes"]) for each in topic["partitions"])
                found[topic["name"]] = Topic(digits or None, len(topic["partitions"]), replicas)
        return found

    def create(self, name: str, partitions: int, replicas: int, config: dict[str, str]) -> None:
        spec = {"num_partitions": partitions, "replication_factor": replicas, "configs": config}
        how = {"validate_only": self._only_validates, "raise_errors": False}
        answer = self._bounded(lambda: self._client.create_topics({name: spec}, **how))
        [topic] = answer["topics"]
        if topic["error_code"] != errors.TopicAlreadyExistsError.errno:
            self._check(topic["error_code"], topic.get("error_message") or name)

    def config(self, topic: str) -> dict[str, str]:
        return self._config(ConfigResourceType.TOPIC, topic)

    def _config(self, kind: Any, name: str, node: int | None = None) -> dict[str, str]:
        """Sent as a raw request, because the client's own call hides a refusal."""
        asked = DescribeConfigsRequest.DescribeConfigsResource(
            resource_type=kind, resource_name=name, configuration_keys=None
        )
        [result] = self._request(DescribeConfigsRequest(resources=[asked]), node).results
        self._check(result.error_code, result.error_message or name)
        return {entry.name: entry.value for entry in result.configs}

    def offsets(self, partitions: Collection[Partition], edge: Edge) -> Offsets:
        spec = OffsetSpec.EARLIEST if edge == "first" else OffsetSpec.LATEST
        level = IsolationLevel["READ_COMMITTED" if edge == "stable" else "READ_UNCOMMITTED"]
        specs = {TopicPartition(*partition): spec for partition in partitions}
        found = self._bounded(lambda: self._client.list_partition_offsets(specs, level))
        return {(tp.topic, tp.partition): at.offset for tp, at in found.items()}

    def trim(self, partition: Partition, before: int) -> None:
        offsets = {TopicPartition(*partition): before}
        self._bounded(lambda: self._client.delete_records(offsets))

    def close(self) -> None:
        self._client.close()
