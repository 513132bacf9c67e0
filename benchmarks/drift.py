"""Accuracy against CPU on drifting streams: `AdaptiveNB` beside MOA's and river's learners.

The peers take many minutes. If BENCH_PEERS names a file, their figures are kept there and reused.
"""

import contextlib
import csv
import io
import json
import os
import statistics
import tempfile
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from river.datasets import synth

from benchmarks.support import drift_chart, drift_peers
from benchmarks.support.harness import ROUNDS, compare, cpu, data, figure, table
from stream_nb import AdaptiveNB
from stream_nb.cli.app import app

DELAY = 100
STREAMS = ("weather", "outdoor", "phishing", "sea", "moving-squares", "chessboard")
OTHER_TABLE_MODELS = ("mixed", "aode", "tan")
CONCEPT_ROWS = 2500


def streams():
    others = {name: data() / f"streams/{name}.csv" for name in STREAMS}
    return {"Electricity": data() / "tables/elec.csv", **others}


def evaluate(source, models, *options):
    """What `stream-nb evaluate` finds for each model, over all events."""
    named = chain.from_iterable(("--model", model) for model in models)
    with contextlib.redirect_stdout(printed := io.StringIO()):
        app(["evaluate", str(source), "--json", *named, *map(str, options)], standalone_mode=False)
    results = map(json.loads, printed.getvalue().splitlines())
    return [found.get("all_events") or found for found in results]


def accuracies(source, models, *options):
    return [100 * found["accuracy"] for found in evaluate(source, models, *options)]


def ours(model, path):
    """Accuracy, microseconds a row through `evaluate`, and accuracy with late labels."""
    (found,) = evaluate(path, [model])
    cost = [cpu(partial(evaluate, path, [model]), found["events"]) for _ in range(ROUNDS)]
    (late,) = accuracies(path, [model], "--delay", DELAY)
    return 100 * found["accuracy"], statistics.median(cost), late


def peer(name, path):
    pairs = drift_peers.read(path)
    if name == drift_peers.RIVER_FOREST:
        return drift_peers.river_forest(pairs, DELAY)
    learner = drift_peers.MOA_LEARNERS[name]
    return *drift_peers.moa(learner, pairs, 0), drift_peers.moa(learner, pairs, DELAY)[0]


def peers():
    kept = Path(os.environ["BENCH_PEERS"]) if os.environ.get("BENCH_PEERS") else None
    if kept and kept.exists():
        return json.loads(kept.read_text())
    names = *drift_peers.MOA_LEARNERS, drift_peers.RIVER_FOREST
    found = {name: {it: peer(name, path) for it, path in streams().items()} for name in names}
    if kept:
        kept.write_text(json.dumps(found))
    return found


def show(title, rows, form="{:.1f}".format):
    """A table with a column for each stream, and one for their mean."""
    cells = [(name, *map(form, [*row, statistics.mean(row)])) for name, row in rows.items()]
    table(title, ("", *streams(), "mean"), cells)


def beside_peers():
    found = {
        model: {name: ours(model, path) for name, path in streams().items()}
        for model in ("adaptive", "mixed")
    } | peers()
    prompt, cost, late = (
        {model: [of[name][i] for name in streams()] for model, of in found.items()}
        for i in range(3)
    )
    show("Accuracy, every label at once", prompt)
    show(f"Accuracy, labels {DELAY} late", late)
    show("CPU a row, us", cost, figure)
    kappas = [evaluate(path, ["adaptive"])[0]["kappa_temporal"] for path in streams().values()]
    show("Kappa-temporal, every label at once", {"adaptive": kappas}, "{:.2f}".format)
    drift_chart.draw(prompt, late, cost, DELAY, "docs/images/drift.png")


def scarce_labels():
    rows = {}
    for title, options in {
        "1,000 late": ("--delay", 1000),
        "a tenth": ("--label-share", 0.1),
    }.items():
        found = [accuracies(it, ["adaptive", "mixed"], *options) for it in streams().values()]
        rows[f"adaptive, {title}"], rows[f"mixed, {title}"] = zip(*found, strict=True)
    show("Accuracy with few labels", rows)


