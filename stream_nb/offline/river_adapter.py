"""Any river classifier behind the engine's model protocol, so that it can be compared."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import chain, pairwise
from typing import Any, NoReturn

import numpy as np

from stream_nb.config.settings import Settings
from stream_nb.engine.decisions.policy import Decider, Policy
from stream_nb.engine.extractor import Extractor
from stream_nb.engine.records.message import Label, Message
from stream_nb.errors import UserError
from stream_nb.evaluation.scorecard import by_index, log_proba_one
from stream_nb.examples import NO_CLASS, Bools, Example, Examples, Floats, HashedRows, Ints
from stream_nb.models._core.checks import plain
from stream_nb.models.protocol import LEARN, UNLEARN, Origins, RowActions, Trace
from stream_nb.models.risk import name_of

log = logging.getLogger(__name__)

_MANY_EXAMPLES = 2**31
"""The count assumed for a class that a classifier knows already, since river does not report it."""


class RiverAdapter:
    """The classifier receives text and mail as counts of hashed features, as our own models do.

    It only predicts and learns: it cannot take a label back, and has no state to store. `known`
    gives each class that it was trained on, and the name by which it knows that class.
    """

    takes_hashed = True
    takes_text_with_fields = reads_origins = self_trains = False
    fill = 0.0

    def __init__(self, name: str, classifier: Any, known: Mapping[Any, Any]) -> None:
        self.classes = list(known)
        self.clock = 0
        self._name = name
        self._classifier = classifier
        self._binary = _is_binary(classifier, known.values())
        self._targets = list(known.values())
        self._examples = [_MANY_EXAMPLES] * len(known)

    @property
    def examples(self) -> Ints:
        return np.array(self._examples, np.int64)

    def add_class(self, label: Any) -> int:
        if label not in self.classes:
            if self._binary and len(self.classes) == 2:
                raise UserError(
                    f"{self._name} takes two classes and {label!r} is a third: choose another model"
                )
            # river's binary classifiers want booleans.
            self._targets.append(bool(self.classes) if self._binary else label)
            self.classes.append(label)
            self._examples.append(0)
        return self.classes.index(label)

    def validate(self, examples: Sequence[Example], learning: Bools) -> dict[int, str]:
        return {}

    def needing_room(self, examples: Sequence[Example]) -> list[int]:
        return []

    def run(
        self, examples: Examples, row_actions: RowActions, origins: Origins | None = None
    ) -> Trace:
        if UNLEARN in row_actions.actions:
            raise UserError(
                f"{self._name} cannot take a label back: remove the source's corrections, "
                "or choose another model"
            )
        try:
            rows = list(self._test_then_train(examples, row_actions))
        except Exception as error:  # Other people's code, which may raise anything.
            raise UserError(
                f"{self._name} failed on this source ({error!r}): "
                "choose a model that takes its kind of features and gives probabilities"
            ) from error
        log_proba = by_index(rows, {target: i for i, target in enumerate(self._targets)})
        known = np.nan_to_num(log_proba, nan=-np.inf)
        log_proba -= np.logaddexp.reduce(known, axis=1, keepdims=True)
        return Trace(log_proba, np.where(row_actions.actions == LEARN, 1.0, 0.0))

    def _test_then_train(
        self, examples: Examples, row_actions: RowActions
    ) -> Iterator[dict[Any, float]]:
        targets = self._targets
        steps = _dicts(examples), row_actions.actions.tolist(), row_actions.targets.tolist()
        for x, action, target in zip(*steps, strict=True):
            logs = log_proba_one(self._classifier, x) if any(self._examples) else {}
            yield {
                c: logs[c] for c, n in zip(targets, self._examples, strict=True) if n and c in logs
            }
            if action == LEARN:
                self._classifier.learn_one(x, targets[target])
                self._examples[target] += 1
                self.clock += 1

    def forget_origins(self) -> None:
        pass

    def tuning(self) -> Floats:
        return np.zeros(0)

    def fading(self, ages: Ints) -> Floats:
        return np.ones(len(ages))

    def _unsupported(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(f"{self._name} can be evaluated, but not served")

    replay = explain_one = to_state = _unsupported


def known_classes(
    name: str, classifier: Any, sample: Sequence[Message], settings: Settings
) -> dict[Label, Any]:
    """Map the source's labels to the classes that a classifier names when it predicts a sample."""
    answers = list(_answers(deepcopy(classifier), sample, settings))
    classes = {plain(label): label for proba in answers for label in proba}
    if not _is_binary(classifier, classes):
        return classes
    if all(len(set(proba.values())) <= 1 and len(proba) != 1 for proba in answers):
        return {}  # An untrained binary classifier gives even odds.
    labels = (event.label for event in sample if isinstance(event.label, str | int))
    return dict(zip(_negative_and_positive(name, labels, settings), (False, True), strict=True))


def _answers(classifier: Any, sample: Sequence[Message], settings: Settings) -> Iterator[Any]:
    payloads = [event.payload for event in sample if event.payload is not None]
    batches = Extractor(settings.features.model_dump()).examples(payloads)
    for x in chain.from_iterable(map(_dicts, batches)):
        # An untrained classifier may fail to predict. Any other failure recurs in the run.
        with suppress(Exception):
            yield classifier.predict_proba_one(x)


def _negative_and_positive(name: str, labels: Iterable[Label], settings: Settings) -> list[Label]:
    """The two labels of the source that a trained binary classifier means by False and True."""
    pair = list(dict.fromkeys(labels))
    if pair and set(pair) <= {0, 1}:
        return [type(pair[0])(0), type(pair[0])(1)]
    if set(pair) <= set(settings.classes):
        pair = list(settings.classes)
    if len(pair) != 2:
        raise UserError(
            f"{name} was trained on two classes, and the source begins with the labels {pair}: "
            "name the two in the setting classes"
        )
    pair.sort(key=name_of)
    positive = Decider(Policy(positive=settings.positive), pair).positive
    if positive == NO_CLASS:
        log.warning("True of %s is taken to mean %r. If it does not, set positive.", name, pair[1])
    return pair[::-1] if positive == 0 else pair


def _is_binary(classifier: Any, classes: Collection[Any]) -> bool:
    """Whether a classifier that knows these classes takes only False and True."""
    return not getattr(classifier, "_multiclass", True) and set(classes) <= {False, True}


def _dicts(examples: Examples) -> Iterator[Example]:
    """Fresh dicts with no missing values: river's models may change them, and take no None."""
    if isinstance(examples, HashedRows):
        bounds = pairwise(examples.starts.tolist())
        return (Counter(examples.ids[start:end].tolist()) for start, end in bounds)
    return ({name: value for name, value in x.items() if value is not None} for x in examples)
