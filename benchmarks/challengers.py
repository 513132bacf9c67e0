"""What a challenger costs, and how often `model compare` is right."""

import random
import sys
from functools import partial
from itertools import islice

import numpy as np
from river import datasets
from scipy.signal import lfilter

from benchmarks.harness import compare, cpu, data, table
from benchmarks.mail_peers import corpus
from stream_nb.engine.predictor import predict_only
from stream_nb.engine.records.message import parse
from stream_nb.evaluation.confidence_sequence import mean_interval
from stream_nb.models.protocol import LEARN
from stream_nb.storage import codec
from tests.support.challengers import restart
from tests.support.rivalry import results, rivals, rows
from tests.support.streams import Stream

BATCH, SEEDS = 1000, 100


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


def in_engine(events: list[dict], kind: str, rival: dict | None = None) -> float:
    """From the records' bytes to those of the predictions and of the journal."""
    stream = Stream(model__kind=kind, feedback__ledger_entries=100_000)
    restart(stream, challengers={"rival": rival} if rival else {})
    records = stream.records(*events)

    def work() -> None:
        for start in range(0, len(records), BATCH):
            result = stream.engine.step(records[start : start + BATCH], 0, stream.recall)
            codec.encode(result.change)
            for predictions in result.predictions:
                predictions.encoded()

    return cpu(work, len(records))


def by_itself(events: list[dict], kind: str) -> float:
    """The model's features, its check, its prediction and its learning, with no engine."""
    stream = Stream(model__kind=kind)
    parsed, classifier = [*map(parse, stream.records(*events))], stream.engine.predictor.classifier
    payloads = [it.payload for it in parsed]
    targets = [classifier.model.add_class(it.label) for it in parsed]

    def work() -> None:
        for start in range(0, len(payloads), BATCH):
            batch, labels = payloads[start : start + BATCH], targets[start : start + BATCH]
            actions = predict_only(len(batch))
            actions.actions[:], actions.targets[:] = LEARN, labels
            classifier.validate(batch, labels)
            classifier.run(batch, actions, None, None)

    return cpu(work, len(payloads))


def costs() -> None:
    for title, (events, kind, rival) in workloads().items():
        contenders = {
            f"{kind} alone": partial(in_engine, events, kind),
            f"with a {rival} challenger": partial(in_engine, events, kind, {"kind": rival}),
            f"{rival} by itself, with no engine": partial(by_itself, events, rival),
        }
        if "features" not in events[0]:
            own = {"kind": rival, "features": {"seed": 1}}
            contenders["with one that has other features"] = partial(in_engine, events, kind, own)
        in_engine(events[:BATCH], kind, {"kind": rival})
        compare(f"{title}: CPU for a labeled event", contenders)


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
