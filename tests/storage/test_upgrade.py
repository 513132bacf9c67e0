"""The first release's own code runs and writes, and this code takes over, as CHANGELOG.md says."""

import doctest
import subprocess

import numpy as np
import orjson
import pytest
from sklearn.metrics import roc_auc_score

from stream_nb import DiscriminativeNB, MailFeatures, TextFeatures
from stream_nb.sources.reader import read
from tests.models.test_discriminative import texts
from tests.support import release
from tests.support.deployment import until

TEXTS = {"ham": "minutes of the budget meeting", "spam": "cheap pills and a casino bonus"}
PROBES = ["cheap minutes", "the budget of a casino", "pills for the meeting"]


def labeled(count):
    return [
        {"id": f"{label}{n}", "text": f"{text} {n}", "label": label}
        for n in range(count)
        for label, text in TEXTS.items()
    ]


def probes(prefix):
    return [{"id": f"{prefix}{n}", "text": text} for n, text in enumerate(PROBES)]


def answers(deployment, prefix):
    def found():
        mine = {it["id"]: it["proba"] for it in deployment.read() if it["id"].startswith(prefix)}
        return len(mine) == len(PROBES) and [mine[name] for name in sorted(mine)]

    return until(found, pause=0.2)


def ranks(found):
    return sorted(range(len(found)), key=lambda n: found[n]["spam"])


def test_a_running_deployment_is_upgraded_and_loses_nothing(deployment, tmp_path):
    old = {"command": release.command()}
    learner = deployment.start("run", "--role", "learner", **old).becomes("learner", 250)
    scorer = deployment.start("run", "--role", "scorer", **old).becomes("scorer")
    deployment.produce(*labeled(30))
    deployment.produce({"id": "late", "label": "spam"}, to="labels")
    until(lambda: learner.metric("stream_nb_events_total") == 61)
    deployment.cli("model", "export", tmp_path / "export", **old)
    assert learner.stop() == 0
    deployment.produce(*probes("before"))  # Their handoffs wait for the next learner.
    before = answers(deployment, "before")

    deployment.settings["model__self_training"] = False  # Or each probe would change the next.
    new_scorer = deployment.start("run", "--role", "scorer")
    until(lambda: new_scorer.logged("Waiting for a learner"))
    learner = deployment.start("run", "--role", "learner").becomes("learner")
    assert "upgrade stream-nb" in scorer.last_words()
    new_scorer.becomes("scorer")
    deployment.produce(*probes("after"))
    after = answers(deployment, "after")
    # The counts are the same, but the release had its own slope, so only the order can agree.
    assert ranks(after) == ranks(before)
    pipeline = TextFeatures() | DiscriminativeNB.load(tmp_path / "export")
    assert ranks([pipeline.predict_proba_one(text) for text in PROBES]) == ranks(before)

    feedback = [{"id": "ham0", "label": "spam"}, {"id": "ham1", "forget": True}]
    deployment.produce(*feedback, {"id": "before0", "label": "spam"}, to="labels")
    deployment.produce({"id": "late", "text": "its label has waited"})
    until(lambda: learner.metric("stream_nb_events_total") == 61 + 6 + 4)
    assert deployment.inspect()["examples"] == {"ham": 28, "spam": 33}
    assert deployment.read("dead-letters") == []
    assert len(deployment.read()) == 60 + 6 + 1


TRAIN = """
import json, sys
from stream_nb import DiscriminativeNB, TextFeatures
pairs, model, features = json.load(sys.stdin), DiscriminativeNB(), TextFeatures()
model.learn_many(features.transform_batch([x for x, _ in pairs[:300]]), [y for _, y in pairs[:300]])
model.save(sys.argv[1])
print(sum(model.predict_one(features.transform_one(x)) == y for x, y in pairs[300:]))
"""


@pytest.mark.parametrize("classes", [2, 7])
def test_a_released_mail_model_is_as_good_as_it_was(tmp_path, classes):
    pairs, python = texts(800, classes=classes), release.command()[:-2]
    command, given = [*python, "-c", TRAIN, tmp_path / "model"], orjson.dumps(pairs)
    was_right = int(subprocess.run(command, input=given, capture_output=True, check=True).stdout)
    pipeline = TextFeatures() | DiscriminativeNB.load(tmp_path / "model")
    assert sum(pipeline.predict_one(x) == y for x, y in pairs[300:]) >= was_right - 5 > 400


TRAIN_ON_MAIL = """
import json, sys
from stream_nb import DiscriminativeNB, MailFeatures
pairs, model, features = json.load(sys.stdin), DiscriminativeNB(), MailFeatures()
model.learn_many(features.transform_batch([x for x, _ in pairs[::2]]), [y for _, y in pairs[::2]])
model.save(sys.argv[1])
asked = (model.predict_proba_one(features.transform_one(x))["spam"] for x, _ in pairs[1::2])
print(json.dumps([*asked]))
"""


def test_a_released_model_ranks_and_catches_real_spam_as_it_did(tmp_path, data):
    pairs = [(it["mail"].decode("latin-1"), it["label"]) for it in read([data / "enron2/index"])]
    command = [*release.command()[:-2], "-c", TRAIN_ON_MAIL, tmp_path / "model"]
    done = subprocess.run(command, input=orjson.dumps(pairs), capture_output=True, check=True)
    pipeline = MailFeatures() | DiscriminativeNB.load(tmp_path / "model")
    old = np.array(orjson.loads(done.stdout))
    new = np.array([pipeline.predict_proba_one(x)["spam"] for x, _ in pairs[1::2]])
    is_spam = np.array([y == "spam" for _, y in pairs[1::2]])
    assert 1 - roc_auc_score(is_spam, new) < 1.1 * (1 - roc_auc_score(is_spam, old))
    assert np.mean(new[is_spam] > 0.9) > np.mean(old[is_spam] > 0.9) - 0.03


def test_the_examples_of_the_released_docs_still_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, flags = release.checkout(), doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    pages = [folder / "README.md", *folder.glob("docs/*.md")]
    results = [doctest.testfile(str(page), False, optionflags=flags) for page in pages]
    assert sum(result.attempted for result in results) > 30
    assert sum(result.failed for result in results) == 0
