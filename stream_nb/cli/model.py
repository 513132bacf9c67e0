"""`stream-nb model`."""

import re
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from stream_nb.cli.common_options import AsJson, Config
from stream_nb.errors import StateError, UserError
from stream_nb.terminal import spelled_out

model = typer.Typer(help="Look at the live model, take labels back, back it up, or replace it.")

File = Annotated[Path, typer.Argument(metavar="FILE")]

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_NOTES = {
    "accuracy": "measured on the labeled events",
    "estimated_accuracy": "from the probabilities of all verdicts, without training",
    "overturned": "the share of each verdict that reports contradicted",
}
_AT_LOW_COVERAGE = {
    "accuracy": "on the training and the reports alone, so not that of the verdicts"
}


@model.command()
def inspect(config: Config = None, as_json: AsJson = False) -> None:
    """Show what the live model has learned, and how well it does."""
    import orjson

    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.transfer import describe

    facts = describe(load_settings(config))
    if as_json:
        typer.echo(orjson.dumps(facts))
        return
    notes = _NOTES | (_AT_LOW_COVERAGE if facts.pop("low_coverage") else {})
    width = max(map(len, facts)) + 2
    for name, value in facts.items():
        note = f"  ({notes[name]})" if name in notes and value not in (None, {}) else ""
        typer.echo(f"{name.replace('_', ' '):{width}}{_shown(value)}{note}")


@model.command()
def reporters(config: Config = None, as_json: AsJson = False) -> None:
    """Show who has taught what, and how often others disagreed."""
    import orjson

    from stream_nb.config.loader import load_settings
    from stream_nb.engine.feedback import reporters as log
    from stream_nb.runtime.transfer import read_live

    engine, _ = read_live(load_settings(config))
    classes = engine.predictor.decider.names
    found = log.reporters(engine.ledger, classes)
    if as_json:
        typer.echo(orjson.dumps([reporter._asdict() for reporter in found]))
        return
    lines = [[*map(_shown, classes), "shared", "disputed", "latest", "user"]]
    for user, votes, shared, disputed, latest in found:
        when = datetime.fromtimestamp(latest).isoformat(timespec="seconds")
        counts = map(_shown, [*votes.values(), shared, disputed])
        lines.append([*counts, when, "(no user)" if user is None else _shown(user)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    typer.echo("\n".join("  ".join([*map(str.rjust, it[:-1], widths), it[-1]]) for it in lines))


@model.command()
def undo(
    config: Config = None,
    user: Annotated[str | None, typer.Option(help="Only this user's labels.")] = None,
    since: Annotated[
        str | None, typer.Option(help="Only labels since a time, such as 2027-01-02T09:30 or 2h.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Take labels back, and restore those that they replaced."""
    from stream_nb.config.loader import load_settings
    from stream_nb.engine.feedback.reporters import undoing
    from stream_nb.runtime.transfer import read_live
    from stream_nb.runtime.undo_requests import send_undoing

    if user is None and since is None:
        raise UserError("say which labels to take back, with --user, --since or both")
    settings, start = load_settings(config), None if since is None else _moment(since)
    ledger = read_live(settings)[0].ledger
    if user is not None and user not in ledger.users.numbers:
        raise UserError(f"no label has come from {user!r}: `stream-nb model reporters` lists users")
    messages = undoing(ledger, user, start)
    if not dry_run:
        send_undoing(settings, messages)
    count = f"{len(messages):,} label{'s' * (len(messages) != 1)}"
    typer.echo(f"Would take back {count}" if dry_run else f"Asked the learner to take back {count}")


@model.command()
def export(file: File, config: Config = None) -> None:
    """Write the live model to a file, which `import` and the library's `load` read."""
    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.transfer import read_live
    from stream_nb.storage import model_files

    engine, _ = read_live(load_settings(config))
    model_files.write(file, engine.predictor.classifier.to_state())
    typer.echo(f"Wrote {file}", err=True)


@model.command("import")
def import_(
    file: File,
    config: Config = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard the live model, its ledger and its figures.")
    ] = False,
) -> None:
    """Make a model from `export` or the library's `save` the live one."""
    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.transfer import write_live
    from stream_nb.storage import model_files

    settings = load_settings(config)
    try:
        exported = model_files.read(file)
    except StateError as error:
        raise UserError(f"cannot import {file}: {error}") from None
    write_live(settings, exported, replace)
    typer.echo(f"Imported {file} into {settings.topics.journal}", err=True)


def _moment(text: str) -> float:
    """Seconds since 1970, from an age or from a time, which is local unless it names its zone."""
    if age := re.fullmatch(r"(\d{1,9}) ?([smhd])", text.strip().lower()):
        return time.time() - int(age[1]) * _SECONDS[age[2]]
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise UserError(
            f"--since {text!r} is no time: write it as 2027-01-02T09:30, or as an age such as 2h"
        ) from None


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{_shown(key)} {_shown(it)}" for key, it in value.items()) or "none"
    if isinstance(value, float):
        return f"{value:.4g}"
    if type(value) is int:
        return f"{value:,}"
    return "none" if value is None else spelled_out(str(value))
