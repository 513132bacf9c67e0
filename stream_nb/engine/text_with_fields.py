"""Payloads of both text and features. Each is a dict of the features, with the text under TEXT_KEY.

In the journal, a list of the text's hashed features stands in its place.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_nb.columnar import TEXT_KEY, Columns
from stream_nb.examples import Example, Tokens
from stream_nb.features.text import TextFeatures


def rows_with_text(payloads: Sequence[Example]) -> Sequence[int]:
    """The positions of those of some dicts that hold a text."""
    if isinstance(payloads, Columns):
        return range(len(payloads) if TEXT_KEY in payloads.columns else 0)
    return [row for row, payload in enumerate(payloads) if TEXT_KEY in payload]


def features_of(payload: Example) -> dict[Any, Any]:
    """A dict without its text."""
    return {name: value for name, value in payload.items() if name != TEXT_KEY}


def without_text(payloads: Sequence[Example]) -> Sequence[Example]:
    """The features alone."""
    return [*map(features_of, payloads)] if rows_with_text(payloads) else payloads


def to_example(payload: Example, features: TextFeatures) -> Example:
    """A dict as a model takes it."""
    if (text := payload.get(TEXT_KEY)) is None:
        return payload
    is_hashed = isinstance(text, list)
    tokens = Tokens(np.array(text, np.uint32), dict) if is_hashed else features.transform_one(text)
    return Tokens(tokens.ids, tokens.names, fields=features_of(payload))


def to_examples(payloads: Sequence[Example], features: TextFeatures) -> Sequence[Example]:
    """Some dicts as a model takes them."""
    return [to_example(it, features) for it in payloads] if rows_with_text(payloads) else payloads


def to_stored(example: Example) -> Any:
    """The payload that `to_example` turns into this example, with no text in the clear."""
    if isinstance(example, Tokens):
        return {**(example.fields or {}), TEXT_KEY: example.ids.tolist()}
    return example
