"""How `DiscriminativeNB` picks weights: for labels, in replay, and for unlabeled events.

The learner scores each row and writes every choice that it makes to a log. A follower does not
score: it gets the rows' weights and that log, and so makes the same changes bit for bit.
"""

import math
from typing import Any, NamedTuple

from stream_nb.examples import Floats
from stream_nb.jit import UncheckedKernel, inline, no_refcount
from stream_nb.models._core.totals import (
    CLOCK,
    EXAMPLES,
    GROWTH,
    UNIT,
    WEIGHT,
    Totals,
    add_clamped,
    count_example,
    is_scored,
)
from stream_nb.models._inputs.batches import Rows
from stream_nb.models._kernels.credibility import Users, credibility, plausibility, temperature
from stream_nb.models._kernels.discriminative_score import (
    HAM_HEADROOM,
    LEAST_WEIGHT,
    SLOPE,
    Pair,
    count,
    error,
    gain,
    is_binary,
    score_pair,
)
from stream_nb.models._stores import replay_buffer, weight_history
from stream_nb.models._stores.counts import CountStore
from stream_nb.models._stores.replay_buffer import ReplayBuffer
from stream_nb.models.protocol import LEARN, UNLEARN, Origins, RowActions

_DRAWS = 32
"""How many remembered examples are tried for each weight of 1 that their rival gets."""
_PRIOR_CORRECTION, _PRIOR_EXAMPLES = 0.75, 10
_SURE_HAM, _HAM_WEIGHT = -0.8, 0.16
_SURE_SPAM, _SPAM_WEIGHT = 2.0, 0.24
_SELF_TRAINING_FROM = 20

LOG_PER_ROW = 2 * _DRAWS + 6


class RuleState(NamedTuple):
    """All that the rule reads and writes, beside the totals."""

    counts: CountStore
    buffer: ReplayBuffer
    users: Users
    additions: weight_history.Entries
    history: weight_history.Entries
    """Empty in the service."""
    log: Floats
    """Empty in the library. Its first number is the place of the last choice written or read."""
    scores: Floats
    ham: int
    """The class of ham, or of 0 or False, if it and its opposite come first. Else NO_CLASS."""
    first_headroom: float
    """Ham's headroom before any is remembered. It is low for counts that another rule has made."""


@inline
def _logged(log: Floats, is_learner: bool, choice: float) -> float:
    """The learner's choice, which the learner writes down and a follower reads."""
    if not len(log):
        return choice
    log[0] += 1
    if is_learner:
        log[int(log[0])] = choice
    return float(log[int(log[0])])


@inline
def _is_lone(totals: Totals, c: int) -> bool:
    return bool(totals.classes[c, EXAMPLES] == totals.classes[:, EXAMPLES].sum())


@inline
def _correction(state: RuleState, totals: Totals, c: int) -> float:
    """The log-odds that a class gives up. If it is taught more often, it knows more words."""
    taught = replay_buffer.counted(state.buffer, c) if is_binary(totals, c) else 0
    return _PRIOR_CORRECTION * math.log1p(taught / _PRIOR_EXAMPLES)


@no_refcount
def ham_headroom(buffer: ReplayBuffer, ham: int, first: float) -> float:
    remembered = replay_buffer.size(buffer, max(ham, 0)) / replay_buffer.SLOTS
    return first + (HAM_HEADROOM - first) * remembered


@no_refcount
def _score(rows: Rows, i: int, state: RuleState, totals: Totals, c: int, left_out: Pair) -> None:
    """Keep the row's scores in class c and the next at hand."""
    other = min(c + 1, len(totals.classes) - 1)
    room = ham_headroom(state.buffer, state.ham, state.first_headroom)
    gains = gain(totals, c, state.ham, room), gain(totals, other, state.ham, room)
    found = score_pair(rows, i, state.counts, c, gains, left_out)
    state.scores[other], state.scores[c] = found[1], found[0]


@no_refcount
def _score_row(rows: Rows, i: int, state: RuleState, totals: Totals, joint: Floats) -> None:
    """Keep the row's scores at hand, and write its log-probabilities, up to a constant."""
    flattening = temperature(state.users)
    for c in range(len(totals.classes)):
        if c % 2 == 0:
            _score(rows, i, state, totals, c, (0.0, 0.0))
        log_odds = (SLOPE * state.scores[c] - _correction(state, totals, c)) / flattening
        joint[c] = log_odds if totals.classes[c, EXAMPLES] else math.nan


