"""Each challenger against the serving model, over the ledger's events that both have predicted."""

import math
from dataclasses import dataclass

import numpy as np

from stream_nb.engine.engine import Engine
from stream_nb.engine.feedback.evaluation_state import EvaluationState
from stream_nb.evaluation.confidence_sequence import mean_interval
from stream_nb.examples import NO_CLASS, Bools, Floats, Ints
from stream_nb.models import risk

_LEAST_LOG_PROBA = math.log(1e-15)
_STRATA = 32
_SIGMAS = 3


@dataclass(frozen=True)
class PairedLoss:
    """The mean loss of each model. The difference is below 0 if the challenger's is less."""

    serving: float
    challenger: float
    difference: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class ChallengerResult:
    name: str
    kind: str
    predicted: int
    """The events that both have predicted."""
    disagreements: int
    """Those of them on which they decided differently."""
    passed_over: int
    """The events that only the serving model has predicted."""
    events: int
    """The labeled events that the losses rest on."""
    reports_left_out: int
    """Later labels do not count if they were picked by what was served."""
    loss: PairedLoss | None = None
    error_rate: PairedLoss | None = None
    log_loss: PairedLoss | None = None
    better: str | None = None
    """The model whose `loss` is less, if the interval shows it."""


def compare(
    engine: Engine, name: str, since: float = 0, last: int | None = None
) -> ChallengerResult:
    """`since` leaves out events from before a time, and `last` all but so many labeled ones."""
    events, executor = engine.ledger.events, engine.executors[name]
    old, new = engine.executors[engine.serving].evaluation, executor.evaluation
    if old is None or new is None:
        raise ValueError("a model that is alone has nothing to be compared with")
    serials = np.arange(max(events.serials.start, old.first, new.first), events.next)
    serials = serials[events.ring.read("entered", serials) >= int(since)]
    offered = serials[old.ring.read("decided", serials) != NO_CLASS]
    serials = offered[new.ring.read("decided", offered) != NO_CLASS]
    differ = old.ring.read("decided", serials) != new.ring.read("decided", serials)
    is_labeled = events.ring.read("label", serials) != NO_CLASS
    came_unlabeled = ~events.ring.read("came_labeled", serials)
    is_biased = _follow_disagreement(is_labeled[came_unlabeled], differ[came_unlabeled])
    left_out = is_labeled & came_unlabeled & is_biased
    scored = serials[is_labeled & ~left_out][-(last or 0) :]
    kind = executor.predictor.classifier.made_with["model"]["kind"]
    counts = len(serials), int(differ.sum()), len(offered) - len(serials), len(scored)
    if not len(scored):
        return ChallengerResult(name, kind, *counts, int(left_out.sum()))
    costs = risk.cost_matrix(engine.predictor.policy.loss, engine.predictor.decider.classes)
    labels = events.ring.read("label", scored)
    theirs, ours = (_losses(it, scored, labels, costs) for it in (old, new))
    loss, error_rate, log_loss = map(_paired, theirs, ours, (costs.max(), 1, 1))
    better = name if (loss.high or 0) < 0 else engine.serving if (loss.low or 0) > 0 else None
    return ChallengerResult(
        name, kind, *counts, int(left_out.sum()), loss, error_rate, log_loss, better
    )


def _losses(model: EvaluationState, serials: Ints, labels: Ints, costs: Floats) -> list[Floats]:
    """The cost of each decision, whether it was wrong, and the log loss."""
    log_proba, decided, _ = model.predictions(serials)
    log_loss = -np.fmax(log_proba[np.arange(len(labels)), labels], _LEAST_LOG_PROBA)
    return [it.astype(np.float64) for it in (costs[labels, decided], labels != decided, log_loss)]


def _paired(serving: Floats, challenger: Floats, largest: float) -> PairedLoss:
    difference, low, high = mean_interval(challenger - serving, largest)
    return PairedLoss(float(serving.mean()), float(challenger.mean()), difference, low, high)


def _follow_disagreement(is_labeled: Bools, differ: Bools) -> bool:
    """Whether events on which two models differ get labels more or less often than the others.

    People report the mistakes that they are served, and on those any other model looks better.
    This is the Cochran-Mantel-Haenszel test over stretches of the stream, so that labels which are
    merely late do not count.
    """
    stretch = np.arange(len(differ)) * _STRATA // max(len(differ), 1)
    sizes, labeled, differing, both = (
        np.bincount(stretch, weights, _STRATA)
        for weights in (None, is_labeled, differ, is_labeled & differ)
    )
    share = labeled / np.maximum(sizes, 1)
    variance = differing * share * (1 - share) * (sizes - differing) / np.maximum(sizes - 1, 1)
    excess = abs((both - differing * share).sum()) - 0.5
    return bool(excess > _SIGMAS * math.sqrt(variance.sum()))
