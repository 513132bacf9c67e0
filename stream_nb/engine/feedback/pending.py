"""Feedback that has overtaken its event."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence

from stream_nb.engine.feedback.event_index import UNKNOWN
from stream_nb.engine.records import handoff
from stream_nb.engine.records.dead_letters import DeadLetter
from stream_nb.engine.records.message import FORGET, UNDO, Message
from stream_nb.engine.records.record import Reason
from stream_nb.storage.state import State

_NO_EVENT = "no event with id {!r} came, or it is too old for feedback"


class PendingFeedback:
    """Holds feedback, oldest first, and keeps a note of each change for the journal."""

    def __init__(self) -> None:
        self._held: OrderedDict[int, tuple[Message, float]] = OrderedDict()
        self._keys: dict[int, list[int]] = {}
        """For each key that is waited for, the numbers of its feedback."""
        self.claimed = 0
        """How many events have found feedback waiting, since this process started."""
        self._next = 0
        self._added: list[int] = []
        self._removed: list[int] = []

    def __len__(self) -> int:
        return len(self._held)

    def awaits(self, events: Iterable[Message]) -> bool:
        keys = self._keys
        return bool(keys) and any(event.key in keys or event.digest in keys for event in events)

    def match_to_events(
        self, messages: Sequence[Message], serials: Sequence[int], now: float
    ) -> tuple[list[Message], list[int]]:
        """Hold feedback that has no event yet, and put held feedback right behind its event."""
        ordered, their_serials, awaited = [], [], self._keys
        for message, serial in zip(messages, serials, strict=True):
            if serial == UNKNOWN and message.label is UNDO:
                continue
            if serial == UNKNOWN:
                self._added.append(self._next)
                self._insert(self._next, handoff.from_row(handoff.to_row(message)), now)
                self._next += 1
                continue
            ordered.append(message)
            their_serials.append(serial)
            if message.key in awaited or message.digest in awaited:
                released = self._release(message)
                ordered += released
                their_serials += [serial] * len(released)
        return ordered, their_serials

    def _release(self, event: Message) -> list[Message]:
        """Hand over the feedback that names an event by its id or its identity."""
        self.claimed += 1
        numbers = sorted(n for key in {event.key, event.digest} for n in self._keys.get(key, ()))
        return [held for held in self._remove(numbers) if not _is_undone(held, event)]

    def give_up(self, before: float, limit: int) -> list[DeadLetter]:
        """Dead-letter the feedback held since before a time, and the oldest beyond a limit."""
        numbers: list[int] = []
        for number, (_, since) in self._held.items():
            if since >= before and len(self) - len(numbers) <= limit:
                break
            numbers.append(number)
        return [
            DeadLetter(held.record, Reason.NO_EVENT, _NO_EVENT.format(held.id))
            for held in self._remove(numbers)
        ]

    def take_change(self) -> State:
        """What has happened since the last call, for `apply`."""
        added = set(self._added)
        removed = [number for number in self._removed if number not in added]
        change = self._describe((n for n in self._added if n in self._held), removed)
        self._added, self._removed = [], []
        return change

    def to_state(self) -> State:
        """The change that leads here from empty."""
        return self._describe(self._held, [])

    def apply(self, change: State) -> None:
        self._remove(change["removed"])
        self._removed.clear()
        for number, row, since in change["added"]:
            self._insert(number, handoff.from_row(row), since)
        self._next = change["next"]

    def _describe(self, added: Iterable[int], removed: list[int]) -> State:
        rows = [(n, handoff.to_row(self._held[n][0]), self._held[n][1]) for n in added]
        return {"added": rows, "removed": removed, "next": self._next}

    def _insert(self, number: int, message: Message, since: float) -> None:
        self._held[number] = message, since
        self._keys.setdefault(message.key, []).append(number)

    def _remove(self, numbers: list[int]) -> list[Message]:
        messages = [self._held.pop(number)[0] for number in numbers]
        for message in messages:
            self._keys[message.key].pop(0)  # A key's feedback always leaves oldest first.
            if not self._keys[message.key]:
                del self._keys[message.key]
        self._removed += numbers
        return messages


def _is_undone(held: Message, event: Message) -> bool:
    """Whether a mail client said `forget` of an unknown mail before it reported that mail."""
    is_report = event.key == event.digest and event.label is not None
    is_earlier = held.record.timestamp <= event.record.timestamp
    return is_report and held.label is FORGET and is_earlier
