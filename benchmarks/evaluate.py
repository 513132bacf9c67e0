"""`stream-nb evaluate` with every measure, beside river's `progressive_val_score` with accuracy.

Both read the same files. river's imports are never timed; "whole command" includes all of ours.
"""

import contextlib
import email
import io
import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from river import evaluate, feature_extraction, metrics, naive_bayes, stream

from benchmarks.support.harness import compare, cpu, data, figure, table
from stream_nb.cli.app import app
from stream_nb.evaluation.prequential import Prequential
from stream_nb.evaluation.served import Served

NURSERY_ROWS = 12_960
RIVER_ROWS = 30_000
"""river's cost for a row does not depend on how many came before, so it is spared the rest."""


def repeated_electricity(folder, times):
    header, *rows = (data() / "tables/elec.csv").read_text().splitlines(keepends=True)
    path = Path(folder, f"elec{times}.csv")
    path.write_text(header + "".join(rows) * times)
    return path, len(rows) * times


def river_on_table(path):
    with path.open() as file:
        numbers = dict.fromkeys(file.readline().strip().split(",")[:-1], float)
    rows = islice(stream.iter_csv(path, target="class", converters=numbers), RIVER_ROWS)
    evaluate.progressive_val_score(rows, naive_bayes.GaussianNB(), metrics.Accuracy())


def river_on_categories(path):
    rows = stream.iter_arff(path, target="class")
    evaluate.progressive_val_score(rows, naive_bayes.CategoricalNB(), metrics.Accuracy())


def messages(index):
    """Each message's headers and text parts, through the standard library's parser."""
    for line in index.read_text().splitlines():
        label, name = line.split(maxsplit=1)
        message = email.message_from_bytes((index.parent / name).read_bytes())
        parts = [part for part in message.walk() if part.get_content_maintype() == "text"]
        bodies = [part.get_payload(decode=True).decode("latin-1") for part in parts]
        yield "\n".join([*map(str, message.values()), *bodies]), label


def river_on_mail(index):
    model = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
    evaluate.progressive_val_score(messages(index), model, metrics.Accuracy())


def in_process(path, *options):
    with contextlib.redirect_stdout(io.StringIO()):
        app(["evaluate", str(path), "--json", *options], standalone_mode=False)


def as_command(path, *options):
    """The CPU seconds and the peak megabytes of a new process."""
    code = (
        "import atexit, pathlib, sys; from stream_nb.cli.app import main; "
        "atexit.register(lambda: sys.stderr.write(pathlib.Path('/proc/self/status').read_text())); "
        "main()"
    )
    before = sum(os.times()[2:4])
    command = [sys.executable, "-c", code, "evaluate", str(path), "--json", *options]
    status = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return sum(os.times()[2:4]) - before, int(status.split("VmHWM:")[1].split()[0]) / 1024


def compare_on(title, path, events, kinds, river):
    candidates = {
        f"evaluate, {kind}": lambda kind=kind: cpu(
            lambda: in_process(path, "--model", kind), events
        )
        for kind in kinds
    }
    for warm_up in candidates.values():
        warm_up()
    candidates[f"evaluate, {kinds[0]}, whole command"] = lambda: (
        as_command(path, "--model", kinds[0])[0] / events * 1e6
    )
    compare(f"{title}: CPU for each event", {**candidates, "river": river})


def memory(folder):
    rows = []
    for times in (1, 10):
        path, events = repeated_electricity(folder, times)
        rows.append((f"{events:,}", figure(as_command(path, "--model", "gaussian")[1])))
    table("Peak memory on Electricity", ("events", "MB"), rows)


def measures_alone():
    def cost(batch):
        rng, evaluation = np.random.default_rng(0), Prequential()
        log_proba = np.log(rng.dirichlet([1, 1], batch)).astype(np.float32)
        served = Served(log_proba, log_proba.argmax(axis=1), np.zeros(batch, np.bool_))
        actual = np.where(rng.random(batch) < 0.9, served.decided, 1 - served.decided)
        evaluation.update(served, actual)
        return cpu(lambda: [evaluation.update(served, actual) for _ in range(500)], 500 * batch)

    sizes = {f"batches of {batch:,}": partial(cost, batch) for batch in (1000, 20)}
    compare("The measures alone: CPU for each labeled event", sizes)


def main():
    measures_alone()
    with tempfile.TemporaryDirectory() as folder:
        path, events = repeated_electricity(folder, 10)
        title = "Electricity ten times"
        compare_on(
            title, path, events, ["gaussian"], lambda: cpu(lambda: river_on_table(path), RIVER_ROWS)
        )
        memory(folder)
    nursery, kinds = data() / "tables/nursery.arff", ["categorical", "aode", "tan"]
    river = partial(cpu, partial(river_on_categories, nursery), NURSERY_ROWS)
    compare_on("Nursery", nursery, NURSERY_ROWS, kinds, river)
    index = data() / "spamassassin/index"
    events = len(index.read_text().splitlines())
    kinds = ["discriminative", "multinomial"]
    compare_on(
        "SpamAssassin", index, events, kinds, lambda: cpu(lambda: river_on_mail(index), events)
    )


if __name__ == "__main__":
    main()
