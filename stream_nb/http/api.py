"""What `/predict` and `/feedback` mean: predictions from the replica, labels for the learner."""

import asyncio
from collections.abc import Sequence
from typing import Any

from stream_nb.engine.decisions.label_validator import LabelValidator
from stream_nb.engine.records.message import FORGET, Message
from stream_nb.http.postings import Posting, fields_to_publish, payload_field, read_posting
from stream_nb.http.problems import ProblemError
from stream_nb.serving.batcher import Batcher
from stream_nb.serving.gateway import Gateway
from stream_nb.serving.refusals import ErrorCode
from stream_nb.spamd.rating import NO_VERDICT

_NO_PREDICTION: dict[str, Any] = {
    "label": None,
    "proba": {},
    "log_odds": None,
    "unsure": True,
    "model": None,
    "model_version": 0,
}

_PendingCall = tuple[Sequence[Message], asyncio.Future[list[dict[str, Any]]]]


class Api:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._calls = gateway, Batcher(self._predict_together)

    async def predict(self, body: bytes) -> Any:
        posting = read_posting(body, _lack_of_event)
        self._check_against_model(posting)
        predicted = asyncio.get_running_loop().create_future()
        self._calls.add((posting.messages, predicted), len(body))
        return posting.answer(await predicted)

    async def feedback(self, body: bytes) -> Any:
        posting = read_posting(body, _lack_of_feedback)
        self._check_against_model(posting)
        results = [{"id": it.id, "known": self._gateway.knows(it.id)} for it in posting.messages]
        for place, message in enumerate(posting.messages):
            if message.label is FORGET and not results[place]["known"]:
                sentence = "no event with this id is known, so there is nothing to forget"
                raise posting.problem(place, sentence, "id", ErrorCode.UNKNOWN)
        if posting.messages:
            is_safe = asyncio.get_running_loop().create_future()
            self._gateway.report([*map(fields_to_publish, posting.messages)], is_safe.set_result)
            if not await asyncio.shield(is_safe):
                raise ProblemError(
                    ErrorCode.UNAVAILABLE, "the feedback cannot be stored: try again"
                )
        return posting.answer(results)

    def _check_against_model(self, posting: Posting) -> None:
        """Refuse now what the learner would dead-letter."""
        messages, expected = posting.messages, self._gateway.settings.classes
        payloads, labels = [it.payload for it in messages], [it.label for it in messages]
        with self._gateway.engine() as engine:
            problems = engine.predictor.classifier.validate(payloads, labels) if engine else {}
            classes = engine.predictor.decider.classes if engine else ()
        if problems:
            place = min(problems)
            raise posting.problem(
                place, problems[place], payload_field(messages[place].record.value)
            )
        if any(label is not None for label in labels):
            for place, objection in enumerate(map(LabelValidator(classes, expected).admit, labels)):
                if objection:
                    raise posting.problem(place, objection, "label")

    def _predict_together(self, calls: Sequence[_PendingCall]) -> None:
        calls = [call for call in calls if not call[1].cancelled()]
        try:
            records = iter(self._served([event for events, _ in calls for event in events]))
        except Exception as error:
            for _, predicted in calls:
                predicted.set_exception(error)
        else:
            for events, predicted in calls:
                predicted.set_result([next(records) for _ in events])

    def _served(self, events: Sequence[Message]) -> list[dict[str, Any]]:
        """Predict, and publish each event with its verdict."""
        payloads: list[Any] = [event.payload for event in events]
        predictions = (
            self._gateway.predict(payloads, [it.user for it in events]) if events else None
        )
        if predictions:
            predictions.events = events
            verdicts, records = predictions.verdicts(), predictions.records()
        else:
            verdicts = [NO_VERDICT] * len(events)
            records = [{"id": event.id, **_NO_PREDICTION} for event in events]
        for event, verdict, record in zip(events, verdicts, records, strict=True):
            self._gateway.publish(fields_to_publish(event), verdict)
            record.pop("source", None)  # The event has no place in a topic yet.
        return records


def _lack_of_event(fields: dict[str, Any]) -> tuple[str, str] | None:
    if fields.get("forget"):
        return "post a forget to /feedback", "forget"
    if not payload_field(fields):
        return "an event needs text, mail, mail_base64 or features", "text"
    return None


def _lack_of_feedback(fields: dict[str, Any]) -> tuple[str, str] | None:
    if fields.get("label") is None and not fields.get("forget"):
        return 'feedback needs a label, or "forget": true', "label"
    return None
