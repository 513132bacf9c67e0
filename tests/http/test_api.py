import base64
from concurrent.futures import ThreadPoolExecutor

import orjson
import pytest

from stream_nb.engine.records.record import VERDICT_HEADER
from stream_nb.features.message.identity import identity
from stream_nb.http.http_server import HttpListener
from tests.support.clients.http_client import post
from tests.support.clients.spamd import lessons, mail, serving
from tests.support.deployment import until
from tests.support.streams import Stream

GOOD = {"id": "a", "text": "cheap pills", "label": "spam"}


@pytest.fixture
def stream():
    taught = Stream()
    taught.send(*lessons(), {"id": 7, "text": "lunch?"})
    return taught


@pytest.fixture
def api(stream):
    with serving(stream, HttpListener) as local:
        yield local


@pytest.fixture(scope="module")
def strict():
    """For requests that are refused, and so leave nothing behind."""
    taught = Stream()
    taught.send(*lessons())
    with serving(taught, HttpListener) as local:
        yield local


def stored(api, feedback, published=True):
    """Post feedback, and settle it as the publisher would."""
    with ThreadPoolExecutor() as pool:
        before, answer = len(api.outbox), pool.submit(post, api.port, "/feedback", feedback)
        until(lambda: len(api.outbox) == before + len(feedback), 10, 0.005)
        records = api.records()
        assert not answer.done()
        api.outbox.settle([published] * len(records))
        return answer.result(), records


def test_the_answer_is_the_prediction_that_the_service_then_publishes(api, stream):
    spam, ham = mail("spam"), mail("ham") + b"caf\xe9"
    events = [
        {"id": 1, "mail": spam.decode(), "user": "pat", "password": "hunter2"},
        {"mail_base64": base64.b64encode(ham).decode()},
        {"text": "cheap pills"},
    ]
    status, answers = post(api.port, "/predict", events)
    assert (status, [it["label"] for it in answers[:2]]) == (200, ["spam", "ham"])
    assert [it["id"] for it in answers[:2]] == [1, identity(ham)]
    stream.send(*({"mail": mail("spam", n), "label": "ham"} for n in range(100, 200)))
    for answer, record in zip(answers, api.records(), strict=True):
        [published] = stream.send(record.value, headers=[(VERDICT_HEADER, record.verdict)])
        assert published == {**answer, "source": published["source"]}
        assert b"hunter2" not in record.value


def test_one_record_gets_one_answer_and_clients_at_once_each_get_their_own(api):
    events = [{"id": n, "mail": mail(("ham", "spam")[n % 2], n).decode()} for n in range(60)]
    with ThreadPoolExecutor(8) as pool:
        answers = [it for _, it in pool.map(lambda it: post(api.port, "/predict", it), events)]
    assert [(it["id"], it["label"]) for it in answers] == [*enumerate(["ham", "spam"] * 30)]
    assert [post(api.port, path, []) for path in ("/predict", "/feedback")] == [(200, [])] * 2


def test_without_a_model_the_label_is_null_and_the_event_is_kept():
    with serving(None, HttpListener) as api:
        status, answer = post(api.port, "/predict", {"id": "a", "text": "lunch?"})
    assert (status, answer["label"], answer["unsure"], len(api.outbox)) == (200, None, True, 1)


def test_feedback_is_answered_once_it_is_safe_and_says_whether_its_event_is_known(api):
    post(api.port, "/predict", {"id": "just now", "text": "lunch?"})
    feedback = [{"id": name, "label": "ham", "user": 5} for name in ("7", "just now", "typo")]
    (status, answers), records = stored(api, feedback)
    assert (status, [it["known"] for it in answers]) == (200, [True, True, False])
    assert orjson.loads(records[-1].value) == {"id": "typo", "label": "ham", "user": "5"}
    assert stored(api, [{"id": 7, "forget": True}])[0][0] == 200
    assert post(api.port, "/feedback", {"id": "typo", "forget": True})[0] == 404
    assert stored(api, feedback, published=False)[0][0] == 503


@pytest.mark.parametrize(
    ("path", "record", "status", "field"),
    [
        ("/predict", {"txt": "lunch?"}, 400, "text"),
        ("/predict", {"text": 5}, 400, "text"),
        ("/predict", {"mail": []}, 400, "mail"),
        ("/predict", {"mail_base64": "no!"}, 400, "mail_base64"),
        ("/predict", {"features": {"a": {"b": 1}}}, 400, "features"),
        ("/predict", {"text": "a", "id": 1.5}, 400, "id"),
        ("/predict", {"text": "a", "label": "spma"}, 400, "label"),
        ("/predict", {"text": "a", "id": 1, "forget": True}, 400, "forget"),
        ("/predict", {"text": "a" * 1_000_000}, 413, "text"),
        ("/predict", "lunch?", 400, None),
        ("/feedback", {"id": 1, "text": "a"}, 400, "label"),
        ("/feedback", {"label": "ham"}, 400, "id"),
        ("/feedback", {"id": 1, "label": "Spam"}, 400, "label"),
        ("/feedback", {"id": 1, "label": ["ham"]}, 400, "label"),
        ("/feedback", {"id": 1, "forget": "yes"}, 400, "forget"),
        ("/feedback", {"id": "never seen", "forget": True}, 404, "id"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_one_bad_record_is_named_and_none_is_taken(strict, path, record, status, field):
    found, problem = post(strict.port, path, [GOOD, record, GOOD])
    assert (found, problem["field"], problem["record"]) == (status, field, 1)
    assert post(strict.port, path, record)[1] == {"error": problem["error"], "field": field}
    assert len(strict.outbox) == 0


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"{'text': 'a'}", 400),
        (b'{"text": "a"}\n{"text": "b"}', 400),
        (b'{"text": "caf\xe9"}', 400),
        (b"[" * 5000 + b"]" * 5000, 400),
        (orjson.dumps([GOOD] * 1001), 413),
        (b"[" + b"{}," * 600_000 + b"{}]", 413),
    ],
    ids=["empty", "quotes", "lines", "Latin-1", "deep", "long", "many values"],
)
def test_a_body_that_is_no_record_is_refused(strict, body, status):
    assert post(strict.port, "/predict", body)[0] == status


def test_an_internal_error_costs_one_answer_and_not_the_server(api, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(api.outbox, "put", None)
        assert post(api.port, "/predict", GOOD)[0] == 500
    assert post(api.port, "/predict", b"\xef\xbb\xbf" + orjson.dumps(GOOD))[0] == 200
