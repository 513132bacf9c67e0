"""Turns payloads into the examples that models take."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import is_
from typing import Any

from stream_nb.columnar import Columns
from stream_nb.engine import hashed_rows, text_with_fields
from stream_nb.engine.records.hashed_features import Hashed
from stream_nb.examples import Examples
from stream_nb.features.mail import MailFeatures
from stream_nb.features.text import TextFeatures


class Extractor:
    """`settings` are the parameters of the features of text and mail."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = dict(settings)
        self.text, self.mail = TextFeatures(**settings), MailFeatures(**settings)
        self.is_shared = False
        """If several models share it, it keeps the last examples for the next model."""
        self._last: tuple[Sequence[Any], list[Examples]] = (), []

    def examples(self, payloads: Sequence[Any]) -> list[Examples]:
        """The payloads as few batches as their shapes allow."""
        if not self.is_shared:
            return self._examples(payloads)
        last = self._last[0]
        if not (payloads is last or (len(payloads) == len(last) and all(map(is_, payloads, last)))):
            self._last = payloads, self._examples(payloads)
        return self._last[1]

    def _examples(self, payloads: Sequence[Any]) -> list[Examples]:
        shapes = shapes_of(payloads)
        if shapes == {dict}:
            return [text_with_fields.to_examples(payloads, self.text)]
        if shapes == {str}:
            return [self.text.transform_batch(payloads)]
        if shapes == {bytes}:
            return [self.mail.transform_batch(payloads)]
        if dict not in shapes:
            return [hashed_rows.joined(self.ids(payloads))] if shapes else []
        runs = groupby(payloads, lambda payload: type(payload) is dict)
        return [batch for _, run in runs for batch in self._examples(list(run))]

    def ids(self, payloads: Sequence[Any]) -> list[Any]:
        """The features of each text, mail or hashed payload."""
        made: dict[type, Any] = {
            shape: iter(hashed_rows.split(features.transform_batch(of_shape)))
            for shape, features in {str: self.text, bytes: self.mail}.items()
            if (of_shape := [payload for payload in payloads if type(payload) is shape])
        }
        return [it.ids if type(it) is Hashed else next(made[type(it)]) for it in payloads]


def shapes_of(payloads: Sequence[Any]) -> set[type]:
    return {dict} if isinstance(payloads, Columns) else set(map(type, payloads))
