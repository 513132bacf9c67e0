"""Those whom a user has written to are that user's wanted senders."""

import pytest

from stream_nb.engine.factory import restore_engine
from stream_nb.engine.records.message import encode
from stream_nb.engine.records.wrote_to import wrote_to
from stream_nb.storage import codec
from tests.engine.test_votes import mail, trained

ANN, BOB = "ann@site.example", "bob@b.example"
NOTE = wrote_to(ANN, [f"<{BOB.upper()}>", "carl@c.example"])


@pytest.fixture
def stream():
    return trained(model__self_training=False)


def from_bob(number, user=ANN, fields="", label="ham", sender=f"Bob <{BOB}>"):
    return {"mail": fields + mail(label, number, sender)["mail"], "user": user}


def shift(stream, event):
    own, shared = stream.send(event, {"mail": event["mail"]})
    return round(own["log_odds"] - shared["log_odds"], 6)


@pytest.mark.parametrize("note", [NOTE, {"user": ANN, "wrote_to": [BOB]}])
def test_only_that_users_mail_from_that_sender_is_shifted_and_only_once(stream, note):
    stream.send(note, note)
    assert shift(stream, from_bob(100)) == -2
    assert shift(stream, from_bob(100, "eve")) == 0
    assert shift(stream, from_bob(100, sender="dan@b.example")) == 0


def test_it_is_no_event_or_label_and_leaves_no_address(stream):
    before = stream.engine.stats()
    assert stream.send(NOTE, {"user": ANN, "wrote_to": [BOB]}) == stream.letters == []
    after = stream.engine.stats()
    assert (after.counts, after.measures.events) == (before.counts, before.measures.events)
    assert (after.pending_feedback, after.model_version) == (0, before.model_version)
    assert BOB.encode() not in (encode(NOTE) + stream.changes[-1] + stream.snapshot_bytes).lower()


def test_batches_followers_and_snapshots_agree(stream):
    values = [from_bob(100), NOTE, NOTE, from_bob(100), NOTE]
    one_by_one = trained(model__self_training=False)
    before, after = stream.send(*values)
    assert after["log_odds"] == pytest.approx(before["log_odds"] - 2)
    assert [it for value in values for it in one_by_one.send(value)] == [before, after]
    restored = restore_engine(stream.settings, codec.decode(stream.snapshot_bytes))
    assert stream.snapshot_bytes == codec.encode(restored.snapshot())
    assert stream.snapshot_bytes == stream.follower().snapshot_bytes == one_by_one.snapshot_bytes


def test_it_passes_through_a_scorer(stream):
    scored = stream.follower().engine.score(stream.records(NOTE))
    assert not any(part.records() for part in scored.predictions)
    stream.send(*scored.handoffs, topic=stream.settings.topics.handoff)
    assert shift(stream, from_bob(100)) == -2


def test_a_report_of_spam_outweighs_writing_before_and_after(stream):
    stream.send(NOTE, from_bob(100) | {"label": "spam"}, NOTE)
    assert shift(stream, from_bob(101)) == 3


def test_a_forged_from_does_not_carry_spam_through(stream):
    stream.send(NOTE, {"user": ANN, "wrote_to": [ANN]})
    assert stream.send(from_bob(100, label="spam"))[0]["label"] == "spam"
    for field in ["Authentication-Results: mx; dmarc=fail", f"To: {BOB}", "List-Id: <a.b.example>"]:
        assert shift(stream, from_bob(101, fields=f"{field}\n")) == 0
    assert shift(stream, from_bob(102, sender=ANN)) == 0
    assert wrote_to("ann", [ANN], sender=ANN) is None


def test_a_bad_record_is_a_dead_letter(stream):
    bad = [BOB, ["bob"], [7], ["f" * 16], [BOB] * 1001]
    stream.send({"wrote_to": [BOB]}, *({"user": ANN, "wrote_to": it} for it in bad))
    assert stream.reasons == ["bad_field"] * 6
    assert not stream.engine.predictor.preferences
