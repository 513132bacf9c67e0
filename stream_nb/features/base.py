"""What the two feature classes share."""

import abc
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from river import base

from stream_nb.errors import BadExampleError
from stream_nb.examples import HashedRows, Tokens
from stream_nb.features.sections import END
from stream_nb.features.tokeniser import Options, name_features, tokenise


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
        row, options = self._sections(self._document(x)) + END, self._options()
        return Tokens(tokenise(row, 1, options).ids.copy(), partial(name_features, row, options))

    def transform_batch(self, items: Iterable[Any]) -> HashedRows:
        """Return the features of many documents, at a far lower cost for each."""
        rows = [*map(self._sections, items), b""]
        return tokenise(END.join(rows), len(rows) - 1, self._options())

    @abc.abstractmethod
    def _sections(self, document: Any) -> bytes:
        """Put a document in the form that the tokeniser reads."""

    def _options(self) -> Options:
        return Options(
            bool(self.pairs),
            bool(self.grams),
            bool(self.binary),
            self.seed * 0x9E3779B97F4A7C15 % 2**62,
        )

    def _document(self, x: Any) -> Any:
        if isinstance(x, str | bytes) or not isinstance(x, Mapping):
            return x
        if self.on is None and len(x) == 1:
            return next(iter(x.values()))
        if self.on not in x:
            raise BadExampleError(
                f"{type(self).__name__} has on={self.on!r}: set it to the key that holds the "
                f"document, one of {list(x)[:10]}"
            )
        return x[self.on]
