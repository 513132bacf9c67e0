"""An event's verdict and votes from the ledger, with reasons that add up to its score."""

import math
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from stream_nb.columnar import TEXT_KEY
from stream_nb.engine.engine import Engine
from stream_nb.engine.feedback.label_log import UNDONE
from stream_nb.engine.feedback.votes import votes_in
from stream_nb.engine.predictor import Predictor
from stream_nb.engine.records.decoder import Decoder
from stream_nb.engine.records.hashed_features import Hashed
from stream_nb.engine.records.input_formats import json_fields
from stream_nb.engine.records.message import Message, Verdict, mail_bytes, sender_in
from stream_nb.engine.records.record import BadRecordError, EventStore, Position
from stream_nb.errors import UserError
from stream_nb.examples import NO_CLASS, Ints
from stream_nb.features.origins import Piece
from stream_nb.runtime.explanations.question import Question
from stream_nb.runtime.explanations.reasons import Reasoning, reason
from stream_nb.spamd.rating import Scale
from stream_nb.storage.state import State

_CLOSE_ENOUGH = 0.5
"""A batch learns as it goes, so the model before it may miss the served log-odds by a little."""
_MEANWHILE = Piece("model", "what was learned in the same moment")
_NEUTRAL = Piece("model", "the score of a mail with even odds")


class Vote(NamedTuple):
    user: str | None
    label: str | None
    """None for `forget`."""
    time: int


class Explanation(NamedTuple):
    id: str
    user: str | None
    time: float | None
    """When the event came, in seconds since 1970. None if it is not in the ledger."""
    served: Verdict | None
    served_score: float | None
    """In spamd's points, if it is a mail."""
    label: str | None
    votes: list[Vote]
    reasoning: Reasoning | None
    is_as_served: bool
    """Whether the reasons are those of the model that served, and not of today's."""
    is_stored: bool
    is_given: bool
    """Whether the asker gave the message itself."""


class Explainer:
    """Sees each entry of the journal before the engine applies it, and then the final engine."""

    def __init__(self, question: Question, store: EventStore, decoder: Decoder) -> None:
        self._question, self._store, self._decoder = question, store, decoder
        self._earlier: dict[Position, Reasoning | None] = {}

    def before_entry(self, engine: Engine, change: State) -> None:
        """If the entry brings the event, the engine is as it was when the event was predicted."""
        for events in (it["events"] for it in change["batches"].values() if "events" in it):
            for i in self._matches(events["key"], events["digest"])[-1:]:
                topic, *place = (int(events[name][i]) for name in ("topic", "partition", "offset"))
                position = change["topics"][topic], place[0], place[1]
                self._earlier = {position: self._reason(engine.predictor, self._read(position))}

    def explain(self, engine: Engine) -> Explanation:
        events, question = engine.ledger.events, self._question
        serials = np.arange(events.serials.start, events.serials.stop)
        found = serials[self._matches(*(events.ring.read(it, serials) for it in ("key", "digest")))]
        if len(found):
            return self._of_known(engine, int(found[-1]), events.positions(found[-1:])[0])
        if not (question.message and question.message.is_event):
            raise UserError(
                f"no event has the id {question.id[:80]!r}, or it has left the ledger: "
                "pass the message itself, as in `stream-nb explain - < message.eml`"
            )
        today = _on_mail_scale(self._reason(engine.predictor, None), engine, question.message)
        unserved = None, None, None, None
        return Explanation(question.id, question.user, *unserved, [], today, False, False, True)

    def _of_known(self, engine: Engine, serial: int, position: Position) -> Explanation:
        question, ring, names = self._question, engine.ledger.events.ring, _names(engine)
        stored = self._read(position)
        served = (stored and stored.verdict) or _served(engine, serial)
        then = _as_served(self._earlier.get(position), served)
        message = stored or question.message
        return Explanation(
            id=str(stored.id) if stored else question.id,
            user=stored.user if stored else None,
            time=ring.item("timestamp", serial) / 1000,
            served=served,
            served_score=_scale(engine).rate(served).score if _is_mail(message) else None,
            label=names[ring.item("label", serial)],
            votes=_votes(engine, serial),
            reasoning=_on_mail_scale(
                then or self._reason(engine.predictor, stored), engine, message
            ),
            is_as_served=then is not None,
            is_stored=stored is not None,
            is_given=question.message is not None,
        )

    def _matches(self, keys: Ints, digests: Ints) -> Ints:
        wanted = np.array(self._question.hashes, np.uint64)
        return np.flatnonzero(np.isin(keys, wanted) | np.isin(digests, wanted))

    def _read(self, position: Position) -> Message | None:
        return next(iter(self._decoder.decode(self._store([position]), [], Counter())), None)

    def _reason(self, predictor: Predictor, stored: Message | None) -> Reasoning | None:
        """The stored event is what was judged: delivery adds fields to the asker's copy."""
        messages = [it for it in (stored, self._question.message) if it and it.payload is not None]
        if not messages:
            return None
        documents = [document for message in messages for document in _documents(message)]
        payload: Any = messages[0].payload
        return reason(predictor, payload, self._question.user or messages[0].user, documents)


