"""What front ends publish of a mail: less than all of it, with the same features and identity."""

import base64

import pytest

from stream_nb import MailFeatures
from stream_nb.config.settings import FeatureSettings
from stream_nb.engine.records.message import encode, parse
from stream_nb.engine.records.record import Record
from stream_nb.engine.records.redaction import Redactor
from stream_nb.features.message.identity import identity
from stream_nb.limits import SAFE_RECORD_BYTES
from stream_nb.storage import codec
from tests.engine.test_votes import mail, trained
from tests.features.test_identity import HEADER, LARGE, SENT
from tests.support.streams import Stream

SECRET = b"<p>confidential salaries"


def multipart(*parts, boundary=b"b", kind=b"mixed"):
    header = b"Content-Type: multipart/%b; boundary=%b\n\nPreamble" % (kind, boundary)
    return (b"\n--%b\n" % boundary).join([header, *parts]) + b"\n--%b--\nEpilogue\n" % boundary


PDF = b"Content-Type: application/pdf; name=a.pdf\n\n%PDF\0" + SECRET
ATTACHED = {
    "binary": multipart(b"\nHello", PDF, b"\nGoodbye"),
    "nested": multipart(multipart(b"\nHello", PDF, boundary=b"c"), PDF),
    "alone": PDF,
    "undeclared boundary": multipart(b"Content-Type: text/plain\n\nHi", PDF).replace(b"=b", b"=x"),
    "text": multipart(b"\nHello", b"Content-Type: text/csv; name=a.csv\n\n" + SECRET),
    "nameless text": multipart(b"\nHello", b"Content-Disposition: attachment\n\n" + SECRET),
    "html": multipart(b"\nHi", b"Content-Type: application/x; name=a.html\n\n" + SECRET),
    "message": multipart(b"\nHello", b"Content-Type: message/rfc822\n\nTo: a\n\n" + SECRET),
    "digest": multipart(b"\nTo: a\n\n" + SECRET, kind=b"digest"),
    "many parts": multipart(*[PDF] * 300),
}


def redacted(fields, keep="text", **features):
    return Redactor(keep, FeatureSettings(**features)).record(fields)


@pytest.mark.parametrize("keep", ["text", "hashes"])
@pytest.mark.parametrize("name", [*ATTACHED, *LARGE])
def test_no_attachment_is_published_and_features_and_identity_stay(name, keep):
    raw = LARGE.get(name) or (HEADER + ATTACHED[name]).replace(b"\n", b"\r\n")
    fields = redacted({"mail": raw}, keep=keep)
    assert SECRET not in fields.get("mail", b"")
    value = encode(fields)
    assert len(value) < SAFE_RECORD_BYTES
    short, whole = (parse(Record("", 0, 0, 0, it)) for it in (value, {"mail": raw}))
    hashed = short.payload
    ids = (MailFeatures().transform_one(hashed) if isinstance(hashed, bytes) else hashed).ids
    assert ids.tolist() == MailFeatures().transform_one(raw).ids.tolist()
    assert short.digest == whole.digest
    assert redacted(fields, keep=keep) == fields


def test_mail_stays_readable_and_needs_no_hashes_unless_an_attachment_gave_features():
    assert redacted({"mail": SENT}) == {"mail": SENT}
    for name in ["binary", "nested", "undeclared boundary"]:
        assert redacted({"mail": ATTACHED[name]}).keys() == {"mail", "mail_identity"}
    assert len(encode(redacted({"mail": LARGE["an attachment"]}))) < 1000
    assert b"Hello" in redacted({"mail": ATTACHED["text"]})["mail"]
    assert redacted({"mail": PDF}, keep="all") == {"mail": PDF}


@pytest.mark.parametrize("keep", ["text", "hashes"])
def test_predictions_reports_and_preferences_are_those_of_whole_mail(keep):
    whole, short = (trained(feedback__cache_megabytes=0) for _ in range(2))
    spam, other = (mail("spam", n)["mail"].encode() for n in (100, 101))
    raw = spam.replace(b"\n\n", b"\n" + ATTACHED["text"] + b"\n", 1)
    for stream, cut in (whole, dict), (short, lambda it: redacted(it, keep=keep)):
        stream.send(cut({"id": identity(raw), "mail": raw, "user": "ann"}))
        stream.send(cut({"text": "something else"}))
        stream.send({"id": identity(raw), "mail": b"Status: RO\n" + raw, "label": "ham"})
        stream.send(cut({"id": identity(raw), "mail": raw, "label": "spam", "user": "ann"}))
        stream.send(cut({"mail": other, "user": "ann"}))
    assert short.predictions == whole.predictions
    assert short.predictions[-2]["repeat"]
    assert short.letters == []
    assert short.follower().snapshot_bytes == short.snapshot_bytes


def test_with_hashes_no_text_is_stored_anywhere():
    stream, text = Stream(model__kind="adaptive", decision__reasons=5), SECRET.decode()
    events = [
        {"mail": SENT + SECRET, "label": "ham", "subject": text},
        {"mail_base64": base64.b64encode(SECRET).decode(), "label": "spam"},
        {"text": text, "features": {"size": 3}, "label": "ham"},
        {"text": text, "label": "third"},
        {"text": text, "mail": None, "hashed_features": None},
    ]
    records = stream.records(*(redacted(it, keep="hashes") for it in events))
    scored = stream.engine.score(records)
    assert len(stream.take(stream.engine.step(records, 0, stream.recall))) == 4
    assert sum(len(it.records()) for it in scored.predictions) == 4
    assert stream.reasons == ["bad_label"]
    stored = [*stream.changes, stream.snapshot_bytes, *scored.handoffs]
    assert "salaries" not in repr([stream.log, stream.letters, stream.predictions, stored])
    assert codec.decode(scored.handoffs[0])["messages"]


def test_hashes_of_other_settings_or_of_another_form_are_dead_letters():
    stream, good = Stream(), redacted({"text": "a"}, keep="hashes")["hashed_features"]
    stream.send(redacted({"text": "a"}, keep="hashes", seed=1))
    bad = [7, {}, good | {"ids": "AAA="}, good | {"sender": ["1"]}]
    stream.send(*({"hashed_features": it} for it in bad), {"mail": "a", "mail_identity": 7})
    assert stream.reasons == ["bad_example"] + ["bad_field"] * 5
