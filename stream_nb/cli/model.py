"""`stream-nb model`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from stream_nb.cli.challengers import compare, promote
from stream_nb.cli.shared.common_options import AsJson, Config, moment_of
from stream_nb.errors import StateError, UserError
from stream_nb.escaping import spelled_out

model = typer.Typer(
    help="Look at the live models, compare and promote them, take labels back, or back up."
)

File = Annotated[Path, typer.Argument(metavar="FILE")]
Name = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="Default: the one that serves.")
]

_NOTES = {
    "accuracy": "measured on the labeled events",
    "estimated_accuracy": "from the probabilities of all verdicts, without training",
    "overturned": "the share of each verdict that reports contradicted",
}
_AT_LOW_COVERAGE = {
    "accuracy": "on the training and the reports alone, so not that of the verdicts"
}


@model.command()
def inspect(config: Config = None, as_json: AsJson = False, name: Name = None) -> None:
    """Show what the live model has learned, and how well it does."""
    import orjson

    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.commands.live_model import describe

    facts = describe(load_settings(config), name)
    if as_json:
        typer.echo(orjson.dumps(facts))
        return
    notes = _NOTES | (_AT_LOW_COVERAGE if facts.pop("low_coverage") else {})
    if not facts["challengers"]:
        del facts["model"], facts["serving"], facts["challengers"]
    width = max(map(len, facts)) + 2
    for key, value in facts.items():
        note = f"  ({notes[key]})" if key in notes and value not in (None, {}) else ""
        typer.echo(f"{key.replace('_', ' '):{width}}{_shown(value)}{note}")


model.command()(compare)
model.command()(promote)


@model.command()
def reporters(config: Config = None, as_json: AsJson = False) -> None:
    """Show who has taught what, and how often others disagreed."""
    import orjson

    from stream_nb.config.loader import load_settings
    from stream_nb.engine.feedback.reporters import reporters as reporters_in
    from stream_nb.runtime.commands.live_model import read_live

    engine, _ = read_live(load_settings(config))
    classes = engine.predictor.decider.names
    found = reporters_in(engine.ledger, classes)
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
    from stream_nb.runtime.commands.learner_requests import send_undoing
    from stream_nb.runtime.commands.live_model import read_live

    if user is None and since is None:
        raise UserError("say which labels to take back, with --user, --since or both")
    settings, start = load_settings(config), None if since is None else moment_of(since)
    ledger = read_live(settings)[0].ledger
    if user is not None and user not in ledger.users.numbers:
        raise UserError(f"no label has come from {user!r}: `stream-nb model reporters` lists users")
    messages = undoing(ledger, user, start)
    if not dry_run:
        send_undoing(settings, messages)
    count = f"{len(messages):,} label{'s' * (len(messages) != 1)}"
    typer.echo(f"Would take back {count}" if dry_run else f"Asked the learner to take back {count}")


@model.command()
def export(file: File, config: Config = None, name: Name = None) -> None:
    """Write the live model to a file, which `import` and the library's `load` read."""
    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.commands.live_model import read_live
    from stream_nb.storage import model_files

    engine, _ = read_live(load_settings(config))
    model_files.write(file, engine.models.named(name).predictor.classifier.to_state())
    typer.echo(f"Wrote {file}", err=True)


@model.command("import")
def import_(
    file: File,
    config: Config = None,
    name: Name = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard what the live model has learned.")
    ] = False,
    fresh: Annotated[
        bool,
        typer.Option("--fresh", help="Also discard the ledger, the figures and all other models."),
    ] = False,
) -> None:
    """Make a model from `export` or the library's `save` the live one."""
    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.commands.live_model import write_live
    from stream_nb.storage import model_files

    if fresh and not replace:
        raise UserError("--fresh discards all that is live: give --replace too, if you mean it")
    settings = load_settings(config)
    try:
        exported = model_files.read(file)
    except StateError as error:
        raise UserError(f"cannot import {file}: {error}") from None
    engine = write_live(settings, exported, replace, name, fresh)
    events = len(engine.ledger.events.serials)
    typer.echo(
        f"Imported {file} into {settings.topics.journal} as {name or engine.serving}. "
        f"The ledger holds {events:,} events.",
        err=True,
    )


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{_shown(key)} {_shown(it)}" for key, it in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_shown, value)) or "none"
    if isinstance(value, float):
        return f"{value:.4g}"
    if type(value) is int:
        return f"{value:,}"
    return "none" if value is None else spelled_out(str(value))
