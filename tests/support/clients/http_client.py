"""A client of `/predict` and `/feedback`."""

from contextlib import closing
from http.client import HTTPConnection

import orjson

JSON = {"Content-Type": "application/json"}


def post(port, path, body, headers=JSON, method="POST"):
    """The status and the JSON of the answer. A body that is not bytes is sent as JSON."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        client.request(
            method, path, body if isinstance(body, bytes) else orjson.dumps(body), headers
        )
        answer = client.getresponse()
        assert answer.headers["Content-Type"] == "application/json"
        return answer.status, orjson.loads(answer.read())
