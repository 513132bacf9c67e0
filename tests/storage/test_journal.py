import numpy as np
import pytest

from stream_nb.errors import StateError
from stream_nb.storage import codec, journal


def chunks(kind, number, size=10):
    return list(journal.records_of(kind, number, {"values": np.full(size, number, np.uint8)}))


def read(records, known):
    """The kind, number and offset of each state, and its content if that was wanted."""
    assembler, found = journal.Assembler(), []
    for offset, record in enumerate(records):
        for stored in assembler.add(*record, offset, known):
            content = codec.decode(stored.data)["values"][-1] if stored.data else None
            found.append((stored.kind, stored.number, stored.offset, content))
            known = max(known, stored.number)
    return found


FIRST, LAST = chunks("snapshot", 5, 1_500_000)
INTERLEAVED = [journal.opening(5), *chunks("entry", 6), FIRST, *chunks("entry", 7), LAST]


def test_a_new_reader_gets_a_snapshot_before_the_entries_that_lie_within_it():
    assert read(INTERLEAVED, 0) == [("snapshot", 5, 0, 5), ("entry", 6, 1, 6), ("entry", 7, 3, 7)]


def test_a_follower_gets_the_entries_at_once_and_learns_where_the_snapshot_began():
    expected = [("entry", 6, 1, 6), ("entry", 7, 3, 7), ("snapshot", 5, 0, None)]
    assert read(INTERLEAVED, 5) == expected


def test_an_unfinished_snapshot_is_passed_over():
    found = read([*INTERLEAVED[:-1], journal.opening(7), *chunks("snapshot", 7)], 5)
    assert found[2:] == [("snapshot", 7, 4, None)]


def test_an_unfinished_snapshot_of_a_new_model_holds_back_no_entry():
    assert [it[1] for it in read([FIRST, *chunks("entry", 5), *chunks("entry", 6)], 4)] == [5, 6]


def test_a_snapshot_that_was_passed_over_mends_no_reader():
    assembler = journal.Assembler()
    assert assembler.add(*FIRST, 0, known=5) == assembler.add(*LAST, 1, known=0) == []


def test_a_missing_chunk_is_an_error():
    with pytest.raises(StateError, match="a part of snapshot 5 is missing"):
        read([journal.opening(5), LAST], 0)
