"""What a cluster would allow, found out without changing anything. librdkafka cannot ask this."""

from collections.abc import Collection

from kafka import errors
from kafka.admin import ConfigResourceType
from kafka.protocol.admin import DescribeGroupsRequest
from kafka.protocol.producer.transaction import AddOffsetsToTxnRequest

from stream_nb.transport.kafka_python.admin import Admin

_NO_PRODUCER = -1


class Inspector(Admin):
    """Its `create` only asks whether the topic could be made."""

    _only_validates = True

    @property
    def release(self) -> tuple[int, ...]:
        """The earliest release of Apache Kafka that has the broker's requests."""
        return tuple(self._client._manager.broker_version_data.broker_version)

    def topic_rights(self, names: Collection[str]) -> dict[str, set[str]]:
        """Operations such as READ. A topic is left out if the broker does not say."""
        rights = {}
        for topic in self._bounded(lambda: self._client.describe_topics(list(names))):
            if topic["error_code"] == errors.TopicAuthorizationFailedError.errno:
                rights[topic["name"]] = set[str]()
            elif stated := topic.get("authorized_operations"):
                rights[topic["name"]] = set(stated)
        return rights

    def refused_in_transactions(self, transactional_id: str, group: str) -> str | None:
        """Which of the two the ACLs withhold first, if either.

        The request is on behalf of no producer. A broker looks at the ACLs and then turns it away,
        so it begins no transaction and fences nobody.
        """
        request = AddOffsetsToTxnRequest(
            transactional_id=transactional_id,
            producer_id=_NO_PRODUCER,
            producer_epoch=_NO_PRODUCER,
            group_id=group,
            max_version=3,
        )
        return {
            errors.TransactionalIdAuthorizationFailedError.errno: transactional_id,
            errors.GroupAuthorizationFailedError.errno: group,
        }.get(self._request(request).error_code)

    def may_see_group(self, group: str) -> bool:
        """The request goes to any broker, since to seek the coordinator could create a topic."""
        [found] = self._request(
            DescribeGroupsRequest(groups=[group], include_authorized_operations=False)
        ).groups
        return bool(found.error_code != errors.GroupAuthorizationFailedError.errno)

    def broker_config(self) -> dict[str, str]:
        """One broker's settings. It raises RefusalError if the ACLs hide them."""
        node = self._bounded(self._client.describe_cluster)["brokers"][0]["broker_id"]
        return self._config(ConfigResourceType.BROKER, str(node), node)
