"""Options that several commands share, and times as users write them."""

import re
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from stream_nb.errors import UserError

SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86_400}

Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Settings in TOML. Default: the mail filter's."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def moment_of(text: str) -> float:
    """Seconds since 1970, from an age or from a time, which is local unless it names its zone."""
    if age := re.fullmatch(r"(\d{1,9}) ?([smhd])", text.strip().lower()):
        return time.time() - int(age[1]) * SECONDS_PER_UNIT[age[2]]
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise UserError(
            f"--since {text!r} is no time: write it as 2027-01-02T09:30, or as an age such as 2h"
        ) from None
