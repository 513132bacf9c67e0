"""Avro schemas from a registry that speaks Confluent's protocol.

Only the registry's own word that it has no such schema makes a dead letter. Any other failure is
waited out, even a 404 from a proxy or a wrong URL.
"""

import json
import logging
import threading
import time
from typing import Any

from stream_nb.config.other_topics import RegistrySettings
from stream_nb.config.settings import Settings
from stream_nb.engine.records.mapping.avro import AvroReader, SchemaId, Schemas, no_schemas
from stream_nb.engine.records.record import BadRecordError, Reason
from stream_nb.errors import UserError
from stream_nb.transport.failures import TransportError
from stream_nb.transport.port import CONNECT_SECONDS

log = logging.getLogger(__name__)

_NAMES = {
    "ssl_cafile": "ssl.ca.location",
    "ssl_certfile": "ssl.certificate.location",
    "ssl_keyfile": "ssl.key.location",
}
_NOT_FOUND = (40401, 40402, 40403)
"""The registry's codes for a subject, a version and a schema that it does not have."""
_LOGIN = "check schema_registry.username and .password, and their right to read schemas"
_REMEDIES = {401: _LOGIN, 403: _LOGIN, 404: "check the path in schema_registry.url"}
_RETRY_SECONDS = 0.5
_UNKNOWN_SECONDS = 10
"""How long the answer that a schema is unknown is believed."""


class RegistryAwayError(TransportError, UserError):
    """The registry did not answer, or would not. The service waits, and a command gives up."""


def schemas_for(settings: Settings, stop: threading.Event | None = None) -> Schemas:
    """A caller that gives `stop` waits for the registry, for up to `kafka.timeout_seconds`."""
    if not settings.needs_registry:
        return no_schemas
    patience = settings.kafka.timeout_seconds if stop else 0
    return SchemaRegistry(settings.schema_registry, patience, stop).reader


class SchemaRegistry:
    def __init__(
        self, settings: RegistrySettings, patience: float = 0, stop: threading.Event | None = None
    ) -> None:
        self._url, self._patience, self._stop = settings.url, patience, stop or threading.Event()
        self._client = _client(settings)
        self._readers: dict[SchemaId, AvroReader] = {}
        self._unusable: dict[SchemaId, str] = {}
        self._unusable_until = 0.0

    def reader(self, schema_id: SchemaId) -> AvroReader:
        if found := self._readers.get(schema_id):
            return found
        if is_first := time.monotonic() > self._unusable_until:
            self._unusable.clear()
        if schema_id not in self._unusable:
            self._look_up(schema_id)
            if is_first and schema_id in self._unusable:
                # A replica of the registry may not yet have heard of a new schema.
                self._stop.wait(2 * _RETRY_SECONDS)
                self._look_up(schema_id)
                self._unusable_until = time.monotonic() + _UNKNOWN_SECONDS
        if schema_id not in self._readers:
            raise BadRecordError(Reason.MALFORMED, self._unusable[schema_id])
        return self._readers[schema_id]

    def probe(self) -> None:
        """Raise RegistryAwayError unless the registry answers, and takes the login."""
        try:
            self._client.get_subjects()
        except Exception as error:
            raise self._away(error) from None

    def _look_up(self, schema_id: SchemaId) -> None:
        schemas = self._with_retries(schema_id)
        if schemas is None:
            self._unusable[schema_id] = f"the registry has no schema {schema_id}"
        elif (kind := schemas[-1].schema_type or "AVRO") != "AVRO":
            self._unusable[schema_id] = f"schema {schema_id} is for {kind}, not for Avro"
        else:
            try:
                self._readers[schema_id] = _reader([schema.schema_str for schema in schemas])
            except Exception as error:  # fastavro has no one error for a bad schema.
                self._unusable[schema_id] = f"schema {schema_id} cannot be used: {error!r}"

    def _with_retries(self, schema_id: SchemaId) -> list[Any] | None:
        deadline, has_warned = time.monotonic() + self._patience, False
        while True:
            try:
                return self._fetch(schema_id)
            except RegistryAwayError as error:
                if time.monotonic() >= deadline or self._stop.wait(_RETRY_SECONDS):
                    raise
                if not has_warned:
                    log.warning("Waiting, since %s", error)
                has_warned = True

    def _fetch(self, schema_id: SchemaId, is_registry: bool = False) -> list[Any] | None:
        """A schema, after all that it refers to. None if the registry lacks one of them."""
        client = self._client
        try:
            if isinstance(schema_id, int):
                return self._with_references(client.get_schema(schema_id), {})
            return self._with_references(client.get_schema_by_guid(str(schema_id)), {})
        except Exception as error:  # The client lets the errors of its own libraries through.
            status, code = getattr(error, "http_status_code", 0), getattr(error, "error_code", 0)
            if status != 404:
                raise self._away(error) from None
        if is_registry or code in _NOT_FOUND:
            return None
        self.probe()  # A 404 with another code counts only if a registry does answer there.
        return self._fetch(schema_id, True)

    def _away(self, error: Exception) -> RegistryAwayError:
        """An answer's body is left out, since a proxy may repeat the login in it."""
        status = getattr(error, "http_status_code", 0)
        cause = f"answers {status}" if status else f"is away ({_cause(error)})"
        remedy = _REMEDIES.get(status, "check that it runs, and [schema_registry]")
        return RegistryAwayError(f"the schema registry at {self._url} {cause}: {remedy}")

    def _with_references(self, schema: Any, found: dict[tuple[str, int], Any]) -> list[Any]:
        for reference in schema.references or ():
            if (version := (reference.subject, reference.version)) not in found:
                other = self._client.get_version(*version, deleted=True).schema
                self._with_references(other, found)
                found[version] = other
        return [*found.values(), schema]


