"""Feeding the service and reading its answers back."""

import time
from collections.abc import Callable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from stream_nb.demo.demo_cluster import DemoCluster, start_cluster
from stream_nb.demo.demo_results import DemoResults
from stream_nb.engine.records.message import PAYLOADS
from stream_nb.errors import UserError
from stream_nb.runtime.commands.sender import Sender, parsed
from stream_nb.sources.mail import synthetic
from stream_nb.sources.options import Options
from stream_nb.sources.reader import SourceRecord, read
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.topics import all_partitions

SYNTHETIC_EVENTS = 30_000

_SECONDS = 45
_LEAST_SECONDS = 15
"""The service is fed for at least this long, however long it took to start."""
_TIMEOUT_SECONDS = 180
# The broker keeps only 5 MiB of each partition, so the feeder stays two batches ahead at most.
_BATCH_RECORDS = 500
_BATCH_BYTES = 1 << 20
_BYTES_PER_FEATURE = 30

Watch = Callable[[DemoResults], None]


class DemoPlan(NamedTuple):
    """What to send, how to set the service up, and after how many events to stop."""

    title: str
    records: Iterator[SourceRecord]
    config: Path | None
    overrides: dict[str, str]
    events: int | None


def plan_demo(
    source: str | None, options: Options, config: Path | None, events: int | None
) -> DemoPlan:
    if source is None:
        title = "synthetic mail, with late labels and a change of spam"
        return DemoPlan(title, synthetic.generate(events or SYNTHETIC_EVENTS), config, {}, events)
    records = iter(read([source], options))
    first = next(records, None)
    if first is None:
        raise UserError(f"{source} holds no records: name another source, or none")
    is_table = config is None and "features" in (parsed(first) or {})
    overrides = {"STREAM_NB_MODEL__KIND": "adaptive"} if is_table else {}
    return DemoPlan(source, chain([first], records), config, overrides, events)


def run_demo(plan: DemoPlan, watch: Watch) -> DemoResults:
    """Feed the service, calling `watch` as answers come, until everything sent is answered."""
    results, deadline = DemoResults(), time.monotonic() + _SECONDS
    with start_cluster(plan.config, plan.overrides) as demo, Cluster(demo.settings.kafka) as kafka:
        sender, reader = Sender(kafka, demo.settings), OutputReader(kafka, demo, results, watch)
        for batch in _batches(plan, results):
            left_out = len(sender.too_large)
            sender.send(batch)
            results.rejected += len(sender.too_large) - left_out
            reader.wait_until(outstanding=len(batch))
            is_late = time.monotonic() > deadline and results.seconds > _LEAST_SECONDS
            if is_late and plan.events is None:
                results.is_cut_short = True
                break
        reader.wait_until(outstanding=0)
    return results


def _batches(plan: DemoPlan, results: DemoResults) -> Iterator[list[SourceRecord]]:
    batch: list[SourceRecord] = []
    size, numbers = 0, count()
    for record in plan.records:
        event = parsed(record)
        is_event = event is None or bool(event.keys() & PAYLOADS)
        if is_event and results.sent == plan.events:
            break
        size += _size(record)
        if event is not None and is_event and event.get("id") is None:
            record = {**event, "id": f"demo-{next(numbers)}"}
        results.note_sent(record)
        batch.append(record)
        if len(batch) >= _BATCH_RECORDS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _size(record: SourceRecord) -> int:
    if isinstance(record, bytes):
        return len(record)
    content = record.get("mail") or record.get("text") or ""
    return len(content) + _BYTES_PER_FEATURE * len(record.get("features", ()))


class OutputReader:
    """Reads the service's predictions and dead letters into the results."""

    def __init__(
        self, kafka: Cluster, demo: DemoCluster, results: DemoResults, watch: Watch
    ) -> None:
        self._demo, self._results, self._watch = demo, results, watch
        topics = demo.settings.topics
        self._consumer = kafka.consumer("demo", wait_ms=10)
        outputs = kafka.admin.topics([topics.predictions, topics.dead_letters])
        self._consumer.seek(dict.fromkeys(all_partitions(outputs), 0))

    def wait_until(self, outstanding: int) -> None:
        heard, predictions = time.monotonic(), self._demo.settings.topics.predictions
        while self._results.outstanding > outstanding:
            records: list[Any] = self._consumer.poll(0.1, 5000)
            self._results.note_predictions([r.value for r in records if r.topic == predictions])
            self._results.note_dead_letters([r.value for r in records if r.topic != predictions])
            self._watch(self._results)
            self._demo.check()
            if records:
                heard = time.monotonic()
            elif time.monotonic() - heard > _TIMEOUT_SECONDS:
                raise UserError("the service has stopped answering: run the demo again")
