"""The time from a command's start to its first prediction, before and after kernels are compiled.

Name the folder of another checkout to time its code beside this one.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.latency import MAIL, first_prediction, seconds
from benchmarks.support.harness import ROUNDS, figure, table
from benchmarks.support.rig import broker
from tests.support.clients.spamd import ask, request
from tests.support.deployment import until
from tests.support.local_deployment import LocalDeployment
from tests.support.servers.broker import free_port

HTML = b"Subject: Prize\nContent-Type: text/html\n\n<p>You <b>won</b></p>\n"


def serve() -> float:
    port = free_port()

    def is_answered() -> bool:
        with suppress(OSError):
            return bool(ask(port, request("CHECK", HTML)))
        return False

    with (
        tempfile.TemporaryDirectory() as folder,
        LocalDeployment(folder, spamd__port=port, milter__port=0) as site,
    ):
        return seconds(lambda: (site.start("serve").becomes("learner"), until(is_answered)))


def evaluate() -> float:
    """The whole command, on two mails."""
    with tempfile.TemporaryDirectory() as folder:
        events = [{"mail": MAIL.decode(), "label": "ham"}, {"mail": HTML.decode(), "label": "spam"}]
        (path := Path(folder, "mail.jsonl")).write_text("\n".join(map(json.dumps, events)))
        site = LocalDeployment(folder)
        site.settings.clear()
        return seconds(partial(site.cli, "evaluate", path))


def first_and_second(checkout: Path, start: Callable[[], float]) -> tuple[float, float]:
    with (
        tempfile.TemporaryDirectory() as kernels,
        patch.dict(os.environ, NUMBA_CACHE_DIR=kernels, PYTHONPATH=str(checkout)),
        patch.dict(os.environ, PYTHONSAFEPATH="1"),
    ):
        return start(), start()


def main() -> None:
    checkouts = [Path(it).resolve() for it in (Path(__file__).parents[1], *sys.argv[1:])]
    with broker() as address:
        starts = {"run": partial(first_prediction, address), "serve": serve, "evaluate": evaluate}
        taken = {
            (name, checkout): []
            for name in starts
            for checkout in checkouts
            if name != "serve" or (checkout / "stream_nb/milter").exists()
        }
        for name, checkout in [*taken] * ROUNDS:
            taken[name, checkout].append(first_and_second(checkout, starts[name]))
    rows = (
        (name, checkout.name, *map(figure, np.median(runs, axis=0)))
        for (name, checkout), runs in taken.items()
    )
    table("Seconds to the first prediction", ("", "checkout", "after an install", "later"), rows)


if __name__ == "__main__":
    main()
