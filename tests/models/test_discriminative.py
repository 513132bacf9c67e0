import math
import random

import numpy as np
import pytest
from river import checks
from sklearn.metrics import roc_auc_score

from stream_nb import DiscriminativeNB, MailFeatures, MultinomialNB, TextFeatures
from stream_nb.engine.decisions.policy import Decider, Policy
from stream_nb.errors import BadExampleError
from stream_nb.examples import HashedRows
from stream_nb.models.protocol import LEARN, ORIGIN, PREDICT, UNLEARN
from stream_nb.storage import codec
from tests.support.models import assert_agree, lessons, stored, stream, taught

FEATURES = TextFeatures(pairs=False, grams=False)


def texts(size, seed=0, classes=2):
    """Texts whose words are mostly common to all classes, and otherwise lean to their own."""
    chance = random.Random(seed)

    def word(c):
        topic = c if chance.random() < 0.8 else chance.randrange(classes)
        common = chance.random() < 0.7
        return f"{'c' if common else topic}w{int(chance.paretovariate(0.3)) % 3000}"

    labels = [chance.randrange(classes) for _ in range(size)]
    return [(" ".join(word(c) for _ in range(60)), c) for c in labels]


def tokens(pairs):
    return [(FEATURES.transform_one(text), y) for text, y in pairs]


def with_classes(*labels, **params):
    model = DiscriminativeNB(**params)
    for label in labels:
        model.add_class(label)
    return model


def test_it_passes_rivers_checks():
    checks.check_estimator(DiscriminativeNB())


def test_the_first_two_examples_give_the_documented_score():
    model = taught(DiscriminativeNB(half_life=None), [({"a": 1}, "x"), ({"b": 1}, "y")])
    count = 0.5 * 64 * 2**-0.4
    score = 2**-0.6 * math.log(1 + count)
    joint = model.joint_log_likelihood({"a": 1})
    assert joint["x"] - joint["y"] == pytest.approx(2.4 * score)


def test_an_example_that_was_already_clear_is_not_counted():
    pairs = texts(30) * 20
    rows = FEATURES.transform_batch([text for text, _ in pairs])
    model = with_classes(0, 1)
    counted = model.run(rows, lessons([LEARN] * 600, [y for _, y in pairs])).counted
    assert counted[0] == 0.5
    assert counted[:30].all()
    assert not counted[-30:].any()
    assert model.examples.sum() == 600


@pytest.mark.parametrize("classes", [2, 7])
def test_it_learns_any_number_of_classes(classes):
    pairs = tokens(texts(700, classes=classes))
    model = taught(DiscriminativeNB(), pairs[:500])
    assert np.mean([model.predict_one(x) == y for x, y in pairs[500:]]) > 0.95


def test_repeating_a_feature_does_not_make_it_falsely_certain():
    chance = random.Random(0)
    copies = [{f"{side}{i}": 1 for i in range(30)} for side in "ab"]
    sides = [chance.randrange(2) for _ in range(2000)]
    pairs = [(copies[side], side ^ (chance.random() < 0.25)) for side in sides]
    assert taught(MultinomialNB(), pairs).predict_proba_one(copies[1])[1] > 0.999
    assert 0.6 < taught(DiscriminativeNB(), pairs).predict_proba_one(copies[1])[1] < 0.9


def test_a_site_that_reports_only_spam_does_not_reject_its_ham():
    pairs = tokens(texts(6000))
    model = taught(DiscriminativeNB(), pairs[:60])
    taught(model, [(x, y) for x, y in pairs[60:5500] if y == 1])
    rejected = [
        [model.predict_proba_one(x)[1] > 0.9 for x, y in pairs[5500:] if y == c] for c in (0, 1)
    ]
    assert np.mean(rejected[0]) < 0.01
    assert np.mean(rejected[1]) > 0.5


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("size", [100, 2000])
def test_one_class_after_the_other_does_not_call_everything_the_second(first, size):
    pairs = tokens(texts(size + 600))
    model = taught(DiscriminativeNB(), sorted(pairs[:size], key=lambda pair: pair[1] != first))
    for c in (0, 1):
        proba = np.array([model.predict_proba_one(x)[c] for x, y in pairs[size:] if y == c])
        assert np.mean(proba < 0.1) < 0.01
        assert np.mean(proba > 0.5) > 0.8


