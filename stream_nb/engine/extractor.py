"""Turns payloads into the examples that models take."""

import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, groupby, pairwise
from operator import is_
from typing import Any

from stream_nb.columnar import Columns
from stream_nb.engine import hashed_rows, text_with_fields
from stream_nb.engine.records.hashed_features import Hashed
from stream_nb.examples import Examples, HashedRows
from stream_nb.features.hashed import HashedFeatures
from stream_nb.features.mail import MailFeatures
from stream_nb.features.text import TextFeatures

_SLICE_BYTES, _SLICES_AHEAD = 256 << 10, 3
_THREADS = ThreadPoolExecutor(2, "features")


class Extractor:
    """`settings` are the parameters of the features of text and mail."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = dict(settings)
        self.text, self.mail = TextFeatures(**settings), MailFeatures(**settings)
        self.is_shared = False
        """If several models share it, it keeps the last examples for the next model."""
        self._last: tuple[Sequence[Any], list[Examples]] = (), []

    def examples(self, payloads: Sequence[Any]) -> Iterable[Examples]:
        """The payloads as batches, each of one shape. Later ones may still be in the making."""
        if not self.is_shared:
            return self._examples(payloads)
        last = self._last[0]
        if not (payloads is last or (len(payloads) == len(last) and all(map(is_, payloads, last)))):
            self._last = payloads, list(self._examples(payloads))
        return self._last[1]

    def _examples(self, payloads: Sequence[Any]) -> Iterable[Examples]:
        shapes = shapes_of(payloads)
        if shapes == {dict}:
            return [text_with_fields.to_examples(payloads, self.text)]
        if shapes == {str}:
            return _in_slices(self.text, payloads)
        if shapes == {bytes}:
            return _in_slices(self.mail, payloads)
        if dict not in shapes:
            return [hashed_rows.joined(self.ids(payloads))] if shapes else []
        runs = groupby(payloads, lambda payload: type(payload) is dict)
        return [batch for _, run in runs for batch in self._examples(list(run))]

    def ids(self, payloads: Sequence[Any]) -> list[Any]:
        """The features of each text, mail or hashed payload."""
        made: dict[type, Any] = {
            shape: chain.from_iterable(map(hashed_rows.split, _in_slices(features, of_shape)))
            for shape, features in {str: self.text, bytes: self.mail}.items()
            if (of_shape := [payload for payload in payloads if type(payload) is shape])
        }
        return [it.ids if type(it) is Hashed else next(made[type(it)]) for it in payloads]


def _in_slices(features: HashedFeatures, documents: Sequence[Any]) -> Iterator[HashedRows]:
    """With a second core, threads make the next slices while the caller uses the first.

    Only one thread at a time can take a mail apart, but tokeniser and model release the GIL.
    """
    count = min(sum(map(len, documents)) // _SLICE_BYTES, len(documents)) or 1
    ends = (len(documents) * number // count for number in range(count + 1))
    slices = (documents[start:stop] for start, stop in pairwise(ends))
    if count == 1 or not has_second_core():
        yield from map(features.transform_batch, slices)
        return
    ahead: deque[Future[HashedRows]] = deque()
    for some in slices:
        ahead.append(_THREADS.submit(_compact_rows, features, some))
        if len(ahead) > _SLICES_AHEAD:
            yield ahead.popleft().result()
    while ahead:
        yield ahead.popleft().result()


def _compact_rows(features: HashedFeatures, documents: Sequence[Any]) -> HashedRows:
    """The tokeniser's own array has room for the worst case, which is too much to keep waiting."""
    rows = features.transform_batch(documents)
    return HashedRows(rows.starts, rows.ids.copy())


def has_second_core() -> bool:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return cores != 1


def shapes_of(payloads: Sequence[Any]) -> set[type]:
    return {dict} if isinstance(payloads, Columns) else set(map(type, payloads))
