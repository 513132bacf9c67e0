"""How well mail is filtered: test, then train, from an empty model, in the order of each index.

With --peers, river, Vowpal Wabbit and bogofilter are run too, which takes half an hour:
bogofilter needs a process for each verdict and each lesson.
"""

import argparse
import random
import re
import statistics
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchmarks.support.harness import figure, table
from benchmarks.support.mail_peers import (
    CORPORA,
    Filter,
    StreamNB,
    Verdict,
    corpus,
    installed_peers,
    text_sets,
)
from benchmarks.support.recipes import mail_text
from stream_nb import ComplementNB, DiscriminativeNB, MultinomialNB, TextFeatures


@dataclass(frozen=True)
class Stream:
    """Messages, what they are, and what the filter is told of them (None for nothing)."""

    mails: list[bytes]
    spam: list[bool]
    told: list[bool | None]
    delay: int = 0
    disguise: Callable[[bytes], bytes] | None = None
    needs_label: Callable[[Verdict, bool], bool] | None = None

    def pick(self, places: list[int]) -> "Stream":
        return Stream(
            *([column[i] for i in places] for column in (self.mails, self.spam, self.told))
        )


class Outcome(NamedTuple):
    """In per cent: pairs ranked the wrong way, ham lost, and spam missed after a warm-up."""

    one_minus_roca: float
    lost: float
    missed: float


def is_wrong(verdict: Verdict, spam: bool) -> bool:
    return verdict.spam != spam


def is_wrong_or_unsure(verdict: Verdict, spam: bool) -> bool:
    return verdict.spam != spam or verdict.unsure


def tenth_of_labels(stream: Stream, chance: random.Random) -> Stream:
    return replace(stream, told=[y if chance.random() < 0.1 else None for y in stream.spam])


def wrong_labels(stream: Stream, chance: random.Random) -> Stream:
    return replace(stream, told=[y != (chance.random() < 0.05) for y in stream.spam])


def padded(stream: Stream, _: random.Random) -> Stream:
    """Each spam is judged with 200 of the 2,000 words that lean most to ham at its end.

    It is learned without them, or a filter would soon take the padding for a mark of spam.
    """
    seen: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}
    for mail, spam in zip(stream.mails, stream.spam, strict=True):
        seen[spam].update(set(re.findall("[a-z]{3,12}", mail_text(mail).lower())))
    hammy = sorted(sorted(seen[False]), key=lambda w: -seen[False][w] / (seen[True][w] + 5))[:2000]

    def disguise(mail: bytes) -> bytes:
        words = random.Random(mail).sample(hammy, 200)
        return mail + b"\n" + " ".join(words).encode() + b"\n"

    return replace(stream, disguise=disguise)


