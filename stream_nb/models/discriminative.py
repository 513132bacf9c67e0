"""The mail model: per-class counts, learned in proportion to how wrong the model was."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_nb.errors import BadExampleError
from stream_nb.examples import NO_CLASS, Example, Examples, Floats
from stream_nb.models._core import checks
from stream_nb.models._core.batch_model import UNSCORED
from stream_nb.models._core.locking import locked
from stream_nb.models._core.totals import CLOCK, EXAMPLES, GROWTH, UNIT
from stream_nb.models._core.word_counter import WordCounter
from stream_nb.models._inputs.batches import Rows, one_action
from stream_nb.models._kernels.credibility import USER, temperature
from stream_nb.models._kernels.discriminative_rule import (
    LOG_PER_ROW,
    RuleState,
    ham_headroom,
    run_rule,
)
from stream_nb.models._kernels.discriminative_score import HAM_HEADROOM, SCORE_POWER, SLOPE, gain
from stream_nb.models._stores import weight_history
from stream_nb.models._stores.counts import MAX_FEATURES
from stream_nb.models._stores.replay_buffer import ReplayBuffer
from stream_nb.models._stores.vocabulary import resized
from stream_nb.models._stores.weight_history import ADDED_WEIGHT, ADDITIONS, LABEL_WEIGHT, LABELS
from stream_nb.models.protocol import LEARN, ORIGIN, UNLEARN, Origins, RowActions, Trace
from stream_nb.storage.state import State

_HAM_THEN_SPAM = (("ham", "spam"), (0, 1))
"""The second pair also matches False and True."""
_NO_LOG: Floats = np.zeros(0)
_NO_HISTORY = np.zeros(0, LABEL_WEIGHT)


class DiscriminativeNB(WordCounter):
    """Naive Bayes that counts an example only as far as it got it wrong. The best one for mail.

    An example is counted with weight 1 - P(its class) (Su, Zhang, Ling and Matwin, ICML 2008), so
    features that repeat each other do not add up to false certainty. A class scores the sum of
    ln(1 + count / alpha), scaled by the example's length. With two classes, it also relearns
    remembered examples, and distrusts labels that it finds incredible. docs/mail-model.md has the
    whole rule.

    Parameters
    ----------
    alpha
        Added to every feature's count in every class.
    prior_alpha
        Added to every class's weight in `p_class`. Predictions use no prior.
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
    reads_origins = True
    _scores_to_learn = True

    def __init__(
        self,
        alpha: float = 1.0,
        prior_alpha: float = 0.0,
        half_life: float | None = 100_000.0,
        max_features: int = MAX_FEATURES,
    ) -> None:
        alpha = checks.parameter("alpha", alpha, 1e-9)
        super().__init__(alpha, prior_alpha, half_life, max_features)
        self._buffer, self._history, self._log = ReplayBuffer.empty(), _NO_HISTORY, _NO_LOG
        self._scores, self._one_origin = np.zeros(0), np.zeros(1, ORIGIN)
        self._first_headroom = HAM_HEADROOM
        self.forget_origins()

    @property
    def self_trains(self) -> bool:
        """Whether the first classes are ham and spam, so that unlabeled events can be learned."""
        return set(self._labels[:2]) == {"ham", "spam"}

    @property
    def _ham(self) -> int:
        pair = tuple(self._labels[:2])
        return 0 if pair in _HAM_THEN_SPAM else 1 if pair[::-1] in _HAM_THEN_SPAM else NO_CLASS

    @locked
    def forget_origins(self) -> None:
        """Begin another stream, in which serials and users' numbers mean something else."""
        self._users, self._additions = np.zeros(1, USER), np.zeros(ADDITIONS, ADDED_WEIGHT)
        self._buffer.slots["serial"] = self._buffer.raises["cause"] = 0
        self._history = _NO_HISTORY

    @locked
    def run(
        self, examples: Examples, row_actions: RowActions, origins: Origins | None = None
    ) -> Trace:
        """Test, then train, on each row in turn. The caller keeps the weights that were counted."""
        log = np.empty(len(examples) * LOG_PER_ROW + 1)
        origins = self._begin_run(log, len(examples), origins)
        return super().run(examples, row_actions, origins)

    @locked
    def replay(
        self,
        examples: Examples,
        row_actions: RowActions,
        tuning: Floats,
        origins: Origins | None = None,
    ) -> None:
        """Reach, without scoring, the very state that `run` reached in another process."""
        origins = self._begin_run(np.array(tuning, np.float64), len(examples), origins)
        super().replay(examples, row_actions, tuning, origins)

    @locked
    def tuning(self) -> Floats:
        """The log of the choices that the last `run` made."""
        return self._log[: int(self._log[:1].sum()) + 1]

    def _begin_run(self, log: Floats, rows: int, origins: Origins | None) -> Origins:
        if len(self._history):
            self.forget_origins()
        log[:1] = 0
        self._log = log
        origins = np.zeros(rows, ORIGIN) if origins is None else origins
        origins["self_training"] &= self.self_trains
        if (users := int(origins["user"].max(initial=0)) + 1) > len(self._users):
            self._users = resized(self._users, 2 * users)
        return origins

    def _run_with_origins(
        self, rows: Rows, row_actions: RowActions, joint: Floats, origins: Origins
    ) -> None:
        memories = self._buffer, self._users, self._additions, self._history, self._log
        balance = self._ham, self._first_headroom
        state = RuleState(self._counts.store(), *memories, self._scores, *balance)
        run_rule.call(rows, state, row_actions, origins, self._totals, joint)

    def _run_kernel(self, rows: Rows, row_actions: RowActions, joint: Floats) -> None:
        """A library user's rows have no origins. Those to be learned are numbered by the clock."""
        actions, clock = row_actions.actions, int(self._totals.scalars[CLOCK])
        if len(actions) == 1:
            origins, is_learning = self._one_origin, actions.item() == LEARN
            origins["serial"] = -(clock + 1) * is_learning
        else:
            origins, learning = np.zeros(len(actions), ORIGIN), actions == LEARN
            origins["serial"], is_learning = -(clock + learning.cumsum()) * learning, learning.any()
        if is_learning and not len(self._history):
            self.forget_origins()
            self._history, self._log = np.zeros(LABELS, LABEL_WEIGHT), _NO_LOG
        self._run_with_origins(rows, row_actions, joint, origins)

    @locked
    def unlearn_one(self, x: Example, y: Any, w: float = 1.0) -> None:
        """Take back the weight that this example and label last got, and what they had replayed.

        The model remembers its last 40,000 examples.
        """
        if (y := checks.label(y)) is None:
            return
        action = one_action(UNLEARN, self._indices.get(y, NO_CLASS), checks.weight(w))
        rows, origins = self._encode_one(x, action), np.zeros(1, ORIGIN)
        digest = weight_history.digest(rows, 0, self._counts.mask, action.targets[0])
        if (learned := weight_history.take_label(self._history, digest)) is None:
            raise BadExampleError(
                f"this example is not among those lately learned as {y!r}, so its weight is "
                "unknown: to outweigh an older label, learn the example with the right one"
            )
        origins["serial"], action.weights[0] = learned[0], learned[1] / self._totals.scalars[UNIT]
        self._run_with_origins(rows, action, UNSCORED, origins)
        self._totals.scalars[UNIT] /= self._totals.scalars[GROWTH]

    def _feature_scores(self, x: Example) -> tuple[Sequence[str], Floats]:
        counts, known = self._counts, np.flatnonzero(self._totals.classes[:, EXAMPLES])
        values = np.array([checks.count(*feature) for feature in x.items()])
        rows = counts.find(list(x)).astype(np.int64) & counts.mask
        room = ham_headroom(self._buffer, self._ham, self._first_headroom)
        gains = [gain(self._totals, c, self._ham, room) for c in known.tolist()]
        evidence = np.log1p(counts.cells[rows[:, None] * counts.stride + known] * gains)
        scale = SLOPE / temperature(self._users) * (values.sum() + 1) ** -SCORE_POWER
        return self._feature_names(x), evidence * values[:, None] * scale

    def _widen(self, classes: int) -> None:
        super()._widen(classes)
        self._scores = np.zeros(classes)

    def _refresh(self) -> None:
        """Features may have moved to other rows, so the remembered examples are of no more use."""
        super()._refresh()
        self._buffer = ReplayBuffer.empty()

    def _rescale(self, factor: float) -> None:
        super()._rescale(factor)
        for ring in self._history, self._additions:
            ring["weight"][ring["serial"] != 0] *= factor

    def _learned_state(self) -> State:
        return super()._learned_state() | {
            "buffer": self._buffer.to_state(),
            "first_headroom": self._first_headroom,
            "users": self._users[: np.flatnonzero(self._users["time"]).max(initial=0) + 1],
            "additions": weight_history.to_state(self._additions),
            "history": weight_history.to_state(self._history),
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._buffer = ReplayBuffer.from_state(state["buffer"])
        self._first_headroom = float(state["first_headroom"])
        self._users = np.zeros(max(len(state["users"]), 1), USER)
        self._users[: len(state["users"])] = state["users"]
        self._additions = weight_history.from_state(state["additions"], ADDED_WEIGHT, ADDITIONS)
        if len(state["history"]["at"]):
            self._history = weight_history.from_state(state["history"], LABEL_WEIGHT, LABELS)
        self._scores = np.zeros(len(self._totals.classes))
