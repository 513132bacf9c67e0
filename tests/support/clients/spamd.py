"""Clients of spamd, and a server in this process with a real engine and no Kafka."""

import socket
import subprocess
import threading
from contextlib import contextmanager
from email.message import EmailMessage

from stream_nb.http.http_server import HttpListener
from stream_nb.http.monitoring_pages import pages_of
from stream_nb.monitoring.metrics import registry_for
from stream_nb.runtime.shared_state import SharedState
from stream_nb.serving.budget import MemoryBudget
from stream_nb.serving.event_loop import answer_clients
from stream_nb.serving.gateway import Gateway
from stream_nb.serving.outbox import Outbox
from stream_nb.spamd.server import SpamdListener
from tests.support.streams import settings_with

_WORDS = {"spam": "cheap pills, casino bonus, win now", "ham": "minutes of the budget meeting"}


def mail(kind, number=0):
    return f"From: {kind}@a.example\nSubject: {kind} {number}\n\n{_WORDS[kind]}\n".encode()


def lessons(count=25):
    return [{"mail": mail(k, n).decode(), "label": k} for n in range(1, count + 1) for k in _WORDS]


def request(command, body=b"", *headers, version="1.5"):
    lines = (f"{command} SPAMC/{version}", *headers, f"Content-length: {len(body)}", "", "")
    return "\r\n".join(lines).encode() + body


def connect(port, sent=b""):
    client = socket.create_connection(("127.0.0.1", port), timeout=60)
    client.sendall(sent)
    return client


def answer(client):
    with client, client.makefile("rb") as stream:
        return stream.read()


def ask(port, sent):
    return answer(connect(port, sent))


def spamc(program, port, *options, stdin):
    command = [program("spamc"), "-F", "/dev/null", "-d", "127.0.0.1", "-p", str(port), *options]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=60)


class Local:
    """Keywords are the settings of the listener's own section."""

    def __init__(self, stream=None, kind=SpamdListener, backlog=1 << 24, **own):
        self.status = SharedState("test", engine=stream and stream.engine)
        self.counts = self.status.front_end
        self.outbox = Outbox(backlog, self.counts)
        settings = settings_with(**{f"{kind.section}__{key}": it for key, it in own.items()})
        gateway = Gateway(settings, self.status.reading, self.outbox)
        budget = MemoryBudget(getattr(settings, kind.section).max_bytes)
        bound = socket.create_server(("127.0.0.1", 0))
        self.port = bound.getsockname()[1]
        pages = [pages_of(self.status, registry_for(self.status, self.status.stats))]
        own = pages if kind is HttpListener else []
        self.listener = kind(bound, gateway, budget, self.counts, *own)

    def ask(self, *arguments, **how):
        return ask(self.port, request(*arguments, **how))

    def records(self):
        return self.outbox.peek(0, 1 << 30, 10)


@contextmanager
def serving(*arguments, **how):
    local = Local(*arguments, **how)
    thread = threading.Thread(
        target=answer_clients, args=[[local.listener], lambda: True, local.status.stop]
    )
    thread.start()
    try:
        yield local
    finally:
        local.status.stop.set()
        thread.join()


def forwarding(first, second):
    """A report with two messages attached, one as a message and one as a file."""
    report = EmailMessage()
    report["From"], report["Subject"] = "pat@home.example", "Fwd: please block these"
    report.set_content("These got through.")
    report.add_attachment(first, "message", "rfc822", cte="8bit")
    report.add_attachment(second, "application", "octet-stream", filename="Prize.eml")
    return report.as_bytes()
