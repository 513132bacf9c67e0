"""`stream-nb evaluate`."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from stream_nb.cli.shared.common_options import SECONDS_PER_UNIT, AsJson, Config
from stream_nb.cli.shared.source_options import Sources, reads_sources
from stream_nb.errors import UserError
from stream_nb.sources.options import Options

_LONGEST_DELAY = 10**15


_MODEL_HELP = (
    "A kind, such as gaussian or 'multinomial(alpha=0.1)', the file of a saved model, or the "
    "import path of a river classifier. Repeatable. Default: discriminative; adaptive for a table."
)
_RATE_HELP = (
    "The share of the mistakes on a class that users report, as in spam=0.3. Repeatable. "
    "No other label comes, except those of --warm-up."
)


def _option(metavar: str | None, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False, **limits)


@reads_sources
def evaluate(
    sources: Sources,
    source_options: Options,
    config: Config = None,
    models: Annotated[list[str] | None, _option("KIND", _MODEL_HELP, "--model")] = None,
    topic: Annotated[
        str | None, _option("TOPIC", "Read JSON Lines by this topic's [input] table.", "--input")
    ] = None,
    delay: Annotated[int, _option("N", "A label comes N events later.", min=0)] = 0,
    delay_time: Annotated[
        str | None, _option("TIME", "Or this much later by --time-column: 90, 30m, 2d.")
    ] = None,
    label_share: Annotated[
        float | None, _option("SHARE", "The share of labels that comes. 0 freezes a model.")
    ] = None,
    mistakes_only: Annotated[
        bool, _option(None, "Only wrong or unsure verdicts get a label.", "--mistakes-only")
    ] = False,
    warm_up: Annotated[
        int, _option("N", "The first N of each class bring their label, and are not judged.", min=0)
    ] = 0,
    report_rates: Annotated[
        list[str] | None, _option("CLASS=SHARE", _RATE_HELP, "--report-rate")
    ] = None,
    shuffle: Annotated[bool, _option(None, "Stream in a random order.", "--shuffle")] = False,
    seed: Annotated[int, _option("N", "Of every random choice. Default: 0.", min=0)] = 0,
    holdout: Annotated[
        float | None, _option("SIZE", "Instead, test on a random share (0.2) or number (10).")
    ] = None,
    repeats: Annotated[int, _option("N", "How many hold-out splits. Default: 10.", min=1)] = 10,
    as_json: AsJson = False,
    predictions: Annotated[Path | None, _option("FILE", "Write each prediction as JSON.")] = None,
    curve: Annotated[Path | None, _option("FILE.csv", "Write the learning curve.")] = None,
    every: Annotated[int | None, _option("N", "Records between the curve's points.", min=1)] = None,
    report: Annotated[Path | None, _option("FILE.html", "Write a page of charts.")] = None,
) -> None:
    """Test, then train, on files, with no broker."""
    if delay and delay_time is not None:
        raise UserError("--delay and --delay-time exclude each other: give one")
    rates = _report_rates(report_rates or [])
    if rates and (mistakes_only or label_share is not None):
        raise UserError("--report-rate excludes --mistakes-only and --label-share: give one")
    if label_share is None:
        label_share = 0 if warm_up and not (rates or mistakes_only) else 1
    if not 0 <= label_share <= 1:
        raise UserError(f"--label-share {label_share:g} is no share: give a number from 0 to 1")
    if warm_up and label_share == 1 and not (rates or mistakes_only):
        raise UserError("with --label-share 1 every label comes anyway: leave out --warm-up")
    if holdout is not None:
        of_streams = delay, delay_time, label_share < 1, mistakes_only, warm_up, rates
        _check_holdout(holdout, any((*of_streams, predictions, curve, report)))
    lateness = min(delay, _LONGEST_DELAY) if delay_time is None else _duration(delay_time)

    from stream_nb.cli.shared.progress import with_progress
    from stream_nb.offline.job import Job
    from stream_nb.offline.labeling import Labeling
    from stream_nb.offline.report.terminal import print_results

    job = Job(sources, source_options, config, models or [], with_progress, topic)
    if holdout is not None:
        print_results(job.hold_out(holdout, repeats, seed), as_json)
    else:
        labeling = Labeling(
            lateness, delay_time is not None, label_share, mistakes_only, seed, warm_up, rates
        )
        print_results(job.stream(labeling, shuffle, predictions, curve, report, every), as_json)


def _check_holdout(size: float, has_stream_options: bool) -> None:
    if not (0 < size < 1 or (size >= 1 and size.is_integer())):
        raise UserError(f"--holdout {size:g} is no size: give a share below 1, or a whole number")
    if has_stream_options:
        raise UserError(
            "--holdout has no stream to delay, record or draw: "
            "leave out --predictions, --curve, --report and the options for labels"
        )


def _report_rates(options: list[str]) -> dict[str, float]:
    rates: dict[str, float] = {}
    for option in options:
        name, _, share = option.rpartition("=")
        if not (name and 0 <= _number(share) <= 1):
            raise UserError(
                f"--report-rate {option!r} needs a class and a share from 0 to 1, as in spam=0.3"
            )
        if name in rates:
            raise UserError(f"--report-rate names {name!r} twice: give each class one share")
        rates[name] = _number(share)
    return rates


def _number(text: str) -> float:
    """NaN for a text that is no number, so that it fails any test of a range."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def _duration(text: str) -> float:
    """A plain number is in the time column's own unit, which for dates is seconds."""
    unit = SECONDS_PER_UNIT.get(text[-1:])
    duration = _number(text[:-1]) * unit if unit else _number(text)
    if not 0 <= duration <= _LONGEST_DELAY:
        raise UserError(f"--delay-time {text!r} is no duration: write it as 90, 30m, 12h or 2d")
    return duration
