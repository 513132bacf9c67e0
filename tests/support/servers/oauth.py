"""An OAuth token endpoint on loopback. Its tokens are unsigned, as a test broker takes them."""

import base64
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import orjson

CLIENT_SECRET = "staple-of-the-client"


def _token(claims):
    parts = [base64.urlsafe_b64encode(orjson.dumps(part)) for part in ({"alg": "none"}, claims)]
    return b".".join([*parts, b""]).decode().replace("=", "")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, now = self.server, time.time()
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        if server.is_out_of_order:
            self._answer(503, {})
        elif (login, form["grant_type"]) != (f"filter:{CLIENT_SECRET}", "client_credentials"):
            self._answer(401, {"error": "invalid_client"})
        else:
            times = {"iat": int(now), "exp": int(now) + server.lifetime}
            token = _token({"sub": "filter", "scope": form["scope"], **times})
            server.tokens.append(token)
            self._answer(200, {"access_token": token, "expires_in": server.lifetime})

    def _answer(self, status, content):
        body = orjson.dumps(content)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *message):
        pass


@contextmanager
def token_endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/token"
        server.tokens, server.lifetime, server.is_out_of_order = [], 600, False
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
