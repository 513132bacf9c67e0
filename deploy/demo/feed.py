"""Sends synthetic mail and its labels at a steady pace, without end."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import count, islice
from typing import Annotated

import typer

from stream_nb.cli.shared.common_options import Config
from stream_nb.config.loader import load_settings
from stream_nb.runtime.commands.sender import Sender
from stream_nb.sources.mail.synthetic import generate
from stream_nb.sources.streams import Event
from stream_nb.transport.cluster import Cluster

_ROUND_MAILS = 7000
"""The spammers change campaign in the middle of each round."""
_PROMPT_RECORDS = 1000
_LABEL_DELAY = 400
_TICK_SECONDS = 0.2


def mail(first_seed: int) -> Iterator[Event]:
    for seed in count(first_seed):
        yield from generate(_ROUND_MAILS, seed)


def with_late_labels(events: Iterator[Event]) -> Iterator[Event]:
    """After a start, labels trail as people's reports do. A new campaign then shows for a while."""
    yield from islice(events, _PROMPT_RECORDS)
    reports: deque[Event] = deque()
    for event in events:
        if "label" in event:
            reports.append({"id": event["id"], "label": event.pop("label")})
        if "mail" in event:
            yield event
        if len(reports) > _LABEL_DELAY:
            yield reports.popleft()


def feed(
    config: Config = None, rate: Annotated[int, typer.Option(min=5, help="Records a second.")] = 40
) -> None:
    settings = load_settings(config)
    seed = time.time_ns() // 1000  # It is part of the ids, and a restart needs new ones.
    records = with_late_labels(mail(seed))
    with Cluster(settings.kafka) as cluster:
        sender = Sender(cluster, settings)
        while True:
            sender.send(islice(records, round(rate * _TICK_SECONDS)))
            time.sleep(-time.monotonic() % _TICK_SECONDS)


if __name__ == "__main__":
    typer.run(feed)
