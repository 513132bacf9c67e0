"""How long `stream-nb spamd` takes to answer, from connecting to the last byte.

The model learns the first half of the SpamAssassin corpus and is asked about the second. Kafka and
the learner run on the same machine, and take in every message and verdict meanwhile.
"""

import os
import selectors
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.support.harness import compare, data, figure, table
from benchmarks.support.mail_peers import Bogofilter
from stream_nb.engine.records.message import encode
from stream_nb.sources.reader import read
from tests.support.clients.spamd import request
from tests.support.deployment import Deployment, Service, until
from tests.support.local_deployment import LocalDeployment
from tests.support.servers.broker import Broker, free_port

PACE = 500
"""Messages a second, from all clients together: 43 million a day."""


@contextmanager
def trained(
    events: Sequence[dict], client: str, command: str = "spamd"
) -> Iterator[tuple[Deployment, Service]]:
    """A front end that has the model of these events. On "sqlite", it is its own learner."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ports = {"spamd__port": free_port(), "milter__port": free_port()}
        if client == "sqlite":
            deployment = LocalDeployment(folder, **ports)
        else:
            kafka = os.environ.get("KAFKA_BOOTSTRAP") or stack.enter_context(Broker(folder)).address
            deployment = Deployment(kafka, folder, kafka__client=client, **ports)
        stack.callback(lambda: [service.stop() for service in reversed(deployment.services)])
        learner = deployment.start(command if client == "sqlite" else "run").becomes("learner")
        deployment.produce(*map(encode, events), partition=0)
        deployment.read(at_least=len(events))
        yield (
            deployment,
            learner if client == "sqlite" else deployment.start(command).becomes("spamd"),
        )


def latencies(port: int, requests: Sequence[bytes], clients: int, pace: float) -> list[float]:
    """Each client connects anew for each request, as mail servers do.

    With a pace, requests fall due at random, and the time that one waits for a client counts.
    """
    gaps = np.random.default_rng(0).exponential(1 / pace if pace else 0, len(requests))
    due = list(zip((time.perf_counter() + gaps.cumsum()).tolist(), requests, strict=True))[::-1]
    taken = []
    with selectors.SelectSelector() as waiting:  # The only one with time-outs under 1 ms.
        while due or waiting.get_map():
            may_ask = due and len(waiting.get_map()) < clients
            pause = due[-1][0] - time.perf_counter() if may_ask else 10
            if pause <= 0:
                start, sent = due.pop()
                start = start if pace else time.perf_counter()
                waiting.register(_ask(port, sent), selectors.EVENT_READ, (start, []))
            for key, _ in waiting.select(max(pause, 0)):
                start, pieces = key.data
                pieces.append(key.fileobj.recv(1 << 20))
                if not pieces[-1]:
                    taken.append(time.perf_counter() - start)
                    waiting.unregister(key.fileobj).fileobj.close()
                    assert pieces[0].startswith(b"SPAMD/1.1 0 EX_OK")
    return taken


def _ask(port: int, sent: bytes) -> socket.socket:
    client = socket.socket()
    client.connect(("127.0.0.1", port))
    client.sendall(sent)
    client.shutdown(socket.SHUT_WR)
    return client


def measure(spamd: Service, port: int, command: str, mails: Sequence[bytes], clients: int, pace=0):
    requests = [request(command, mail) for mail in mails]
    process = psutil.Process(spamd.process.pid)
    cpu, start = sum(process.cpu_times()[:2]), time.perf_counter()
    taken = latencies(port, requests, clients, pace)
    rate = len(mails) / (time.perf_counter() - start)
    until(lambda: not spamd.metric("stream_nb_spamd_backlog_bytes"))
    cpu = (sum(process.cpu_times()[:2]) - cpu) / len(mails)
    time.sleep(1)  # The learner catches up.
    quantiles = np.quantile(taken, [0.5, 0.99, 1])
    return command, clients, *(figure(value) for value in (rate, *quantiles * 1e3, cpu * 1e3))


def beside_bogofilter(port: int, events: Sequence[dict], mails: Sequence[bytes]) -> None:
    """Both as Postfix runs them. bogofilter learns less, which can only make it faster."""
    bogofilter = Bogofilter()
    for event in events:
        bogofilter.learn(event["mail"], event["label"] == "spam")

    def milliseconds(*command: str) -> float:
        start = time.perf_counter()
        for mail in mails:
            subprocess.run(command, input=mail, capture_output=True, check=True)
        return (time.perf_counter() - start) / len(mails) * 1e3

    contenders = {
        "spamc and spamd": lambda: milliseconds("spamc", "-x", "-d", "127.0.0.1", "-p", str(port)),
        "bogofilter": lambda: milliseconds(*bogofilter.command, "-p", "-e"),
    }
    compare("A process for each message", contenders, "ms")


def on_client(client: str) -> None:
    print(f"\nOn {client}:")
    events = list(read([data() / "spamassassin" / "index"]))
    half = len(events) // 2
    mails = [event["mail"] for event in events[half:]]
    large = [mail + (b"\n" + b"QUJD" * 19) * 325_000 for mail in mails[:5]]
    header = ("command", "clients", "a second", "median, ms", "p99, ms", "most, ms", "CPU, ms")
    with trained(events[:half], client) as (deployment, spamd):
        port = deployment.settings["spamd__port"]
        measure(spamd, port, "CHECK", [event["mail"] for event in events[:500]], 8)  # Warms up.
        runs = [("CHECK", 1), ("CHECK", 8), ("PROCESS", 8)]
        rows = [measure(spamd, port, command, mails, clients) for command, clients in runs]
        table("Each client asks again as soon as it has its answer", header, rows)
        table("At a steady load", header, [measure(spamd, port, "PROCESS", mails, 8, PACE)])
        table("Messages of 25 MB", header, [measure(spamd, port, "PROCESS", large, 1)])
        if shutil.which("spamc") and shutil.which("bogofilter"):
            beside_bogofilter(port, events[half - 300 : half], mails[:300])
        assert not spamd.metric("stream_nb_spamd_requests_total", outcome="not_judged")
        assert not spamd.metric("stream_nb_spamd_unpublished_total")


if __name__ == "__main__":
    on_client("kafka-python")
    on_client("librdkafka")
