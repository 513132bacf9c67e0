"""Avro as Confluent's serializer writes it, and a registry that does not always answer."""

import datetime
import math
import threading
import uuid
from collections import Counter
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import SchemaReference, header_schema_id_serializer

from stream_nb.engine.records.decoder import Decoder
from stream_nb.engine.records.record import Record
from stream_nb.errors import UserError
from stream_nb.transport import schema_registry
from stream_nb.transport.schema_registry import RegistryAwayError, schemas_for
from tests.support.servers.broker import free_port
from tests.support.servers.registry import PASSWORD, record_of, registry, serializer
from tests.support.streams import Stream, settings_with

NOTE = record_of("Note", body="string")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(schema_registry, "_RETRY_SECONDS", 0.02)
    with registry() as running:
        yield running


def reader(server, table=None, stop=None, **registry_settings):
    """A function that gives a record's message, or else its dead letter."""
    tables = {"t": {"format": "avro", **(table or {"id": "@key", "text": "body"})}}
    settings = settings_with(input=tables, schema_registry=server.settings | registry_settings)
    decoder = Decoder(settings, schemas_for(settings, stop))

    def read(value, key=None, headers=None):
        letters = []
        [found] = (
            decoder.decode([Record("t", 0, 0, 0, value, headers, key)], letters, Counter())
            + letters
        )
        return found

    return read


def test_unions_enums_and_logical_types_become_plain_values(server):
    money = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    schema = record_of(
        "Order",
        id={"type": "string", "logicalType": "uuid"},
        tier={"type": "enum", "name": "Tier", "symbols": ["FREE", "PRO"]},
        total=["null", money],
        note=["null", "string", NOTE],
        day={"type": "int", "logicalType": "date"},
        weight="double",
        tags={"type": "map", "values": "bytes"},
        expires={"type": "long", "logicalType": "timestamp-millis"},
        is_fraud=["null", "boolean"],
    )
    order = {"id": uuid.UUID(int=1), "tier": "PRO", "total": Decimal("12.50"), "is_fraud": False}
    order |= {"note": {"body": "hi"}, "day": datetime.date(1970, 1, 11), "weight": float("nan")}
    order |= {"tags": {"via": b"web"}, "expires": 2**63 - 1}
    features = ["tier", "total", "note.body", "day", "weight", "tags.via"]
    read = reader(server, {"id": "id", "features": features, "label": "is_fraud"})
    event = read(serializer(server.url, "t", schema)(order))
    assert (event.id, event.label) == (str(uuid.UUID(int=1)), False)
    assert math.isnan(event.payload.pop("weight"))
    expected = {"tier": "PRO", "total": 12.5, "note.body": "hi", "day": 10, "tags.via": "web"}
    assert (event.payload, type(event.payload["total"])) == (expected, float)


@pytest.mark.parametrize("kind", ["adaptive", "mixed"])
def test_numbers_that_json_lacks_leave_a_follower_equal(server, kind):
    table = {"format": "avro", "features": ["x", "y"], "label": "l"}
    stream = Stream(input={"t": table}, schema_registry=server.settings, model__kind=kind)
    write = serializer(server.url, "t", record_of("Row", x="double", y="double", l="int"))
    rows = [write({"x": x, "y": 1, "l": 0}) for x in (math.nan, 1, math.inf, math.nan, 2)]
    decoder = Decoder(stream.settings, schemas_for(stream.settings))
    stream.take(stream.engine.step(stream.records(*rows, topic="t"), 0, stream.recall, 0, decoder))
    assert (stream.examples, stream.reasons) == ({0: 4}, ["bad_example"])
    assert stream.follower().snapshot_bytes == stream.snapshot_bytes


