"""SQLite beside Kafka, and the memory of `serve` on SQLite through 100,000 mails.

Name `speed`, `idle` or `memory` to run one part. The broker's own CPU is left out.
"""

import random
import string
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np
import psutil

from benchmarks.spamd import latencies
from benchmarks.support.harness import ROUNDS, data, figure, table
from benchmarks.support.rig import broker, cpu_seconds
from stream_nb.engine.records.message import encode
from stream_nb.sources.reader import read
from tests.support.clients.spamd import ask, request
from tests.support.deployment import Deployment, Service, until
from tests.support.local_deployment import LocalDeployment
from tests.support.servers.broker import free_port

STORES = ("SQLite", "librdkafka", "kafka-python")
MAILS = 100_000
PORTION = 2000
PACE = 100
"""Messages a second in the steady load: 8.6 million a day."""


def corpus() -> list[dict]:
    events = list(read([data() / "spamassassin/index"]))
    random.Random(0).shuffle(events)
    return events


def endless_mail() -> Iterator[tuple[bytes, str]]:
    """Each further pass over the corpus swaps the letters of the bodies, so their words are new."""
    events, letters = corpus(), string.ascii_lowercase.encode()
    for lap in range(MAILS):
        cipher = bytes.maketrans(letters, bytes(random.Random(lap).sample(letters, 26)))
        for event in events:
            head, blank, body = event["mail"].partition(b"\n\n")
            yield head + blank + (body.translate(cipher) if lap else body), event["label"]


@contextmanager
def site(store: str = "SQLite", address: str = "") -> Iterator[Deployment]:
    ports = {"spamd__port": free_port(), "milter__port": 0}
    with tempfile.TemporaryDirectory() as folder:
        if store == "SQLite":
            deployment = LocalDeployment(folder, **ports)
        else:
            deployment = Deployment(address, folder, kafka__client=store, **ports)
        with deployment:
            yield deployment


def has_read(learner: Service, count: int) -> None:
    until(lambda: learner.metric("stream_nb_events_total") == count, 600, 0.2)


def training(deployment: Deployment) -> tuple[Service, list[float]]:
    """The learner; the seconds that `send` takes, and the learner's CPU for each mail."""
    learner = deployment.start().becomes("learner")
    before, start = cpu_seconds(learner.process), time.perf_counter()
    deployment.cli("send", data() / "spamassassin/index")
    seconds = time.perf_counter() - start
    has_read(learner, 6046)
    return learner, [seconds, (cpu_seconds(learner.process) - before) / 6046 * 1e6]


def answering(deployment: Deployment, learner: Service, mails: list[bytes]) -> list[float]:
    """On SQLite, `serve` takes the learner's place. On Kafka, the CPU of both counts."""
    if is_alone := isinstance(deployment, LocalDeployment):
        learner.stop()
    server = deployment.start("serve").becomes("learner" if is_alone else "spamd")
    processes = [server.process, *([] if is_alone else [learner.process])]
    port, checks = deployment.settings["spamd__port"], [request("CHECK", it) for it in mails]
    steady = latencies(port, checks[: 3 * PACE], 8, PACE)
    before, start = sum(map(cpu_seconds, processes)), time.perf_counter()
    flat_out = latencies(port, checks[3 * PACE :], 8, 0)
    rate = len(flat_out) / (time.perf_counter() - start)
    has_read(server if is_alone else learner, 6046 + len(mails))
    cpu = (sum(map(cpu_seconds, processes)) - before) / len(flat_out)
    quantiles = *np.quantile(steady, [0.5, 0.99]), np.quantile(flat_out, 0.99)
    return [*(value * 1e3 for value in quantiles), rate, cpu * 1e3]


def speed() -> None:
    mails = [mail for mail, _ in islice(endless_mail(), 6046, 6046 + 3300)]
    taken = {store: [] for store in STORES}
    with broker() as address:
        for store in STORES * ROUNDS:
            with site(store, address) as deployment:
                learner, figures = training(deployment)
                taken[store].append(figures + answering(deployment, learner, mails))
    header = "", "send, s", "run, us", "steady: median, ms", "p99, ms", "flat out: p99, ms"
    rows = [(store, *map(figure, np.median(runs, axis=0))) for store, runs in taken.items()]
    table("SQLite beside Kafka", (*header, "a second", "CPU, ms"), rows)


def idle() -> None:
    with site() as deployment:
        server, delays = deployment.start("serve").becomes("learner"), []
        time.sleep(2)
        before = cpu_seconds(server.process)
        time.sleep(20)
        share = (cpu_seconds(server.process) - before) / 20
        for count, (mail, label) in enumerate(islice(endless_mail(), 10), 1):
            time.sleep(1)
            start = time.perf_counter()
            report = request("TELL", mail, f"Message-class: {label}", "Set: local")
            ask(deployment.settings["spamd__port"], report)
            until(lambda n=count: len(deployment.messages("predictions")) == n, pause=0.002)
            delays.append((time.perf_counter() - start) * 1e3)
    row = map(figure, (share * 100, np.median(delays), max(delays)))
    table("At rest", ("CPU, % of a core", "a label is learned: median, ms", "most, ms"), [row])


def as_traffic(deployment: Deployment, mails: list[tuple[bytes, str]]) -> None:
    """Each mail is judged through spamd's protocol, and one in ten is then reported."""
    port = deployment.settings["spamd__port"]
    latencies(port, [request("PROCESS", mail) for mail, _ in mails], 8, 0)
    reports = [request("TELL", it, f"Message-class: {label}", "Set: local") for it, label in mails]
    latencies(port, reports[::10], 8, 0)


def as_training(deployment: Deployment, mails: list[tuple[bytes, str]]) -> None:
    deployment.produce(*(encode({"mail": mail, "label": label}) for mail, label in mails))


def memory_of(feed, records_a_mail: float) -> list[str]:
    with site() as deployment:
        server, mails = deployment.start("serve").becomes("learner"), endless_mail()
        for _ in range(MAILS // PORTION):
            feed(deployment, [*islice(mails, PORTION)])
        has_read(server, round(MAILS * records_a_mail))
        held = psutil.Process(server.process.pid).memory_info()
        figures = [held.rss / 1e6, held.shared / 1e6, server.peak_megabytes]
        assert server.stop() == 0
        start = time.perf_counter()
        restarted = deployment.start("serve").becomes("learner")
        figures += time.perf_counter() - start, restarted.peak_megabytes
        return list(map(figure, [*figures, deployment.database.stat().st_size / 1e6]))


def memory() -> None:
    header = "", "at the end, MB", "of which libraries", "peak, MB"
    header += "restart, s", "its peak, MB", "file, MB"
    feeds = {"judged": (as_traffic, 1.1), "all labeled, as a backlog": (as_training, 1)}
    table(f"{MAILS:,} mails", header, ([name, *memory_of(*feed)] for name, feed in feeds.items()))


if __name__ == "__main__":
    for part in (speed, idle, memory):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
