"""`explain`: the served verdict, the votes, and reasons that add up."""

import re

import orjson
import pytest

from stream_nb.config.settings import FeatureSettings
from stream_nb.engine.factory import build_engine
from stream_nb.engine.records.decoder import Decoder
from stream_nb.engine.records.redaction import Redactor
from stream_nb.engine.records.wrote_to import wrote_to
from stream_nb.errors import UserError
from stream_nb.models.registry import KINDS
from stream_nb.runtime.explanations.explanation import Explainer
from stream_nb.runtime.explanations.presentation import as_json, as_text
from stream_nb.runtime.explanations.question import about_id, about_message
from stream_nb.storage import codec
from tests.engine.test_votes import mail, trained
from tests.support.deployment import until
from tests.support.streams import Stream

SPAM = (
    b"From: Spam7 <spam7@a.example>\nSubject: spam1 \x1b[2Jspam2\nContent-Type: text/html\n\n"
    b'<p>Spam3, spam4 and ham5! <a href="https://www.shop.example/x">spam6</a>'
)


def explain(stream, what, user=None, from_snapshot=False):
    """Follow the stream's journal as the command does. Return the JSON and the text."""
    question = about_message(what, user) if isinstance(what, bytes) else about_id(what, user)
    explainer = Explainer(question, stream.recall, Decoder(stream.settings))
    engine = stream.engine if from_snapshot else build_engine(stream.settings)
    for change in map(codec.decode, () if from_snapshot else stream.changes):
        explainer.before_entry(engine, change)
        engine.apply(change)
    found = explainer.explain(engine)
    facts, text = orjson.loads(orjson.dumps(as_json(found))), as_text(found, 3)
    if facts["reasons"]:
        assert sum(it["weight"] for it in facts["reasons"]) == pytest.approx(facts["score"])
        *lines, total = map(float, re.findall(r"^ *([-+]?\d+\.\d\d)  ", text, re.M))
        assert sum(lines) == pytest.approx(total, abs=1e-6)
    assert all(line.isprintable() for line in text.split("\n"))
    return facts, text


def weights(facts):
    return {(it["kind"], it["name"]): it["weight"] for it in facts["reasons"]}


@pytest.fixture
def stream():
    stream = trained()
    stream.send({"mail": "\nhttp://www.shop.example", "label": "spam"})
    stream.send(wrote_to("ann", ["spam7@a.example"]))
    stream.send({"id": "m", "mail": SPAM, "user": "ann"})
    return stream


def test_reasons_are_whole_words_senders_and_links_that_add_up_to_the_served_score(stream):
    stream.send(*({"id": "m", "user": user, "label": "ham"} for user in ("bo", "\x1b[2J")))
    stream.send({"id": "m", "user": "bo", "label": "spam"})
    facts, text = explain(stream, "m")
    [served] = [it for it in stream.predictions if it["id"] == "m"]
    assert facts["served"]["proba"] == pytest.approx(served["proba"], rel=1e-5)
    assert (facts["model"], facts["user"], facts["label"]) == ("as_served", "ann", "spam")
    assert facts["score"] == pytest.approx(facts["served"]["score"], abs=0.05)
    assert [(it["user"], it["label"]) for it in facts["votes"]] == [
        ("\x1b[2J", "ham"),
        ("bo", "spam"),
    ]
    found = weights(facts)
    assert found["word", "spam3"] > 0 > found["word", "ham5"]
    assert found["link", "www.shop.example"] > 0
    assert found["user", "ann has written to this sender"] == pytest.approx(-2)
    assert ("sender", "From: Spam7 <spam7@a.example>") in found
    assert all(name.isalnum() for kind, name in found if kind == "word")
    assert "today" not in text


def test_it_says_when_it_has_only_todays_model(stream):
    then, _ = explain(stream, "m")
    stream.send({"id": "m", "label": "ham"})
    facts, text = explain(stream, "m", from_snapshot=True)
    assert (facts["model"], facts["served"]) == ("today", then["served"])
    assert facts["score"] < then["score"]
    assert "today's model" in text


def test_a_delivered_copy_finds_its_event_even_once_that_is_gone(stream):
    delivered = b"From ann\nReceived: by mx\n" + SPAM.replace(b"\n", b"\r\n")
    by_id, _ = explain(stream, "m")
    assert explain(stream, delivered)[0] == by_id
    stream.gone.add(len(stream.log) - 1)
    assert "no longer stored" in explain(stream, "m")[1]
    facts, _ = explain(stream, delivered, "ann")
    assert facts["served"] == by_id["served"]
    assert weights(facts)["word", "spam3"] > 0


def test_an_unknown_id_is_an_error_and_an_unknown_message_is_judged_today(stream):
    with pytest.raises(UserError, match="no event has the id 'x'"):
        explain(stream, "x")
    for unseen in [mail("spam", 99)["mail"].encode(), b"spam1 spam2\n", b'{"text": "spam1"}']:
        facts, _ = explain(stream, unseen)
        assert (facts["served"], facts["model"], facts["score"] > 0) == (None, "today", True)
    for bad in [b" \n", b"{no json", b'{"id": "x", "label": "spam"}']:
        with pytest.raises(UserError):
            explain(stream, bad)


def test_hashes_get_their_words_back_from_the_message():
    stream = trained()
    stream.send(Redactor("hashes", FeatureSettings()).record({"id": "m", "mail": SPAM}))
    hashed, text = explain(stream, "m")
    assert {kind for kind, _ in weights(hashed)} == {"hashed", "model"}
    assert "explain -" in text
    named, _ = explain(stream, SPAM)
    assert named["score"] == pytest.approx(hashed["score"])
    assert weights(named)["word", "spam3"] > 0


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_adds_up_to_its_log_odds(kind):
    params = {"spode": {"parent": "a"}, "bayesnet": {"parents": {}}}.get(kind, {})
    stream = Stream(model__kind=kind, model__params=params, classes=[])
    rows = [{"features": {"a": 1 + n % 3 + n % 7 / 20, "b": 1 + n % 2}} for n in range(60)]
    if kind in ("categorical", "bernoulli"):
        rows = [{"features": {"a": n % 3 // 2, "b": n % 2}} for n in range(60)]
    if kind == "adaptive":
        rows = [row | {"text": f"word{n % 3}"} for n, row in enumerate(rows)]
    stream.send(*(row | {"label": "xyz"[n % 3]} for n, row in enumerate(rows)))
    [served] = stream.send(rows[2] | {"id": 7})
    facts, _ = explain(stream, "7")
    assert facts["model"] == "as_served"
    odds = served["proba"][facts["for"]] / served["proba"][facts["against"]]
    assert 2.718281828 ** facts["score"] == pytest.approx(odds, rel=1e-3)
    assert any(name.startswith("a") for _, name in weights(facts))


@pytest.mark.parametrize("where", ["deployment", "on_sqlite"])
def test_the_command_explains_a_live_event(where, request):
    deployment = request.getfixturevalue(where)
    deployment.produce(*(mail(it, n) | {"label": it} for n in range(30) for it in ("ham", "spam")))
    learner = deployment.start("run").becomes("learner")
    until(lambda: learner.metric("stream_nb_events_total") == 60)
    deployment.produce(mail("spam", 99))
    until(lambda: learner.metric("stream_nb_events_total") == 61)
    shown = deployment.cli("explain", "spam99").stdout.decode()
    assert re.search(r"served +spam.*as it was then.*word +spam\d", shown, re.S)
