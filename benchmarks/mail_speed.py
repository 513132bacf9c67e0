"""The CPU that mail and text cost with no broker: parse, tokenise, test, then train."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.naive_bayes import MultinomialNB

from benchmarks.support.harness import compare, cpu, data, figure, table
from benchmarks.support.mail_peers import (
    Bogofilter,
    Filter,
    corpus,
    installed_peers,
    mail_text,
    text_sets,
)
from stream_nb import DiscriminativeNB, MailFeatures, TextFeatures
from stream_nb.features.hashed import HashedFeatures
from stream_nb.features.message.identity import identity
from stream_nb.models.protocol import LEARN, RowActions

BATCH = 500
PEERS_SAMPLE = 1500


def batches(items: Sequence, labels: Sequence) -> list[tuple[Sequence, np.ndarray]]:
    starts = range(0, len(items), BATCH)
    return [(items[i : i + BATCH], np.array(labels[i : i + BATCH], int)) for i in starts]


def in_batches(features: HashedFeatures, items: Sequence, labels: Sequence) -> float:
    """As the service does it, from an empty model."""
    model = DiscriminativeNB()
    for label in range(max(labels) + 1):
        model.add_class(label)

    def work() -> None:
        for part, targets in batches(items, labels):
            lessons = RowActions(np.full(len(part), LEARN), targets, np.ones(len(part)))
            model.run(features.transform_batch(part), lessons)

    return cpu(work, len(items))


def one_by_one(features: HashedFeatures, items: Sequence, labels: Sequence) -> float:
    model = DiscriminativeNB()

    def work() -> None:
        for x, y in zip(map(features.transform_one, items), labels, strict=True):
            model.predict_proba_one(x)
            model.learn_one(x, y)

    return cpu(work, len(items))


def peer(kind: type[Filter], mails: list[bytes], spam: list[bool]) -> float:
    spam_filter = kind()

    def work() -> None:
        for mail, y in zip(map(spam_filter.prepare, mails), spam, strict=True):
            spam_filter.judge(mail)
            spam_filter.learn(mail, y)

    return cpu(work, len(mails))


def scikit_learn(read: Callable, items: Sequence, labels: Sequence) -> float:
    """Tests a whole batch, then trains on it, which is less than the others do."""
    vectoriser, model = HashingVectorizer(n_features=2**18, alternate_sign=False), MultinomialNB()

    def work() -> None:
        for part, targets in batches(items, labels):
            rows = vectoriser.transform(map(read, part))
            if hasattr(model, "classes_"):
                model.predict_proba(rows)
            model.partial_fit(rows, targets, classes=range(max(labels) + 1))

    return cpu(work, len(items))


def bogofilter_in_bulk(mails: list[bytes], spam: list[bool]) -> float:
    """Its own CPU, in three processes a batch: one to test, and one to train on each class."""
    bogofilter, before = Bogofilter(), getrusage(RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(i)) for i in range(len(mails))]
        for path, mail in zip(paths, mails, strict=True):
            path.write_bytes(mail)
        for part, targets in batches(paths, spam):
            for option, chosen in ("-TT", targets >= 0), ("-n", targets == 0), ("-s", targets == 1):
                names = b"".join(bytes(part[i]) + b"\n" for i in np.flatnonzero(chosen))
                bogofilter.call(names, "-b", option)
    after = getrusage(RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / len(mails) * 1e6


def ours(features: HashedFeatures, items: Sequence, labels: Sequence) -> dict[str, Callable]:
    for warm_up in in_batches, one_by_one:
        warm_up(features, items[:50], labels[:50])
    return {
        "stream-nb, in batches": partial(in_batches, features, items, labels),
        "stream-nb, one by one": partial(one_by_one, features, items, labels),
    }


def compare_on_mail(name: str) -> None:
    mails, spam = corpus(name)
    step = len(mails) // PEERS_SAMPLE
    sample = mails[::step], spam[::step]
    contenders = ours(MailFeatures(), mails, spam)
    for peer_name, kind in installed_peers().items():
        measure = bogofilter_in_bulk if kind is Bogofilter else partial(peer, kind)
        contenders[peer_name] = partial(measure, *sample)
    contenders["scikit-learn"] = partial(scikit_learn, mail_text, *sample)
    contenders["(identity alone)"] = lambda: cpu(lambda: [*map(identity, mails)], len(mails))
    compare(f"Mail, for each message: {name}", contenders)


def growth() -> None:
    """Ten times the size should cost at most ten times as much."""
    mails, _ = corpus("enron1")
    text, features, rows = b"".join(mails), MailFeatures(), []
    shapes = {
        "text": (b"Subject: long\n\n", text),
        "HTML": (b"Content-Type: text/html\n\n", text.replace(b"\n", b"<br class=a>&nbsp;")),
        "Chinese": (b"\n", (data() / "text/waimai_10k.csv").read_text("utf-8").encode("gb18030")),
        "header": (b"X-Long:", text.replace(b"\n", b"\n ")),
        "nested parts": (b"", b"Content-Type: multipart/mixed; boundary=b\n\n--b\n" * 1000),
    }
    sizes = [2500 * 10**power for power in range(5)]
    for shape, (head, body) in shapes.items():
        messages = [head + (body * (size // len(body) + 1))[:size] for size in sizes]
        costs = [
            min(cpu(partial(features.transform_one, raw)) for _ in range(3)) for raw in messages
        ]
        rows.append((shape, *map(figure, costs)))
    table("MailFeatures, us for a message of so many bytes", ("", *map(figure, sizes)), rows)


def main() -> None:
    for name in "spamassassin", "enron1":
        compare_on_mail(name)
    for name, pairs in text_sets().items():
        texts, labels = zip(*pairs[:6000], strict=True)
        peers = {"scikit-learn": partial(scikit_learn, str, texts, labels)}
        compare(f"Text, for each one: {name}", ours(TextFeatures(), texts, labels) | peers)
    growth()


if __name__ == "__main__":
    main()
