"""`stream-nb check`."""

from typing import Annotated

import typer

from stream_nb.cli.shared.common_options import Config
from stream_nb.errors import UserError

_RECORDS_HELP = "How many of each input's last records to show. They hold people's text."


def check(
    config: Config = None,
    records: Annotated[int, typer.Option(metavar="N", min=0, max=1000, help=_RECORDS_HELP)] = 3,
) -> None:
    """Try the settings, the cluster and the mappings. It changes nothing."""
    import logging

    from stream_nb.config.loader import load_settings
    from stream_nb.escaping import spelled_out
    from stream_nb.runtime.preflight.checklist import Checklist
    from stream_nb.runtime.preflight.findings import FAILED, SAMPLE

    logging.getLogger("kafka").addHandler(logging.NullHandler())
    failures = []
    with Checklist(load_settings(config), records) as checklist:
        for level, subject, text in checklist:
            line = f"  {text}" if level is SAMPLE else f"{subject}: {text}"
            typer.echo(f"{level:<8} {spelled_out(line)}")
            failures += [line] * (level is FAILED)
    if failures:
        more = f" (and {len(failures) - 1} more)" if failures[1:] else ""
        raise UserError(f"the check failed on {spelled_out(failures[0])}{more}")
