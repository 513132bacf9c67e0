"""One run of `evaluate`: it opens the sources and output files, and chooses the models."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from stream_nb.config.loader import load_settings
from stream_nb.errors import UserError
from stream_nb.offline import batching, comparison, holdout
from stream_nb.offline.candidates import candidate, takes_text_with_fields
from stream_nb.offline.labeling import Labeling
from stream_nb.offline.report.curve import CurveFile
from stream_nb.offline.results import HoldoutResult, StreamResult
from stream_nb.runtime.warm_up import can_compile_in_parallel, warm_up
from stream_nb.sources.reader import Options, Part, SourceReader, read
from stream_nb.sources.topic_dump import TopicDump


class Job:
    """Some sources and the models to try on them. `parts_of` may show the reader's progress."""

    def __init__(
        self,
        sources: Sequence[str],
        options: Options,
        config: Path | None,
        models: Sequence[str],
        parts_of: Callable[[SourceReader, str], Iterator[Part]],
        topic: str | None = None,
    ) -> None:
        """The sources are dumps of `topic`, if it is given."""
        self._sources, self._config = sources, config
        settings = load_settings(config)
        is_chosen = config is not None or "kind" in settings.model.model_fields_set
        table_kind = settings.model.kind if is_chosen else "adaptive"
        takes_both = all(map(takes_text_with_fields, models or [table_kind]))
        mapping = None if topic is None else TopicDump(settings, topic).fields
        reader = read(sources, replace(options, text_with_fields=takes_both, mapping=mapping))
        sample, self._items = batching.peek(parts_of(reader, "Evaluating"))
        if not sample:
            raise UserError("there is nothing to evaluate: give a source that holds events")
        if mapping and not all(isinstance(record, bytes) for record in sample):
            raise UserError("--input is for JSON Lines: leave it out, or add --format jsonl")
        default = table_kind if batching.is_table(sample) else settings.model.kind
        names, first = dict.fromkeys(models or [default]), list(batching.messages(sample))
        self._candidates = [candidate(name, settings, first) for name in names]
        self._has_unique_ids = reader.has_unique_ids
        leading = self._candidates[0]
        if leading.model is None and not batching.is_table(sample) and can_compile_in_parallel():
            warm_up(leading.settings.model_copy(update={"challengers": {}}))

    def stream(
        self,
        labeling: Labeling,
        shuffle: bool,
        predictions: Path | None,
        curve: Path | None,
        report: Path | None,
        every: int | None,
    ) -> list[StreamResult]:
        """Evaluate prequentially. The files are opened first, so that a bad path fails early."""
        self._refuse_to_overwrite(predictions, curve, report)
        items = batching.shuffled(self._items, labeling.seed) if shuffle else self._items
        with _explaining_write_errors(), ExitStack() as stack:
            lines = stack.enter_context(predictions.open("wb")) if predictions else None
            rows, html = (
                path and stack.enter_context(path.open("w", encoding="utf-8", newline=""))
                for path in (curve, report)
            )
            curve_file = CurveFile(rows) if rows else None
            files = comparison.OutputFiles(lines, curve_file, bool(rows or html), every)
            results = comparison.run(items, self._candidates, labeling, files, self._has_unique_ids)
            if html:
                from stream_nb.offline.report.page import page  # matplotlib is slow to load.

                html.write(page(results, self._sources, self._config, labeling, shuffle))
        return results

    def hold_out(self, size: float, repeats: int, seed: int) -> list[HoldoutResult]:
        with _explaining_write_errors():
            return holdout.hold_out(self._items, self._candidates, size, repeats, seed)

    def _refuse_to_overwrite(self, *outputs: Path | None) -> None:
        inputs = *self._sources, self._config, *(one.name for one in self._candidates if one.model)
        taken = {Path(path).resolve() for path in inputs if path}
        for path in filter(None, outputs):
            if path.resolve() in taken:
                raise UserError(
                    f"{path} is named twice and would be overwritten: rename the output"
                )
            taken.add(path.resolve())


@contextmanager
def _explaining_write_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        target = error.filename or "an output or temporary file"
        raise UserError(
            f"cannot write {target} ({error.strerror}): check its folder and the free space"
        ) from None
