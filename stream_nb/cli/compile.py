"""`stream-nb compile`."""

from typing import Annotated

import typer

from stream_nb.cli.shared.common_options import Config


def compile_(
    config: Config = None,
    every_kind: Annotated[bool, typer.Option("--all", help="For every kind of model.")] = False,
) -> None:
    """Compile the kernels now, so that no later start has to."""
    from stream_nb.config.loader import load_settings
    from stream_nb.config.settings import ModelSettings
    from stream_nb.models.registry import KINDS
    from stream_nb.runtime.warm_up import warm_up

    settings = load_settings(config)
    typer.echo("Compiling the kernels. This is needed once.", err=True)
    warm_up(settings)
    needs: dict[str, dict[str, object]] = {"spode": {"parent": "a"}, "bayesnet": {"parents": {}}}
    for kind in KINDS if every_kind else ():
        model = ModelSettings(kind=kind, params=needs.get(kind, {}))
        warm_up(settings.model_copy(update={"model": model}))
