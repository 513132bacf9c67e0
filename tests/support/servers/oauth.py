"""An OAuth token endpoint on loopback. Its tokens are unsigned, as a test broker takes them."""

import base64
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

import orjson

from tests.support.servers.json_server import JsonMixIn, json_server

CLIENT_SECRET = "staple-of-the-client"


def _token(claims):
    parts = [base64.urlsafe_b64encode(orjson.dumps(part)) for part in ({"alg": "none"}, claims)]
    return b".".join([*parts, b""]).decode().replace("=", "")


class _Handler(JsonMixIn, BaseHTTPRequestHandler):
    def do_POST(self):
        server, now = self.server, time.time()
        form = dict(parse_qsl(self.body().decode()))
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        if server.is_out_of_order:
            self.answer(503, {})
        elif (login, form["grant_type"]) != (f"filter:{CLIENT_SECRET}", "client_credentials"):
            self.answer(401, {"error": "invalid_client"})
        else:
            times = {"iat": int(now), "exp": int(now) + server.lifetime}
            token = _token({"sub": "filter", "scope": form["scope"], **times})
            server.tokens.append(token)
            self.answer(200, {"access_token": token, "expires_in": server.lifetime})


@contextmanager
def token_endpoint():
    with json_server(_Handler, "/token") as server:
        server.tokens, server.lifetime, server.is_out_of_order = [], 600, False
        yield server
