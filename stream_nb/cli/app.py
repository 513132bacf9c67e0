"""The `stream-nb` command."""

import os
import sys

import typer

from stream_nb.cli.evaluate import evaluate
from stream_nb.errors import UserError

app = typer.Typer(
    help="An online Naive Bayes classifier on Kafka. Start with `stream-nb demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(evaluate)


@app.callback()
def _before_any_command() -> None:
    # numpy's linear algebra would start a thread for each core, and we use none of them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    try:
        app(prog_name="stream-nb")
    except UserError as error:
        sys.exit(f"stream-nb: {error}")
