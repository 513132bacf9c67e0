"""What a batch of messages means for the model: the rules of repeats, corrections and `forget`.

The work is cut into rounds, each of which can go through the model in one call. A round ends
before a new class, and before an entry's label changes a second time, since taking a lesson back
needs the weight that it was counted with. So no result depends on where batches begin.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from stream_nb.engine.labels import LabelGate, joining
from stream_nb.engine.ledger import Ledger
from stream_nb.engine.letters import DeadLetter
from stream_nb.engine.policy import Policy
from stream_nb.engine.records import FORGET, Label, Message, Order, Payload, Reason
from stream_nb.examples import NO_CLASS
from stream_nb.models.protocol import LEARN, PREDICT, UNLEARN

NO_ROW = -1
"""The row of an event that another process has judged."""


@dataclass(slots=True)
class Round:
    """Rows for the model, and what they stand for."""

    first_serial: int
    """That of the round's first new event."""
    classes: list[Label] = field(default_factory=list)
    """To be added first."""
    payloads: list[Payload] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)
    events: list[Message] = field(default_factory=list)
    event_rows: list[int] = field(default_factory=list)
    repeats: list[int] = field(default_factory=list)
    """Positions in `events`."""
    moves: dict[int, int] = field(default_factory=dict)
    """The new class of each entry whose label changes, by serial."""
    timestamps: list[int] = field(default_factory=list)
    moments: list[int] = field(default_factory=list)
    """For each move, the serial of the latest event."""

    def add_row(self, payload: Payload, action: int, target: int) -> None:
        self.payloads.append(payload)
        self.actions.append(action)
        self.targets.append(target)


class Planner:
    """Plans one batch. Each round must be in the ledger before the next is asked for."""

    def __init__(
        self,
        ledger: Ledger,
        gate: LabelGate,
        classes: Sequence[Label],
        policy: Policy,
        letters: list[DeadLetter],
        counts: Counter[str],
    ) -> None:
        self._ledger, self._gate, self._policy = ledger, gate, policy
        self._letters, self._counts = letters, counts
        self._classes = list(classes)
        self._targets: dict[Label | Order | None, int] = {FORGET: NO_CLASS}
        self._targets.update((label, target) for target, label in enumerate(classes))

    def rounds(
        self,
        messages: Sequence[Message],
        serials: Sequence[int],
        upcoming: int,
        originals: Mapping[int, Payload],
    ) -> Iterator[Round]:
        """`upcoming` is the first new serial. `originals` are the payloads of older events."""
        if (plain := self._plain(messages, serials, upcoming)) is not None:
            yield plain
            return
        plan, targets, explaining = Round(upcoming), self._targets, self._policy.reasons
        for message, serial in zip(messages, serials, strict=True):
            _, _, _, digest, lesson, label, verdict = message
            is_new, old = serial == upcoming, NO_CLASS
            if label is not None and not (is_new and lesson is not None):
                lesson = originals.get(serial, lesson)
                old = plan.moves[serial] if serial in plan.moves else self._ledger.label(serial)
                label = label if self._changes(message, old, lesson) else None
            is_cut = label is not None and (label not in targets or serial in plan.moves)
            if is_cut or (explaining and plan.moves):  # Reasons are asked for before a round.
                yield plan
                plan = Round(upcoming, self._welcome(label))
            upcoming += is_new
            if digest:
                plan.events.append(message)
                plan.event_rows.append(NO_ROW if verdict else len(plan.actions))
                if not is_new:
                    plan.repeats.append(len(plan.events) - 1)
                if message.payload is not None and not verdict and (label is None or not is_new):
                    plan.add_row(message.payload, PREDICT, NO_CLASS)
            if label is not None and lesson is not None:
                plan.moves[serial] = target = targets[label]
                plan.timestamps.append(message.record.timestamp)
                plan.moments.append(upcoming - 1)
                if old != NO_CLASS:
                    plan.add_row(lesson, UNLEARN, old)
                if target != NO_CLASS:
                    plan.add_row(lesson, LEARN, target)
        yield plan

    def _plain(
        self, messages: Sequence[Message], serials: Sequence[int], upcoming: int
    ) -> Round | None:
        """The one round of a batch of new events, each labeled with a class that is known."""
        count = len(messages)
        if not count or self._policy.reasons or serials != [*range(upcoming, upcoming + count)]:
            return None
        records, _, _, _, payloads, labels, verdicts = zip(*messages, strict=True)
        targets = list(map(self._targets.get, labels))
        if None in targets or any(verdicts) or type(None) in map(type, payloads):
            return None
        return Round(
            upcoming,
            payloads=list(payloads),
            actions=[LEARN] * count,
            targets=targets,  # type: ignore[arg-type]
            events=list(messages),
            event_rows=list(range(count)),
            moves=dict(zip(serials, targets, strict=True)),  # type: ignore[arg-type]
            timestamps=[record.timestamp for record in records],
            moments=list(serials),
        )

    def _changes(self, message: Message, old: int, lesson: Payload | None) -> bool:
        """Whether a label for a known event is new and can be learned."""
        label = message.label
        if self._gate.types.get(label) is type(label) and self._targets.get(label) == old:
            self._counts["repeated_labels"] += 1
            return False
        if lesson is None:
            gone = "its event is no longer in Kafka: raise the retention of the events topic"
            self._letters.append(DeadLetter(message.record, Reason.EVENT_GONE, gone))
            return False
        if objection := self._gate.admit(label):
            self._letters.append(DeadLetter(message.record, Reason.BAD_LABEL, objection))
        return objection is None

    def _welcome(self, label: Label | Order | None) -> list[Label]:
        """The classes that must be added before a label can be learned."""
        if label is None or label is FORGET or label in self._targets:
            return []
        added = joining(label, self._classes, self._policy.classes)
        self._targets.update((new, target) for target, new in enumerate(added, len(self._classes)))
        self._classes += added
        return added