@no_refcount
def _add(
    rows: Rows, i: int, state: RuleState, totals: Totals, c: int, serial: int, amount: float
) -> None:
    """Add a signed, stored weight to a row, though no label says so. It is no further example."""
    totals.classes[c, WEIGHT] = add_clamped(totals.classes[c, WEIGHT], amount)
    count(rows, i, state.counts, totals, c, amount)
    weight_history.note_addition(state.additions, serial, c, amount)


@no_refcount
def _raise(state: RuleState, totals: Totals, c: int, number: int, amount: float) -> None:
    """Add a signed, stored weight to a remembered example."""
    slot = state.buffer.slots[c, number]
    replay_buffer.set_amount(state.buffer, c, number, add_clamped(slot.amount, amount))
    _add(replay_buffer.recall(state.buffer, c, number), 0, state, totals, c, slot.serial, amount)


@no_refcount
def _unlearn(
    rows: Rows, i: int, state: RuleState, totals: Totals, actions: RowActions, serial: int
) -> None:
    """Take back a label's weight, and what it made the model replay."""
    buffer, c = state.buffer, actions.targets[i]
    count(rows, i, state.counts, totals, c, count_example(totals, actions, i))
    if not 0 <= c < 2 or serial == 0:
        return
    replay_buffer.discard(buffer, c, serial)
    for entry in buffer.raises[1 - c]:
        if entry.cause == serial:
            entry.cause = 0
            is_same = buffer.slots[1 - c, entry.number].start == entry.start
            if is_same and replay_buffer.is_kept(buffer, 1 - c, entry.number):
                _raise(state, totals, 1 - c, entry.number, -entry.amount)


@no_refcount
def _weigh(state: RuleState, totals: Totals, origin: Any, c: int) -> tuple[float, float]:
    """The error on a labeled row whose scores are at hand, and the credibility of its label."""
    examples = totals.classes[:, EXAMPLES]
    if _is_lone(totals, c):  # It cannot err, so all but its first examples are left to replay.
        share = 0.5 / (examples[c] + 1)
        return share if share >= LEAST_WEIGHT else 0.0, 1.0
    found = error(totals, state.scores, c)
    if examples[c] == 0 or not is_binary(totals, c):
        return found, 1.0
    log_odds = SLOPE * (state.scores[c] - state.scores[1 - c])
    plausible = plausibility(state.users, log_odds, min(examples[0], examples[1]), origin.votes)
    time = abs(origin.serial) or int(totals.scalars[CLOCK])
    return found, credibility(state.users, origin.user, c, time, plausible)


@no_refcount
def _replay(
    state: RuleState, totals: Totals, c: int, share: float, origin: Any, is_learner: bool
) -> None:
    """Draw remembered examples of a class, and raise the weight of those that have too little.

    `share` is the part of the draws to make. None is drawn from further back than a half-life.
    """
    buffer, seed = state.buffer, (int(totals.scalars[CLOCK]) + abs(origin.serial)) * _DRAWS
    half_life = 1 / max(math.log2(totals.scalars[GROWTH]), 1e-9)
    size = min(replay_buffer.size(buffer, c), math.ceil(half_life))
    draws = round(_DRAWS * share) if is_learner and size else 0
    while True:
        number, weight = 0, 0.0
        while draws and weight < LEAST_WEIGHT:
            draws -= 1
            number = replay_buffer.latest(buffer, c, _scrambled(seed + draws) % size)
            weight = _shortfall(state, totals, c, number)
        weight = _logged(state.log, is_learner, weight if weight >= LEAST_WEIGHT else 0.0)
        if weight == 0:
            return
        number, amount = int(_logged(state.log, is_learner, number)), weight * totals.scalars[UNIT]
        _raise(state, totals, c, number, amount)
        if not origin.unlabeled:
            replay_buffer.note_raise(buffer, c, number, origin.serial, amount)


@inline
def _scrambled(number: int) -> int:
    """A number that looks random, so that replay needs no generator with a state."""
    number *= 0x2545F4914F6CDD1D
    return ((number ^ number >> 32) * 0x2545F4914F6CDD1D >> 33) & 0x7FFFFFFF


