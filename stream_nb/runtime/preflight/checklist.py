"""The checks in their order, and those of the settings, the connection and the journal."""

import errno
import socket
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from stream_nb.config.settings import Settings
from stream_nb.engine.challengers.reconciling import apply_changes, plan_changes
from stream_nb.engine.engine import Engine
from stream_nb.engine.factory import build_engine
from stream_nb.engine.records.mapping.avro import Schemas, no_schemas
from stream_nb.errors import UserError
from stream_nb.runtime.inputs.group import Inputs
from stream_nb.runtime.preflight import broker_checks
from stream_nb.runtime.preflight.findings import FAILED, OK, WARNING, Finding, Notes, findings
from stream_nb.runtime.preflight.record_checks import check_records
from stream_nb.runtime.replication.follower import Follower, require_whole_journal
from stream_nb.runtime.replication.replica import Replica
from stream_nb.runtime.shared_state import SharedState
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.failures import RefusalError
from stream_nb.transport.kafka_python.inspector import Inspector
from stream_nb.transport.port import Topic
from stream_nb.transport.schema_registry import SchemaRegistry
from stream_nb.transport.sqlite.data_dir import check_folder, has_learner
from stream_nb.transport.topics import all_partitions, json_topic


class Checklist(ExitStack):
    """A context manager. A check is left out if one that it rests on has failed."""

    def __init__(self, settings: Settings, shown: int) -> None:
        """`shown` is how many records of each input are printed."""
        super().__init__()
        self._settings, self._shown = settings, shown
        self._engine: Engine | None = None
        self._cluster: Cluster | None = None
        self._inspector: Inspector | None = None
        self._schemas: Schemas = no_schemas
        self._existing: dict[str, Topic] = {}
        self._hidden: set[str] = set()

    def __iter__(self) -> Iterator[Finding]:
        settings = self._settings
        yield from findings("settings", self._check_settings())
        if settings.needs_registry:
            yield from findings("registry", self._check_registry())
        yield from findings("connection", self._connect())
        if (cluster := self._cluster) is None:
            return
        if inspector := self._inspector:
            yield from findings("broker", broker_checks.check_broker(inspector, settings))
            yield from findings("ACLs", broker_checks.check_acls(inspector, settings))
        if not settings.data_dir:
            visible = [name for name in settings.topics.everything if name not in self._hidden]
            notes = broker_checks.check_topics(cluster.admin, inspector, settings, visible)
            yield from findings("topics", notes)
        if not self._hidden:
            yield from findings("journal", self._check_journal(cluster))
        if self._engine:
            yield from findings("models", _check_models(settings, self._engine))
        for name in dict.fromkeys([*settings.topics.events, *settings.topics.labels]):
            table = settings.input.get(name)
            lacks_schemas = table and table.needs_registry and self._schemas is no_schemas
            if self._engine and name in self._existing and not lacks_schemas:
                notes = check_records(cluster, self._engine, self._schemas, name, self._shown)
                yield from findings(name, notes)

    def _check_settings(self) -> Notes:
        settings, http = self._settings, self._settings.http
        self._engine = build_engine(settings)
        yield OK, f"they are valid, for the name {settings.name}"
        try:
            json_topic(settings)
        except UserError as error:
            yield WARNING, f"`send`, `serve` and `spamd` cannot be used, since {error}"
        try:
            family, *_, address = socket.getaddrinfo(http.host or None, http.port)[0]
            with socket.socket(family) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind(address)
        except OSError as error:
            problem = f"cannot listen on {http.host}:{http.port} ({error.strerror})"
            if error.errno == errno.EADDRINUSE:
                yield WARNING, f"{problem}: unless that is the service itself, set http.port"
            else:
                yield FAILED, f"{problem}: check http.host and http.port"

    def _check_registry(self) -> Notes:
        registry = SchemaRegistry(self._settings.schema_registry)
        registry.probe()
        self._schemas = registry.reader
        yield OK, f"{self._settings.schema_registry.url} answers"

    def _connect(self) -> Notes:
        settings, connection = self._settings, self._settings.kafka
        if settings.data_dir:
            check_folder(settings.data_dir)
        cluster = self.enter_context(Cluster(connection))
        for name in settings.topics.everything:
            try:
                self._existing |= cluster.admin.topics([name])
            except RefusalError:
                self._hidden.add(name)
        self._cluster = cluster
        if settings.data_dir:
            is_taken = has_learner(settings.data_dir, settings.name)
            yield OK, f"SQLite in {settings.data_dir}" + is_taken * ", where a learner is running"
            return
        yield OK, f"{connection.address}, through {connection.client}"
        self._inspector = cluster.with_kafka_python(Inspector, "Cannot check the broker or ACLs")
        for name in () if self._inspector else sorted(self._hidden):
            yield FAILED, f"the ACLs hide topic {name}: grant those that docs/operations.md lists"

    def _check_journal(self, cluster: Cluster) -> Notes:
        """Restore the model as a standby would, but without joining the group."""
        settings, inputs = self._settings, Inputs(cluster, self._settings)
        read = {name: it for name, it in self._existing.items() if name in settings.topics.inputs}
        read = read if self._serves_groups(cluster) else {}
        last_seen = inputs.journal_number() if read else 0
        replica = Replica(settings)
        if settings.topics.journal in self._existing:
            follower = Follower(cluster, settings, SharedState(settings.name))
            follower.read_all()
            replica = follower.replica
        require_whole_journal(settings, replica, last_seen)
        if read:
            inputs.starts(all_partitions(read), replica)
        self._engine = replica.engine or self._engine
        if replica.engine:
            yield OK, f"it can be restored and fits the settings, at entry {replica.number:,}"
        else:
            yield OK, "there is no model yet, so each input will be read from its beginning"

    def _serves_groups(self, cluster: Cluster) -> bool:
        """A new cluster would create its topic of offsets if it were asked for a group's."""
        with suppress(RefusalError):
            return bool(self._settings.data_dir or cluster.admin.topics(["__consumer_offsets"]))
        return True


def _check_models(settings: Settings, engine: Engine) -> Notes:
    """Do to this copy of the engine what the next learner will do as it starts."""
    change = plan_changes(settings, engine, [*engine.executors])
    apply_changes(settings, engine, change)
    kinds = [f"{name} ({settings.of_model(name).model.kind})" for name in settings.model_names]
    yield OK, f"{', '.join(kinds)}; {engine.serving} serves"
    for name in change.dropped:
        yield WARNING, f"the learner will drop {name}: export it first if you may want it again"
