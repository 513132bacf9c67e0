"""The mail model: per-class counts, learned in proportion to how wrong the model was."""

import math
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from stream_nb.errors import BadExampleError
from stream_nb.examples import Example, Examples, Floats, Ints, Tokens
from stream_nb.jit import kernel
from stream_nb.models import checks, recall
from stream_nb.models.calibration import (
    adjust,
    new_calibration,
    rivals_share,
    slope,
    softmax,
    trust,
    write_logits,
)
from stream_nb.models.core import UNSCORED
from stream_nb.models.counts import add
from stream_nb.models.protocol import LEARN, PREDICT, UNLEARN, Lessons, Trace
from stream_nb.models.recall import DIGEST, NUMBER, STORED_WEIGHT, digest, note_calibration
from stream_nb.models.tally import ALPHA, CLOCK, EXAMPLES, GROWTH, UNIT, WEIGHT, enter, times
from stream_nb.models.vocabulary import packed, resized, unpacked
from stream_nb.models.words import MAX_FEATURES, Rows, WordCounter
from stream_nb.state import State

Store: TypeAlias = tuple[Floats, Floats, int, int]

SCORE_SCALE, SCORE_POWER = 0.9, 0.6
COUNT_SCALE, COUNT_POWER = 15.0, 0.4
LEAST_ERROR = 0.04
_HEADROOM = 0.5


@kernel
def _length(rows: Rows, i: int) -> float:
    """The number of features in row i, plus 1."""
    starts, _, values = rows
    length = 1.0
    for value in values[starts[i] : starts[i + 1]]:
        length += value
    return length if len(values) else float(starts[i + 1] - starts[i] + 1)


@kernel
def _gain(tally: Floats, dials: Floats, calibration: Floats, c: int) -> float:
    """What a stored count of class c is multiplied by, to be a count in units of alpha.

    A class that outweighs all others together is scaled down. Without this, a stream of one label
    would turn every common word into evidence for it.
    """
    rivals = dials[UNIT] - tally[c, WEIGHT]
    for other in range(len(tally)):
        rivals += tally[other, WEIGHT]
    allowed = max(rivals, dials[UNIT]) * (1 + _HEADROOM * rivals_share(calibration, c))
    return float(min(allowed / (tally[c, WEIGHT] + dials[UNIT]), 1) / (dials[UNIT] * dials[ALPHA]))


@kernel
def _evidence(rows: Rows, i: int, store: Store, c: int, gain: float) -> float:
    """The sum of ln(1 + gain * count) over the features of row i."""
    starts, ids, values = rows
    cells, _, stride, mask = store
    product, log_sum = 1.0, 0.0
    for k in range(starts[i], starts[i + 1]):
        factor = 1 + gain * cells[np.uint64((ids[np.uint64(k)] & mask) * stride + c)]
        if len(values) and values[k] != 1:
            log_sum += values[k] * math.log(factor)
        else:
            product, log_sum = times(product, log_sum, factor)
    return log_sum + math.log(product)


@kernel
def _error(tally: Floats, scores: Floats, target: int, proba: Floats) -> float:
    """1 - P(target) by the uncalibrated scores. A lone class has a rival that scores 0."""
    rivals = 0
    for c in range(len(tally)):
        rivals += c != target and tally[c, EXAMPLES] > 0
        proba[c] = scores[c] if c == target or tally[c, EXAMPLES] > 0 else -math.inf
    softmax(proba)
    error = 1 - proba[target] if rivals else 1 / (1 + math.exp(scores[target]))
    return error if error >= LEAST_ERROR else 0.0


@kernel
def _count(rows: Rows, i: int, store: Store, dials: Floats, c: int, amount: float) -> None:
    starts, ids, values = rows
    cells, mass, stride, mask = store
    amount *= COUNT_SCALE * _length(rows, i) ** -COUNT_POWER
    for k in range(starts[i], starts[i + 1]):
        row = ids[k] & mask
        add(cells, mass, dials, row, row * stride + c, amount * (values[k] if len(values) else 1.0))


@kernel
def _run(
    rows: Rows,
    store: Store,
    actions: Ints,
    targets: Ints,
    weights: Floats,
    tally: Floats,
    dials: Floats,
    calibration: Floats,
    memory: Floats,
    joint: Floats,
    counted: Floats,
) -> None:
    scores, scratch = np.empty(len(tally)), np.empty(len(tally))
    for i in range(len(actions)):
        target, weight = targets[i], weights[i]
        if len(joint) and actions[i] != UNLEARN:
            scale = SCORE_SCALE * _length(rows, i) ** -SCORE_POWER
            for c in range(len(tally)):
                scores[c] = scale * _evidence(
                    rows, i, store, c, _gain(tally, dials, calibration, c)
                )
            write_logits(calibration, tally, scores, joint, i)
        if len(joint) and actions[i] == LEARN:
            weight = counted[i] = weight * _error(tally, scores, target, scratch)
            slot = int(dials[CLOCK]) % max(len(memory), 1)
            if len(memory):
                memory[slot] = 0
                memory[slot, NUMBER] = dials[CLOCK]
                memory[slot, DIGEST] = digest(rows, i, store[3], target)
                memory[slot, STORED_WEIGHT] = weight * dials[UNIT] * dials[GROWTH]
                note_calibration(memory, slot, calibration)
            adjust(calibration, tally, scores, target, weights[i], scratch)
            if len(memory):
                note_calibration(memory, slot, calibration)
        if actions[i] != PREDICT:
            amount = enter(tally, dials, actions[i], target, weight)
            if amount != 0:
                _count(rows, i, store, dials, target, amount)


