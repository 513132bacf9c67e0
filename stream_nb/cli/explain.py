"""`stream-nb explain`."""

import sys
from typing import Annotated

import typer

from stream_nb.cli.shared.common_options import AsJson, Config

_WHAT = "An event's id, as in a mail's verdict fields; or - for a message on stdin."


def explain(
    name: Annotated[str, typer.Argument(metavar="ID", help=_WHAT)],
    config: Config = None,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Count this user's view of the sender.")
    ] = None,
    top: Annotated[int, typer.Option(min=0, help="How many reasons to show singly.")] = 15,
    as_json: AsJson = False,
) -> None:
    """Show the verdict that was served, the votes on it, and its reasons."""
    import orjson

    from stream_nb.config.loader import load_settings
    from stream_nb.engine.records.message import MAX_RECORD_BYTES
    from stream_nb.runtime.explanations import inquiry, presentation
    from stream_nb.runtime.explanations.question import about_id, about_message

    settings = load_settings(config)
    if name == "-":
        question = about_message(sys.stdin.buffer.read(MAX_RECORD_BYTES + 1), user)
    else:
        question = about_id(name, user)
    found = inquiry.ask(settings, question)
    typer.echo(
        orjson.dumps(presentation.as_json(found)) if as_json else presentation.as_text(found, top)
    )
