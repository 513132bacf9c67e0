"""Turns away the events that the model cannot take, before they have touched any state."""

from collections.abc import Iterator, Sequence

from stream_nb.engine.classifier import Classifier
from stream_nb.engine.decisions.label_validator import LabelValidator
from stream_nb.engine.records.dead_letters import DeadLetter
from stream_nb.engine.records.message import Message
from stream_nb.engine.records.record import Reason


def admit(
    messages: Sequence[Message],
    classifiers: Sequence[Classifier],
    validator: LabelValidator,
    dead_letters: list[DeadLetter],
) -> Iterator[Sequence[Message]]:
    """Yield the usable messages in parts. Learn each part before asking for the next.

    A part ends before a labeled event whose features may pass a model's limit on memory. It is
    thus judged by the model that it would have met had the records come one by one. Only the first
    classifier, which serves, can turn an event away.
    """
    classifier, start = classifiers[0], 0
    labeled = [None if message.label is None else message.payload for message in messages]
    for i in sorted({row for it in classifiers for row in it.needing_room(labeled)}):
        if i > start and any(it.needing_room([messages[i].payload]) for it in classifiers):
            yield _usable(messages[start:i], classifier, validator, dead_letters)
            start = i
    yield _usable(messages[start:], classifier, validator, dead_letters)


def _usable(
    messages: Sequence[Message],
    classifier: Classifier,
    validator: LabelValidator,
    dead_letters: list[DeadLetter],
) -> Sequence[Message]:
    labels = [message.label for message in messages]
    problems = classifier.validate([message.payload for message in messages], labels)
    refused = {i: (Reason.BAD_EXAMPLE, why) for i, why in problems.items()}
    for i, message in enumerate(() if validator.knows(labels) else messages):
        # The label of feedback is judged once its event is found, or else it could make a class.
        is_event = message.payload is not None and i not in refused
        if is_event and (problem := validator.admit(message.label)):
            refused[i] = Reason.BAD_LABEL, problem
    if not refused:
        return messages
    dead_letters += [DeadLetter(messages[i].record, *refused[i]) for i in sorted(refused)]
    return [message for i, message in enumerate(messages) if i not in refused]