def _documents(message: Message) -> list[str | bytes]:
    """The text or mail that a message holds in the clear."""
    payload = message.payload
    if isinstance(payload, Hashed) and isinstance(value := message.record.value, bytes):
        with suppress(BadRecordError):
            fields = json_fields(message.record, value)
            return [mail_bytes(fields.get("mail"), fields.get("mail_base64"))]
    document = payload.get(TEXT_KEY) if isinstance(payload, dict) else payload
    return [document] if isinstance(document, str | bytes) else []


def _names(engine: Engine) -> dict[int, str | None]:
    return {NO_CLASS: None, **dict(enumerate(engine.predictor.decider.names))}


def _served(engine: Engine, serial: int) -> Verdict:
    served = engine.models.served.predictions(np.array([serial]))
    logs = zip(engine.predictor.decider.names, served.log_proba[0].tolist(), strict=True)
    known = {name: None if log == -math.inf else log for name, log in logs if not math.isnan(log)}
    return Verdict(_names(engine)[served.decided.item()], served.unsure.item(), 0, known)


def _votes(engine: Engine, serial: int) -> list[Vote]:
    """Each user's vote, the earliest first."""
    ledger, history = engine.ledger, engine.ledger.history(serial)
    times = {
        user: ledger.labels.ring.item("time", row)
        for row, (user, label) in reversed(history.items())
        if label != UNDONE
    }
    return [
        Vote(ledger.users.name(user), _names(engine)[label], times[user])
        for user, label in reversed(votes_in(history.values()).items())
    ]


def _as_served(reasoning: Reasoning | None, served: Verdict) -> Reasoning | None:
    """The same reasons, adding up to the served log-odds; or None if they are not its reasons."""
    if reasoning is None:
        return None
    favoured, rival = map(served.log_proba.get, (reasoning.favoured, reasoning.rival))
    if favoured is None or rival is None:
        return None
    gap = favoured - rival - reasoning.score
    return reasoning.plus(_MEANWHILE, gap) if abs(gap) <= _CLOSE_ENOUGH else None


def _is_mail(message: Message | None) -> bool:
    return message is not None and sender_in(message.payload) is not None


def _scale(engine: Engine) -> Scale:
    return Scale(engine.predictor.decider, engine.predictor.policy.loss)


def _on_mail_scale(
    reasoning: Reasoning | None, engine: Engine, message: Message | None
) -> Reasoning | None:
    if reasoning is None or not _is_mail(message) or engine.predictor.spam == NO_CLASS:
        return reasoning
    return reasoning.plus(_NEUTRAL, _scale(engine).neutral)._replace(is_in_points=True)
