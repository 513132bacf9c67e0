"""The step: records and the time in; predictions, dead letters and one change of state out.

Invariants:
- A bad record becomes a dead letter before it has touched any state.
- No result depends on how the stream is cut into batches.
- An engine that `apply`s the changes of another's steps has the same `snapshot`, bit for bit.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, takewhile

import numpy as np

from stream_nb.config.settings import Settings
from stream_nb.engine.admission import admit
from stream_nb.engine.challengers.model_set import ModelSet
from stream_nb.engine.challengers.promotion import cut_at_promotions
from stream_nb.engine.decisions.label_validator import LabelValidator
from stream_nb.engine.decisions.predictions import Predictions
from stream_nb.engine.executor import Executor
from stream_nb.engine.feedback.event_index import MAX_BATCH, UNKNOWN
from stream_nb.engine.feedback.ledger import LabelChanges, Ledger
from stream_nb.engine.feedback.micro_batch import MicroBatch, of_new_events, rows_of
from stream_nb.engine.feedback.originals import Originals
from stream_nb.engine.feedback.payload_cache import PayloadCache
from stream_nb.engine.feedback.pending import PendingFeedback
from stream_nb.engine.feedback.planner import Planner
from stream_nb.engine.predictor import Predictor
from stream_nb.engine.records import handoff
from stream_nb.engine.records.dead_letters import DeadLetter, with_values
from stream_nb.engine.records.decoder import Decoder
from stream_nb.engine.records.hashed_features import Hashed
from stream_nb.engine.records.message import UNDO, WROTE_TO, Label, Message, Payload
from stream_nb.engine.records.record import EventStore, Record
from stream_nb.engine.scoring import predict_and_hand_over
from stream_nb.engine.stats import Stats
from stream_nb.evaluation.measures import Measures
from stream_nb.examples import NO_CLASS
from stream_nb.storage.state import State, numbered

_DAY = 86_400


@dataclass
class StepResult:
    """What a step gives to be published."""

    predictions: list[Predictions] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    change: State | None = None
    """For `Engine.apply`. It holds views, so encode it before the next step."""
    handoffs: list[bytes] = field(default_factory=list)
    """From a scorer, for the learner."""


class Engine:
    """The ledger, the feedback that waits for its event, and the models."""

    def __init__(self, settings: Settings, ledger: Ledger, models: ModelSet) -> None:
        self.settings, self.ledger, self.models = settings, ledger, models
        self.pending = PendingFeedback()
        self.counts: Counter[str] = Counter()
        self._default_decoder = Decoder(settings)
        self._cache = PayloadCache(settings.feedback.cache_megabytes << 20)

    @property
    def executors(self) -> dict[str, Executor]:
        return self.models.executors

    @property
    def serving(self) -> str:
        """The name of the model whose predictions are published."""
        return self.models.serving

    @property
    def predictor(self) -> Predictor:
        return self.models.predictor

    def step(
        self,
        records: Sequence[Record],
        now: float,
        store: EventStore,
        settled: float | None = None,
        decoder: Decoder | None = None,
    ) -> StepResult:
        """Predict, learn and score. Times are in seconds since 1970.

        `settled` is a time by which every event has been seen, if that is earlier than now:
        feedback does not run out of patience while its event may be in a backlog. Avro needs a
        `decoder` that can look schemas up.
        """
        decoder = decoder or self._default_decoder
        result, limits, validator = StepResult(), self.settings.feedback, self._validator()
        extent = self.ledger.events.capacity, self.ledger.events.serials
        self._resize(limits.ledger_entries)
        events, users = self.ledger.events, len(self.ledger.users.names)
        events.expire(now - limits.ledger_days * _DAY)
        batches, handoffs = [], self.settings.topics.handoff
        for run, promoted in cut_at_promotions(records, handoffs, self.executors):
            batches += [
                self._learn(self._note_recipients(part), now, store, decoder, validator, result)
                for usable in self._admit(run, decoder, validator, result)
                for part in _parts(usable)
            ]
            if promoted:
                self.models.promote(promoted)
                batches.append({"promoted": promoted})
        deadline = (now if settled is None else settled) - limits.patience_seconds
        result.dead_letters += self.pending.give_up(deadline, limits.waiting)
        result.dead_letters = with_values(result.dead_letters, store)
        self.counts.update(letter.kind for letter in result.dead_letters)
        if records or result.dead_letters or extent != (events.capacity, events.serials):
            result.change = {
                "ledger": {"capacity": events.capacity, "first": events.first},
                "topics": events.topics,
                "users": self.ledger.users.names[users:],
                "batches": numbered(batches),
                "pending": self.pending.take_change(),
                "counts": dict(self.counts),
            }
        return result

    def step_untracked(self, payloads: Sequence[Payload], labels: Sequence[Label | None]) -> bool:
        """A quicker step for events that nothing will refer to, where only measures are wanted.

        It gives no change, so no other engine can follow. If some event brings a new class or is
        to be refused, this does nothing and returns False: that batch is for `step`.
        """
        validator, events = self._validator(), self.ledger.events
        if len(labels) > MAX_BATCH or not validator.knows(labels):
            return False
        if self.predictor.classifier.validate(payloads, labels):
            return False
        zeros, rows = np.zeros(len(labels), np.int64), np.arange(len(labels))
        targets = self.predictor.decider.targets(labels)
        batch = of_new_events(events.next, payloads, rows, targets, zeros)
        is_labeled = targets != NO_CLASS
        events.append(
            {"key": zeros, "digest": zeros, "timestamp": zeros, "came_labeled": is_labeled}
        )
        self._count_events(labels)
        self._execute(batch, None)
        return True

    def score(self, records: Sequence[Record], decoder: Decoder | None = None) -> StepResult:
        """A scorer's step: predict, change nothing, and hand the rest over to the learner."""
        result = StepResult()
        parts = self._admit(records, decoder or self._default_decoder, self._validator(), result)
        messages = list(chain.from_iterable(parts))
        result.predictions, handed = predict_and_hand_over(self.models, messages)
        counts = Counter(letter.kind for letter in result.dead_letters)
        result.handoffs = list(handoff.pack(handed, counts))
        return result

    def apply(self, change: State) -> None:
        """Follow a step that the learner has made."""
        self._resize(change["ledger"]["capacity"])
        events = self.ledger.events
        events.first, events.topics = change["ledger"]["first"], change["topics"]
        self.ledger.users.extend(change["users"])
        for batch in change["batches"].values():
            if "promoted" in batch:
                self.models.promote(batch["promoted"])
                continue
            events.append(batch["events"])
            for part in batch["micro_batches"].values():
                self.models.replay(part)
                self._record(part)
        self.pending.apply(change["pending"])
        self.counts = Counter(change["counts"])

    def snapshot(self) -> State:
        """The whole state. It holds views, so encode it before the next step."""
        return {
            **self.models.to_state(),
            "ledger": self.ledger.to_state(),
            "pending": self.pending.to_state(),
            "counts": dict(sorted(self.counts.items())),
        }

    def measures(self) -> Measures:
        return self.models.measures()

    def stats(self) -> Stats:
        model, limits = self.predictor.classifier.model, self.settings.feedback
        return Stats(
            measures=self.measures(),
            serving=self.serving,
            own_measures=self.models.own_measures(),
            counts=self.counts.copy(),
            examples=model.examples.tolist(),
            model_version=model.clock,
            fill=model.fill,
            overruled=self.predictor.decider.overruled,
            ledger_entries=len(self.ledger.events.serials),
            ledger_capacity=limits.ledger_entries,
            pending_feedback=len(self.pending),
            pending_capacity=limits.waiting,
        )

    def _validator(self) -> LabelValidator:
        return LabelValidator(self.predictor.decider.classes, self.settings.classes)

    def _admit(
        self,
        records: Sequence[Record],
        decoder: Decoder,
        validator: LabelValidator,
        result: StepResult,
    ) -> Iterable[Sequence[Message]]:
        messages = decoder.decode(records, result.dead_letters, self.counts)
        if not self.models.have_same_features:
            messages = list(map(_without_scorers_features, messages))
        return admit(messages, self.models.classifiers, validator, result.dead_letters)

    def _resize(self, capacity: int) -> None:
        if capacity != self.ledger.events.capacity:
            self.ledger = Ledger(capacity, self.ledger.to_state())
            self.models.move_to(self.ledger.events)

    def _note_recipients(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Take in the `wrote_to` records that some messages begin with, and return the rest."""
        notes = list(takewhile(lambda message: message.label is WROTE_TO, messages))
        keys = [int(key, 16) for note in notes for key in str(note.id).split()]
        for executor in self.executors.values():
            executor.predictor.preferences.add_correspondents(keys)
        return messages[len(notes) :]

    def _learn(
        self,
        messages: Sequence[Message],
        now: float,
        store: EventStore,
        decoder: Decoder,
        validator: LabelValidator,
        result: StepResult,
    ) -> State:
        """Take up to MAX_BATCH usable messages, and return their part of the change."""
        events, first = self.ledger.events, self.ledger.events.next
        serials, new, arrivals = events.enter(messages, now)
        self._cache.add(first, [event.payload for event in new])
        labels, explain = [event.label for event in new], bool(self.predictor.policy.reasons)
        self._count_events(labels)
        batches: Iterable[MicroBatch]
        if len(new) == len(messages) and not explain and self._need_no_plan(new, labels):
            targets, times = self.predictor.decider.targets(labels), arrivals["timestamp"]
            batches = [of_new_events(first, *rows_of(new), targets, times, new)]
        else:
            feedback = [message.is_event for message in messages].count(False)
            self.counts.update(feedback=feedback, repeat=len(messages) - len(new) - feedback)
            found = list(map(self._serial_of, messages, serials.tolist()))
            messages, found = self.pending.match_to_events(messages, found, now)
            wanted = [
                s
                for m, s in zip(messages, found, strict=True)
                if m.label is not None or (m.payload is None and self.models.has_challengers)
            ]
            originals = Originals(wanted, self._cache, events, store, decoder)
            classifiers, letters = self.models.classifiers, result.dead_letters
            planner = Planner(self.ledger, originals, validator, classifiers, letters, self.counts)
            batches = planner.plan(messages, found, first, explain)
        parts = numbered(self._execute(batch, result) for batch in batches)
        return {"events": arrivals, "micro_batches": parts}

    def _serial_of(self, message: Message, newest: int) -> int:
        """An undo means the event of a logged label, even if a newer event has taken its id."""
        if message.label is not UNDO:
            return newest
        log, events = self.ledger.labels, self.ledger.events
        serial = log.ring.item("event", int(message.id)) if message.id in log.rows else UNKNOWN
        is_known = serial in events.serials and events.ring.item("key", serial) == message.key
        return serial if is_known else UNKNOWN

    def _need_no_plan(self, events: Sequence[Message], labels: Sequence[object]) -> bool:
        """Whether no event brings a class, has feedback waiting, or is labeled but is not plain.

        A plain event has its payload, and names no user. Challengers need every event's payload.
        """
        return (
            {*labels} <= {None, *self.predictor.decider.classes}
            and not self.pending.awaits(events)
            and all(it.label is None for it in events if it.payload is None or it.user)
            and not (self.models.has_challengers and any(it.payload is None for it in events))
        )

    def _execute(self, batch: MicroBatch, result: StepResult | None) -> State:
        """Run a micro-batch on every model, and return its part of the change.

        Without a result to add predictions to, nothing is made for followers either.
        """
        predictions, part = self.models.run(batch, self.ledger.users, result is not None)
        if result:
            result.predictions.append(predictions)
        old, new = (
            self.ledger.events.ring.read("label", batch.changes.serials),
            batch.changes.labels,
        )
        if len(amended := new[(old != NO_CLASS) & (old != new)]):
            forgotten = int(np.count_nonzero(amended == NO_CLASS))
            self.counts.update(corrections=len(amended) - forgotten, forgotten=forgotten)
        part["labels"] = batch.changes.to_state()
        self._record(part)
        return part

    def _record(self, part: State) -> None:
        changes = LabelChanges.from_state(part["labels"])
        self.models.record(part, changes)
        self.ledger.record(changes)

    def _count_events(self, labels: Sequence[object]) -> None:
        unlabeled = labels.count(None)
        self.counts.update(
            labeled=len(labels) - unlabeled, unlabeled=unlabeled, repeat=0, feedback=0
        )


def _parts(messages: Sequence[Message]) -> Iterator[Sequence[Message]]:
    """Cut before each run of `wrote_to` records, which must not reach back to earlier mail."""
    notes = {i for i, message in enumerate(messages) if message.label is WROTE_TO}
    starts = {*range(0, len(messages), MAX_BATCH), *(i for i in notes if i - 1 not in notes)}
    return (messages[start:stop] for start, stop in pairwise([*sorted(starts), len(messages)]))


def _without_scorers_features(message: Message) -> Message:
    is_scorers = type(message.payload) is Hashed and message.record.value is None
    return message._replace(payload=None) if is_scorers else message
