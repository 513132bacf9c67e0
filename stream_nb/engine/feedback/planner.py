"""What a batch of messages means for the models: the rules of repeats, votes and `forget`.

The batch is cut into micro-batches. One ends wherever the next message depends on what the models
make of the earlier ones: before a new class, before a second label for the same event, and before
an example that there may be no room for. So no result depends on where batches begin.
"""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence

from stream_nb.engine.classifier import Classifier
from stream_nb.engine.decisions.label_validator import LabelValidator
from stream_nb.engine.feedback.label_log import UNDONE
from stream_nb.engine.feedback.ledger import Ledger
from stream_nb.engine.feedback.micro_batch import NO_ROW, Change, MicroBatch, MicroBatchBuilder
from stream_nb.engine.feedback.originals import Originals
from stream_nb.engine.feedback.votes import NO_USER, Standing, standing, votes_in
from stream_nb.engine.records.dead_letters import DeadLetter
from stream_nb.engine.records.message import FORGET, UNDO, Instruction, Message, Payload
from stream_nb.engine.records.record import Reason
from stream_nb.examples import NO_CLASS

_GONE = (
    "it counts in the measures, but its event is no longer in Kafka to be learned from: "
    "raise the retention of the events topic, unless it is its [input] table that has changed"
)


class Planner:
    """Plans one batch. Each micro-batch must be carried out before the next is asked for."""

    def __init__(
        self,
        ledger: Ledger,
        originals: Originals,
        validator: LabelValidator,
        classifiers: Sequence[Classifier],
        dead_letters: list[DeadLetter],
        counts: Counter[str],
    ) -> None:
        """The first of the classifiers serves."""
        self._ledger, self._originals = ledger, originals
        self._validator, self._classifiers = validator, classifiers
        self._dead_letters, self._counts = dead_letters, counts
        classes = classifiers[0].model.classes
        self._targets: dict[object, int] = {y: c for c, y in enumerate(classes)}

    def plan(
        self, messages: Sequence[Message], serials: Sequence[int], first_new: int, explain: bool
    ) -> Iterator[MicroBatch]:
        """With `explain` each label ends a micro-batch, since reasons are found before one runs."""
        self._builder = MicroBatchBuilder(first_new)
        has_challengers = len(self._classifiers) > 1
        for message, serial in zip(messages, serials, strict=True):
            is_new, change, payload = serial == self._builder.next_serial, None, message.payload
            if explain and self._builder.changes:
                yield self._cut()
            if message.label is not None:
                is_usable = is_new and payload is not None
                if not is_usable:
                    payload = yield from self._original(message, serial)
                    is_usable = yield from self._check(message, payload)
                if is_usable:
                    yield from self._add_class(message)
                    change = self._vote(message, serial, payload)
            elif has_challengers and is_new and payload is None:
                payload = yield from self._original(message, serial)
            # Challengers must predict even those events that a scorer has answered.
            builder, own = self._builder, payload if has_challengers and is_new else message.payload
            row = builder.add_event(message, is_new, own) if message.is_event else NO_ROW
            if change:
                row = row if is_new and row != NO_ROW else builder.add_row(payload)
                builder.add_change(serial, change, message.record.timestamp, row)
        yield self._cut()

    def _cut(self) -> MicroBatch:
        finished, self._builder = self._builder, MicroBatchBuilder(self._builder.next_serial)
        return finished.build()

    def _original(
        self, message: Message, serial: int
    ) -> Generator[MicroBatch, None, Payload | None]:
        """The payload that a known event first came with; or if that is gone, the message's own."""
        if serial in self._builder.changes or self._originals.has_moved_on():
            yield self._cut()
        original = self._originals.get(serial)
        if original is None and message.payload is None:
            return self._remapped(serial)
        return message.payload if original is None else original

    def _remapped(self, serial: int) -> Payload | None:
        """An event as a changed `[input]` table reads it, if no model has learned it otherwise.

        So labels in flight outlast the change, and only what was learned is ever taken back.
        """
        payload, ledger, classifiers = (
            self._originals.remapped(serial),
            self._ledger,
            self._classifiers,
        )
        if payload is None or any(it.model.self_trains for it in classifiers):
            return None
        was_labeled = ledger.history(serial) or ledger.events.label_of(serial)[0] != NO_CLASS
        return None if was_labeled or classifiers[0].validate([payload], [None]) else payload

    def _check(
        self, message: Message, payload: Payload | None
    ) -> Generator[MicroBatch, None, bool]:
        """Whether a label for a known event may be a class, and there is room to learn it."""
        is_table = type(payload) is dict and not isinstance(message.label, Instruction)
        if is_table and any(it.needing_room([payload]) for it in self._classifiers):
            yield self._cut()
            for problem in self._classifiers[0].validate([payload], [message.label]).values():
                self._dead_letters.append(DeadLetter(message.record, Reason.BAD_EXAMPLE, problem))
                return False
        if objection := self._validator.admit(message.label):
            self._dead_letters.append(DeadLetter(message.record, Reason.BAD_LABEL, objection))
        return objection is None

    def _add_class(self, message: Message) -> Iterator[MicroBatch]:
        label, targets = message.label, self._targets
        if label not in targets and label is not None and not isinstance(label, Instruction):
            yield self._cut()
            self._builder.classes = added = self._validator.classes_added_by(label, targets)
            targets.update((new, c) for c, new in enumerate(added, len(targets)))

    def _vote(self, message: Message, serial: int, payload: Payload | None) -> Change | None:
        """What a label, a `forget` or an undo changes, if anything."""
        ledger, history = self._ledger, self._ledger.history(serial)
        before, (old, was_taught) = votes_in(history.values()), ledger.events.label_of(serial)
        undone = int(message.id) if message.label is UNDO else 0
        if undone:
            user, said = history.get(undone, (NO_USER, UNDONE))
            after = votes_in(vote for row, vote in history.items() if row != undone)
            if said == UNDONE:
                return None
        else:
            user, said = (
                ledger.users.number(message.user),
                self._targets.get(message.label, NO_CLASS),
            )
            after = votes_in([(user, said), *history.values()])
        own, replaced = after.get(user, NO_CLASS), before.get(user, NO_CLASS)
        # The log may have dropped the votes behind an old label, which then stands as it is.
        was = standing(before) if history else Standing(old, int(old != NO_CLASS), NO_USER)
        is_news = (said != old) if user == NO_USER else (own != replaced)
        now = standing(after) if is_news or undone else was
        is_changed = now[:2] != was[:2]
        # `forget` also takes back what a model has learned from the unlabeled event by itself.
        is_owed = not was_taught or (message.label is FORGET and now.label == old == NO_CLASS)
        if not (is_news or undone):
            self._counts["repeated_labels"] += 1
            if not is_owed or payload is None:
                return None
        if payload is None and now.label != old and not undone:
            self._dead_letters.append(DeadLetter(message.record, Reason.EVENT_GONE, _GONE))
        is_taught = (is_changed or is_owed) and payload is not None
        return Change(now, is_taught, user, said, undone, own, replaced)
