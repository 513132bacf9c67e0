"""`stream-nb demo`."""

from typing import Annotated

import typer

from stream_nb.cli.shared.common_options import AsJson, Config
from stream_nb.cli.shared.source_options import reads_sources
from stream_nb.sources.options import Options

_SOURCE_HELP = "Anything that `send` reads. Default: synthetic mail."
_EVENTS_HELP = "Stop after so many. Default: as many as end within a minute."


@reads_sources
def demo(
    source_options: Options,
    source: Annotated[str | None, typer.Argument(metavar="[SOURCE]", help=_SOURCE_HELP)] = None,
    config: Config = None,
    events: Annotated[int | None, typer.Option(min=1, metavar="N", help=_EVENTS_HELP)] = None,
    as_json: AsJson = False,
) -> None:
    """Watch the service learn, on a broker of its own."""
    import orjson

    from stream_nb.demo.feeder import plan_demo, run_demo
    from stream_nb.demo.screen import live_screen, next_steps

    plan = plan_demo(source, source_options, config, events)
    with live_screen(plan.title) as draw:
        results = run_demo(plan, draw)
    typer.echo(orjson.dumps(results.summary()) if as_json else next_steps(results))
