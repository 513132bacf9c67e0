"""How long events wait while a learner with a full model and ledger writes its snapshots.

At this rate a snapshot is due every few minutes. Here entries count for more, so that one is due
about every 15 seconds.
"""

import itertools
import sys

import numpy as np

from benchmarks.latency import PER_SECOND, paced
from benchmarks.support.harness import figure, table
from benchmarks.support.rig import broker, events, rig

FILLING, PORTION, SECONDS = 1_050_000, 50_000, 60
COMMAND = [
    sys.executable,
    "-c",
    "from stream_nb.runtime.replication import replica; replica._ENTRY_COST *= 40\n"
    "from stream_nb.cli.app import main; main()",
]


def waits(bench, client: str, values: list[bytes]) -> list[str]:
    service = bench.deployment.start(command=COMMAND, kafka__client=client).becomes("learner")
    taken = paced(bench, values)
    megabytes = service.logged("Wrote snapshot")["bytes"] / 1e6
    service.stop()
    snapshots = service.log.count("Wrote snapshot")
    return [client, *map(figure, [snapshots, megabytes, *np.percentile(taken, [50, 99, 100])])]


def main(clients: list[str]) -> None:
    values, count = events("SMS", 2 * FILLING), PER_SECOND * SECONDS
    with broker() as address, rig(address) as bench:
        service = bench.deployment.start().becomes("learner")
        while bench.sent < FILLING:
            bench.send(itertools.islice(values, PORTION))
            bench.wait(outstanding=PORTION)
        bench.wait()
        service.stop()
        header = "client", "snapshots", "MB each", "median, ms", "p99, ms", "longest, ms"
        rows = (waits(bench, it, list(itertools.islice(values, count))) for it in clients)
        table(f"At {PER_SECOND:,} events a second, through snapshots", header, rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["librdkafka", "kafka-python"])
