"""A model that met its classes in another order than the stream that it now joins."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from stream_nb.examples import NO_CLASS, Examples, Floats, Ints
from stream_nb.models.protocol import Model, Origins, RowActions, Trace


def with_classes(model: Model, classes: Sequence[Any]) -> Model:
    """The model, with these classes at these indices. They must include all of its own."""
    indices = [model.add_class(label) for label in classes]
    return model if indices == sorted(indices) else cast("Model", ReorderedModel(model, classes))


class ReorderedModel:
    """Translates the indices of classes, and passes everything else on."""

    def __init__(self, model: Model, classes: Sequence[Any]) -> None:
        self._model, self.classes = model, list(classes)
        self._own = [model.add_class(label) for label in classes]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    @property
    def examples(self) -> Ints:
        return self._model.examples[self._own]

    def add_class(self, label: Any) -> int:
        if (own := self._model.add_class(label)) == len(self._own):
            self._own.append(own)
            self.classes.append(label)
        return self._own.index(own)

    def run(
        self, examples: Examples, row_actions: RowActions, origins: Origins | None = None
    ) -> Trace:
        log_proba, counted = self._model.run(examples, self._translated(row_actions), origins)
        return Trace(log_proba.take(self._own, axis=1), counted)

    def replay(
        self,
        examples: Examples,
        row_actions: RowActions,
        tuning: Floats,
        origins: Origins | None = None,
    ) -> None:
        self._model.replay(examples, self._translated(row_actions), tuning, origins)

    def _translated(self, row_actions: RowActions) -> RowActions:
        return row_actions._replace(targets=np.array([*self._own, NO_CLASS])[row_actions.targets])
