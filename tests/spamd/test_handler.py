import gc
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import orjson
import pytest

from stream_nb.engine.records.record import VERDICT_HEADER
from stream_nb.features.message.identity import identity
from stream_nb.limits import SAFE_RECORD_BYTES
from tests.support.clients import spamd
from tests.support.clients.spamd import answer, connect, lessons, mail, request, serving
from tests.support.streams import Stream

SPAM, HAM = mail("spam"), mail("ham")
LEARN = request("TELL", SPAM, "Message-class: spam", "Set: local")


@pytest.fixture
def spamc(program, local):
    return partial(spamd.spamc, program, local.port)


def test_spamc_checks(spamc):
    for message, status, symbols in ((SPAM, 1, b"STREAM_NB_SPAM"), (HAM, 0, b"STREAM_NB_HAM")):
        done = spamc("-c", stdin=message)
        score, threshold = map(float, done.stdout.split(b"/"))
        assert (done.returncode, score >= threshold, threshold) == (status, status, 5)
        assert spamc("-y", stdin=message).stdout == symbols
        assert symbols in spamc("-R", stdin=message).stdout
        assert (symbols in spamc("-r", stdin=message).stdout) == status
    assert spamc("-K", stdin=b"").stdout == b"SPAMD/1.5 0\n"


@pytest.mark.parametrize("options", [[], ["--headers"]])
@pytest.mark.parametrize("blank", [b"\n\n", b"\r\n\r\n", b"\n\r\n"])
def test_spamc_rewrites(spamc, options, blank):
    message = SPAM.replace(b"\n\n", blank) + b"\nmore\n"
    done = spamc("-x", "-E", *options, stdin=b"X-Spam-Status: No\n" + message)
    assert done.returncode == 1
    assert re.fullmatch(rb"(X-Spam-.*\n){4}" + re.escape(message), done.stdout)
    assert done.stdout.startswith(b"X-Spam-Flag: YES\nX-Spam-Status: Yes, score=")


def test_the_answer_fits_the_pattern_with_which_exim_reads_it(local):
    found = local.ask("REPORT", SPAM, "User: nobody", version="1.2")
    assert re.fullmatch(rb"SPAMD/1\.1 0 EX_OK\r\nSpam: True ; [\d.]+ / 5\.0\r\n\r\n\S.*\n", found)


def test_the_status_fits_the_pattern_with_which_rspamd_reads_it(local):
    found = local.ask("HEADERS", SPAM)
    assert re.search(
        rb"X-Spam-Status: \S+, score=[-\d.]+\s.*tests=STREAM_NB_SPAM\sautolearn", found
    )
    assert found.endswith(b"Subject: spam 0\n\n")


def test_reasons_in_a_report_stay_text():
    stream = Stream(decision__reasons=50, model__kind="discriminative")
    message = "Subject: é\n\nünï\x1b[2J\rX: y\n".encode()
    stream.send(*lessons(), {"mail": message, "label": "spam"})
    with serving(stream) as local:
        lines = local.ask("REPORT", message).partition(b"\r\n\r\n")[2].decode("ascii").split("\n")
    assert len(lines) > 5
    assert all(line.isprintable() for line in lines)


def test_feedback_is_scored_against_the_verdict_that_was_served(stream, local):
    assert b"Spam: True" in local.ask("CHECK", SPAM)
    stream.send(*({"mail": mail("spam", n), "label": "ham"} for n in range(100, 200)))
    assert b"Spam: False" in local.ask("CHECK", mail("spam", 500))
    key, value, verdict, _ = local.records()[0]
    (prediction,) = stream.send(value, headers=[(VERDICT_HEADER, verdict)])
    assert (prediction["id"], prediction["label"]) == (identity(SPAM), "spam")
    assert (key.decode(), prediction["model_version"]) == (identity(SPAM), 50)


@pytest.mark.parametrize("model", ["none", "empty", "broken"])
def test_mail_gets_through_when_it_cannot_be_judged(model, stream):
    source = None if model == "none" else Stream()
    if model == "broken":
        source.engine.predictor.classifier = None
    with serving(source) as local:
        found = local.ask("PROCESS", b"X-Spam-Flag: YES\n" + SPAM)
        _, value, verdict, _ = local.records()[0]
    assert b"Spam: False ; 0.0 / 5.0" in found and b"NOT_JUDGED" in found
    assert found.endswith(SPAM) and b"X-Spam-Flag" not in found
    assert stream.send(value, headers=[(VERDICT_HEADER, verdict)])[0]["label"] is None


def nested(depth):
    part = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"
    return b"".join(part % (level, level) for level in range(depth)) + SPAM


