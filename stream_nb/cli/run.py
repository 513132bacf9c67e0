"""`stream-nb run`."""

from enum import StrEnum
from typing import Annotated

import typer

from stream_nb.cli.shared.common_options import Config
from stream_nb.errors import UserError


class Role(StrEnum):
    ALL = "all"
    LEARNER = "learner"
    SCORER = "scorer"


_ROLE_HELP = "A scorer only predicts. A learner leaves the event topics to scorers."


def run(
    config: Config = None, role: Annotated[Role, typer.Option(help=_ROLE_HELP)] = Role.ALL
) -> None:
    """Run the service. On Kafka, a second one with the same name stands by."""
    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.learner import learn
    from stream_nb.runtime.scorer import score
    from stream_nb.runtime.single_machine import sole_learner
    from stream_nb.runtime.supervisor import monitored_process, supervise

    settings = load_settings(config)
    if settings.data_dir and role is not Role.ALL:
        raise UserError(
            "with data_dir one process both learns and scores: leave out --role, or move to Kafka"
        )
    with sole_learner(settings), monitored_process(settings) as status:
        if role is Role.SCORER:
            supervise(settings, status, lambda cluster: score(cluster, settings, status))
        else:
            events = role is Role.ALL
            supervise(settings, status, lambda cluster: learn(cluster, settings, status, events))
