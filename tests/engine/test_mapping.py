"""Other teams' records, read by an `[input]` table."""

from collections import Counter

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.columnar import TEXT_KEY
from stream_nb.config.loader import load_settings
from stream_nb.engine.factory import restore_engine
from stream_nb.engine.records.decoder import Decoder
from stream_nb.engine.records.passed_headers import KEY_HEADER, passed_headers
from stream_nb.engine.records.record import Record, undecodable
from stream_nb.errors import UserError
from stream_nb.storage import codec
from stream_nb.transport.topics import json_topic
from tests.support.streams import Stream, settings_with

ORDERS = {
    "id": "@key",
    "text": ["order.note.subject", "order.note.body"],
    "features": {"zone": "order.ship_to.zone", "amount": "order.total"},
}
REVIEWS = {"id": "ref.order", "label": "@header.outcome", "user": "reviewer"}
ORDER = {"note": {"subject": "Late", "body": "Where?"}, "ship_to": {"zone": "EU"}, "total": 9.5}


def read(table, value, key=None, headers=None, **settings):
    """The message, or else the dead letter."""
    value = value if value is None or isinstance(value, bytes) else orjson.dumps(value)
    decoder, letters = Decoder(settings_with(input={"t": table}, **settings)), []
    messages = decoder.decode([Record("t", 0, 5, 0, value, headers, key)], letters, Counter())
    [found] = messages + letters
    return found


def test_a_mapped_record_is_the_same_event_as_our_own():
    own = {"id": "o1", "text": "Late\nWhere?", "features": {"zone": "EU", "amount": 9.5}}
    assert read(ORDERS, {"order": ORDER, "label": "theirs"}, b"o1")[1:] == read({}, own)[1:]


def test_a_missing_path_is_a_missing_value():
    event = read(ORDERS, {"order": {"note": {"body": "Where?"}, "ship_to": None, "total": 2}})
    assert (event.id, event.payload) == ("t:0:5", {"amount": 2, TEXT_KEY: "Where?"})


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("notes.0.body", "a"),
        ("$.notes[-1].body", "c"),
        ("notes.*.body", "a\nc"),
        ("notes[*].tags[*]", "x\ny"),
        ('"http.url"', "u"),
        ("by.0", "zero"),
        ("notes.7.body | title.0 | title", "T"),
        ("@key.k", "in the key"),
        ("@header.a.b", "the last"),
    ],
)
def test_paths(path, text):
    notes = [{"body": "a", "tags": ["x", "y"]}, None, {"body": "c"}]
    value = {"notes": notes, "http.url": "u", "by": {"0": "zero"}, "title": "T"}
    headers = [("a.b", b"the first"), ("a.b", b"the last")]
    assert read({"text": path}, value, b'{"k": "in the key"}', headers).payload == text


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ({"tag": "tags.*"}, {"tag=a": True, "tag=b": True}),
        (["size.w", "size.d"], {"size.w": 1}),
        ("size", {"w": 1, "h": 2.5}),
    ],
)
def test_features_from_a_list_or_an_object(features, expected):
    value = {"tags": ["a", "b"], "size": {"w": 1, "h": 2.5, "d": None}}
    assert read({"features": features}, value).payload == expected


@pytest.mark.parametrize(
    ("key", "key_format", "name"),
    [
        (b"41", None, "41"),
        ((300).to_bytes(8), "integer", 300),
        (b'"T-1"', "json", "T-1"),
        (b"\xca\xfe\x00", None, "cafe00"),
    ],
)
def test_a_key_as_the_id(key, key_format, name):
    assert read({"id": "@key", "text": "t", "key_format": key_format}, {"t": "a"}, key).id == name


@pytest.mark.parametrize(
    ("stated", "classes", "label"),
    [(b"refund", [], "refund"), (b"1", [], 1), (b"True", [], True), (b"1", ["1", "2"], "1")],
)
def test_a_label_in_a_header_gets_the_type_of_its_class(stated, classes, label):
    value = {"ref": {"order": 7.0}, "reviewer": 12}
    found = read(REVIEWS, value, headers=[("outcome", stated)], classes=classes)
    assert (found.id, found.user, found.label, type(found.label)) == (7, "12", label, type(label))


