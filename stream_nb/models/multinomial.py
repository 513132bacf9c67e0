"""Multinomial Naive Bayes, and its complement form, which scores the same counts."""

import math
from typing import ClassVar

from stream_nb.examples import Floats, Ints
from stream_nb.jit import inline, kernel
from stream_nb.models import checks
from stream_nb.models.counts import MAX_FEATURES, Store, add
from stream_nb.models.protocol import PREDICT, UNLEARN, Lessons
from stream_nb.models.tally import (
    ALPHA,
    EXAMPLES,
    UNIT,
    VOCABULARY,
    WORDS,
    enter,
    moved,
    times,
    write_prior,
)
from stream_nb.models.words import Rows, WordCounter


@inline
def _log_likelihood(
    rows: Rows,
    i: int,
    store: Store,
    dials: Floats,
    c: int,
    words: float,
    complement: bool,
) -> float:
    """ln P(row i | c), or with `complement` ln P(row i | not c), out of so many stored words."""
    starts, ids, values = rows
    cells, mass, stride, mask = store
    scale, alpha = 1 / dials[UNIT], dials[ALPHA]
    product, log_sum, length = 1.0, 0.0, 0.0
    for k in range(starts[i], starts[i + 1]):
        row = ids[k] & mask
        value = values[k] if len(values) else 1.0
        if mass[row] > 0 and value > 0:
            # Where hashed rows overlap, what exceeds the row's mass is a neighbour's.
            count = min(cells[row * stride + c], mass[row])
            smoothed = (mass[row] - count if complement else count) * scale + alpha
            length += value
            if value == 1:
                product, log_sum = times(product, log_sum, smoothed)
            else:
                log_sum += value * math.log(smoothed)
    if length == 0:
        return 0.0
    total = words * scale + alpha * dials[VOCABULARY]
    return log_sum + math.log(product) - length * math.log(total) if total > 0 else -math.inf


@kernel
def _run(
    rows: Rows,
    store: Store,
    actions: Ints,
    targets: Ints,
    weights: Floats,
    tally: Floats,
    dials: Floats,
    joint: Floats,
    complement: bool,
) -> None:
    starts, ids, values = rows
    cells, mass, stride, mask = store
    for i in range(len(actions)):
        if len(joint) and actions[i] != UNLEARN:
            write_prior(tally, dials, joint, i)
            all_words = 0.0
            for c in range(len(tally)):
                all_words += tally[c, WORDS]
            for c in range(len(tally)):
                if tally[c, EXAMPLES] > 0:
                    words = all_words - tally[c, WORDS] if complement else tally[c, WORDS]
                    score = _log_likelihood(rows, i, store, dials, c, words, complement)
                    joint[i, c] = -score if complement else joint[i, c] + score
        if actions[i] != PREDICT:
            c = targets[i]
            amount = enter(tally, dials, actions[i], c, weights[i])
            if amount != 0:
                words = 0.0
                for k in range(starts[i], starts[i + 1]):
                    row = ids[k] & mask
                    value = values[k] if len(values) else 1.0
                    words += add(cells, mass, dials, row, row * stride + c, amount * value)
                tally[c, WORDS] = moved(tally[c, WORDS], words)


class MultinomialNB(WordCounter):
    """Naive Bayes for counts of words.

    P(word | c) = (count of the word in c + alpha) / (words in c + alpha * distinct words)

    Parameters
    ----------
    alpha
        Added to every word's count in every class.
    prior_alpha
        Added to every class's number of examples.
    half_life
        The number of later examples after which an example counts half.
    max_features
        The most named features that are kept. Past it, the rarest go.

    Examples
    --------
    >>> model = MultinomialNB()
    >>> model.learn_one({"cheap": 2, "pills": 1}, "spam")
    >>> model.learn_one({"cheap": 1, "lunch": 1}, "ham")
    >>> model.predict_one({"pills": 1, "today": 1})
    'spam'
    """

    kind = "multinomial"
    _complement: ClassVar[bool] = False

    def __init__(
        self,
        alpha: float = 1.0,
        prior_alpha: float = 0.0,
        half_life: float | None = None,
        max_features: int = MAX_FEATURES,
    ) -> None:
        super().__init__(alpha, prior_alpha, half_life, max_features)

    def _pass(self, rows: Rows, lessons: Lessons, joint: Floats, counted: Floats) -> None:
        store = self._counts.store()
        _run(rows, store, *lessons, self._tally, self._dials, joint, self._complement)


class ComplementNB(MultinomialNB):
    """Naive Bayes that picks the class whose rivals fit the words worst.

    The score of c is -ln P(x | not c), with no prior, which suits classes of unequal size
    (Rennie, Shih, Teevan and Karger, ICML 2003). The parameters are those of `MultinomialNB`.

    Examples
    --------
    >>> model = ComplementNB()
    >>> model.learn_one({"cheap": 2, "pills": 1}, "spam")
    >>> model.learn_one({"cheap": 1, "lunch": 1}, "ham")
    >>> model.predict_one({"lunch": 1})
    'ham'
    """

    kind = "complement"
    _complement = True

    def __init__(
        self,
        alpha: float = 1.0,
        prior_alpha: float = 0.0,
        half_life: float | None = None,
        max_features: int = MAX_FEATURES,
    ) -> None:
        # With no smoothing, a word seen in one class only would score infinity.
        alpha = checks.parameter("alpha", alpha, 1e-100)
        super().__init__(alpha, prior_alpha, half_life, max_features)
