"""What a user should know before trusting a result."""

import logging
from collections.abc import Iterable

from stream_nb.engine.records.dead_letters import DeadLetter
from stream_nb.errors import UserError
from stream_nb.evaluation.measures import Measures
from stream_nb.offline.batching import fields_of
from stream_nb.offline.results import StreamResult
from stream_nb.sources.topic_dump import PROBLEM

log = logging.getLogger(__name__)

_MAX_REASONS = 3


class Rejections:
    """Counts the records that the engine would dead-letter, and keeps the first few reasons."""

    def __init__(self) -> None:
        self.count = 0
        self._first: list[str] = []

    def add(self, dead_letters: list[DeadLetter]) -> None:
        self.count += len(dead_letters)
        self._first += map(_describe, dead_letters[: _MAX_REASONS - len(self._first)])

    def report(self, model: str, is_fatal: bool) -> None:
        """Warn of any rejections. With `is_fatal`, raise an error that quotes the first."""
        if self.count and is_fatal:
            raise UserError(
                f"{model} could use no record; {self._first[0]}: check --model and the source"
            )
        if self.count:
            more = "; ..." if self.count > _MAX_REASONS else ""
            log.warning(
                "%s rejected %d records: %s%s", model, self.count, "; ".join(self._first), more
            )


def _describe(letter: DeadLetter) -> str:
    value = letter.record.value
    name = f" (id {value['id']!r:.80})" if isinstance(value, dict) and "id" in value else ""
    detail = fields_of(value).get(PROBLEM, letter.detail)
    return f"record {letter.record.offset + 1}{name}: {detail}"


def warn_about_source(results: Iterable[StreamResult]) -> None:
    """Warn of what in the source may distort the measures, once for all the models."""
    result = max(results, key=lambda result: result.measures.events)
    if result.repeats:
        log.warning(
            "%d events repeat the id and content of an earlier one, and count once.", result.repeats
        )
    if not result.measures.cumulative.coverage:
        log.warning("No event has a label, so there is nothing to score.")
    judges_all = result.measures.events == result.served.events  # A warm-up is left out.
    if judges_all and result.overruled > result.measures.events / 100:
        log.warning(
            "%d decisions were held to the safe class until each class had decision.min_examples. "
            "The cumulative figures count them as they were served.",
            result.overruled,
        )
    if is_grouped(result.measures):
        log.warning("The source is grouped by class, which distorts every measure: add --shuffle.")


def is_grouped(measures: Measures) -> bool:
    """Whether the label changes far less often than it would in a random order."""
    overall = measures.cumulative
    if overall.last_label_accuracy is None:
        return False
    supports = [one.support for one in overall.per_class]
    expected = overall.weight - sum(support**2 for support in supports) / overall.weight
    changes = round(overall.weight * (1 - overall.last_label_accuracy))
    is_sorted = changes < len(supports) and changes <= expected / 4
    return expected > 0 and (is_sorted or changes < expected / 50)
