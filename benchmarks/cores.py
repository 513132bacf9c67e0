"""Seconds by the clock for the same mail on one core and on two, through `evaluate` and `run`."""

import os
import subprocess
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.latency import seconds
from benchmarks.single_machine import endless_mail
from benchmarks.support.harness import compare, data
from benchmarks.support.rig import broker, events, rig
from tests.support.deployment import COMMAND

MAILS = 60_000
FIRST, SECOND = sorted(os.sched_getaffinity(0))[:2]
PINNED = {
    "two cores": ["taskset", "-c", f"{FIRST},{SECOND}", *COMMAND],
    "one core": ["taskset", "-c", f"{FIRST}", *COMMAND],
}


def write_mails(folder: Path) -> Path:
    lines = []
    for number, (mail, label) in enumerate(islice(endless_mail(), MAILS)):
        (folder / f"{number}.eml").write_bytes(mail)
        lines.append(f"{label} {number}.eml\n")
    (index := folder / "index").write_text("".join(lines))
    return index


def evaluate(title: str, *sources: Path) -> None:
    """The whole command, start-up included."""
    results = set()

    def run(pinned: list[str]) -> None:
        done = subprocess.run(
            [*pinned, "evaluate", "--json", *sources], capture_output=True, check=True
        )
        results.add(done.stdout)

    compare(
        f"evaluate: {title}",
        {n: partial(seconds, partial(run, it)) for n, it in PINNED.items()},
        "s",
    )
    assert len(results) == 1, "the results differ"


def learn(address: str, values: list[bytes], pinned: list[str]) -> float:
    """The service is held still while its backlog is written."""
    with rig(address) as bench:
        service = psutil.Process(
            bench.deployment.start(command=pinned).becomes("learner").process.pid
        )
        service.suspend()
        bench.send(values)
        return seconds(lambda: (service.resume(), bench.wait()))


def main() -> None:
    evaluate("SpamAssassin's 6,046 mails", data() / "spamassassin/index")
    evaluate("Enron's 16,541 short mails", *data().glob("enron?/index"))
    with tempfile.TemporaryDirectory() as folder:
        evaluate(f"{MAILS:,} mails", write_mails(Path(folder)))
    with broker() as address:
        values = list(events("mail", 18_000))
        runs = {name: partial(learn, address, values, it) for name, it in PINNED.items()}
        compare(f"run: a backlog of {len(values):,} mails", runs, "s")


if __name__ == "__main__":
    main()