@pytest.mark.parametrize(("stated", "label"), [(False, False), (0, 0), (2.0, 2), ("", None)])
def test_a_label_in_json_keeps_its_type(stated, label):
    found = read({"text": "t", "label": "l", "user": "u"}, {"t": "a", "l": stated, "u": [1]})
    assert (found.label, type(found.label), found.user) == (label, type(label), None)


@pytest.mark.parametrize(
    ("table", "value", "detail"),
    [
        (ORDERS, {"other": 1}, "no payload at order.note.subject, order.note.body, order.ship_to"),
        (ORDERS, None, "no value, and so no payload at order.note.subject"),
        ({"features": {"k": "@key"}}, None, "no value, and so no payload at @key"),
        (ORDERS, {"order": {"note": {"body": 5}}}, "order.note.body is a number"),
        (ORDERS, {"order": {"total": {"net": 1}}}, "order.total is an object"),
        (ORDERS, {"order": {"total": [1]}}, "or order.total.* for all"),
        (ORDERS, b"\0\0\0\0\1\2", 'format = "avro"'),
        (REVIEWS, {"ref": {"order": 1}}, "no label at @header.outcome"),
        ({"id": "a", "label": "b"}, {"b": "x"}, "no id at a"),
        ({"id": "a", "label": "b"}, {"a": True, "b": "x"}, "a is a boolean"),
        ({"id": "a", "label": "b.*"}, {"a": 1, "b": ["x"]}, "b.* is a list"),
        ({"id": "@key.a", "text": "t"}, {"t": "a"}, "@key cannot be read"),
        ({"format": "text"}, b"caf\xe9", "@value is bytes, where text in UTF-8"),
    ],
)
def test_a_dead_letter_names_the_path(table, value, detail):
    assert detail in read(table, value, b"key").detail


def test_a_record_that_the_client_could_not_decode_says_so():
    assert "cannot decode" in read(ORDERS, None, headers=undecodable("bad checksum")).detail


@pytest.mark.parametrize("value", [None, b"\x08\x96 in no format of ours"])
def test_feedback_in_the_key_and_a_header_needs_no_value(value):
    found = read({"id": "@key", "label": "@header.is"}, value, b"a", [("is", b"spam")])
    assert (found.id, found.label, found.is_event) == ("a", "spam", False)


def test_plain_text_and_raw_mail():
    assert read({"format": "text", "id": "@key"}, "café".encode(), b"a").payload == "café"
    assert read({"format": "text", "id": "@key", "label": "@value"}, b"ham\n", b"a").label == "ham"
    mail = b"Subject: caf\xe9\n\nhi"
    assert read({"format": "mail", "id": "@key"}, mail, b"a").payload == mail
    assert read({"format": "mail"}, mail, headers=[("label", b"spam")]).label == "spam"


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 2**63) | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab0"), inner),
    max_leaves=5,
)
PATHS = st.lists(st.sampled_from("ab0*"), min_size=1, max_size=2).map(".".join)


@given(st.lists(JSON, max_size=20), st.lists(PATHS, min_size=5, max_size=5), st.binary(max_size=3))
def test_any_record_gets_one_prediction_or_one_dead_letter_or_is_feedback(values, paths, key):
    table = {"id": f"{paths[0]} | @key", "text": paths[1], "features": {"f": paths[2]}}
    table |= {"label": paths[3], "user": paths[4]}
    stream = Stream(input={"t": table}, model__kind="adaptive")
    records = stream.records(*map(orjson.dumps, values), topic="t")
    stream.log[:] = [record._replace(key=key) for record in records]
    stream.take(stream.engine.step(stream.log, 0, stream.recall))
    feedback = stream.engine.counts["feedback"]
    assert len(values) - feedback <= len(stream.predictions) + len(stream.letters) <= len(values)


def test_a_late_label_reads_its_event_again_by_the_mapping():
    tables = {"orders": ORDERS | {"id": "n"}, "reviews": REVIEWS}
    stream = Stream(input=tables, model__kind="adaptive", feedback__cache_megabytes=0)
    stream.send(*({"n": n, "order": ORDER} for n in range(3)), topic="orders")
    for outcome in (b"refund", b"fraud"):
        stream.send({"ref": {"order": "0"}}, topic="reviews", headers=[("outcome", outcome)])
    assert (stream.examples, stream.letters) == ({"fraud": 1}, [])
    assert stream.follower().snapshot_bytes == stream.snapshot_bytes


