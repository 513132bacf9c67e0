"""`send` gives a message one id, however it is sent."""

from pathlib import Path

import pytest

from stream_nb.features.message.identity import identity
from stream_nb.sources.reader import Options, read
from tests.support.streams import Stream

MAIL = b"Subject: Offer\n\nCheap pills\n"
TEXT = b"cheap pills, and nothing like a header\n"


@pytest.fixture
def sent(on_sqlite):
    """Runs `send`, and gives an engine that has read the topic so far."""

    def sent(*arguments, stdin=b""):
        on_sqlite.call("send", *arguments, stdin=stdin)
        stream = Stream()
        stream.send(*(message.value() for message in on_sqlite.messages("events")))
        assert stream.letters == []
        return stream

    return sent


def test_a_message_is_learned_once_and_forgotten_whole(sent, write, tmp_path):
    write("training/spam/cur/.keep", b"")
    new = Path(write("training/spam/new/17.host", MAIL))
    training = tmp_path / "training"
    assert sent("--label", "spam", "-", stdin=MAIL).examples == {"spam": 1}
    assert sent(training).examples == {"spam": 1}
    new.rename(training / "spam/cur/17.host:2,S")
    assert sent(training).examples == {"spam": 1}
    assert sent("--label", "ham", training / "spam").examples == {"ham": 1}
    assert sent("--forget", training).examples == {}


def test_mail_under_the_id_of_its_file_is_still_known(sent, write, tmp_path):
    write("training/spam/1.eml", MAIL)
    first = sent("--file-ids", tmp_path / "training")
    assert first.predictions[0]["id"] == f"1.eml@{identity(MAIL)}"
    assert sent(tmp_path / "training").examples == {"spam": 1}
    assert sent("--forget", tmp_path / "training").examples == {}


def test_a_text_under_the_id_of_its_file_can_be_moved_to_its_identity(sent, write, tmp_path):
    path, training = write("training/spam/1.txt", TEXT), tmp_path / "training"
    assert sent("--file-ids", training).examples == {"spam": 1}
    assert sent("--file-ids", "--forget", training).examples == {}
    assert sent(training).examples == {"spam": 1}
    assert sent("--label", "ham", "--format", "text", path).examples == {"ham": 1}


def test_every_source_of_mail_gives_the_same_id(write, tmp_path):
    padded = b"\n" + MAIL
    sources = [
        write("one.eml", padded),
        write("box.mbox", b"From MAILER-DAEMON\n" + MAIL),
        Path(write("loose/1", padded)).parent,
        Path(write("classes/spam/1", padded)).parents[1],
    ]
    options = Options(file_ids=False)
    assert [event["id"] for event in read(sources, options)] == [identity(MAIL)] * 4
