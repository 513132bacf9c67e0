"""`stream-nb send`."""

import dataclasses
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_nb.cli.shared.common_options import Config
from stream_nb.cli.shared.source_options import Sources, reads_sources
from stream_nb.errors import UserError
from stream_nb.sources.options import Options
from stream_nb.sources.summary import ReadingSummary

if TYPE_CHECKING:
    from stream_nb.config.settings import Settings
    from stream_nb.runtime.commands.sender import Outgoing, Sender
    from stream_nb.runtime.commands.sent_log import SentLog

_STATE_HELP = "Note here what was sent, and send only what has changed since."


@reads_sources
def send(
    sources: Sources,
    source_options: Options,
    config: Config = None,
    label: Annotated[
        str | None, typer.Option(help="Give all this label. It corrects what is known already.")
    ] = None,
    unlabeled: Annotated[bool, typer.Option("--unlabeled", help="Leave the labels out.")] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="Take back what was learned from these.")
    ] = False,
    file_ids: Annotated[
        bool,
        typer.Option(
            "--file-ids",
            help="Name the messages of class folders by file, and not by content.",
        ),
    ] = False,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose mail, or whose labels, these are.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would be sent. Needs no broker.")
    ] = False,
    state: Annotated[Path | None, typer.Option(metavar="FILE", help=_STATE_HELP)] = None,
) -> None:
    """Send files, or stdin, to the service's events topic."""
    from stream_nb.cli.shared.progress import with_progress
    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.commands.sender import Relabel, outgoing
    from stream_nb.runtime.commands.sent_log import open_sent_log
    from stream_nb.sources.reader import parse_label, read, records_of

    if (label is not None) + unlabeled + forget > 1:
        raise UserError("--label, --unlabeled and --forget exclude each other: choose one")
    if label is not None and not label.strip():
        raise UserError("--label is empty: name a class, such as spam")
    if user is not None and not (user.strip() and user.isprintable()):
        raise UserError("--user is empty or not plain text: name a user, such as pat")
    settings = load_settings(config)
    relabel = Relabel(None if label is None else parse_label(label), unlabeled, forget)
    options = dataclasses.replace(
        source_options,
        text_with_fields=settings.model.kind == "adaptive",
        need_labels=not relabel,
        file_ids=file_ids,
        label=relabel.label,
        user=user,
    )
    summary = ReadingSummary()
    reading = read(sources, options, summary)
    with nullcontext() if state is None else open_sent_log(state, dry_run) as sent_log:
        parts = with_progress(reading, "Reading" if dry_run else "Sending")
        records = outgoing(records_of(parts), summary, relabel, user, sent_log)
        if dry_run:
            deque(records, maxlen=0)
            typer.echo("\n".join([*summary.lines(), f"Would send {_count(summary.taken.total())}"]))
            return
        sender = (_forget if forget else _send)(records, settings, summary, sent_log)
    if summary.has_mailbox and state is None and not forget:
        typer.echo(
            "If you send this mailbox regularly, add --state FILE. Without it, mail is learned "
            f"again after {settings.feedback.ledger_days:g} days.",
            err=True,
        )
    if sender.too_large:
        raise UserError(
            f"left out {len(sender.too_large)} too large for {sender.topic}, first of all record "
            f"{sender.too_large[0]}: shorten them, or raise the topic's max.message.bytes"
        )


def _send(
    records: Iterator["Outgoing"],
    settings: "Settings",
    summary: ReadingSummary,
    sent_log: "SentLog | None",
) -> "Sender":
    """Send the records, and say how many went even if the reading fails half-way."""
    from stream_nb.runtime.commands.sender import Sender
    from stream_nb.transport.cluster import Cluster

    with Cluster(settings.kafka) as cluster:
        sender, is_complete = Sender(cluster, settings, sent_log), False
        try:
            sender.send_outgoing(records)
            is_complete = True
        finally:
            if is_complete or sender.sent:
                total = f"Sent {_count(sender.sent)} to {sender.topic}"
                typer.echo("\n".join([*summary.lines(), total]), err=True)
        if settings.data_dir and sender.sent and not cluster.admin.members(settings.name):
            typer.echo(f"They wait in {settings.data_dir} for `stream-nb serve`.", err=True)
    return sender


def _forget(
    records: Iterator["Outgoing"],
    settings: "Settings",
    summary: ReadingSummary,
    sent_log: "SentLog | None",
) -> "Sender":
    """Send the records, and fail if any names an event that the learner does not know."""
    from stream_nb.runtime.commands.unknown_events import UnknownEvents

    unknown = UnknownEvents(settings)
    sender = _send(unknown.counting(records), settings, summary, sent_log)
    if sender.sent and not unknown.is_certain:
        typer.echo("Nothing is known to be forgotten yet: the learner is away or behind.", err=True)
    elif unknown.count:
        raise UserError(
            f"{unknown.count:,} of {_count(sender.sent)} named nothing that is known: to forget "
            "a message, give it as it was learned, within feedback.ledger_days"
        )
    return sender


def _count(records: int) -> str:
    return f"{records:,} record{'' if records == 1 else 's'}"
