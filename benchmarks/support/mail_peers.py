"""Mail filters behind one interface: ours, and the peers that it is measured against."""

import csv
import math
import random
import re
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from river import feature_extraction, naive_bayes

from benchmarks.support.harness import data
from benchmarks.support.recipes import mail_text
from stream_nb import DiscriminativeNB, MailFeatures
from stream_nb.config.loader import load_settings
from stream_nb.engine.decisions.policy import Decider, Policy
from stream_nb.models._kernels.log_space import normalise
from stream_nb.models.protocol import PREDICT, RowActions

CORPORA = ("spamassassin", "enron1", "enron2", "enron3")
_WORD = re.compile(r"\w+")


def corpus(name: str) -> tuple[list[bytes], list[bool]]:
    """The messages of a corpus in the order of its index, and which of them are spam."""
    folder = data() / name
    lines = [line.split() for line in (folder / "index").read_text().splitlines()]
    return [(folder / path).read_bytes() for _, path in lines], [y == "spam" for y, _ in lines]


def text_sets() -> dict[str, list[tuple[str, int]]]:
    """Other text, with its classes. Sets that come sorted by class are shuffled."""
    sms = (data() / "text/SMSSpamCollection").read_text(encoding="utf-8").splitlines()
    with (data() / "text/waimai_10k.csv").open(encoding="utf-8") as file:
        reviews = [(row["review"], int(row["label"])) for row in csv.DictReader(file)]
    groups = enumerate(sorted((data() / "20news-bydate-test").iterdir()))
    posts = [(path.read_text("latin-1"), c) for c, group in groups for path in group.iterdir()]
    return {
        "SMS": [(line.partition("\t")[2], line.startswith("spam")) for line in sms],
        "Chinese reviews": random.Random(0).sample(reviews, len(reviews)),
        "20 Newsgroups": random.Random(0).sample(sorted(posts), len(posts)),
    }


class Verdict(NamedTuple):
    """A score, which is higher for spam, and what the filter decided."""

    score: float
    spam: bool
    unsure: bool = False


class Filter(Protocol):
    """A spam filter. Each message is prepared once, then judged, and perhaps learned."""

    def prepare(self, raw: bytes) -> object: ...

    def judge(self, mail) -> Verdict: ...

    def learn(self, mail, spam: bool) -> None: ...


class StreamNB:
    """The default model and the service's decision. Log-odds of null count as 0."""

    def __init__(self) -> None:
        settings = load_settings()
        policy = Policy(settings.classes, **settings.decision.model_dump())
        self.model, self.prepare = DiscriminativeNB(), MailFeatures().transform_one
        self.decider = Decider(policy, settings.classes)
        self.ask = RowActions(np.array([PREDICT]), np.array([0]), np.array([0.0]))
        for label in settings.classes:
            self.model.add_class(label)

    def judge(self, mail) -> Verdict:
        joint = self.model.joint_log_likelihood(mail)
        log_proba = np.array([[joint.get(label, math.nan) for label in self.model.classes]])
        normalise.call(log_proba)
        decided, unsure = self.decider.decide(log_proba, self.model.examples, self.ask)
        log_odds = log_proba[0, 1] - log_proba[0, 0]
        return Verdict(0.0 if math.isnan(log_odds) else log_odds, decided[0] == 1, unsure[0])

    def learn(self, mail, spam: bool) -> None:
        self.model.learn_one(mail, "spam" if spam else "ham")


class River:
    """`BagOfWords` and `MultinomialNB`, ranked by log-odds."""

    def __init__(self) -> None:
        self.words, self.model = feature_extraction.BagOfWords(), naive_bayes.MultinomialNB()

    def prepare(self, raw: bytes) -> dict[str, int]:
        return self.words.transform_one(mail_text(raw))

    def judge(self, mail) -> Verdict:
        joint = self.model.joint_log_likelihood(mail)
        log_odds = joint[True] - joint[False] if len(joint) == 2 else 0.0
        return Verdict(log_odds, log_odds > 0)

    def learn(self, mail, spam: bool) -> None:
        self.model.learn_one(mail, spam)


class VowpalWabbit:
    """Logistic, on the normalised set of words and pairs of the first 8,000 characters."""

    def __init__(self) -> None:
        from vowpalwabbit import Workspace

        self.model = Workspace("--loss_function logistic -b 22 --quiet")

    def prepare(self, raw: bytes) -> str:
        words = _WORD.findall(mail_text(raw)[:8000].lower())
        features = dict.fromkeys([*words, *map("_".join, pairwise(words))])
        return f"|w:{max(len(features), 1) ** -0.5:f} " + " ".join(features)

    def judge(self, mail) -> Verdict:
        log_odds = self.model.predict(mail)
        return Verdict(log_odds, log_odds > 0)

    def learn(self, mail, spam: bool) -> None:
        self.model.learn(f"{1 if spam else -1} {mail}")


class Bogofilter:
    """Debian's bogofilter with its default settings, one process for each call."""

    def __init__(self) -> None:
        memory = Path("/dev/shm")
        self.folder = tempfile.TemporaryDirectory(dir=memory if memory.is_dir() else None)
        self.command = ["bogofilter", "-C", "-d", self.folder.name]
        self.call(b"", "--db-transaction=no", "-n")  # Creates the word list.

    def call(self, given: bytes, *options: str) -> subprocess.CompletedProcess[bytes]:
        """Run the program. Its status is 0 for spam, 1 for ham, 2 for unsure and 3 for an error."""
        done = subprocess.run([*self.command, *options], input=given, capture_output=True)
        if done.returncode > 2:
            raise RuntimeError(done.stderr.decode())
        return done

    def prepare(self, raw: bytes) -> bytes:
        return raw

    def judge(self, mail) -> Verdict:
        done = self.call(mail, "-TT")
        return Verdict(float(done.stdout.split()[0]), done.returncode == 0, done.returncode == 2)

    def learn(self, mail, spam: bool) -> None:
        self.call(mail, "-s" if spam else "-n")


def installed_peers() -> dict[str, type[Filter]]:
    """The peers by name. Says which are missing."""
    peers: dict[str, type[Filter]] = {"river": River}
    if find_spec("vowpalwabbit"):
        peers["Vowpal Wabbit"] = VowpalWabbit
    else:
        print("Vowpal Wabbit is left out: pip install vowpalwabbit")
    if shutil.which("bogofilter"):
        peers["bogofilter"] = Bogofilter
    else:
        print("bogofilter is left out: install Debian's package")
    return peers
