"""Turns a model's scores into probabilities that can be staked on.

Class c gets the logit `slope * score + intercept[c]`. Slope and intercepts follow the
test-then-train scores by online Newton steps on the log loss, and forget slowly.

A calibration is a table with a row for the slope, then one for each class's intercept.
"""

import math

import numpy as np

from stream_nb.examples import Floats
from stream_nb.jit import inline, kernel
from stream_nb.models.tally import EXAMPLES

SHIFT, CURVATURE, SHARE = range(3)
"""The columns: how far a value has moved from its start, how firmly the labels hold it there, and
a class's share of the recent labels (in the slope's row, the sum of the shares)."""

_FIRST_SLOPE, _SLOPE_REACH, _INTERCEPT_REACH = 2.5, 1.5, 1.5
_SLOPE_PRIOR, _INTERCEPT_PRIOR = 20.0, 40.0
_FORGETTING = 1 / 1000
_SHARE_RATE = 1 / 200
_MOST_DOUBT, _FAMILIAR = 0.5, 1000.0
_WRONG_LABELS = 0.01


def new_calibration() -> Floats:
    """The calibration of a model with no classes. Rows of zeros extend it to more."""
    return np.zeros((1, 3))


@inline
def slope(calibration: Floats) -> float:
    """What the scores are multiplied by."""
    return float(_FIRST_SLOPE + max(calibration[0, SHIFT], -_SLOPE_REACH))


@inline
def rivals_share(calibration: Floats, c: int) -> float:
    """The share of the recent labels that were not of class c."""
    total, start = max(calibration[0, SHARE], 0.0), 4 * _SHARE_RATE
    return float(min(max((total - calibration[c + 1, SHARE] + start / 2) / (total + start), 0), 1))


@kernel
def trust(tally: Floats, winner: int, loser: int) -> float:
    """How much of its lead a class keeps over one that has been seen less, and so may surprise."""
    seen, seen_less = tally[winner, EXAMPLES], tally[loser, EXAMPLES]
    imbalance = max(1 - (seen_less + 1) / (seen + 1), 0.0)
    return float(1 - _MOST_DOUBT * imbalance * _FAMILIAR / (_FAMILIAR + seen_less))


@inline
def write_logits(calibration: Floats, tally: Floats, scores: Floats, joint: Floats, i: int) -> None:
    """Fill row i of `joint`, with NaN for each class that has no examples."""
    winner, top = 0, -math.inf
    for c in range(len(tally)):
        logit = slope(calibration) * scores[c] + calibration[c + 1, SHIFT]
        joint[i, c] = logit if tally[c, EXAMPLES] > 0 else math.nan
        if joint[i, c] > top:
            winner, top = c, logit
    for c in range(len(tally)):
        joint[i, c] = top - (top - joint[i, c]) * trust(tally, winner, c)


@kernel
def adjust(
    calibration: Floats, tally: Floats, scores: Floats, target: int, weight: float, proba: Floats
) -> None:
    """Learn from the scores that an example had before it was counted. `proba` is scratch space."""
    rivals = rivals_share(calibration, target)
    for c in range(len(tally) + 1):
        calibration[c, SHARE] += _SHARE_RATE * ((c in (0, target + 1)) - calibration[c, SHARE])
    if tally[target, EXAMPLES] == 0:
        return
    mean, variance = _expect(calibration, tally, scores, proba)
    # Which labels get reported says little about the traffic. So a class that has most of them
    # weighs less, and one that has them all weighs nothing.
    weight = min(weight, 1.0) * min(20 * rivals, 1.0) * math.sqrt(0.5 / max(1 - rivals, 0.1))
    believed = proba[target] / (proba[target] + _WRONG_LABELS)
    gradient = believed * (scores[target] - mean)
    _step(calibration, 0, gradient, variance, weight, _SLOPE_PRIOR, _SLOPE_REACH)
    for c in range(len(tally)):
        gradient, curvature = believed * ((c == target) - proba[c]), 2 * proba[c] * (1 - proba[c])
        _step(calibration, c + 1, gradient, curvature, weight, _INTERCEPT_PRIOR, _INTERCEPT_REACH)


@inline
def _expect(
    calibration: Floats, tally: Floats, scores: Floats, proba: Floats
) -> tuple[float, float]:
    """Write each class's probability. Return the mean and variance of the score under them."""
    for c in range(len(tally)):
        logit = slope(calibration) * scores[c] + calibration[c + 1, SHIFT]
        proba[c] = logit if tally[c, EXAMPLES] > 0 else -math.inf
    softmax(proba)
    mean = variance = 0.0
    for c in range(len(tally)):
        mean += proba[c] * scores[c]
    for c in range(len(tally)):
        variance += proba[c] * (scores[c] - mean) ** 2
    return mean, variance


@kernel
def softmax(logits: Floats) -> None:
    """Turn logits into probabilities, in place."""
    top, total = -math.inf, 0.0
    for logit in logits:
        top = max(top, logit)
    for c in range(len(logits)):
        logits[c] = math.exp(logits[c] - top)
        total += logits[c]
    for c in range(len(logits)):
        logits[c] /= total


@inline
def _step(
    calibration: Floats,
    row: int,
    gradient: float,
    curvature: float,
    weight: float,
    prior: float,
    reach: float,
) -> None:
    """One Newton step. What is forgotten of the labels gives way to the starting value."""
    shift, forgotten = calibration[row, SHIFT], _FORGETTING * weight
    firmness = max(calibration[row, CURVATURE], 0.0) * (1 - forgotten) + weight * curvature
    shift += (weight * gradient - forgotten * prior * shift) / (firmness + prior)
    calibration[row, SHIFT] = min(max(shift, -reach), reach)
    calibration[row, CURVATURE] = firmness
