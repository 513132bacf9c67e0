"""Each protocol's way to the service: the replica predicts, and the outbox takes the records."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeAlias

from stream_nb.config.settings import Settings
from stream_nb.engine.decisions.predictions import Predictions
from stream_nb.engine.engine import Engine
from stream_nb.engine.records.message import PAYLOADS, Payload, Verdict, encode
from stream_nb.engine.records.record import key_of
from stream_nb.engine.records.redaction import Redactor
from stream_nb.serving.outbox import Outbox, PendingRecord

_RECENT_EVENTS = 10_000

Fields: TypeAlias = Mapping[str, Any]
"""Those of an event or of feedback. Mail is bytes."""


class Gateway:
    """Only the event loop's thread uses it."""

    def __init__(
        self,
        settings: Settings,
        engine: Callable[[], AbstractContextManager[Engine | None]],
        outbox: Outbox,
    ) -> None:
        """`engine()` gives the replica's engine, if there is one, and locks it."""
        self.settings, self.engine, self._outbox = settings, engine, outbox
        self.redactor = Redactor(settings.keep, settings.features)
        self._recent: OrderedDict[int, None] = OrderedDict()
        """The keys of the last events that were published, which the replica may still lack."""

    def predict(
        self, payloads: Sequence[Payload], users: Sequence[str | None]
    ) -> Predictions | None:
        """None while there is no model."""
        with self.engine() as engine:
            return engine.predictor.predict(payloads, users) if engine else None

    def knows(self, name: str | int) -> bool:
        """Whether feedback with this id will find its event."""
        with self.engine() as engine:
            is_in_ledger = engine is not None and engine.ledger.knows(name)
        return is_in_ledger or key_of(name) in self._recent

    def publish(self, fields: Fields, verdict: Verdict | None = None) -> None:
        """Publish a record when Kafka is there. An event brings the verdict that was served."""
        self.publish_redacted(self.redactor.record(fields), verdict)

    def publish_redacted(self, fields: Fields, verdict: Verdict | None) -> None:
        """The same for fields that have been through the `redactor`."""
        served = _trimmed(verdict.header()) if verdict else None
        self._outbox.put(PendingRecord(*self._encoded(fields), served))

    def report(self, feedback: Sequence[Fields], on_done: Callable[[bool], None]) -> None:
        """Publish feedback, and then tell `on_done`, in this thread, whether all of it is safe."""
        loop, expected, outcomes = asyncio.get_running_loop(), len(feedback), list[bool]()

        def settle(is_taken: bool) -> None:
            outcomes.append(is_taken)
            if len(outcomes) == expected:
                with suppress(RuntimeError):  # The loop has ended, and its clients with it.
                    loop.call_soon_threadsafe(on_done, all(outcomes))

        for fields in feedback:
            self._outbox.put(
                PendingRecord(*self._encoded(self.redactor.record(fields)), None, settle)
            )

    def _encoded(self, fields: Fields) -> tuple[bytes, bytes]:
        """The key and the value of everything that is published. A field of None is left out."""
        stated = {name: value for name, value in fields.items() if value is not None}
        name = str(stated.get("id", ""))
        if stated.keys() & PAYLOADS:
            self._recent[key_of(name)] = None
            if len(self._recent) > _RECENT_EVENTS:
                self._recent.popitem(last=False)
        return name.encode(), _trimmed(encode(stated))


def _trimmed(json: bytes) -> bytes:
    """Copy orjson's output, whose buffer has spare kilobytes that the outbox would keep."""
    return bytes(memoryview(json))