def test_keys_in_avro_or_in_plain_text(server):
    value = serializer(server.url, "t", NOTE)({"body": "hi"})
    read = reader(server)
    assert read(value, b"T-1").id == "T-1"
    assert read(value, serializer(server.url, "t", {"type": "long"}, "key")(7)).id == 7
    key = serializer(server.url, "u", record_of("Key", n="string"), "key")({"n": "T-2"})
    assert "@key is an object" in read(value, key).detail
    assert reader(server, {"id": "@key.n", "text": "body"})(value, key).id == "T-2"
    assert "check key_format" in read(value, (7).to_bytes(8)).detail


def test_a_schema_that_refers_to_another_and_is_named_in_a_header(server):
    serializer(server.url, "note", NOTE)({"body": ""})
    references, headers = [SchemaReference("Note", "note-value", 1)], []
    framing = {"schema.id.serializer": header_schema_id_serializer}
    write = serializer(
        server.url, "t", record_of("Two", a="Note", b="Note"), "value", references, **framing
    )
    value = write({"a": {"body": "one"}, "b": {"body": "two"}}, headers)
    assert reader(server, {"text": "*.body"})(value, None, headers).payload == "one\ntwo"


def test_bad_framing_or_an_unknown_schema_is_a_dead_letter(server):
    value, read = serializer(server.url, "t", NOTE)({"body": "hi"}), reader(server)
    server.schemas.append({"id": 2, "schema": "message A {}", "schemaType": "PROTOBUF"})
    server.schemas.append({"id": 3, "schema": '"NoSuchType"'})
    for bad, detail in [
        (b'{"body": "hi"}', "not Avro in Confluent's framing"),
        (value[:3], "not Avro in Confluent's framing"),
        (b"\1" + value * 4, "not Avro in Confluent's framing"),
        (b"\0\xff\xff\xff\xff", "not Avro in Confluent's framing"),
        (value[:-1], "does not fit its schema 1"),
        (value + b"!", "bytes are left over"),
        (b"\0\0\0\0\2", "is for PROTOBUF"),
        (b"\0\0\0\0\3", "schema 3 cannot be used"),
        (b"\0\0\0\0\x63", "the registry has no schema 99"),
    ]:
        assert detail in read(bad).detail
    asked = server.requests
    assert (read(value).payload, read(b"\0\0\0\0\x63").reason.value) == ("hi", "malformed")
    assert server.requests == asked


def test_a_registry_whose_404_has_no_code_does_not_hold_up_the_stream(server):
    server.not_found = 404
    assert "has no schema 1" in reader(server)(b"\0\0\0\0\1").detail


def test_a_record_that_is_nested_without_end_is_a_dead_letter(server):
    write = serializer(server.url, "t", record_of("Post", body="string", reply=["null", "Post"]))
    framing, read = write({"body": ""})[:5], reader(server)
    assert read(write({"body": "a", "reply": {"body": "b"}})).payload == "a"
    assert "RecursionError" in read(framing + b"\0\2" * 400_000 + b"\0\0").detail


@pytest.mark.parametrize("status", [401, 403, 404, 429, 500, 503])
def test_a_registry_that_fails_is_waited_for(server, status, caplog):
    value = serializer(server.url, "t", NOTE)({"body": "hi"})
    server.status = status
    with pytest.raises(RegistryAwayError, match=f"answers {status}") as failure:
        reader(server)(value)
    patient = reader(server, stop=threading.Event())
    threading.Timer(0.2, setattr, [server, "status", None]).start()
    assert patient(value).payload == "hi"
    assert PASSWORD not in caplog.text + str(failure.value)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"password": "wrong"}, "check schema_registry.username"),
        ({"url": f"http://127.0.0.1:{free_port()}"}, "is away .*refused"),
        ({"url": None}, "set schema_registry.url"),
        ({"ssl_cafile": "absent.pem"}, "client cannot start"),
        ({"options": {"timeuot": 1}}, "client cannot start .*timeuot"),
    ],
)
def test_a_mistake_in_the_settings_is_named(server, mistake, message):
    with pytest.raises(UserError, match=message):
        reader(server, **mistake)(b"\0\0\0\0\1")
