"""What a challenger costs, and how often `model compare` is right."""

import random
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice

import numpy as np
from river import datasets
from scipy.signal import lfilter

from benchmarks.support.harness import ROUNDS, cpu, data, figure, table
from benchmarks.support.mail_peers import corpus
from stream_nb.engine.predictor import predict_only
from stream_nb.engine.records.message import parse
from stream_nb.evaluation.confidence_sequence import mean_interval
from stream_nb.models.protocol import LEARN
from stream_nb.storage import codec
from tests.support.challengers import restart
from tests.support.rivalry import results, rivals, rows
from tests.support.streams import Stream

BATCH, SEEDS = 1000, 100
Work = Callable[[slice], None]


def workloads() -> dict[str, tuple[list[dict], str, str]]:
    """Labeled events, the kind of `main` and the kind of the challenger."""
    mails = [
        {"mail": mail, "label": ("ham", "spam")[y]}
        for mail, y in zip(*corpus("spamassassin"), strict=True)
    ]
    lines = (data() / "text/SMSSpamCollection").read_text("utf-8").splitlines()
    texts = [dict(zip(("label", "text"), line.split("\t", 1), strict=True)) for line in lines]
    loans = [{"features": x, "label": y} for x, y in islice(datasets.synth.Agrawal(seed=1), 20_000)]
    return {
        "Mail": (mails, "discriminative", "discriminative"),
        "Text messages": (texts * 4, "discriminative", "multinomial"),
        "A table of 9 columns": (loans, "mixed", "adaptive"),
    }


def in_engine(events: list[dict], kind: str, rival: dict | None = None) -> Work:
    """From the records' bytes to those of the predictions and of the journal."""
    stream = Stream(model__kind=kind, feedback__ledger_entries=100_000)
    restart(stream, challengers={"rival": rival} if rival else {})
    records = stream.records(*events)

    def work(batch: slice) -> None:
        result = stream.engine.step(records[batch], 0, stream.recall)
        codec.encode(result.change)
        for predictions in result.predictions:
            predictions.encoded()

    return work


def by_itself(events: list[dict], kind: str) -> Work:
    """The model's features, its check, its prediction and its learning, with no engine."""
    stream = Stream(model__kind=kind)
    parsed, classifier = [*map(parse, stream.records(*events))], stream.engine.predictor.classifier
    payloads = [it.payload for it in parsed]
    targets = [classifier.model.add_class(it.label) for it in parsed]

    def work(batch: slice) -> None:
        actions = predict_only(len(targets[batch]))
        actions.actions[:], actions.targets[:] = LEARN, targets[batch]
        classifier.validate(payloads[batch], targets[batch])
        classifier.run(payloads[batch], actions, None, None)

    return work


def in_turns(works: list[Work], count: int) -> list[float]:
    """The CPU of each for an event. They take turns at each batch, and so meet the same noise."""
    batches = [slice(start, start + BATCH) for start in range(0, count, BATCH)]
    spent = [[cpu(partial(work, batch)) for work in works] for batch in batches]
    return list(np.sum(spent[1:], axis=0) / (count - BATCH))  # The first loads the kernels.


def added_costs(events: list[dict], kind: str, rival: str) -> list[float]:
    tables = [None, {"kind": rival}, {"kind": rival, "features": {"seed": 1}}]
    works = [*(in_engine(events, kind, it) for it in tables), by_itself(events, rival)]
    alone, shared, apart, own = in_turns(works, len(events))
    return [alone, own, shared - alone, apart - alone]


def costs() -> None:
    lines = []
    for title, (events, kind, rival) in workloads().items():
        rounds = [added_costs(events, kind, rival) for _ in range(ROUNDS)]
        lines.append((title, kind, rival, *map(figure, np.median(rounds, axis=0))))
    columns = ("main alone", "the challenger by itself", "it adds", "with other features")
    table("CPU for a labeled event, us", ("", "main", "challenger", *columns), lines)


def ever_called(count: int, report=None, **stream) -> list[str]:
    """The shares of runs in which each model is called better at any of 20 looks."""
    runs = [
        {it.better for it in results(rivals(), rows(n, count, **stream), count // 20, report)}
        for n in range(SEEDS)
    ]
    return [f"{sum(name in run for run in runs) / SEEDS:.0%}" for name in ("main", "rival")]


def in_spells(correlation: float) -> list[str]:
    """The same for differences of losses that follow an autoregression, at 40 looks."""
    looks, main, rival = np.geomspace(200, 30_000, 40).astype(int), 0, 0
    for seed in range(4 * SEEDS):
        noise = np.random.default_rng(seed).normal(size=35_000)
        differences = lfilter([1], [1, -correlation], noise)[5000:]
        intervals = [mean_interval(differences[:look]) for look in looks]
        main += any(it.low > 0 for it in intervals)
        rival += any(it.high < 0 for it in intervals)
    return [f"{it / (4 * SEEDS):.1%}" for it in (main, rival)]


def verdicts() -> None:
    chance = random.Random(1)
    cases = {
        "equal, in spells of 20": lambda: ever_called(6000),
        "equal, in spells of 100": lambda: ever_called(6000, spell=100),
        "equal; only mistakes are reported": lambda: ever_called(
            4000, lambda event, served: event["label"] != served["label"]
        ),
        "5 points apart, in spells of 1": lambda: ever_called(6000, spell=1, rivals_share=0.55),
        "20 points apart, in spells of 20": lambda: ever_called(6000, rivals_share=0.7),
        "20 points apart; a third is labeled later": lambda: ever_called(
            6000, lambda *_: chance.random() < 1 / 3, rivals_share=0.7
        ),
        **{f"equal; autocorrelation {it}": partial(in_spells, it) for it in (0, 0.9, 0.97, 0.99)},
    }
    lines = ((name, *case()) for name, case in cases.items())
    table("Runs in which a model is ever called better", ("", "main", "rival"), lines)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["costs", "verdicts"]:
        {"costs": costs, "verdicts": verdicts}[part]()
