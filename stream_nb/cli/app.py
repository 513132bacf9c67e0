"""The `stream-nb` command."""

import atexit
import gc
import os
import sys
from typing import Any

import typer

from stream_nb.cli.check import check
from stream_nb.cli.compile import compile_
from stream_nb.cli.demo import demo
from stream_nb.cli.evaluate import evaluate
from stream_nb.cli.explain import explain
from stream_nb.cli.model import model
from stream_nb.cli.run import run
from stream_nb.cli.send import send
from stream_nb.cli.serve import serve
from stream_nb.cli.spamd import spamd
from stream_nb.errors import UserError
from stream_nb.transport.failures import TransportError

app = typer.Typer(
    help="An online Naive Bayes classifier on Kafka. Start with `stream-nb demo`.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, check, run, send, serve, spamd, explain, evaluate):
    app.command()(command)
app.command("compile")(compile_)
app.add_typer(model, name="model")


@app.callback()
def _before_any_command() -> None:
    # numpy's linear algebra would start a thread for each core, and we use none of them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch is thousands of short-lived tuples, and numba is a great many lasting objects: the
    # collector would keep walking both, and once more at the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main() -> None:
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], "stream-nb", standalone_mode=False))
    except typer.TyperException as error:
        typer.echo(f"stream-nb: {_misuse(error)}", err=True)
        sys.exit(2)
    except UserError as error:
        sys.exit(f"stream-nb: {error}")
    except OSError as error:
        sys.exit(f"stream-nb: {error}: check the path, its permissions and the free space")
    except TransportError as error:
        remedy = "Check kafka.bootstrap_servers, or set data_dir if you use no broker"
        sys.exit(f"stream-nb: {error}; is Kafka running there? {remedy}")


def _misuse(error: Any) -> str:
    command = error.ctx.command_path if getattr(error, "ctx", None) else "stream-nb"
    return f"{' '.join(error.format_message().split())} See `{command} --help`."
