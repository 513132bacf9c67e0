import bz2
import gzip
import lzma
import os
import subprocess
import sys
import tracemalloc
from collections import deque
from contextlib import suppress

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.errors import UserError
from stream_nb.sources import streams
from stream_nb.sources.reader import Options, read

CONTENTS = {
    "jsonl": b'{"text": "hi"}\n{"text": "ho"}\n',
    "csv": b"x,label\n1,a\n2,b\n",
    "arff": b"@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n2,b\n",
    "mbox": b"From MAILER-DAEMON\nSubject: Hi\n\nHello\n\n" * 2,
}


def without_ids(records):
    return [it if isinstance(it, bytes) else {**it, "id": None} for it in records]


@pytest.mark.parametrize("kind", CONTENTS)
@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstandard.compress]
)
def test_content_alone_tells_format_and_compression(write, stdin, kind, pack):
    expected = without_ids(read([write(f"t.{kind}", CONTENTS[kind])]))
    stdin(pack(CONTENTS[kind]))
    assert len(expected) == 2
    assert without_ids(read(["-"])) == expected
    assert without_ids(read([write("nameless", pack(CONTENTS[kind]))])) == expected


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstandard.compress])
def test_a_cut_archive_is_not_taken_for_a_short_file(refusal, pack):
    assert "cut short" in refusal(pack(CONTENTS["csv"])[:-6])


def test_every_frame_of_a_zstd_file_is_read(write):
    packed = zstandard.compress(CONTENTS["jsonl"]) * 20
    assert len(list(read([write("t.jsonl.zst", packed)]))) == 40


@pytest.mark.parametrize("kind", CONTENTS)
@given(place=st.integers(0, 70), noise=st.text(",;\t\"'{}%@\n\r 1a\0é", max_size=6))
def test_a_damaged_file_gives_records_or_a_message_but_no_crash(write, kind, place, noise):
    content = CONTENTS[kind][:place] + noise.encode() + CONTENTS[kind][place + 2 :]
    with suppress(UserError):
        for record in read([write("damaged", content)]):
            assert isinstance(record, bytes) or record.keys() & {"text", "mail", "features"}


def test_json_lines_pass_unparsed_so_that_bad_ones_reach_the_engine(write):
    path = write("events", b'\xef\xbb\xbf{"text": "a"}\r\n\n  \nnot json\n\xff\n{"text": "b"}')
    assert list(read([path])) == [b'{"text": "a"}', b"not json", b"\xff", b'{"text": "b"}']


def test_json_lines_may_end_in_a_bare_carriage_return(write):
    assert list(read([write("t.jsonl", b"{}\r{}\r")])) == [b"{}", b"{}"]


def test_a_line_from_a_slow_producer_does_not_wait_for_the_next(monkeypatch):
    out, into = os.pipe()
    with open(out) as pipe, open(into, "wb", buffering=0) as producer:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdin", pipe)
        records = iter(read(["-"]))
        for line in (b'{"id": 1}', b'{"id": 2}'):
            producer.write(line + b"\n")
            assert next(records) == line


def test_a_pipe_is_not_silently_empty_the_second_time(stdin):
    stdin(CONTENTS["jsonl"])
    reading = read(["-"])
    assert (len(list(reading)), reading.fraction) == (2, None)
    with pytest.raises(UserError, match="only once"):
        list(reading)


def test_a_missing_path_is_reported_before_any_record(write, tmp_path):
    with pytest.raises(UserError, match=r"gone\.csv: No such file"):
        read([write("t.csv", CONTENTS["csv"]), str(tmp_path / "gone.csv")])


@pytest.mark.parametrize(
    ("content", "cause"), [(b"PK\x03\x04...", "as CSV"), (b'[\n {"text": "a"}]', "jq -c")]
)
def test_near_misses_are_refused_with_a_remedy(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize("content", ["", "\ufeff\n", "x,label\n"])
def test_a_file_without_records_is_pointed_out(rows, caplog, content):
    assert rows(content) == []
    assert "holds no records" in caplog.text


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv", "t.eml"])
def test_a_record_past_the_limit_is_refused(refusal, monkeypatch, name):
    monkeypatch.setattr(streams, "MAX_RECORD", 1 << 20)
    assert "over 1 MiB" in refusal(gzip.compress(b"a" * (2 << 20)), name)


@pytest.mark.parametrize("option", [{"encoding": "klingon"}, {"separator": "::"}])
def test_impossible_options_are_refused(option):
    with pytest.raises(UserError, match=next(iter(option.values()))):
        Options(**option)


def test_the_fraction_climbs_to_one_over_several_sources(write):
    path = write("t.jsonl", (b'{"text": "' + b"a" * 1000 + b'"}\n') * 1000)
    reading = read([path, path])
    fractions = [reading.fraction for _ in reading]
    assert fractions == sorted(fractions)
    assert fractions[0] < 0.1
    assert fractions[1000] == pytest.approx(0.5, abs=0.1)
    assert reading.fraction == 1


@pytest.mark.parametrize("kind", CONTENTS)
def test_memory_does_not_grow_with_the_file(write, kind):
    tail = CONTENTS[kind] if kind in ("jsonl", "mbox") else b"1," + b" " * 60 + b"a\n"

    def peak(size):
        path = write(f"t.{kind}", CONTENTS[kind] + tail * (size // len(tail)))
        tracemalloc.start()
        try:
            deque(read([path]), maxlen=0)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1_500_000) < peak(700_000) + 200_000


def test_reading_loads_no_heavy_library():
    code = (
        "import sys, stream_nb.cli.shared.progress, stream_nb.cli.shared.source_options;"
        "print(sorted({'numpy', 'numba', 'pandas', 'river'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("source", "payload", "events", "classes"),
    [
        ("spamassassin/index", "mail", 6046, 2),
        ("enron1", "mail", 5172, 2),
        ("20news-bydate-test", "mail", 7532, 20),
        ("text/SMSSpamCollection", "text", 5574, 2),
        ("text/waimai_10k.csv", "text", 11987, 2),
        ("text/mlia-email", "text", 50, 2),
        ("tables/elec.csv", "features", 45312, 2),
        ("tables/elecNormNew.arff", "features", 45312, 2),
        ("tables/mushroom.arff", "features", 8124, 2),
        ("tables/nursery.arff", "features", 12960, 5),
        ("tables/vote.arff", "features", 435, 2),
    ],
)
def test_public_corpora_are_read_as_they_are(data, source, payload, events, classes):
    labels = {it["id"]: it["label"] for it in read([str(data / source)]) if payload in it}
    assert (len(labels), len(set(labels.values()))) == (events, classes)
