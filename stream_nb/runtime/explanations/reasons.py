"""A model's score for one payload, taken apart into reasons that add up to it."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from stream_nb.engine import text_with_fields
from stream_nb.engine.predictor import Predictor, predict_only
from stream_nb.engine.records.hashed_features import Hashed
from stream_nb.engine.records.message import Payload, sender_in
from stream_nb.examples import NO_CLASS, Example, Tokens
from stream_nb.features.origins import Piece

NOT_STORED = Piece("hashed", "text that is stored only as hashes")
_NEGLIGIBLE = 1e-4
_REST = Piece("model", "the prior, and what features say only together")
_TOO_FEW = Piece("model", "a class has no examples yet")


class Reasoning(NamedTuple):
    """The log-odds of one class against another, by their causes."""

    favoured: str
    rival: str
    score: float
    weights: dict[Piece, float]
    is_in_points: bool = False
    """Whether the score is on spamd's scale, which only adds a constant."""

    def plus(self, piece: Piece, weight: float) -> Self:
        """One more reason, unless it is no more than an error of rounding."""
        if not abs(weight) > _NEGLIGIBLE:
            return self
        return self._replace(score=self.score + weight, weights=self.weights | {piece: weight})

    def strongest(self) -> list[tuple[Piece, float]]:
        return sorted(self.weights.items(), key=lambda it: -abs(it[1]))


def reason(
    predictor: Predictor, payload: Payload, user: str | None, documents: Iterable[str | bytes]
) -> Reasoning | None:
    """None unless the model can tell two classes apart. `documents` give hashes their words."""
    classifier, names = predictor.classifier, predictor.decider.names
    if classifier.validate([payload], [None]):
        return None
    own = classifier.run([payload], predict_only(1), None, None).log_proba[0].tolist()
    ranked = sorted((c for c, log in enumerate(own) if log == log), key=lambda c: -own[c])
    if len(ranked) < 2:
        return None
    first = ranked[0] if predictor.spam == NO_CLASS else predictor.spam
    second = ranked[1] if first == ranked[0] else ranked[0]
    shared, personal = (
        float(logs[first] - logs[second])
        for logs in predictor.predict([payload] * 2, [None, user]).log_proba
    )
    sign = 1 if first == ranked[0] else -1
    weights = {it: sign * w for it, w in _weights(predictor, payload, documents).items()}
    found = Reasoning(names[first], names[second], sum(weights.values()), weights)
    log_odds = own[first] - own[second]
    found = found.plus(_REST, log_odds - found.score).plus(_TOO_FEW, shared - log_odds)
    if user and (sender := sender_in(payload)):
        has_reported = predictor.preferences.effect(user, sender).preference
        cause = "has reported mail of" if has_reported else "has written to"
        return found.plus(Piece("user", f"{user} {cause} this sender"), personal - shared)
    return found


def _weights(
    predictor: Predictor, payload: Payload, documents: Iterable[str | bytes]
) -> Mapping[Piece, float]:
    """What each piece adds to the likeliest class against the runner-up."""
    extractor = predictor.classifier.extractor
    extractors = {str: extractor.text, bytes: extractor.mail}
    pieces: dict[str, list[Piece]] = {}
    for document in documents:
        found = extractors[type(document)].pieces(document)
        pieces = {f"#{feature:08x}": it for feature, it in found.items()} | pieces
    if isinstance(payload, dict):
        example: Example = text_with_fields.to_example(payload, extractor.text)
    elif isinstance(payload, Hashed):
        example = Tokens(payload.ids, dict)
    else:
        example = extractors[type(payload)].transform_one(payload)
    if isinstance(example, Tokens):  # A feature with no name is explained as # and its id.
        example = Tokens(example.ids, dict, fields=example.fields)
        pieces = {f"#{feature:08x}": [NOT_STORED] for feature in example} | pieces
    weights: dict[Piece, float] = defaultdict(float)
    for name, weight in predictor.classifier.model.explain_one(example, sys.maxsize):
        touched = pieces.get(name, [Piece("feature", name)])
        for piece in touched:
            weights[piece] += weight / len(touched)
    return weights