def test_many_classes_can_be_learned_one_by_one():
    pairs = tokens(texts(2000, classes=7))
    model = taught(DiscriminativeNB(), sorted(pairs[:1500], key=lambda pair: pair[1]))
    assert np.mean([model.predict_one(x) == y for x, y in pairs[1500:]]) > 0.95


def test_a_correction_changes_the_verdict():
    pairs = tokens(texts(500))
    model = taught(DiscriminativeNB(), pairs)
    newsletter = FEATURES.transform_one(texts(1, seed=5)[0][0] + " choir notes for all members")
    verdict = model.predict_one(newsletter)
    taught(model, [(newsletter, 1 - verdict)] * 2)
    assert model.predict_one(newsletter) != verdict


def test_old_evidence_fades_so_that_a_long_history_does_not_freeze_it():
    chance = random.Random(0)
    noise = [({"a": 1}, chance.randrange(2)) for _ in range(3000)]
    fading, frozen = (
        taught(DiscriminativeNB(half_life=half_life), noise + [({"a": 1}, 1), ({"b": 1}, 0)] * 100)
        for half_life in (20, None)
    )
    assert fading.predict_proba_one({"a": 1})[1] > 0.95 > frozen.predict_proba_one({"a": 1})[1]


@pytest.mark.parametrize("half_life", [100_000, 1])
def test_a_batch_equals_its_rows_one_by_one(half_life):
    pairs = stream("multinomial", 400)
    batch = DiscriminativeNB(half_life=half_life)
    batch.learn_many([x for x, _ in pairs], [y for _, y in pairs])
    assert stored(batch) == stored(taught(DiscriminativeNB(half_life=half_life), pairs))


@pytest.mark.parametrize("order", [lambda _: 0, lambda pair: pair[1]], ids=["mixed", "grouped"])
@pytest.mark.parametrize("classes", [2, 3])
def test_replay_reaches_the_very_state_of_run(order, classes):
    chance, pairs = random.Random(0), sorted(texts(300, classes=classes), key=order)
    ran, replayed = with_classes(*range(classes)), with_classes(*range(classes))
    for start in range(0, 300, 100):
        given, targets = zip(*pairs[start : start + 100], strict=True)
        actions = np.array(chance.choices([LEARN, PREDICT, UNLEARN], [8, 2, 1], k=100))
        weights, origins = np.where(actions == UNLEARN, 0.1, 1), np.zeros(100, ORIGIN)
        origins["serial"] = start + 1 + np.arange(100)
        trace = ran.run(
            FEATURES.transform_batch(given), lessons(actions, targets, weights), origins
        )
        kept, is_needed = np.flatnonzero(actions), (trace.counted > 0) | origins["needed"]
        rows = FEATURES.transform_batch([given[i] if is_needed[i] else "" for i in kept])
        lesson = lessons(actions[kept], np.array(targets)[kept], trace.counted[kept])
        replayed.replay(rows, lesson, ran.tuning(), origins[kept])
        assert stored(replayed) == stored(ran)


@pytest.mark.parametrize(
    "pairs",
    [stream("multinomial", 80), tokens(texts(80)), tokens(sorted(texts(80), key=lambda p: p[1]))],
    ids=["dicts", "text", "grouped"],
)
def test_unlearning_restores_the_predictions(pairs):
    model, untouched = taught(DiscriminativeNB(), pairs), taught(DiscriminativeNB(), pairs[:70])
    model = DiscriminativeNB.from_state(codec.decode(stored(model)))
    for x, y in pairs[70:]:
        model.unlearn_one(x, y)
    assert_agree(model, untouched, [x for x, _ in pairs])
    assert model.examples.tolist() == untouched.examples.tolist()


@pytest.mark.parametrize(("x", "y"), [({"a": 1}, "y"), ({"c": 1}, "x"), ({"a": 1}, "z")])
def test_what_was_not_learned_cannot_be_unlearned(x, y):
    model = taught(DiscriminativeNB(), [({"a": 1}, "x"), ({"b": 1}, "y")])
    before = stored(model)
    with pytest.raises(BadExampleError, match="not among those lately learned"):
        model.unlearn_one(x, y)
    assert stored(model) == before