@pytest.mark.parametrize("together", [True, False])
def test_first_labels_outlast_a_change_of_the_mapping(together):
    before, after = ({"t": {"id": "n", "text": paths}} for paths in (["a"], ["a", "b"]))
    stream = Stream(input=before)
    stream.send(*({"n": n, "a": "cheap", "b": "pills"} for n in range(2)), topic="t")
    stream.send({"id": 0, "label": "ham"})
    stream.settings = Stream(input=after).settings
    stream.engine = restore_engine(stream.settings, codec.decode(stream.snapshot_bytes))
    labels = [{"id": n, "label": label} for n, label in [(0, "spam"), (1, "spam"), (1, "ham")]]
    for batch in [labels] if together else zip(labels):
        stream.send(*batch)
    assert (stream.examples, stream.reasons) == ({"ham": 1, "spam": 1}, ["event_gone"] * 2)
    assert stream.follower().snapshot_bytes == stream.snapshot_bytes


def test_tables_name_their_topics_and_choose_a_model_that_takes_features(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text(
        '[input.shop.orders]\nfeatures = { zone = "zone" }\n'
        '[input."shop.reviews"]\nid = "@key"\nlabel = "is"\n[challengers.rival]\n'
    )
    settings = load_settings(file, {"STREAM_NB_NAME": "n"})
    assert settings.topics.events == ["n.events", "shop.orders"]
    assert settings.topics.labels == ["n.labels", "shop.reviews"]
    assert settings.model.kind == settings.challengers["rival"].kind == "adaptive"


def test_nothing_is_written_to_a_mapped_topic():
    tables = {"input": {"orders": ORDERS, "reviews": REVIEWS}, "topics__events": "orders"}
    assert json_topic(settings_with(**tables)) == "stream-nb.labels"
    with pytest.raises(UserError, match="never written to"):
        json_topic(settings_with(**tables, topics__labels="reviews"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"input": {"t": {"txt": "a"}}}, "no setting input.t.txt: an .input. table has"),
        ({"input": {"t": {"text": "a..b"}}}, "setting input.t.text.0: 'a..b' is no path"),
        ({"input": {"t": {"text": "@header"}}}, "is no path"),
        ({"input": {"t": {"id": "@key"}}}, "map text, mail or features"),
        ({"input": {"t": {"format": "avro"}}}, "map text, mail or features"),
        ({"input": {"t": {"format": "text", "text": "a"}}}, "text has no fields"),
        ({"input": {"t": {"mail": "a", "text": "b"}}}, "one or the other"),
        ({"input": {"t": ORDERS}, "model__kind": "mixed"}, "only the adaptive model"),
        ({"input": {"t": ORDERS}, "challengers": {"b": {"kind": "mixed"}}}, "challengers.b.kind"),
        ({"input": {"oders": ORDERS}, "topics__events": "orders"}, r"input.oders. is not read"),
        ({"schema_registry__url": "https://me:horse@host"}, "^(?!.*horse).*move the login"),
        ({"schema_registry__url": "host:8081"}, "write it as http"),
    ],
)
def test_a_mistake_in_a_table_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        settings_with(**settings)


def test_the_key_and_the_tracing_headers_are_passed_on_and_no_others():
    tracing = [("traceparent", b"00-1-2-01"), ("X-B3-TraceId", b"3"), ("b3", b"4")]
    others = [("authorization", b"secret"), ("tracestate", None), ("baggage", b"x" * 9000)]
    records = [
        Record("mapped", 0, 0, 0, b"", others + tracing, b"a"),
        Record("own", 0, 0, 0, b"", None, b"a"),
        Record("own", 0, 0, 0, b"", None, b"customer"),
        Record("mapped", 0, 0, 0, b"", None, b"x" * 9000),
    ]
    assert passed_headers(records, [b"a"] * 4, {"mapped"}) == [
        [(KEY_HEADER, b"a"), *tracing],
        None,
        [(KEY_HEADER, b"customer")],
        None,
    ]
