"""A model behind its features: payloads in; probabilities and what was learned out."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from stream_nb.engine import hashed_rows, text_with_fields
from stream_nb.engine.extractor import Extractor, shapes_of
from stream_nb.engine.records.hashed_features import Hashed, fingerprint
from stream_nb.engine.records.message import Payload, sender_in
from stream_nb.errors import LaterReleaseError
from stream_nb.examples import Example, Examples, HashedRows
from stream_nb.features import FEATURES_VERSION
from stream_nb.models import registry
from stream_nb.models._inputs.batches import some_actions
from stream_nb.models.protocol import ORIGIN, PREDICT, Model, Origins, RowActions, Trace
from stream_nb.storage.state import State

_ACTION_KEYS = ("actions", "targets", "weights")
_ONLY_ONE = "only the adaptive model takes text and features together: choose it, or give just one"


class Classifier:
    """Feeds a model text, mail or features. `features` are the parameters for the first two."""

    def __init__(self, model: Model, features: Mapping[str, Any]) -> None:
        self.model, self.extractor = model, Extractor(features)
        self._fingerprints = None, fingerprint(self.extractor.settings)

    def validate(self, payloads: Sequence[Any], labels: Sequence[object]) -> dict[int, str]:
        """Say which payloads the model cannot use, and why. None is no payload, or no label."""
        rows, examples = _dicts(payloads)
        refused = {}
        if rows:
            learning = np.array([labels[row] is not None for row in rows], np.bool_)
            problems = self.model.validate(text_with_fields.without_text(examples), learning)
            if not self.model.takes_text_with_fields:
                problems |= dict.fromkeys(text_with_fields.rows_with_text(examples), _ONLY_ONE)
            refused = {rows[i]: why for i, why in problems.items()}
        if len(rows) < len(payloads) and not self.model.takes_hashed:
            for i, payload in enumerate(payloads):
                if isinstance(payload, str | bytes | Hashed):
                    refused[i] = "this kind of model takes features, not text or mail"
        elif len(rows) < len(payloads) and Hashed in shapes_of(payloads):
            for i, payload in enumerate(payloads):
                if type(payload) is Hashed and payload.settings not in self._fingerprints:
                    refused[i] = "it was hashed with other [features] than the model has"
        return refused

    def needing_room(self, payloads: Sequence[Any]) -> list[int]:
        """The payloads that there may be no room to learn, depending on what is learned first."""
        rows, examples = _dicts(payloads)
        return [rows[i] for i in self.model.needing_room(examples)] if rows else []

    def run(
        self,
        payloads: Sequence[Payload],
        actions: RowActions,
        origins: Origins | None,
        updates: list[State] | None,
    ) -> Trace:
        """Test, then train, row by row. What `replay` needs is added to `updates`, if given."""
        traces, start = [], 0
        for examples in self.extractor.examples(payloads):
            rows = slice(start, start + len(examples))
            part, own = some_actions(actions, rows), None if origins is None else origins[rows]
            trace = self.model.run(examples, part, own)
            if updates is not None:
                updates += self._update(examples, part, own, trace)
            traces.append(trace)
            start += len(examples)
        if len(traces) == 1:
            return traces[0]
        traces.append(Trace(np.empty((0, len(self.model.classes))), np.empty(0)))
        return Trace(*map(np.concatenate, zip(*traces, strict=True)))

    def replay(self, update: State) -> None:
        """Learn what `run` learned in another process."""
        actions = RowActions._make(update[key].copy() for key in _ACTION_KEYS)
        examples: Examples = (
            text_with_fields.to_examples(update["features"], self.extractor.text)
            if update.get("features")
            else HashedRows(update["starts"].copy(), update["ids"].copy())
        )
        origins = update["origins"].astype(ORIGIN) if "origins" in update else None
        self.model.replay(examples, actions, update["tuning"].copy(), origins)

    def hashed(self, payloads: Sequence[Payload]) -> list[Payload]:
        """The same payloads, with text and mail turned into features."""
        ids = iter(
            self.extractor.ids([payload for payload in payloads if type(payload) is not dict])
        )
        return [it if type(it) is dict else Hashed(next(ids), sender_in(it)) for it in payloads]

    def explain(self, payload: Payload, top: int) -> list[tuple[str, float]]:
        if isinstance(payload, dict):
            return self.model.explain_one(
                text_with_fields.to_example(payload, self.extractor.text), top
            )
        if isinstance(payload, Hashed):  # Its words are not known here.
            return []
        features = self.extractor.text if isinstance(payload, str) else self.extractor.mail
        return self.model.explain_one(features.transform_one(payload), top)

    @cached_property
    def made_with(self) -> State:
        """The stored state without what has been learned."""
        stored = self.to_state()
        return stored | {"model": {key: stored["model"][key] for key in ("kind", "params")}}

    def to_state(self) -> State:
        """The model with its feature settings, as it is exported."""
        features = {"version": FEATURES_VERSION, **self.extractor.settings}
        return {"model": self.model.to_state(), "features": features}

    @classmethod
    def from_state(cls, state: State) -> Self:
        require_known_features(state, "the stored model")
        features = {name: value for name, value in state["features"].items() if name != "version"}
        return cls(registry.from_state(state["model"]), features)

    def _update(
        self, examples: Examples, actions: RowActions, origins: Origins | None, trace: Trace
    ) -> list[State]:
        """The rows that changed the model, if any did, in the form that `replay` takes."""
        is_needed = (trace.counted > 0) | (False if origins is None else origins["needed"])
        rows = ((actions.actions != PREDICT) | is_needed).nonzero()[0]
        if not len(rows):
            return []
        columns = actions.actions[rows], actions.targets[rows], trace.counted[rows]
        update = dict(zip(_ACTION_KEYS, columns, strict=True), tuning=np.array(self.model.tuning()))
        if origins is not None:
            update["origins"] = origins[rows]
        if isinstance(examples, HashedRows):
            kept = hashed_rows.pick(examples, rows, is_needed[rows])
            return [{**update, "starts": kept.starts, "ids": kept.ids}]
        features = [text_with_fields.to_stored(examples[row]) for row in rows.tolist()]
        return [{**update, "features": features}]


def require_known_features(stored: State, subject: str) -> None:
    """Refuse a stored model whose features this release cannot make. `subject` names it."""
    if stored.get("features", {}).get("version", FEATURES_VERSION) > FEATURES_VERSION:
        raise LaterReleaseError(f"{subject} has features of a later version")


def _dicts(payloads: Sequence[Any]) -> tuple[Sequence[int], Sequence[Example]]:
    """The positions of the payloads that are dicts of features, and those payloads."""
    shapes = shapes_of(payloads)
    if shapes == {dict}:
        return range(len(payloads)), payloads
    rows = [i for i, it in enumerate(payloads) if type(it) is dict] if dict in shapes else []
    return rows, [payloads[row] for row in rows]


def share_features(classifiers: Sequence[Classifier]) -> bool:
    """Give those with equal settings one extractor. Return whether that is all of them."""
    for classifier in classifiers:
        alike = [it for it in classifiers if it.extractor.settings == classifier.extractor.settings]
        classifier.extractor = alike[0].extractor
        classifier.extractor.is_shared = len(alike) > 1
    return len({it.extractor for it in classifiers}) == 1
