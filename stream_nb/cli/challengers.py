"""`stream-nb model compare` and `promote`."""

from typing import TYPE_CHECKING, Annotated

import typer

from stream_nb.cli.shared.common_options import AsJson, Config, moment_of

if TYPE_CHECKING:
    from stream_nb.engine.challengers.paired_losses import ChallengerResult, PairedLoss


def compare(
    config: Config = None,
    as_json: AsJson = False,
    since: Annotated[
        str | None, typer.Option(help="Only events since a time, such as 2027-01-02T09:30 or 2h.")
    ] = None,
    last: Annotated[
        int | None, typer.Option(min=1, help="Only so many of the latest labeled events.")
    ] = None,
) -> None:
    """Compare each challenger with the serving model, on the events that both have predicted."""
    import orjson

    from stream_nb.config.loader import load_settings
    from stream_nb.engine.challengers import paired_losses
    from stream_nb.runtime.commands.live_model import read_live

    start = 0 if since is None else moment_of(since)
    engine, _ = read_live(load_settings(config))
    names = [name for name in engine.executors if name != engine.serving]
    results = [paired_losses.compare(engine, name, start, last) for name in names]
    if as_json:
        typer.echo(orjson.dumps({"serving": engine.serving, "challengers": results}))
    elif results:
        typer.echo("\n\n".join(report(engine.serving, result) for result in results))
    else:
        typer.echo("There are no challengers: add [challengers.NAME] and restart the learner.")


def promote(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    config: Config = None,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the learner.")] = 30,
) -> None:
    """Let a challenger serve. The old model stays as a challenger, so this also goes back."""
    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.commands import learner_requests

    before = learner_requests.promote(load_settings(config), name, wait)
    if before == name:
        typer.echo(f"{name} serves already")
    else:
        typer.echo(f"{name} now serves. To go back: stream-nb model promote {before}")


def report(serving: str, result: "ChallengerResult") -> str:
    lines = [
        f"{result.name} ({result.kind}) against {serving}, which serves",
        f"Both predicted {result.predicted:,} events, and they differ on {result.disagreements:,}."
        f" The losses are of {result.events:,} with a label.",
    ]
    if result.passed_over:
        lines.append(f"{result.name} gave no prediction for {result.passed_over:,} more.")
    if result.reports_left_out:
        lines.append(
            f"{result.reports_left_out:,} later labels are left out. They follow what was served, "
            "as reports of mistakes do, and would favour one model."
        )
    losses = {"loss": result.loss, "error rate": result.error_rate, "log loss": result.log_loss}
    rows = [[measure, *_cells(loss)] for measure, loss in losses.items() if loss]
    if rows:
        rows.insert(0, ["", serving, result.name, "difference", "95% interval"])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = [
            "  ".join([it[0].ljust(widths[0]), *map(str.rjust, it[1:], widths[1:])]) for it in rows
        ]
        lines += ["", *table, ""]
    return "\n".join([*lines, _verdict(result)])


def _cells(loss: "PairedLoss") -> list[str]:
    interval = "-" if loss.low is None else f"{loss.low:+.4f} to {loss.high:+.4f}"
    return [f"{loss.serving:.4f}", f"{loss.challenger:.4f}", f"{loss.difference:+.4f}", interval]


def _verdict(result: "ChallengerResult") -> str:
    from stream_nb.evaluation.confidence_sequence import FEWEST

    if result.passed_over and not result.predicted:
        return f"{result.name} cannot take these events: `stream-nb check` says why."
    if result.events < FEWEST:
        return f"Too early to tell: it takes at least {FEWEST} labeled events."
    return f"{result.better} is better." if result.better else "Neither is shown to be better."