def on_electricity():
    """The start-up of `evaluate` is taken to be its cost for the first 2,000 rows."""

    def one_by_one():
        model = AdaptiveNB()
        for x, y in pairs:
            model.predict_one(x)
            model.learn_one(x, y)

    def further_rows():
        whole, start = (cpu(partial(evaluate, it, ["adaptive"])) for it in (path, head))
        return (whole - start) / (len(pairs) - 2000)

    pairs = drift_peers.read(path := streams()["Electricity"])
    with tempfile.TemporaryDirectory() as folder:
        head = Path(folder, "head.csv")
        head.write_text("".join(path.read_text().splitlines(keepends=True)[:2001]))
        ways = {
            "evaluate, start-up aside": further_rows,
            "predict_one and learn_one": partial(cpu, one_by_one, len(pairs)),
        }
        compare("CPU a row on Electricity", ways)


def no_drift():
    tables = {name: f"tables/{name}.arff" for name in ("nursery", "mushroom", "vote")}
    texts = {
        "20 Newsgroups": "20news-bydate-test",
        "SMS": "text/SMSSpamCollection",
        "Chinese reviews": "text/waimai_10k.csv",
    }
    kinds = ("table", tables, OTHER_TABLE_MODELS), ("text", texts, ("discriminative", "complement"))
    for kind, sources, others in kinds:
        models, options = ("adaptive", *others), ("--shuffle", "--config", f"configs/{kind}.toml")
        rows = [
            (name, *map("{:.1f}".format, accuracies(data() / path, models, *options)))
            for name, path in sources.items()
        ]
        table("Accuracy with no drift, shuffled", ("", *models), rows)


def generated():
    """river's generators, each with four concepts in turn. They played no part in the design."""
    concepts = {
        "Agrawal": lambda i: synth.Agrawal(classification_function=2 * i, seed=i),
        "LED": lambda i: synth.LEDDrift(
            seed=i, noise_percentage=0.1, irrelevant_features=True, n_drift_features=2 * i
        ),
        "STAGGER": lambda i: synth.STAGGER(classification_function=i % 3, seed=i),
        "Hyperplane": lambda i: synth.Hyperplane(seed=i, n_drift_features=5, mag_change=0.001),
        "Sine": lambda i: synth.Sine(classification_function=i, seed=i),
    }
    rows = []
    for name, concept in concepts.items():
        examples = chain.from_iterable(concept(i).take(CONCEPT_ROWS) for i in range(4))
        with tempfile.TemporaryDirectory() as folder:
            write_table(path := Path(folder, "stream.csv"), list(examples))
            found, pairs = accuracies(path, ["adaptive", "mixed"]), drift_peers.read(path)
        found += [drift_peers.moa(it, pairs, 0)[0] for it in drift_peers.MOA_LEARNERS.values()]
        rows.append((name, *map("{:.1f}".format, found)))
    header = "", "adaptive", "mixed", *drift_peers.MOA_LEARNERS
    table("Accuracy on river's generators, with three abrupt changes", header, rows)


def write_table(path, pairs):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*(f"f{name}" for name in pairs[0][0]), "label"])
        writer.writerows([*map(float, x.values()), f"c{int(y)}"] for x, y in pairs)


def rare_class(size=60_000, seeds=5):
    """1% of the rows are positive. Half-way, they stand out in other features than before."""
    recalls = []
    for seed in range(seeds):
        random, model = np.random.default_rng(seed), AdaptiveNB()
        rows, is_positive = random.normal(size=(size, 6)), random.random(size) < 0.01
        is_later = np.arange(size) >= size // 2
        rows[is_positive & ~is_later, :2] += 3
        rows[is_positive & is_later, 2:4] -= 3
        hits = []
        for row, label in zip(rows.tolist(), is_positive.tolist(), strict=True):
            if label:
                hits.append(bool(model.predict_one(dict(enumerate(row)))))
            model.learn_one(dict(enumerate(row)), label)
        change = np.count_nonzero(is_positive & ~is_later)
        spans = (-100, 0), (0, 25), (25, 50), (50, 100)
        recalls.append([np.mean(hits[change + start : change + stop]) for start, stop in spans])
    header = "the 100 positives before", "1 to 25 after", "26 to 50", "51 to 100"
    table("Recall around a change", header, [map("{:.2f}".format, np.mean(recalls, axis=0))])


if __name__ == "__main__":
    for part in beside_peers, on_electricity, scarce_labels, no_drift, generated, rare_class:
        part()
