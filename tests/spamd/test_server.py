import socket
import struct
import time
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clients.spamd import answer, connect, mail, request, serving, spamc
from tests.support.deployment import until

SPAM = mail("spam")
CHECK = request("CHECK", SPAM)


def test_clients_at_once_each_get_their_own_answer(local):
    messages = [mail(kind, number) for number in range(100) for kind in ("ham", "spam")]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda message: local.ask("PROCESS", message), messages))
    assert all(map(bytes.endswith, answers, messages))
    assert [b"Spam: True" in found for found in answers] == [False, True] * 100
    assert local.counts.requests == {("process", "ham"): 100, ("process", "spam"): 100}


def test_clients_that_stall_or_vanish_hold_up_no_other(local):
    large = request("PROCESS", SPAM + b"x" * 20_000_000)
    with connect(local.port, CHECK[:-5]), connect(local.port, large), connect(local.port):
        for sent in (CHECK, CHECK[:30]):
            with connect(local.port, sent) as rude:
                rude.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        assert b"Spam: True" in local.ask("CHECK", SPAM)
    until(lambda: local.counts.connections == 0)


@pytest.mark.parametrize(
    "sent", [b"", CHECK[:-1], request("TELL", SPAM, "Message-class: ham", "Set: local")]
)
def test_an_idle_connection_is_told_so_and_closed(sent):
    with serving(idle_seconds=0.1) as local:
        assert answer(connect(local.port, sent)).startswith(b"SPAMD/1.0 79 ")
        local.outbox.refuse_feedback()  # An answer that comes too late harms nothing.
        assert b"PONG" in local.ask("PING")


def test_a_trickle_does_not_keep_a_connection_for_ever():
    head = b"CHECK SPAMC/1.5\r\n\r\n"
    with serving(idle_seconds=0.1) as local, connect(local.port, head) as client:
        with pytest.raises(ConnectionError):
            for _ in range(2000):
                client.send(b"x")
                time.sleep(0.01)
        assert local.counts.requests == {("check", "timeout"): 1}


def test_a_client_too_many_is_refused_until_one_leaves():
    with serving(connections=2) as local:
        with connect(local.port), connect(local.port):
            assert answer(connect(local.port)).startswith(b"SPAMD/1.0 75 ")
        until(lambda: local.counts.connections == 0)
        assert b"PONG" in local.ask("PING")


def test_a_message_too_large_is_refused_and_spamc_passes_it_on(program):
    message = SPAM + b"x" * 10_000_000
    with serving(max_megabytes=0.001) as local:
        assert local.ask("PROCESS", message).startswith(b"SPAMD/1.0 65 the message is larger")
        done = spamc(program, local.port, "-s", "20000000", stdin=message)
    assert (done.returncode, done.stdout == message) == (0, True)


def test_large_messages_share_a_bounded_room_and_small_ones_still_get_in():
    unfinished = request("CHECK", b"x" * 2_000_000)[:-1]
    small = SPAM + b"x" * 900_000
    with serving(max_megabytes=2_000_000 / 2**20) as local:
        clients = [connect(local.port, unfinished) for _ in range(6)]
        until(lambda: local.counts.requests["check", "busy"] >= 5)
        assert b"EX_OK" in local.ask("CHECK", small)
        for client in clients:
            client.close()


def test_a_reply_takes_room_until_it_is_read():
    message = SPAM + b"x" * 20_000_000
    with serving(max_megabytes=20) as local, connect(local.port) as slow:
        slow.sendall(request("PROCESS", message))
        until(lambda: local.counts.requests)
        packed = zlib.compress(message)
        assert local.ask("CHECK", packed, "Compress: zlib").startswith(b"SPAMD/1.0 75 ")
        with slow.makefile("rb") as reply:
            assert reply.read().endswith(message)
        assert b"EX_OK" in local.ask("CHECK", packed, "Compress: zlib")


def test_a_report_that_waits_for_kafka_does_not_keep_its_whole_message():
    report = request("TELL", SPAM + b"x" * 20_000_000, "Message-class: spam", "Set: local")
    tracemalloc.start()
    with serving() as local, connect(local.port, report):
        until(lambda: len(local.outbox))
        local.ask("PING")
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        local.outbox.refuse_feedback()
    assert held < 5_000_000


def test_a_request_under_way_is_answered_at_shutdown(local):
    client = connect(local.port, CHECK[:-1])
    until(lambda: local.counts.connections)
    local.status.stop.set()
    time.sleep(0.2)
    client.sendall(CHECK[-1:])
    assert b"Spam: True" in answer(client)


def test_skip_and_probes_get_no_answer(local):
    connect(local.port).close()
    assert answer(connect(local.port, b"SKIP SPAMC/1.5\r\n")) == b""
    assert local.counts.requests == {("skip", "ok"): 1}


def test_an_internal_error_costs_one_answer_and_not_the_server(local, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(local.outbox, "put", None)
        assert local.ask("CHECK", SPAM).startswith(b"SPAMD/1.0 69 ")
    assert b"Spam: True" in local.ask("CHECK", SPAM)
