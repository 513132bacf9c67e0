"""Mail through the engine, with the feedback that people really give.

The first 200 of each class are learned, shuffled. From the point where both have come, each message
is judged. A mistake is reported with some probability, 50 messages later.
"""

import argparse
import random
import statistics
from collections.abc import Iterator

import numpy as np

from benchmarks.mail_quality import Outcome, measure
from benchmarks.support.harness import figure, table
from benchmarks.support.mail_peers import CORPORA, Filter, corpus, installed_peers
from stream_nb import MailFeatures
from stream_nb.config.loader import load_settings
from stream_nb.engine.factory import build_engine
from stream_nb.engine.records.hashed_features import Hashed, fingerprint, to_field
from stream_nb.engine.records.record import Record

WARM_UP, DELAY = 200, 50
HABITS = {
    "30%, never": (0.3, 0.0),
    "all, never": (1.0, 0.0),
    "30%, 30%": (0.3, 0.3),
    "all, all": (1.0, 1.0),
    "never, never": (0.0, 0.0),
}
"""The shares of missed spam and of lost ham that are reported."""
LABELS = ("ham", "spam")


class Service:
    """The engine on default settings, with a list in place of Kafka. Reports name `user`."""

    def __init__(self, mails: list[bytes], user: str | None = None) -> None:
        self.mails, self.user, self.log = mails, user, []
        self.engine = build_engine(load_settings())

    def send(self, values: list, topic: str = "events") -> list[dict]:
        start = len(self.log)
        self.log += [Record(topic, 0, start + n, 0, value) for n, value in enumerate(values)]
        result = self.engine.step(self.log[start:], 0, lambda at: (self.log[it[2]] for it in at))
        return [record for part in result.predictions for record in part.records()]

    def payload(self, i: int) -> dict:
        return {"mail": self.mails[i]}

    def train(self, labels: list[tuple[int, bool]]) -> list[tuple[float, bool]]:
        """Each message is judged before it is learned."""
        return self._verdicts([{"id": i, **self.payload(i), "label": LABELS[y]} for i, y in labels])

    def play(self, steps: list[tuple[int, bool | None]]) -> list[tuple[float, bool]]:
        """Judge the messages that have no label here, and report the others."""
        values = [
            {"id": i, **self.payload(i)}
            if y is None
            else {"id": i, "label": LABELS[y], "user": self.user}
            for i, y in steps
        ]
        return self._verdicts(values)

    def _verdicts(self, values: list) -> list[tuple[float, bool]]:
        return [(it["log_odds"] or 0.0, it["label"] == "spam") for it in self.send(values)]


class Peer:
    def __init__(self, mails: list[bytes], spam_filter: Filter) -> None:
        self.mails, self.filter = mails, spam_filter

    def train(self, labels: list[tuple[int, bool]]) -> None:
        self.play(labels)

    def play(self, steps: list[tuple[int, bool | None]]) -> list[tuple[float, bool]]:
        verdicts = []
        for i, y in steps:
            mail = self.filter.prepare(self.mails[i])
            if y is None:
                verdicts.append(self.filter.judge(mail)[:2])
            else:
                self.filter.learn(mail, y)
        return verdicts


def judge(player: Service | Peer, spam: list[bool], habit: tuple, seed: int) -> tuple:
    """The score, the verdict and the truth of each message after the first training."""
    chance = random.Random(seed)
    first = [
        i for y in (False, True) for i in [i for i, it in enumerate(spam) if it == y][:WARM_UP]
    ]
    player.train([(i, spam[i]) for i in chance.sample(first, len(first))])
    judged, verdicts, reported = range(max(first) + 1, len(spam)), [], set()
    for start in range(0, len(judged), DELAY):
        steps, batch = [], judged[start : start + DELAY]
        for i in batch:
            steps += [(i, None), (i - DELAY, spam[i - DELAY])][: 1 + (i - DELAY in reported)]
        verdicts += (new := player.play(steps))
        for i, (_, called) in zip(batch, new, strict=True):
            if called != spam[i] and chance.random() < habit[not spam[i]]:
                reported.add(i)
    scores, called = map(np.array, zip(*verdicts, strict=True))
    return scores, called, np.array(spam[judged.start :])