@no_refcount
def _shortfall(state: RuleState, totals: Totals, c: int, number: int) -> float:
    """The weight that a remembered example would get if it were new, less the weight it has."""
    if not replay_buffer.is_kept(state.buffer, c, number):
        return 0.0
    slot, example = state.buffer.slots[c, number], replay_buffer.recall(state.buffer, c, number)
    _score(example, 0, state, totals, 0, (slot.amount * (1 - c), slot.amount * c))
    return float(slot.most * error(totals, state.scores, c) - slot.amount / totals.scalars[UNIT])


@no_refcount
def _learn(
    rows: Rows,
    i: int,
    state: RuleState,
    totals: Totals,
    actions: RowActions,
    origin: Any,
    is_learner: bool,
) -> None:
    c, most, share = actions.targets[i], 0.0, 0.0
    is_among_two = is_binary(totals, c)
    if is_learner:
        found, credible = _weigh(state, totals, origin, c)
        if credible > 0.5 and (found > 0 or _is_lone(totals, c)):
            most = actions.weights[i] * credible
        share = found * credible
        actions.weights[i] *= share
    amount = count_example(totals, actions, i)
    count(rows, i, state.counts, totals, c, amount)
    if len(state.history):
        entry = state.history[origin.serial % len(state.history)]
        entry.serial, entry.weight = origin.serial, amount
        entry.digest = weight_history.digest(rows, i, state.counts[3], c)
    if not is_among_two:
        return
    user = state.users[origin.user]
    user.distrust[c] = _logged(state.log, is_learner, user.distrust[c])
    user.gap = _logged(state.log, is_learner, user.gap)
    user.spent = _logged(state.log, is_learner, user.spent)
    user.time = _logged(state.log, is_learner, user.time)
    kept = _logged(state.log, is_learner, most)
    if kept > 0:
        origin.needed = True
        replay_buffer.remember(state.buffer, rows, i, c, origin.serial, amount, kept)
    if amount > 0:
        _replay(state, totals, 1 - c, share, origin, is_learner)


@no_refcount
def _inferred_weight(totals: Totals, log_odds: float) -> float:
    """An unlabeled row's weight, by its log-odds of spam. It is 0 unless the class is sure."""
    examples, lead = totals.classes[:, EXAMPLES], abs(log_odds) / SLOPE
    is_ready = min(examples[0], examples[1]) >= _SELF_TRAINING_FROM
    if not is_ready or _SURE_HAM <= log_odds <= _SURE_SPAM or 1 + math.exp(lead) > 1 / LEAST_WEIGHT:
        return 0.0
    return (_SPAM_WEIGHT if log_odds > 0 else _HAM_WEIGHT) / (1 + math.exp(lead / 2))


@no_refcount
def _self_train(
    rows: Rows,
    i: int,
    state: RuleState,
    totals: Totals,
    weights: Floats,
    origin: Any,
    joint: Floats,
) -> None:
    """Count an unlabeled row in the class that it surely has."""
    is_learner, c = len(joint) > 0, state.ham
    if is_learner and origin.self_training and is_binary(totals, 0):
        log_odds = joint[i, 1 - c] - joint[i, c]
        weights[i], c = _inferred_weight(totals, log_odds), 1 - c if log_odds > 0 else c
    if weights[i] > 0:
        c = int(_logged(state.log, is_learner, c))
        _add(rows, i, state, totals, c, origin.serial, weights[i] * totals.scalars[UNIT])
        _replay(state, totals, 1 - c, weights[i], origin, is_learner)


@UncheckedKernel
def run_rule(
    rows: Rows,
    state: RuleState,
    actions: RowActions,
    origins: Origins,
    totals: Totals,
    joint: Floats,
) -> None:
    """Score each row and learn from it. With a `joint` that has no rows, follow the log instead."""
    is_learner = len(joint) > 0
    for i in range(len(actions.actions)):
        action, origin = actions.actions[i], origins[i]
        if not origin.unlabeled:  # Whatever a person says overrules what the model has added.
            c, added = weight_history.take_addition(state.additions, origin.serial)
            origin.needed = added > 0
            if added > 0:
                _add(rows, i, state, totals, c, 0, -added)
        if is_scored(actions, i, joint):
            _score_row(rows, i, state, totals, joint[i])
        if action == LEARN:
            _learn(rows, i, state, totals, actions, origin, is_learner)
        elif action == UNLEARN:
            _unlearn(rows, i, state, totals, actions, origin.serial)
        else:
            _self_train(rows, i, state, totals, actions.weights, origin, joint)
