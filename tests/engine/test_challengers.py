"""Further models in one engine: each must come out as it would have alone."""

import orjson
import pytest

from stream_nb import MultinomialNB, TextFeatures
from stream_nb.engine.challengers.promotion import objection_to
from stream_nb.engine.factory import restore_engine
from stream_nb.engine.records.message import Verdict
from stream_nb.engine.records.record import VERDICT_HEADER
from stream_nb.engine.records.wrote_to import wrote_to
from stream_nb.storage import codec
from tests.support.challengers import counts_of, examples_of, promote, promotion, restart
from tests.support.mixtures import stream_of, traffic
from tests.support.streams import Stream

RIVALS = {"a": {"kind": "adaptive"}, "d": {"kind": "discriminative"}, "g": {"kind": "gaussian"}}
HAM, SPAM = {"text": "lunch at noon", "label": "ham"}, {"text": "win a prize", "label": "spam"}


def with_rival(*values, main=None, **rival):
    stream = Stream(**main or {})
    stream.send(*values)
    return restart(stream, **main or {}, challengers={"rival": rival})


def test_each_model_ends_as_it_would_alone_and_the_predictions_are_the_serving_ones():
    own = {"a": RIVALS["a"], "d": RIVALS["d"] | {"features": {"pairs": False}}}
    together = restart(stream_of("multinomial"), challengers=own)
    values = traffic(together)
    together.send(*values)
    alone = {
        "main": stream_of("multinomial"),
        "a": stream_of("adaptive"),
        "d": stream_of("discriminative", features__pairs=False),
    }
    for name, stream in alone.items():
        stream.send(*values)
        assert counts_of(together, name) == counts_of(stream, "main")
        assert together.engine.stats().own_measures[name] == stream.engine.measures()
    assert together.predictions == alone["main"].predictions
    assert together.engine.measures() == alone["main"].engine.measures()


def test_batches_followers_and_restarts_agree_through_promotions():
    def run(size):
        stream = stream_of("multinomial")
        values = traffic(stream, 400)
        stream.send(*values[:100])
        restart(stream, challengers=RIVALS | {"c": {"start": "copy", "params": {"alpha": 3}}})
        records = stream.records(*values[100:200]) + promotion(stream, "a")
        records += stream.records(*values[200:300]) + promotion(stream, "g")
        records += stream.records(*values[300:350]) + promotion(stream, "main")
        records += stream.records(*values[350:])
        follower = restore_engine(stream.settings, codec.decode(stream.snapshot_bytes))
        for start in range(0, len(records), size):
            stream.take(stream.engine.step(records[start : start + size], 0, stream.recall))
            follower.apply(codec.decode(stream.changes[-1]))
        restored = restore_engine(stream.settings, codec.decode(stream.snapshot_bytes))
        assert {codec.encode(it.snapshot()) for it in (follower, restored)} == {
            stream.snapshot_bytes
        }
        return stream

    whole, single = run(1000), run(1)
    assert (whole.snapshot_bytes, whole.predictions) == (single.snapshot_bytes, single.predictions)
    for prediction in whole.predictions:
        offset = prediction["source"]["offset"]
        assert prediction["model"] == (
            "a" if 200 < offset < 301 else "g" if 301 < offset < 352 else "main"
        )


def test_features_that_models_share_are_made_once(monkeypatch):
    made, transform = [], TextFeatures.transform_batch
    monkeypatch.setattr(
        TextFeatures,
        "transform_batch",
        lambda it, texts: made.append(len(texts)) or transform(it, texts),
    )
    own = {"a": {}, "b": {"kind": "complement"}, "c": {"features": {"seed": 5}}}
    stream = restart(Stream(classes=[]), challengers=own)
    stream.send(HAM, SPAM, {"id": 1, **HAM}, {"id": 1, "label": "spam"})
    assert sum(made) == 2 * 5  # Two settings; the correction takes two rows.


def test_a_label_in_flight_teaches_a_new_challenger_but_is_not_scored_for_it():
    stream = with_rival(HAM, SPAM, {"id": 1, "text": "prize"}, {"id": 2, **HAM})
    stream.send({"id": 1, "label": "spam"}, {"id": 2, "label": "spam"})
    assert examples_of(stream) == {"main": {"ham": 1, "spam": 3}, "rival": {"spam": 2}}
    stats = stream.engine.stats()
    assert (stats.measures.scored, stats.own_measures["rival"].scored) == (3, 0)
    stream.send({"id": 1, "forget": True}, {"id": 3, **HAM})
    assert examples_of(stream)["rival"] == {"ham": 1, "spam": 1}
    assert stream.engine.stats().own_measures["rival"].cumulative.coverage == 1


def test_a_late_label_is_scored_on_what_was_served_and_on_each_models_own_prediction():
    stream = with_rival(*[HAM, SPAM] * 5, main={"classes": [], "decision__loss": {}})
    stream.send({**SPAM, "label": "ham"}, {**HAM, "label": "spam"})  # All that the rival knows.
    before = stream.engine.stats()
    [served] = stream.send({"id": 1, "text": "prize"})
    promote(stream, "rival")
    stream.send(*[{"text": "prize"}] * 3, {"id": 1, "label": "spam"})
    after = stream.engine.stats()

    def new_hits(old, new):
        return new.cumulative.confusion[1][1] - old.cumulative.confusion[1][1]

    assert (served["model"], served["label"]) == ("main", "spam")
    assert new_hits(before.measures, after.measures) == 1
    hits = {
        it: new_hits(before.own_measures[it], after.own_measures[it]) for it in ("main", "rival")
    }
    assert hits == {"main": 1, "rival": 0}


