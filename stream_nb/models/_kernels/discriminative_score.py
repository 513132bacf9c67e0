"""How `DiscriminativeNB` scores an example, and how it counts one."""

import math
from typing import TypeAlias

import numpy as np

from stream_nb.examples import NO_CLASS, Floats
from stream_nb.jit import inline, no_refcount, prefetch
from stream_nb.models._core.totals import ALPHA, EXAMPLES, UNIT, WEIGHT, WORDS, Totals, add_clamped
from stream_nb.models._inputs.batches import Rows
from stream_nb.models._stores.counts import CountStore, count_words

Pair: TypeAlias = tuple[float, float]

SLOPE = 2.4
"""Turns a score into log-odds."""
SCORE_POWER = 0.6
_COUNT_SCALE = 64.0
LEAST_WEIGHT = 0.02
"""Any less is not worth counting."""
_HEADROOM, HAM_HEADROOM, _LEAST_OF_MEAN = 1.08, 1.6, 0.1
_BLOCK, _LOOK_AHEAD = 32, 48


@no_refcount
def _length(rows: Rows, i: int) -> float:
    """The number of features in row i, plus 1."""
    starts, _, values = rows
    if not len(values):
        return float(starts[i + 1] - starts[i] + 1)
    length = 1.0
    for k in range(starts[i], starts[i + 1]):
        length += values[k]
    return length


@inline
def _per_feature(length: float) -> float:
    """What a weight of 1 adds to each feature of an example."""
    return float(_COUNT_SCALE * length ** (SCORE_POWER - 1))


@inline
def is_binary(totals: Totals, c: int) -> bool:
    """Whether class c, and every class that has examples, is among the first two."""
    for other in range(2, len(totals.classes)):
        if totals.classes[other, EXAMPLES] > 0:
            return False
    return c < 2


@inline
def _size(totals: Totals, c: int, ham: int) -> float:
    """The sum of a class's counts. For ham and spam it is mostly the weight.

    Long ham would otherwise leave spam room to grow, which self-training can fill with lost ham.
    """
    words, weight = totals.classes[c, WORDS], totals.classes[c, WEIGHT]
    return float(words if ham == NO_CLASS else math.sqrt(weight * math.sqrt(weight * words)))


@no_refcount
def gain(totals: Totals, c: int, ham: int, ham_headroom: float) -> float:
    """What turns a class's stored counts into multiples of alpha, and keeps the classes in balance.

    A class is scaled down to little more than its smallest rival. Otherwise a run of one label
    would turn every common word into evidence for it. Ham has more room, as to lose it costs more.
    """
    ham = ham if is_binary(totals, 0) else NO_CLASS
    smallest, total, rivals = math.inf, 0.0, 0
    for other in range(len(totals.classes)):
        size = _size(totals, other, ham)
        if other != c and size > 0:
            smallest, total, rivals = min(smallest, size), total + size, rivals + 1
    # A stray class among many must not scale all the others down to nothing.
    rival = max(smallest, _LEAST_OF_MEAN * total / max(rivals, 1))
    room = rival * (ham_headroom if c == ham else _HEADROOM)
    balance = min(room / _size(totals, c, ham), 1.0)
    return float(balance / (totals.scalars[UNIT] * totals.scalars[ALPHA]))


@no_refcount
def score_pair(rows: Rows, i: int, store: CountStore, c: int, gains: Pair, left_out: Pair) -> Pair:
    """The scores of row i in classes c and c + 1, less the stored weights that it has there itself.

    Their counts lie side by side, so two classes take little longer than one.
    """
    starts, ids, values = rows
    cells, _, stride, mask = store
    length = _length(rows, i)
    scale, column, last = length**-SCORE_POWER, cells[c:], len(ids) - 1
    per_feature = _per_feature(length) if left_out[0] + left_out[1] else 0.0
    own, first, second = (left_out[0] * per_feature, left_out[1] * per_feature), 0.0, 0.0
    for start in range(starts[i], starts[i + 1], _BLOCK):
        end = min(start + _BLOCK, starts[i + 1])
        a = b = 1.0  # One logarithm serves a whole block, unless the product overflows.
        for k in range(start, end):
            prefetch(column, (ids[np.uint64(min(k + _LOOK_AHEAD, last))] & mask) * stride)
            factors = _factors(column, (ids[np.uint64(k)] & mask) * stride, gains, own, 1.0)
            a, b = a * factors[0], b * factors[1]
        if a + b < math.inf and not len(values):
            first, second = first + math.log(a), second + math.log(b)
            continue
        for k in range(start, end):
            value = values[k] if len(values) else 1.0
            a, b = _factors(column, (ids[k] & mask) * stride, gains, own, value)
            first, second = first + value * math.log(a), second + value * math.log(b)
    return first * scale, second * scale


@inline
def _factors(cells: Floats, at: int, gains: Pair, own: Pair, value: float) -> Pair:
    return (
        1 + gains[0] * max(cells[np.uint64(at)] - own[0] * value, 0.0),
        1 + gains[1] * max(cells[np.uint64(at + 1)] - own[1] * value, 0.0),
    )


@no_refcount
def error(totals: Totals, scores: Floats, target: int) -> float:
    """1 - P(target) by the softmax of the scores, or 0 if that is too small to count."""
    odds_against = 0.0
    for c in range(len(totals.classes)):
        if c != target and totals.classes[c, EXAMPLES] > 0:
            odds_against += math.exp(scores[c] - scores[target])
    found = 1 - 1 / (1 + odds_against)
    return found if found >= LEAST_WEIGHT else 0.0


@no_refcount
def count(rows: Rows, i: int, store: CountStore, totals: Totals, c: int, amount: float) -> None:
    """Add a signed, stored weight to the features of row i, and to the class's sum of counts."""
    if amount != 0:
        change = count_words(rows, i, store, totals, c, amount * _per_feature(_length(rows, i)))
        totals.classes[c, WORDS] = add_clamped(totals.classes[c, WORDS], change)