def under_habit(player: Service | Peer, spam: list[bool], habit: tuple, seed: int) -> Outcome:
    return measure(*judge(player, spam, habit, seed), warm_up=0)


def summary(outcomes: list[list[Outcome]]) -> tuple[str, ...]:
    """Of each corpus's outcome on each seed."""
    wrong, lost, missed = np.mean(outcomes, axis=1).T
    rates = f"{lost.mean():.2f} ({lost.max():.2f})", f"{missed.mean():.1f}"
    return figure(statistics.geometric_mean(wrong)), *rates


def habits(corpora: list, seeds: range, user: str | None, peers: dict) -> Iterator[tuple]:
    for title, habit in HABITS.items():
        outcomes, gaps = [], []
        for mails, spam in corpora:
            outcomes.append([])
            for seed in seeds:
                outcomes[-1].append(under_habit(service := Service(mails, user), spam, habit, seed))
                estimate = service.engine.measures().cumulative.estimated_accuracy
                share = np.mean(spam[len(spam) - service.engine.counts["unlabeled"] :])
                _, lost, missed = outcomes[-1][-1]
                gaps.append(100 * estimate - (100 - lost * (1 - share) - missed * share))
        yield title, "stream-nb", *summary(outcomes), f"{max(gaps, key=abs):+.1f}"
        for name, kind in peers.items():
            outcomes = [
                [under_habit(Peer(mails, kind()), spam, habit, seed) for seed in seeds]
                for mails, spam in corpora
            ]
            yield title, name, *summary(outcomes), ""


def with_every_label(mails: list[bytes], spam: list[bool], noise: float, seed: int) -> Outcome:
    """From an empty model. `noise` is the share of the labels that are wrong."""
    chance = random.Random(seed)
    told = [(i, y != (chance.random() < noise)) for i, y in enumerate(spam)]
    return measure(*map(np.array, zip(*Service(mails).train(told), strict=True)), np.array(spam))


def long_run(corpora: list, laps: int) -> Iterator[tuple]:
    """The corpora end to end, again and again. Each time, a quarter of the features are new."""
    rows = MailFeatures().transform_batch([mail for mails, _ in corpora for mail in mails])
    spam, made_by = (
        [y for _, ys in corpora for y in ys],
        fingerprint(load_settings().features.model_dump()),
    )
    chances = map(np.random.default_rng, range(laps))
    salts = [
        it.integers(2**32, size=2**16, dtype=np.uint32) * (it.random(2**16) < 0.25)
        for it in chances
    ]

    def payload(i: int) -> dict:
        lap, row = divmod(i, len(spam))
        ids = rows.ids[rows.starts[row] : rows.starts[row + 1]]
        return {"hashed_features": to_field(Hashed(ids ^ salts[lap][ids >> 16], None, made_by))}

    (service := Service([])).payload = payload
    judged = judge(service, spam * laps, HABITS["all, never"], 0)
    lap_of = np.arange(len(spam) * laps)[-len(judged[0]) :] // len(spam)
    for lap in range(laps):
        wrong, lost, missed = measure(*(it[lap_of == lap] for it in judged), warm_up=0)
        yield str(lap + 1), figure(wrong), f"{lost:.2f}", f"{missed:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA, help="folders that hold an index")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--laps", type=int, default=10, help="of the corpora end to end")
    parser.add_argument("--user", help="the one name under which all reports come")
    parser.add_argument("--peers", nargs="*", default=[], help="bogofilter, 'Vowpal Wabbit', river")
    options = parser.parse_args()
    corpora, seeds = list(map(corpus, options.corpora)), range(options.seeds)
    peers = {name: installed_peers()[name] for name in options.peers}
    columns = "1-ROCA%", "ham lost (worst)", "spam missed", "worst error of the estimate"
    rows = list(habits(corpora, seeds, options.user, peers))
    table("Missed spam, lost ham reported", ("", "", *columns), rows)
    rows = [
        (f"{p:.0%}", *summary([[with_every_label(*it, p, n) for n in seeds] for it in corpora]))
        for p in (0, 0.05)
    ]
    table("Every label at once", ("wrong labels", *columns[:3]), rows)
    rows = list(long_run(corpora, options.laps))
    table("Only missed spam reported", ("time", "1-ROCA%", "ham lost", "spam missed"), rows)


if __name__ == "__main__":
    main()