def test_a_front_ends_verdict_keeps_its_model_and_counts_for_no_models_own_measures():
    stream = with_rival(main={"classes": []})
    stream.send(HAM, SPAM)
    promote(stream, "rival")
    for number, model in enumerate(["main", "rival"]):
        header = Verdict("ham", False, 2, {"ham": -0.1, "spam": -2.0}, model).header()
        assert len(orjson.loads(header)) == 4 + number  # Release 0.1.0 reads only four.
        event = {"id": number, "text": SPAM["text"]}
        [published] = stream.send(event, headers=[(VERDICT_HEADER, header)])
        assert (published["model"], published["label"]) == (model, "ham")
    stream.send({"id": 0, "label": "spam"}, {"id": 1, "label": "spam"})
    stats = stream.engine.stats()
    assert stats.measures.cumulative.confusion[1] == (3, 0)
    assert {it.cumulative.confusion[1] for it in stats.own_measures.values()} == {(1, 2)}


@pytest.mark.parametrize("features", [{}, {"seed": 3}])
def test_behind_a_scorer_every_model_predicts_and_learns_as_it_would_without(features):
    own = {"challengers": {"rival": {"kind": "discriminative", "features": features}}}
    direct, behind = (restart(stream_of("multinomial"), **own) for _ in range(2))
    values = traffic(direct)
    direct.send(*values)
    scored = behind.engine.score(behind.records(*values))
    assert behind.send(*scored.handoffs, topic=behind.settings.topics.handoff) == []
    assert behind.engine.stats().own_measures == direct.engine.stats().own_measures
    assert counts_of(behind, "rival") == counts_of(direct, "rival")


def test_a_challenger_passes_over_what_it_cannot_read_and_is_not_promoted():
    stream = with_rival(kind="gaussian")
    stream.send(HAM, SPAM, {"features": {"x": 1.0}, "label": "ham"})
    assert stream.letters == [] and examples_of(stream)["rival"] == {"ham": 1}
    stream.send(*[{"text": "hello"}] * 5)
    assert "cannot read" in objection_to(stream.engine.models, "rival")
    assert objection_to(with_rival(HAM, SPAM, start="copy").engine.models, "rival") is None
    assert "nothing yet" in objection_to(with_rival(HAM, SPAM).engine.models, "rival")


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        *(
            (kind, {"alpha": 3, "prior_alpha": 2})
            for kind in ("multinomial", "complement", "bernoulli", "tan")
        ),
        ("mixed", {"alpha": 3, "ddof": 1, "variance_floor": 0.5}),
        ("aode", {"alpha": 3, "min_support": 9}),
        ("adaptive", {}),
        ("discriminative", {}),
    ],
)
def test_a_copy_is_the_model_that_its_parameters_would_have_made(kind, params):
    stream, alone = stream_of(kind), stream_of(kind, model__params=params)
    values = traffic(stream)
    stream.send(*values[:150])
    alone.send(*values[:150])
    restart(stream, challengers={"rival": {"start": "copy", "params": params}})
    promote(stream, "rival")
    for ours, theirs in zip(stream.send(*values[150:]), alone.send(*values[150:]), strict=True):
        assert ours["proba"] == pytest.approx(theirs["proba"])


def test_an_export_joins_whatever_the_order_of_its_classes(tmp_path):
    model, features = MultinomialNB(), TextFeatures()
    for text, label in [("ccc", "c"), ("bbb", "b")]:
        model.learn_one(features.transform_one(text), label)
    model.save(tmp_path / "rival.snb")
    events = [{"text": label * 3, "label": label} for label in "abd"]
    stream = with_rival(*events, main={"classes": []}, start=str(tmp_path / "rival.snb"))
    stream.send({"id": 1, "text": "eee", "label": "a"}, {"id": 1, "label": "e"})
    model.learn_one(features.transform_one("eee"), "e")
    promote(stream, "rival")
    stream.engine = restore_engine(stream.settings, codec.decode(stream.snapshot_bytes))
    [served] = stream.send({"text": "ccc"})
    assert served["proba"] == pytest.approx(model.predict_proba_one(features.transform_one("ccc")))
    assert examples_of(stream)["rival"] == {"b": 1, "c": 1, "e": 1}


def test_personal_senders_survive_a_promotion_and_the_way_back():
    def mail(sender, number):
        return f"From: {sender}\nMessage-ID: <{number}@x.test>\n\nlunch at noon".encode()

    def shifts():
        predictor, mails = stream.engine.predictor, [mail("list@x.test", 9), mail("bob@x.test", 9)]
        plain, own = (predictor.predict(mails, [user] * 2).log_proba for user in (None, "ann"))
        return ((own - plain) @ [-1, 1]).round(6).tolist()

    stream = with_rival(HAM, SPAM)
    stream.send(HAM, SPAM, wrote_to("ann", ["bob@x.test"]))
    stream.send(*({"mail": mail("list@x.test", n), "label": "spam", "user": "ann"} for n in (1, 2)))
    assert shifts() == [8, -2]
    for name in ("rival", "main"):
        promote(stream, name)
        assert shifts() == [8, -2]
