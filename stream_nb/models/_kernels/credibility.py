"""How far a label is believed, by what the model thinks of it and by the record of its user.

A label that contradicts a sure prediction is more often a slip, a matter of taste or malice than
news. But a new campaign of spam is reported in just that way. So each user has a small allowance of
such labels, and several users together can teach what none of them could alone.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from stream_nb.jit import inline, no_refcount

USER = np.dtype([("distrust", "<f8", (2,)), ("gap", "<f8"), ("spent", "<f8"), ("time", "<i8")])
"""Recent means of how implausible the user's labels of each class were, and of the events between
two labels. Then the part of the allowance that was spent when the stream was at serial `time`."""
Users: TypeAlias = Any
"""A USER for each user's number. Labels that name no user share the first."""

_BENEFIT_OF_DOUBT = 2.0
_EARLY_BENEFIT = 20.0
_EVIDENCE_OF_A_VOTE = 4.0
_ALLOWANCE, _EVENTS_TO_EARN_ONE = 1.5, 200
_RECORD_LENGTH = 20
_HARMLESS_NOISE = 0.07


@inline
def _label_noise(users: Users) -> float:
    """The recent share of events with an implausible label and no user, in both classes alike.

    Where only mistakes are reported, every label is implausible, yet there is little noise.
    """
    return float(min(users[0].distrust[0], users[0].distrust[1]) / max(users[0].gap, 1.0))


@inline
def plausibility(users: Users, log_odds: float, fewest_examples: float, votes: int) -> float:
    """From 0 to 1, given the model's log-odds of the label's own class."""
    benefit = _BENEFIT_OF_DOUBT * max(1 - _label_noise(users) / _HARMLESS_NOISE, 0.0)
    benefit += _EARLY_BENEFIT / fewest_examples + _EVIDENCE_OF_A_VOTE * max(votes - 1, 0)
    return 1 / (1 + math.exp(-log_odds - benefit))


@no_refcount
def temperature(users: Users) -> float:
    """What divides the published log-odds, so that noisy labels do not give sure predictions."""
    return max(_label_noise(users) / _HARMLESS_NOISE, 1.0) ** 2


@no_refcount
def credibility(users: Users, number: int, c: int, time: int, plausible: float) -> float:
    """Enter a label of class c in its user's record. Return, from 0 to 1, how much it counts."""
    user = users[number]
    gap = max(time - user.time, 0)
    spent = max(user.spent - gap / _EVENTS_TO_EARN_ONE, 0.0)
    allowed = min(1 - plausible, _ALLOWANCE - spent)
    user.spent, user.time = spent + allowed, user.time + gap
    user.distrust[c] += (1 - plausible - user.distrust[c]) / _RECORD_LENGTH
    user.gap += (gap - user.gap) / _RECORD_LENGTH
    if number == 0:  # Labels that name no user are all that could put a wrong model right.
        return float(max(plausible + allowed, min(user.distrust[0], user.distrust[1])))
    return float((plausible + allowed) * (1 - user.distrust[c]) ** 2)
