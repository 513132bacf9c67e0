"""The base class of `TextFeatures` and `MailFeatures`."""

import abc
from collections.abc import Iterable
from functools import partial
from typing import Any

from river import base

from stream_nb.examples import HashedRows, Tokens
from stream_nb.features import FEATURES_VERSION, documents
from stream_nb.features.origins import Piece, name_features, pieces_by_feature
from stream_nb.features.section_features import Parameters
from stream_nb.features.sections import END
from stream_nb.features.tokeniser import tokenise


class HashedFeatures(base.Transformer):
    """A stateless transformer from documents to hashed features.

    Parameters
    ----------
    on
        The key of the document, when examples are dicts. A dict with one item needs none.
    pairs
        Whether each two neighbouring words are a feature too.
    grams
        Whether each four characters in a row are a feature too.
    binary
        Whether a feature counts once, however often it occurs.
    seed
        Varies the hash. A model only understands features made with the seed that it learned with.
    """

    def __init__(
        self,
        on: str | None = None,
        pairs: bool = True,
        grams: bool = True,
        binary: bool = True,
        seed: int = 0,
    ) -> None:
        self.on = on
        self.pairs = pairs
        self.grams = grams
        self.binary = binary
        self.seed = seed

    def transform_one(self, x: Any) -> Tokens:  # type: ignore[override]
        """Return the features of one document."""
        row, parameters = self._sections(documents.one(x, self.on)) + END, self._parameters()
        ids = tokenise(row, 1, parameters, bool(self.binary)).ids.copy()
        return Tokens(ids, partial(name_features, row, parameters), self)

    def transform_many(self, X: Any) -> HashedRows:
        """Return the features of a list, series or frame of documents, for a model's `_many`."""
        items, frame = documents.many(X, self.on)
        rows = self.transform_batch(items)
        return HashedRows(rows.starts, rows.ids, frame, self)

    def transform_batch(self, items: Iterable[Any]) -> HashedRows:
        """Return the features of many documents, at a far lower cost for each."""
        rows = [*map(self._sections, items), b""]
        return tokenise(END.join(rows), len(rows) - 1, self._parameters(), bool(self.binary))

    def pieces(self, document: Any) -> dict[int, list[Piece]]:
        """The words, links, senders and so on that each of a document's features touches."""
        return pieces_by_feature(self._sections(document) + END, self._parameters())

    def settings(self) -> dict[str, Any]:
        """All that decides which ids a document gets, as it is stored beside a model."""
        flags = {name: bool(getattr(self, name)) for name in ("pairs", "grams", "binary")}
        return {"version": FEATURES_VERSION, **flags, "seed": int(self.seed)}

    @abc.abstractmethod
    def _sections(self, document: Any) -> bytes:
        """Return a document's sections, each a marker byte followed by UTF-8."""

    def _parameters(self) -> Parameters:
        return bool(self.pairs), bool(self.grams), self.seed * 0x9E3779B97F4A7C15 % 2**62
