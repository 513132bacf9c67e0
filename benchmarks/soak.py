"""Ten million labeled SMS with ever new words through one service, and then its restore."""

import itertools
import sys
import time
from pathlib import Path

import psutil

from benchmarks.support.harness import figure, table
from benchmarks.support.rig import broker, cpu_seconds, events, rig

PORTION = 50_000
ROWS = 10


def peak_megabytes(process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def soak(bench, service, count: int):
    values, step, process = events("SMS", count), count // ROWS, service.process
    for row in range(1, ROWS + 1):
        before, journal = cpu_seconds(process), 0
        while bench.sent < row * step:
            bench.send(itertools.islice(values, PORTION))
            bench.wait(outstanding=PORTION)
            journal = max(journal, service.metric("stream_nb_journal_bytes") / 1e6)
        bench.wait()
        cost = (cpu_seconds(process) - before) / step * 1e6
        memory = psutil.Process(process.pid).memory_info().rss / 1e6
        yield f"{bench.sent:,}", *map(figure, (cost, memory, peak_megabytes(process), journal))


def restore(bench, client: str) -> list[str]:
    start = time.perf_counter()
    standby = bench.deployment.start(kafka__client=client).becomes("standby")
    ready, megabytes = time.perf_counter() - start, standby.metric("stream_nb_journal_bytes") / 1e6
    figures = (
        megabytes,
        standby.logged("Restored")["seconds"],
        ready,
        peak_megabytes(standby.process),
    )
    standby.stop()
    return [client, *map(figure, figures)]


def main(count: int, client: str) -> None:
    with broker() as address, rig(address, kafka__client=client) as bench:
        service = bench.deployment.start().becomes("learner")
        header = "events", "CPU, us", "memory, MB", "peak so far, MB", "journal at most, MB"
        table(f"A long run on {client}", header, soak(bench, service, count))
        header = "client", "journal, MB", "restore, s", "start to ready, s", "peak memory, MB"
        table("Restore", header, (restore(bench, it) for it in ("librdkafka", "kafka-python")))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000, [*sys.argv[2:], "librdkafka"][0])
