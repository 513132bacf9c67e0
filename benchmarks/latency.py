"""Times by the clock, of predictions, starts and takeovers; and the CPU of an idle service."""

import signal
import subprocess
import time
from functools import partial

import numpy as np
import orjson

from benchmarks.support.harness import compare, data, figure, table
from benchmarks.support.rig import SOURCES, broker, cpu_seconds, events, rig
from tests.support.deployment import COMMAND, until

PER_SECOND, SECONDS = 1000, 20
MAIL = b"Subject: hello\n\nLunch at noon?\n"


def paced(bench, values: list[bytes]) -> np.ndarray:
    """Milliseconds from each event's due time until its committed prediction has been read."""
    numbers = {orjson.loads(value)["id"]: number for number, value in enumerate(values)}
    start, sent, taken = time.perf_counter(), 0, []
    while len(taken) < len(values):
        due = min(int((time.perf_counter() - start) * PER_SECOND) + 1, len(values))
        for value in values[sent:due]:
            bench.producer.produce(bench.deployment.topic("events"), value)
        sent = due
        for message in bench.consumer.consume(1000, 0.001):
            number = numbers[orjson.loads(message.value())["id"]]
            taken.append(time.perf_counter() - start - number / PER_SECOND)
    return np.array(taken[PER_SECOND:]) * 1000


def under_steady_load(address: str, name: str, client: str) -> list[str]:
    values = list(events(name, PER_SECOND * SECONDS))
    with rig(address, kafka__client=client) as bench:
        process = bench.deployment.start().becomes("learner").process
        before = cpu_seconds(process)
        taken = paced(bench, values)
        busy = cpu_seconds(process)
        time.sleep(10)
        shares = (busy - before) / SECONDS, (cpu_seconds(process) - busy) / 10
    return [
        name,
        client,
        *map(figure, np.percentile(taken, [50, 99])),
        *(f"{s:.1%}" for s in shares),
    ]


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def first_prediction(address: str) -> float:
    with rig(address) as bench:
        bench.send(events("mail", 1))
        return seconds(lambda: (bench.deployment.start(), bench.wait()))


def takeover(address: str, number: int) -> float:
    """From the signal to the standby's first prediction."""
    with rig(address) as bench:
        learner = bench.deployment.start().becomes("learner")
        bench.deployment.start().becomes("standby")
        values = list(events("mail", 1000))
        bench.send(values[1:])
        bench.wait()
        return seconds(lambda: (learner.stop(number), bench.send(values[:1]), bench.wait()))


def commands(address: str) -> None:
    with rig(address) as bench:
        cli, service = bench.deployment.cli, bench.deployment.start().becomes("learner")
        one = partial(cli, "send", "--label", "ham", "-", stdin=MAIL)
        one()
        until(lambda: service.metric("stream_nb_events_total"))
        works = {
            "--help": partial(subprocess.run, [*COMMAND, "--help"], capture_output=True),
            "send, one message": one,
            "model inspect": partial(cli, "model", "inspect"),
            "evaluate, 435 rows": partial(cli, "evaluate", data() / "tables/vote.arff"),
        }
        compare("Commands", {name: partial(seconds, work) for name, work in works.items()}, "s")
        service.stop()
        bulk = {
            f"{name}, {client}": partial(cli, "send", data() / SOURCES[name], kafka__client=client)
            for name in ("mail", "SMS")
            for client in ("librdkafka", "kafka-python")
        }
        compare("send, a whole corpus", {n: partial(seconds, it) for n, it in bulk.items()}, "s")


def main() -> None:
    with broker() as address:
        header = "events", "client", "p50, ms", "p99, ms", "of a core", "of a core when idle"
        rows = [
            under_steady_load(address, name, client)
            for name in ("SMS", "mail")
            for client in ("librdkafka", "kafka-python")
        ]
        table(f"From produce to a committed prediction, at {PER_SECOND:,} a second", header, rows)
        commands(address)
        moments = {
            "after run starts": partial(first_prediction, address),
            "after the learner's SIGTERM": partial(takeover, address, signal.SIGTERM),
            "after the learner's SIGKILL": partial(takeover, address, signal.SIGKILL),
        }
        compare("The next prediction", moments, "s")


if __name__ == "__main__":
    main()
