"""spamd under more mail than it can hold at once."""

import tracemalloc
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from stream_nb.features.message.identity import abridge
from stream_nb.spamd.rating import NOT_JUDGED
from stream_nb.spamd.replies import verdict
from stream_nb.spamd.requests import Command, Request
from tests.support.clients.spamd import ask, lessons, mail, request
from tests.support.deployment import until
from tests.support.servers.broker import free_port
from tests.support.threaded import Threaded

SPAM = mail("spam", 1)
LARGE = 60_000_000


def filled(line, size, head=SPAM):
    return head + line * (size // len(line))


def compressed(command, message):
    return request(command, zlib.compress(message, 6), "Compress: zlib")


def loads():
    """Each load's name, its number of clients at once, and what each of them sends."""
    large = filled(b"cheap pills\n", LARGE)
    yield "compressed CHECK", 30, compressed("CHECK", large)
    yield "compressed PROCESS", 30, compressed("PROCESS", large)
    yield "CHECK", 30, request("CHECK", large)
    yield "PROCESS", 30, request("PROCESS", large)
    yield "many of 10 MB", 30, request("PROCESS", large[:10_000_000])
    yield "many of 1 MB", 200, compressed("PROCESS", large[:1_000_000])


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="memory is read from /proc")
def test_a_flood_of_large_mail_stays_under_600_mb_and_ordinary_mail_is_answered(deployment, client):
    port, check = free_port(), request("CHECK", SPAM)
    deployment.call("compile")  # A process that compiles its kernels keeps the compiler's memory.
    server = deployment.start("spamd", spamd__port=port, kafka__client=client).becomes("spamd")
    with Threaded(deployment, feedback__ledger_entries=1_000_000).becomes("learner"):
        deployment.produce(*lessons())
        until(lambda: b"Spam: True" in ask(port, check))
    print(f"at rest: {server.peak_megabytes:.0f} MB")

    def status_of(sent):
        return int(ask(port, sent)[:20].split()[1])

    for name, clients, sent in loads():
        with ThreadPoolExecutor(clients) as pool:
            answers = [pool.submit(status_of, sent) for _ in range(clients)]
            while wait(answers, timeout=0.05).not_done:
                assert b"Spam: True" in ask(port, check), name
        statuses = Counter(answer.result() for answer in answers)
        print(f"{name}: {server.peak_megabytes:.0f} MB, {dict(statuses)}")
        assert server.peak_megabytes < 600, name
        assert statuses[0] > 0 and statuses.keys() <= {0, 75}, name


@pytest.mark.parametrize(
    "message",
    [
        filled(b"cheap pills\r\n", 8_000_000, b"From me\r\n" + SPAM),
        filled(b">From me, with all my love\r\n", 8_000_000),
        filled(b"x", 8_000_000, SPAM + b">From me\r\n") + b"\n",
        filled(b"A: " + b"b" * 4000 + b" \r\n", 8_000_000, b"") + b"\r\nbody",
        filled(b"X-Spam: the sender's word\r\nA: b\r\n", 8_000_000, b"") + b"\r\nbody",
    ],
    ids=["a From line", "quoted lines", "one line", "long fields", "verdicts"],
)
def test_an_answer_takes_no_more_than_the_two_copies_that_the_budget_allows(message):
    tracemalloc.start()
    abridge(message)
    for command in (Command.PROCESS, Command.HEADERS):
        verdict(Request(command, (1, 5), {}, message), NOT_JUDGED)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2.4 * len(message)  # A growing buffer reserves an eighth more than it fills.
