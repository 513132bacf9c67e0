from stream_nb.monitoring.status import FrontEndCounts
from stream_nb.serving.outbox import Outbox, PendingRecord


def test_records_stay_in_order_until_they_are_settled():
    counts = FrontEndCounts()
    outbox, records = (
        Outbox(10**6, counts),
        [PendingRecord(b"", b"%d" % n * 1000) for n in range(3)],
    )
    for record in records:
        outbox.put(record)
    assert outbox.peek(0, 1, 0) == records[:1]
    assert outbox.peek(0, 2000, 0) == records[:2]
    assert outbox.peek(2, 2000, 0) == records[2:]
    outbox.settle([True, False])
    assert outbox.peek(0, 10**6, 0) == records[2:]
    assert (counts.backlog_bytes, counts.unpublished) == (records[2].size, 1)


def test_an_outage_refuses_feedback_and_keeps_verdicts():
    counts, heard = FrontEndCounts(), []
    outbox, verdict = Outbox(10**6, counts), PendingRecord(b"", b"event", b"verdict")
    outbox.put(PendingRecord(b"", b"label", None, heard.append))
    outbox.put(verdict)
    outbox.refuse_feedback()
    assert (heard, outbox.peek(0, 10**6, 0)) == ([False], [verdict])
    assert (counts.backlog_bytes, counts.unpublished) == (verdict.size, 0)