@pytest.mark.parametrize(
    "make",
    [
        lambda: SPAM + (b"\xe9" * 76 + b"\n") * 330_000,
        lambda: b"X-Long: " + b"a " * 500_000 + b"\n" + SPAM,
        lambda: nested(1000),
        lambda: b"",
    ],
    ids=["25 MB", "long header", "nested", "empty"],
)
def test_awkward_messages_are_judged_and_fit_in_a_record(make, stream, local):
    message = make()
    found = local.ask("PROCESS", message)
    assert re.search(rb"tests=STREAM_NB_(HAM|SPAM)", found[:300]) and found.endswith(message)
    value = local.records()[0].value
    assert len(value) <= SAFE_RECORD_BYTES
    assert stream.send(value)[0]["id"] == identity(message)


def test_tell_is_acknowledged_only_once_published_and_stays_behind_its_message(local):
    local.ask("CHECK", SPAM)
    client = connect(local.port, LEARN)
    assert local.ask("PING") == b"SPAMD/1.5 0 PONG\r\n"
    client.settimeout(0.2)
    with pytest.raises(TimeoutError):
        client.recv(1)
    assert [orjson.loads(it.value).get("label") for it in local.records()] == [None, "spam"]
    local.outbox.settle([True, True])
    client.settimeout(60)
    assert answer(client) == b"SPAMD/1.1 0 EX_OK\r\nDidSet: local\r\n\r\n"


@pytest.mark.parametrize(("kind", "label"), [("report", "spam"), ("revoke", "ham")])
def test_spamc_reports_and_revokes_as_it_learns(spamc, local, kind, label):
    with ThreadPoolExecutor() as pool:
        done = pool.submit(spamc, "-C", kind, "-u", "pat", stdin=SPAM)
        [record] = local.records()
        local.outbox.settle([True])
    event = {"id": identity(SPAM), "mail": SPAM.decode(), "label": label, "user": "pat"}
    assert orjson.loads(record.value) == event
    assert done.result().stdout == b"Message successfully reported/revoked\n"


def test_a_report_teaches_the_messages_that_it_forwards(spamc, local):
    with ThreadPoolExecutor() as pool:
        done = pool.submit(spamc, "-L", "spam", stdin=spamd.forwarding(SPAM, HAM))
        records = []
        while len(records) < 2:
            records += (taken := local.records())
            local.outbox.settle([True] * len(taken))
    assert [orjson.loads(it.value)["id"] for it in records] == [identity(SPAM), identity(HAM)]
    assert done.result().stdout == b"Message successfully un/learned\n"


def test_only_a_known_message_can_be_forgotten(spamc, local):
    done = spamc("-L", "forget", stdin=SPAM)
    assert (done.returncode != 0, done.stdout, len(local.outbox)) == (True, b"", 0)
    assert f"autolearn=no id={identity(SPAM)}\n".encode() in spamc(stdin=SPAM).stdout
    local.outbox.settle([True])
    for known in (SPAM, mail("ham", 1)):  # One was just served, and the other is in the ledger.
        client = connect(local.port, request("TELL", known, "Remove: local"))
        assert [orjson.loads(it.value) for it in local.records()] == [
            {"id": identity(known), "forget": True}
        ]
        local.outbox.settle([True])
        assert b"DidRemove: local" in answer(client)


def test_tell_from_elsewhere_fails_in_spamc(program, stream):
    with serving(stream, tell_from="127.0.0.2") as local:
        assert spamd.spamc(program, local.port, "-L", "ham", stdin=SPAM).returncode != 0
        assert local.counts.requests == {("tell", "forbidden"): 1}
        assert len(local.outbox) == 0


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (SPAM, ["Set: local"]),
        (SPAM, ["Set: local", "Message-class: junk"]),
        (SPAM, ["Set: local", "Remove: local", "Message-class: ham"]),
        (b"\n", ["Set: local", "Message-class: ham"]),
    ],
)
def test_a_muddled_tell_teaches_nothing(local, body, headers):
    assert local.ask("TELL", body, *headers).startswith(b"SPAMD/1.0 76 ")
    assert len(local.outbox) == 0


def test_a_full_backlog_costs_records_but_no_verdicts(stream):
    with serving(stream, backlog=2000) as local:
        assert all(b"Spam: True" in local.ask("CHECK", SPAM) for _ in range(10))
        assert spamd.ask(local.port, LEARN).startswith(b"SPAMD/1.0 69 ")
    assert 0 < local.counts.backlog_bytes <= 2000
    assert local.counts.unpublished == 10 - len(local.outbox)


def test_the_backlog_takes_no_more_memory_than_it_counts(local):
    local.ask("CHECK", SPAM)
    tracemalloc.start()
    for _ in range(200):
        local.ask("CHECK", SPAM)
    gc.collect()  # Empties the free lists of the interpreter.
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1.5 * local.counts.backlog_bytes
