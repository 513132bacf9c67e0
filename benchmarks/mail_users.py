"""What users' reports do to their own mail and to that of others, through the engine.

Each trial begins with 3,000 labels, drawn at random, and uses the other messages.
"""

import random
import re
import statistics
import tracemalloc
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.mail_feedback import Service
from benchmarks.support.harness import table
from benchmarks.support.mail_peers import CORPORA, corpus
from stream_nb.engine.feedback.reporters import undoing
from stream_nb.engine.records import handoff
from stream_nb.engine.records.mail_sender import sender_of

TRAINING, SEEDS, USERS = 3000, range(3), 100_000
FALSE_REPORTS = {"1,000 by a user": (1000, "eve"), "300 by no user": (300, None)}


class Site(Service):
    def __init__(self, mails: list[bytes], spam: list[bool], seed: int) -> None:
        super().__init__(mails)
        self.chance = random.Random(seed)
        order = self.chance.sample(range(len(spam)), len(spam))
        self.train([(i, spam[i]) for i in order[:TRAINING]])
        self.hams, self.spams = (
            [mails[i] for i in order[TRAINING:] if spam[i] == y] for y in (0, 1)
        )

    def report(self, mails: Sequence[bytes], user: str | None) -> None:
        self.send([{"mail": mail, "label": "spam", "user": user} for mail in mails])

    def junked(self, mails: Sequence[bytes], user: str | None = None) -> float:
        """The percentage that would be called spam. Nothing is learned."""
        verdicts = self.engine.predictor.predict(mails, [user] * len(mails)).verdicts()
        return 100 * statistics.mean(verdict.decided == "spam" for verdict in verdicts)


def false_reports(site: Site, count: int, user: str | None) -> Iterator[float]:
    """Ham lost before some hams are reported as spam, after that, and after `undo`."""
    reported, others = site.hams[:count], site.hams[count:]
    yield site.junked(others)
    site.report(reported, user)
    yield site.junked(others)
    messages = undoing(site.engine.ledger, None, None)[-count:]
    site.send(list(handoff.pack(messages, {})), site.engine.settings.topics.handoff)
    yield site.junked(others)


def unwanted_list(site: Site) -> Iterator[list[float]]:
    """Ham that goes to Junk before and after one user reports three mails of the largest list."""
    lists = {mail: sender_of(mail).mailing_list for mail in site.hams}
    largest = statistics.mode(filter(None, lists.values()))
    listed, others = ([it for it in lists if (lists[it] == largest) == y] for y in (True, False))
    groups = [(mails, user) for user in ("reporter", "other") for mails in (listed[3:], others)]
    yield [site.junked(*group) for group in groups]
    site.report(listed[:3], "reporter")
    yield [site.junked(*group) for group in groups]


def new_campaigns(site: Site) -> Iterator[tuple[float, float]]:
    """Copies caught of five spams that get through, before and after three users report each."""
    for original in [mail for mail in site.spams if not site.junked([mail])][:5]:
        copies = [varied(original, site.chance) for _ in range(50)]
        before = site.junked(copies[3:], "other")
        for number, copy in enumerate(copies[:3]):
            site.report([copy], f"reporter {number}")
        yield before, site.junked(copies[3:], "other")


def varied(mail: bytes, chance: random.Random) -> bytes:
    """A copy with a new Message-ID, and with a made-up word for every twentieth of the body."""

    def word(match: re.Match) -> bytes:
        return match[0] if chance.random() > 0.05 else chance.randbytes(3).hex().encode()

    header, gap, body = mail.partition(b"\n\n")
    message_id = b"Message-ID: <%d@example.test>\n" % chance.getrandbits(60)
    header = re.sub(rb"(?im)^(message-id:|from ).*\n", b"", header)
    return message_id + header + gap + re.sub(rb"(?<= )[a-z]+(?= )", word, body)


def bytes_for_each_user() -> float:
    """What the engine holds more when each report, on a sender of its own, has its own user."""

    def held(users: Sequence[str | None]) -> int:
        mails = (b"From: <%d@example.test>\n\nhello" % n for n in range(len(users)))
        tracemalloc.start()
        service = Service([])
        service.send([{"mail": b"\n\nfine", "label": "ham"}])
        service.send(
            [{"mail": m, "label": "spam", "user": u} for m, u in zip(mails, users, strict=True)]
        )
        service.log.clear()
        size, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return size

    return (held([f"user{n}@example.test" for n in range(USERS)]) - held([None] * USERS)) / USERS


def _percentages(title: str, trials: list) -> tuple[str, ...]:
    return title, *map("{:.2f}".format, np.mean(trials, axis=0))


def main() -> None:
    trials = [(*it, seed) for it in map(corpus, CORPORA) for seed in SEEDS]
    rows = [
        _percentages(title, [list(false_reports(Site(*it), *reports)) for it in trials])
        for title, reports in FALSE_REPORTS.items()
    ]
    table("Ham lost when hams are reported as spam, %", ("", "before", "after", "undone"), rows)
    with_lists = trials[: len(SEEDS)]
    found = zip(*(unwanted_list(Site(*it)) for it in with_lists), strict=True)
    columns = "", "the reporter's list", "their other ham", "others' list", "others' other ham"
    table("Junked, %", columns, list(map(_percentages, ("before", "after"), found)))
    caught = [pair for it in trials for pair in new_campaigns(Site(*it))]
    row = *_percentages(f"{len(caught)} campaigns", caught), f"{min(it[1] for it in caught):.0f}"
    table("Copies caught for another user, %", ("", "before", "after", "least after"), [row])
    print(f"\nWith {USERS:,} users, each takes {bytes_for_each_user():.0f} bytes.")


if __name__ == "__main__":
    main()