def mostly_spam(stream: Stream, chance: random.Random) -> Stream:
    hams = [i for i, spam in enumerate(stream.spam) if not spam]
    kept = set(chance.sample(hams, sum(stream.spam) // 3))
    return stream.pick([i for i, spam in enumerate(stream.spam) if spam or i in kept])


def only_spam_reported(stream: Stream, chance: random.Random) -> Stream:
    """A shuffled stream that starts with 100 labels of each class. After those, ham has none."""
    order = chance.sample(range(len(stream.spam)), len(stream.spam))
    start = {i for y in (False, True) for i in [i for i in order if stream.spam[i] == y][:100]}
    stream = stream.pick(
        [*chance.sample(sorted(start), 200), *(i for i in order if i not in start)]
    )
    return replace(stream, told=[y if y or i < 200 else None for i, y in enumerate(stream.spam)])


Scenario = Callable[[Stream, random.Random], Stream]
OURS, PLAIN = "stream-nb", "every label at once"
HANDICAPS: dict[str, Scenario] = {
    "labels 1,000 messages late": lambda stream, _: replace(stream, delay=1000),
    "10% of labels": tenth_of_labels,
    "mistakes only": lambda stream, _: replace(stream, needs_label=is_wrong),
    "mistakes and unsure only": lambda stream, _: replace(stream, needs_label=is_wrong_or_unsure),
    "5% wrong labels": wrong_labels,
    "spam padded with 200 hammy words": padded,
}
SKEWS: dict[str, Scenario] = {"75% spam": mostly_spam, "only spam reported": only_spam_reported}
FOLDERS = {
    f"{size} {order}": (most, first)
    for size, most in {"25": 25, "200": 200, "all": sys.maxsize}.items()
    for order, first in {"ham, then spam": False, "spam, then ham": True}.items()
}


def play(spam_filter: Filter, stream: Stream) -> Outcome:
    """Judge each message, then give the filter whichever label is due."""
    verdicts, waiting, learned = [], deque(), Counter()
    for raw, spam, told in zip(stream.mails, stream.spam, stream.told, strict=True):
        mail = shown = spam_filter.prepare(raw)
        if spam and stream.disguise:
            shown = spam_filter.prepare(stream.disguise(raw))
        verdicts.append(verdict := spam_filter.judge(shown))
        # A filter that has seen no ham rejects none, so the first labels are always given.
        if stream.needs_label and learned[told] >= 20 and not stream.needs_label(verdict, told):
            told = None
        waiting.append((mail, told))
        if len(waiting) > stream.delay:
            mail, told = waiting.popleft()
            if told is not None:
                spam_filter.learn(mail, told)
                learned[told] += 1
    scores, called, _ = map(np.array, zip(*verdicts, strict=True))
    return measure(scores, called, np.array(stream.spam))


def in_folders(spam_filter: Filter, stream: Stream, most: int, first: bool) -> Outcome:
    """Learn up to `most` even messages of one class, then of the other. Judge the odd ones."""
    for spam in (first, not first):
        folder = [i for i in range(0, len(stream.spam), 2) if stream.spam[i] == spam]
        size = min(most, len(folder))
        for k in range(size):
            spam_filter.learn(
                spam_filter.prepare(stream.mails[folder[k * len(folder) // size]]), spam
            )
    verdicts = [spam_filter.judge(spam_filter.prepare(raw)) for raw in stream.mails[1::2]]
    scores, called, _ = map(np.array, zip(*verdicts, strict=True))
    return measure(scores, called, np.array(stream.spam[1::2]), warm_up=0)


def measure(
    scores: np.ndarray, called_spam: np.ndarray, spam: np.ndarray, warm_up: int = 20
) -> Outcome:
    hams = np.sort(scores[~spam])
    beaten = sum(np.searchsorted(hams, scores[spam], side) for side in ("left", "right")) / 2
    warm = np.minimum(spam.cumsum() - spam, (~spam).cumsum()) >= warm_up
    rates = 1 - beaten.mean() / len(hams), called_spam[~spam].mean()
    return Outcome(*(100 * rate for rate in (*rates, 1 - called_spam[spam & warm].mean())))


def accuracy(model, features: TextFeatures, pairs: list[tuple[str, int]]) -> str:
    right = 0
    for text, y in pairs:
        right += model.predict_one(x := features.transform_one(text)) == y
        model.learn_one(x, y)
    return f"{100 * right / len(pairs):.1f}"


def other_text() -> None:
    words = TextFeatures(pairs=False, grams=False, binary=False)
    models = {DiscriminativeNB: TextFeatures(), MultinomialNB: words, ComplementNB: words}
    rows = [
        (name, *(accuracy(kind(), features, pairs) for kind, features in models.items()))
        for name, pairs in text_sets().items()
    ]
    table("Accuracy on other text, %", ("", *(kind.__name__ for kind in models)), rows)


def takes_part(name: str, title: str) -> bool:
    return name == OURS or title == PLAIN or (name == "bogofilter" and title not in SKEWS)


def trials(
    filters: dict[str, type[Filter]], streams: list[Stream]
) -> Iterator[tuple[str, str, list[Outcome]]]:
    """Each scenario and each filter that takes part in it, with its outcome on each stream."""
    for title, scenario in ({PLAIN: lambda stream, _: stream} | HANDICAPS | SKEWS).items():
        played = [scenario(stream, random.Random(0)) for stream in streams]
        for name in (name for name in filters if takes_part(name, title)):
            yield title, name, [play(filters[name](), stream) for stream in played]
    for title, folders in FOLDERS.items():
        for name in (name for name in filters if takes_part(name, title)):
            yield title, name, [in_folders(filters[name](), stream, *folders) for stream in streams]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA, help="folders that hold an index")
    parser.add_argument("--peers", action="store_true", help="run the peers too")
    options = parser.parse_args()
    filters = {OURS: StreamNB} | (installed_peers() if options.peers else {})
    streams = [Stream(mails, spam, spam) for mails, spam in map(corpus, options.corpora)]
    rankings, decisions = [], []
    for title, name, outcomes in trials(filters, streams):
        wrong, *errors = zip(*outcomes, strict=True)
        rankings.append((title, name, *map(figure, [*wrong, statistics.geometric_mean(wrong)])))
        decisions.append((title, name, *map("{:.2f} / {:.1f}".format, *errors)))
    table("1-ROCA%", ("", "", *options.corpora, "geometric mean"), rankings)
    table("Ham lost / spam missed, %", ("", "", *options.corpora), decisions)
    other_text()


if __name__ == "__main__":
    main()