class DiscriminativeNB(WordCounter):
    """Naive Bayes that counts an example only as far as it got it wrong. The best one for mail.

    An example is counted with weight 1 - P(its class) (Su, Zhang, Ling and Matwin, ICML 2008), so
    features that repeat each other do not add up to false certainty. A class scores the sum of
    ln(1 + count / alpha), scaled by the example's length, and the scores are calibrated online.
    docs/mail-model.md has the whole rule.

    Parameters
    ----------
    alpha
        Added to every feature's count in every class.
    prior_alpha
        Has no effect: the calibration takes the place of the prior.
    half_life
        The number of later examples after which an example counts half. With None, counts only
        grow, and after millions of examples the model is slow to learn anything new.
    max_features
        The most named features that are kept. Past it, the rarest go.

    Examples
    --------
    >>> model = DiscriminativeNB()
    >>> model.learn_one({"cheap": 1, "pills": 1}, "spam")
    >>> model.learn_one({"cheap": 1, "lunch": 1}, "ham")
    >>> model.predict_one({"pills": 1, "today": 1})
    'spam'
    """

    kind = "discriminative"
    _scores_to_learn = True

    def __init__(
        self,
        alpha: float = 0.3,
        prior_alpha: float = 0.0,
        half_life: float | None = 100_000.0,
        max_features: int = MAX_FEATURES,
    ) -> None:
        alpha = checks.parameter("alpha", alpha, 1e-9)
        super().__init__(alpha, prior_alpha, half_life, max_features)
        self._calibration = new_calibration()
        self._memory = recall.fitted(recall.NO_MEMORY, self._calibration)

    def _pass(self, rows: Rows, lessons: Lessons, joint: Floats, counted: Floats) -> None:
        counts = self._counts
        store = counts.cells, counts.mass, counts.stride, counts.mask
        state = self._tally, self._dials, self._calibration, self._memory
        _run(rows, store, *lessons, *state, joint, counted)

    def run(self, examples: Examples, lessons: Lessons) -> Trace:
        """Test, then train, on each row in turn. The caller keeps the weights that were counted."""
        self._memory = recall.NO_MEMORY
        return super().run(examples, lessons)

    def replay(self, examples: Examples, lessons: Lessons, tuning: Floats) -> None:
        """Reach, without scoring, the very state that `run` reached in another process."""
        self._memory = recall.NO_MEMORY
        super().replay(examples, lessons, tuning)
        self._calibration[:] = np.reshape(tuning, self._calibration.shape)

    def tuning(self) -> Floats:
        """The calibration."""
        return self._calibration.flatten()

    def unlearn_one(self, x: Example, y: Any, w: float = 1.0) -> None:
        """Undo the latest lesson with this example and label, whatever weight it came to.

        The model recalls its last 40,000 lessons, or fewer with more than two classes.
        """
        if (y := checks.label(y)) is None:
            return
        target = self._indices.get(y, -1)
        weights = np.array([checks.weight(w)])
        lessons = Lessons(np.array([UNLEARN], np.int8), np.array([target], np.int32), weights)
        rows = self._encode_one(x, lessons)
        lesson = recall.take(self._memory, digest(rows, 0, self._counts.mask, target))
        if lesson is None:
            raise BadExampleError(
                f"this example is not among those lately learned as {y!r}, so its weight is "
                "unknown: to outweigh an older lesson, learn the example with the right label"
            )
        weights[0] = lesson[STORED_WEIGHT] / self._dials[UNIT]
        self._pass(rows, lessons, UNSCORED, weights)
        self._calibration -= lesson[recall.CALIBRATION :].reshape(self._calibration.shape)
        self._dials[UNIT] /= self._dials[GROWTH]

    def _effects(self, x: Example) -> tuple[Sequence[str], Floats]:
        if isinstance(x, Tokens):
            spelt = x.names()
            names = [spelt.get(feature, f"#{feature:08x}") for feature in x]
        else:
            names = [self._readable(*feature) for feature in x.items()]
        counts, known = self._counts, np.flatnonzero(self._tally[:, EXAMPLES])
        values = np.array([checks.count(*feature) for feature in x.items()])
        rows = counts.find(list(x)).astype(np.int64) & counts.mask
        gains = [_gain(self._tally, self._dials, self._calibration, c) for c in known]
        evidence = np.log1p(counts.cells[rows[:, None] * counts.stride + known] * gains)
        first, second = known[np.argsort(-self._joint_one(x)[0, known], kind="stable")[:2]]
        scale = SCORE_SCALE * (values.sum() + 1) ** -SCORE_POWER
        scale *= slope(self._calibration) * trust(self._tally, first, second)
        return names, evidence * values[:, None] * scale

    def _widen(self, classes: int) -> None:
        super()._widen(classes)
        self._calibration = resized(self._calibration, classes + 1)
        if len(self._memory):
            self._memory = recall.fitted(self._memory, self._calibration)

    def _rescale(self, factor: float) -> None:
        super()._rescale(factor)
        self._memory[:, STORED_WEIGHT] *= factor

    def _absorb(self, other: Self, columns: Ints, factor: float) -> None:
        super()._absorb(other, columns, factor)
        theirs = np.zeros_like(self._calibration)
        theirs[np.append(0, columns + 1)] = other._calibration
        self._calibration += (theirs - self._calibration) * other.clock / max(self.clock, 1)

    def _dump(self) -> State:
        return super()._dump() | {"calibration": self._calibration, "memory": packed(self._memory)}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._calibration = np.array(state["calibration"]).reshape(len(self._tally) + 1, 3)
        self._memory = unpacked(state["memory"])
        if len(self._memory):
            self._memory = recall.fitted(self._memory, self._calibration)