def _cause(error: Exception) -> str:
    """Only the network's and TLS's own words are sure to hold no secret."""
    is_plain = type(error).__name__ == "ConnectError"
    return str(error) if is_plain else type(error).__name__


def _client(settings: RegistrySettings) -> Any:
    try:
        import fastavro  # noqa: F401
        from confluent_kafka.schema_registry import SchemaRegistryClient
    except ImportError:
        raise UserError("Avro needs the extra of that name: pip install '.[avro]'") from None
    if not settings.url:
        raise UserError("a topic's format is avro, which needs a registry: set schema_registry.url")
    options: dict[str, Any] = {"url": settings.url, "timeout": CONNECT_SECONDS, "max.retries": 0}
    options |= {theirs: it for ours, theirs in _NAMES.items() if (it := getattr(settings, ours))}
    if settings.ssl_password:
        options["ssl.key.password"] = settings.ssl_password.get_secret_value()
    if settings.username or settings.password:
        password = settings.password.get_secret_value() if settings.password else ""
        options["basic.auth.user.info"] = f"{settings.username or ''}:{password}"
    options |= {name.replace("_", "."): value for name, value in settings.options.items()}
    try:
        return SchemaRegistryClient(options)
    except (ValueError, TypeError, OSError) as error:
        problem = f"the schema registry's client cannot start ({error})"
        raise UserError(f"{problem}: check [schema_registry]") from None


def _reader(texts: list[str]) -> AvroReader:
    """For the last of some schemas, which may use the types that the others name."""
    import fastavro

    named: dict[str, Any] = {}
    for text in texts:
        schema = fastavro.parse_schema(json.loads(text, object_hook=_with_plain_times), named)
    read = fastavro.schemaless_reader
    return lambda stream: read(stream, schema, handle_unicode_errors="replace")


def _with_plain_times(node: dict[str, Any]) -> dict[str, Any]:
    """Leave dates, times and UUIDs as they are stored. Python's own types hold fewer values."""
    if node.get("logicalType") != "decimal":
        node.pop("logicalType", None)
    return node
