"""A scorer's share of the work: the predictions, and the features that the learner will need."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_nb.engine.challengers.model_set import ModelSet
from stream_nb.engine.decisions.predictions import Predictions
from stream_nb.engine.records.handoff import MOST_FEATURES
from stream_nb.engine.records.hashed_features import Hashed
from stream_nb.engine.records.message import Message
from stream_nb.engine.records.record import new_tuple


def predict_and_hand_over(
    models: ModelSet, messages: Sequence[Message]
) -> tuple[list[Predictions], list[Message]]:
    """Predict the events, and return all the messages as the learner is to get them.

    Each event gains its verdict. It keeps its features only if the learner needs them now.
    """
    predictor = models.predictor
    events = [message for message in messages if message.is_event]
    payloads: list[Any] = [event.payload for event in events]
    model, hashed = predictor.classifier.model, predictor.classifier.hashed(payloads)
    by_row = predictor.predict(hashed, [event.user for event in events])
    predictions = by_row.of_events(events, np.arange(len(events)), (), predictor.explain(payloads))
    # A replica that knows no classes yet may be a moment behind a learner that does.
    learns_all = predictor.policy.self_training and (model.self_trains or not model.classes)
    needs_all, are_of_use = learns_all or models.has_challengers, models.have_same_features
    served, handed = zip(hashed, predictions.verdicts(), strict=True), []
    for message in messages:
        if message.is_event:
            (record, name, key, digest, _, label, _, user), (payload, verdict) = (
                message,
                next(served),
            )
            fits = isinstance(payload, Hashed) and len(payload.ids) <= MOST_FEATURES
            kept = payload if fits and are_of_use and (needs_all or label is not None) else None
            message = new_tuple(Message, (record, name, key, digest, kept, label, verdict, user))
        handed.append(message)
    return [predictions], handed
