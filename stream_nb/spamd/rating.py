"""A verdict in SpamAssassin's terms: a score against a threshold, and the names of tests.

Clients trust different parts of an answer: spamc reads the word, Exim compares the numbers. So the
score reaches the threshold exactly when the decision is spam.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from stream_nb.engine.decisions.policy import Decider
from stream_nb.engine.records.message import Label, Verdict
from stream_nb.examples import NO_CLASS
from stream_nb.models import risk
from stream_nb.models.risk import name_of

THRESHOLD = 5.0
"""SpamAssassin's default, which people's rules, and some clients, take for granted."""
_MAX_SCORE = 99.9
NO_VERDICT = Verdict(None, True, 0, {})


class Rating(NamedTuple):
    outcome: str
    """spam, ham or not_judged."""
    score: float = 0.0
    unsure: bool = False
    reasons: Sequence[tuple[str, float]] = ()
    id: str = ""
    """The message's identity, by which feedback and `explain` name it."""

    @property
    def is_spam(self) -> bool:
        return self.outcome == "spam"

    @property
    def tests(self) -> str:
        return f"STREAM_NB_{self.outcome.upper()}" + ",STREAM_NB_UNSURE" * self.unsure

    @property
    def id_suffix(self) -> str:
        """The end of a line that states the verdict."""
        return self.id and f" id={self.id}"


NOT_JUDGED = Rating("not_judged")


class Scale:
    """Scores for one model: each point multiplies the odds of spam by e."""

    def __init__(self, decider: Decider, loss: risk.Loss) -> None:
        self.labels = _labels(decider)
        """The model's classes for "ham" and "spam"."""
        ham, spam = self.labels.values()
        self._ham, self._spam = name_of(ham), name_of(spam)
        (kept, lost), (missed, caught) = risk.cost_matrix(loss, [ham, spam]).tolist()
        is_trade = lost > kept and missed > caught
        self._boundary = math.log((lost - kept) / (missed - caught)) if is_trade else 0.0
        self.neutral = THRESHOLD - self._boundary
        """The score of even odds."""

    def rate(self, verdict: Verdict, reasons: Sequence[tuple[str, float]] = ()) -> Rating:
        ham, spam = map(verdict.log_proba.get, (self._ham, self._spam))
        if verdict.decided is None or spam is None:
            return NOT_JUDGED
        margin = spam - (-math.inf if ham is None else ham) - self._boundary
        score = THRESHOLD + (0.0 if math.isnan(margin) else margin)
        is_spam = verdict.decided == self._spam
        # The odds alone do not decide while a class has too few examples.
        low, high = (THRESHOLD, _MAX_SCORE) if is_spam else (-_MAX_SCORE, THRESHOLD - 0.1)
        tenths = round(min(max(score, low), high) * 10)
        return Rating("spam" if is_spam else "ham", tenths / 10, verdict.unsure, reasons)


def _labels(decider: Decider) -> dict[str, Label]:
    classes, positive = decider.classes, decider.positive
    if positive == NO_CLASS or "spam" in classes:
        others = [label for label in classes if label != "spam"]
        is_pair = len(others) == 1 and len(classes) == 2
        return {"ham": others[0] if is_pair else "ham", "spam": "spam"}
    return {"ham": classes[1 - positive], "spam": classes[positive]}
