"""As much of a schema registry as Confluent's serializer and the service use, on loopback."""

import base64
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import orjson
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import SerializationContext

from tests.support.servers.json_server import JsonMixIn, json_server

PASSWORD = "registry-horse"
_LOGIN = "Basic " + base64.b64encode(f"reader:{PASSWORD}".encode()).decode()


class _Handler(JsonMixIn, BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests += 1
        if server.status or self.headers["Authorization"] != _LOGIN:
            status = server.status or 401
            return self.answer(status, {"error_code": status, "message": f"not {PASSWORD}"})
        match urlsplit(self.path).path.split("/")[1:]:
            case ["subjects"]:
                return self.answer(200, [it["subject"] for it in server.schemas])
            case ["subjects", subject, "versions", version]:
                return self._find(subject=subject, version=version)
            case ["schemas", "ids" | "guids" as kind, name]:
                return self._find(**{kind[:-1]: name})
        return self.answer(404, {"error_code": 404})

    def do_POST(self):
        schemas, subject = self.server.schemas, self.path.split("/")[2]
        posted = orjson.loads(self.body())
        version = sum(it["subject"] == subject for it in schemas) + 1
        names = {"id": len(schemas) + 1, "guid": str(uuid.uuid4()), "subject": subject}
        schemas.append(posted | names | {"version": version})
        self.answer(200, schemas[-1])

    def _find(self, **wanted):
        for schema in self.server.schemas:
            if all(str(schema[key]) == value for key, value in wanted.items()):
                return self.answer(200, schema)
        return self.answer(404, {"error_code": self.server.not_found, "message": "Not found"})


@contextmanager
def registry():
    """Set `status` to have every lookup fail with it."""
    with json_server(_Handler) as server:
        server.settings = {"url": server.url, "username": "reader", "password": PASSWORD}
        server.schemas, server.status, server.requests, server.not_found = [], None, 0, 40403
        yield server


def record_of(name, **fields):
    """The schema of a record. A union that begins with null has that default."""
    listed = [
        {"name": field, "type": kind} | ({"default": None} if isinstance(kind, list) else {})
        for field, kind in fields.items()
    ]
    return {"type": "record", "name": name, "fields": listed}


def serializer(url, topic, schema, side="value", references=(), **options):
    """Confluent's own. The function takes a datum, and perhaps a list to add headers to."""
    stated = Schema(orjson.dumps(schema).decode(), "AVRO", list(references))
    client = SchemaRegistryClient({"url": url, "basic.auth.user.info": f"reader:{PASSWORD}"})
    write = AvroSerializer(client, stated, conf={"subject.name.strategy.type": "TOPIC", **options})
    return lambda datum, headers=None: write(datum, SerializationContext(topic, side, headers))
