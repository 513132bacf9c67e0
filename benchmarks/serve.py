"""`stream-nb serve`: the time to an answer over spamd and HTTP, and the CPU that the milter takes.

Each filter learns the first half of the SpamAssassin corpus and is asked about the second. Kafka,
the learner and the clients run on the same machine. `python -m benchmarks.serve PART...` runs some
of kafka-python, librdkafka, sqlite and rspamd.
"""

import selectors
import socket
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import psutil

from benchmarks.spamd import latencies, trained
from benchmarks.support import rspamd
from benchmarks.support.harness import data, figure, table
from stream_nb.engine.records.message import encode
from stream_nb.milter.packets import packet
from stream_nb.sources.reader import read
from tests.support.clients.milter import MailServer, commands
from tests.support.clients.spamd import request
from tests.support.deployment import Service, until

CLIENTS = 8
_SESSION = packet(b"C", b"mx.other.test\x004\0\x19192.0.2.1\0") + packet(b"H", b"mx.other.test\0")
_POST = (
    b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"Content-Length: %d\r\n\r\n%b"
)


def http_latencies(port: int, bodies: Sequence[bytes]) -> list[float]:
    """Each client keeps its connection, and asks again as soon as it has its answer."""
    due, taken = [_POST % (len(body), body) for body in reversed(bodies)], []
    with selectors.DefaultSelector() as waiting:

        def ask(client: socket.socket) -> None:
            waiting.register(client, selectors.EVENT_READ, (time.perf_counter(), bytearray()))
            client.sendall(due.pop())

        for _ in range(CLIENTS):
            ask(socket.create_connection(("127.0.0.1", port)))
        while waiting.get_map():
            for key, _ in waiting.select():
                start, answer = key.data
                answer += (piece := key.fileobj.recv(1 << 16))
                assert piece and answer.startswith(b"HTTP/1.1 200 ")
                if answer.endswith(b"}\n"):
                    taken.append(time.perf_counter() - start)
                    waiting.unregister(key.fileobj)
                    (ask if due else socket.socket.close)(key.fileobj)
    return taken


def time_answers(server: Service, spamd_port: int, mails: Sequence[bytes]) -> None:
    """Each run gets mail of its own, since a repeat would cost the learner other work."""
    protocols = {
        "spamd": (partial(request, "CHECK"), lambda sent: latencies(spamd_port, sent, CLIENTS, 0)),
        "HTTP": (lambda mail: encode({"mail": mail}), partial(http_latencies, server.port)),
    }
    rows = []
    for number, (name, (prepare, run)) in enumerate([*protocols.items()] * 3):
        sent = [prepare(b"%b\n%d\n" % (mail, number)) for mail in mails]
        start, taken = time.perf_counter(), run(sent)
        rate = len(taken) / (time.perf_counter() - start)
        rows.append((name, *map(figure, (rate, *np.quantile(taken, [0.5, 0.99, 1]) * 1e3))))
        _settle(server)
    header = ("protocol", "a second", "median, ms", "p99, ms", "most, ms")
    table(f"{CLIENTS} clients flat out, three times", header, sorted(rows, key=lambda it: it[0]))


def milter_row(
    processes: Mapping[str, Sequence[psutil.Process]],
    port: int,
    events: Sequence[dict],
    clients: int,
) -> tuple:
    """Each message has a connection of its own, as most have in Postfix."""
    sessions = [_SESSION + b"".join(commands(event["mail"])) for event in events]

    def is_spam(session: bytes) -> bool:
        with MailServer(port) as server:
            replies = server.exchange(session)
            server.socket.sendall(packet(b"Q"))
        return any(data.lower().endswith(b"\0yes\0") for _, data in replies)

    def cpu() -> np.ndarray:
        return np.array([sum(sum(it.cpu_times()[:2]) for it in own) for own in processes.values()])

    before = cpu()
    with ThreadPoolExecutor(clients) as pool:
        verdicts = list(pool.map(is_spam, sessions))
    time.sleep(2)  # What is published and learned afterwards counts too.
    each = (cpu() - before) / len(events) * 1e3
    right = np.mean(
        [it == (event["label"] == "spam") for it, event in zip(verdicts, events, strict=True)]
    )
    parts = ", ".join(f"{name} {figure(it)}" for name, it in zip(processes, each, strict=True))
    return clients, figure(each.sum()), parts, f"{right:.1%}"


def weigh_milter(processes: Mapping, port: int, events: Sequence[dict]) -> None:
    """No message is sent twice, since a repeat would cost the learner less."""
    rows = [milter_row(processes, port, events[n::2], it) for n, it in enumerate((1, CLIENTS))]
    table("The milter", ("clients", "CPU a message, ms", "of which", "right"), rows)


def _settle(server: Service) -> None:
    until(lambda: not server.metric("stream_nb_spamd_backlog_bytes"))
    time.sleep(1.5)  # The learner catches up.


def main(parts: Sequence[str]) -> None:
    events = list(read([data() / "spamassassin" / "index"]))
    lessons, asked = events[: len(events) // 2], events[len(events) // 2 :]
    for part in parts:
        print(f"\nOn {part}:")
        if part != "rspamd":
            with trained(lessons, part, "serve") as (deployment, server):
                names = ["learner", "serve"][-len(deployment.services) :]
                pids = [[psutil.Process(it.process.pid)] for it in deployment.services]
                ports = deployment.settings
                weigh_milter(dict(zip(names, pids, strict=True)), ports["milter__port"], asked)
                time_answers(server, ports["spamd__port"], [event["mail"] for event in asked])
                assert not server.metric("stream_nb_spamd_requests_total", outcome="not_judged")
                assert not server.metric("stream_nb_spamd_unpublished_total")
        elif rspamd.is_installed():
            with rspamd.trained_rspamd(lessons) as (processes, port):
                weigh_milter(processes, port, asked)
        else:
            print("Left out: install Debian's rspamd and redis-server")


if __name__ == "__main__":
    main(sys.argv[1:] or ["kafka-python", "librdkafka", "sqlite", "rspamd"])