def test_a_model_from_the_service_can_learn_and_unlearn():
    model, x = with_classes(0, 1), FEATURES.transform_one("tea cake")
    model.run(FEATURES.transform_batch(["tea", "cake"]), lessons([LEARN] * 2, [0, 1]))
    before = model.predict_proba_one(x)
    taught(model, [(x, 1)]).unlearn_one(x, 1)
    assert model.predict_proba_one(x) == pytest.approx(before)


def test_a_restored_model_goes_on_as_the_original_does():
    pairs = stream("multinomial", 200)
    model = taught(DiscriminativeNB(), pairs[:100])
    restored = DiscriminativeNB.from_state(codec.decode(stored(model)))
    assert stored(taught(restored, pairs[100:])) == stored(taught(model, pairs[100:]))


def test_a_merged_model_knows_what_each_did():
    one = taught(DiscriminativeNB(), [({"a": 1}, "x"), ({"b": 1}, "y")])
    other = taught(DiscriminativeNB(), [({"c": 1}, "z"), ({"d": 1}, "x")])
    assert_agree(DiscriminativeNB().merge(other), other, [{"c": 1}, {"d": 2}])
    assert [one.merge(other).predict_one({name: 1}) for name in "abcd"] == [*"xyzx"]


def test_the_pulls_add_up_to_the_log_odds():
    pairs = [("cheap watches", "spam"), ("choir practice", "ham")]
    model, x = (
        taught(DiscriminativeNB(), tokens(pairs)),
        FEATURES.transform_one("cheap choir watches"),
    )
    pulls, joint = dict(model.explain_one(x)), model.joint_log_likelihood(x)
    assert pulls["cheap"] > 0 > pulls["choir"]
    assert sum(pulls.values()) == pytest.approx(joint["spam"] - joint["ham"])


def test_huge_weights_and_empty_rows_give_probabilities():
    x, y = FEATURES.transform_one(texts(1)[0][0]), FEATURES.transform_one("other")
    model = taught(DiscriminativeNB(), [(x, 0), (y, 1)], w=1e50)
    assert model.predict_proba_one(x)[0] == pytest.approx(1)
    empty = HashedRows(np.zeros(2, np.int64), np.zeros(0, np.uint32))
    assert model.predict_proba_many(empty)[0] == pytest.approx([0.5, 0.5])


def corpus(folder):
    lines = [line.split() for line in (folder / "index").read_text().splitlines()]
    mails = [(folder / path).read_bytes() for _, path in lines]
    return mails, np.array([label == "spam" for label, _ in lines])


@pytest.mark.parametrize(("name", "bound"), [("spamassassin", 0.095), ("enron1", 0.166)])
def test_real_mail_is_ranked_twice_as_well_as_by_the_best_peer(data, name, bound):
    mails, spam = corpus(data / name)
    rows, lesson = MailFeatures().transform_batch(mails), lessons([LEARN] * len(spam), spam)
    log_proba = with_classes(0, 1).run(rows, lesson).log_proba
    # The service's own odds, which differ from the model's while a class has no example.
    Decider(Policy((0, 1), min_examples=20), (0, 1)).decide(log_proba, np.zeros(2, int), lesson)
    log_odds = np.nan_to_num(log_proba[:, 1] - log_proba[:, 0])
    assert 100 * (1 - roc_auc_score(spam, log_odds)) < bound


@pytest.mark.parametrize("name", ["spamassassin", "enron1"])
def test_a_folder_of_each_class_makes_a_good_filter_in_either_order(data, name):
    (mails, spam), features = corpus(data / name), MailFeatures()
    judged, truth = features.transform_batch(mails[1::2]), spam[1::2]
    for first in (False, True):
        order = sorted(range(0, len(spam), 2), key=lambda i: spam[i] != first)
        model, rows = with_classes(0, 1), features.transform_batch([mails[i] for i in order])
        model.run(rows, lessons([LEARN] * len(order), spam[order]))
        rejected = model.predict_proba_many(judged)[:, 1] > 0.9
        assert rejected[~truth].mean() < 0.01
        assert rejected[truth].mean() > 0.8
