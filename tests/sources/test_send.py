"""What `send` says and sends, with the engine in place of Kafka."""

from contextlib import suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

from stream_nb.cli.app import app
from stream_nb.engine.records.message import encode
from stream_nb.errors import UserError
from stream_nb.runtime.commands.sender import Relabel, outgoing
from stream_nb.runtime.commands.sent_log import open_sent_log
from stream_nb.sources.reader import read
from stream_nb.sources.summary import ReadingSummary
from tests.support.streams import Stream


def mail(word):
    return f"Subject: Hi\n\n{word}\n"


def fields(source, **how):
    return [event for _, _, event in outgoing(read([str(source)]), ReadingSummary(), **how)]


def test_a_dry_run_says_what_each_folder_gives(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("cur/1", "cur/2", "cur/3:2,T", ".Junk/cur/4", ".Trash/cur/5", ".\x1b[2J/cur/6"):
        write(f"box/{name}", mail(name))
    result = CliRunner().invoke(app, ["send", "--dry-run", "--state", "sent.db", "box"])
    assert [" ".join(line.split()) for line in result.stdout.splitlines()] == [
        r"1 ham box/\x1b[2J",
        "2 ham box/INBOX",
        "1 left out box/INBOX (marked as deleted)",
        "1 spam box/Junk",
        "1 left out box/Trash (trash)",
        "Would send 4 records",
    ]
    assert not Path("sent.db").exists()


def test_the_user_goes_on_events_and_feedback(write):
    path = write("t.jsonl", '{"id": 1, "text": "a"}\n{"id": 2, "label": "ham", "user": "kim"}\n')
    assert [it["user"] for it in fields(path, user="pat")] == ["pat", "pat"]
    assert fields(path, relabel=Relabel(forget=True)) == [
        {"id": 1, "forget": True},
        {"id": 2, "forget": True, "user": "kim"},
    ]


def test_a_mailbox_sent_every_night_teaches_only_what_changed(write, tmp_path):
    stream, box = Stream(), tmp_path / "Maildir"

    def night():
        with open_sent_log(tmp_path / "sent.db", is_dry_run=False) as sent_log:
            events = fields(box, sent_log=sent_log)
        stream.send(*map(encode, events))
        return len(events), stream.examples

    for name in ("new/1", "cur/2:2,S", "cur/3:2,S", ".Junk/cur/4:2,", ".Trash/cur/5:2,"):
        write(f"Maildir/{name}", mail(name))
    assert night() == (4, {"ham": 3, "spam": 1})
    (box / "new/1").rename(box / "cur/1:2,S")
    (box / "cur/2:2,S").rename(box / ".Junk/cur/2:2,S")
    (box / ".Junk/cur/4:2,").rename(box / ".Trash/cur/4:2,")
    assert night() == (1, {"ham": 2, "spam": 2})
    stream.send(*map(encode, fields(box)))
    assert stream.examples == {"ham": 2, "spam": 2}


def test_a_table_that_has_grown_teaches_only_its_new_rows_and_labels(write):
    stream = Stream()

    def send(*labels):
        rows = "".join(f"the same few words in every row,{label}\n" for label in labels)
        stream.send(*map(encode, fields(write("t.csv", "text,label\n" + rows))))
        return stream.examples

    assert send("ham", "ham", "spam") == {"ham": 2, "spam": 1}
    assert send("ham", "ham", "spam", "ham") == {"ham": 3, "spam": 1}
    assert send("ham", "spam", "spam", "ham") == {"ham": 2, "spam": 2}


def test_a_run_that_fails_leaves_the_state_as_it_was(tmp_path):
    event = {"id": 1, "text": "a"}
    with suppress(ConnectionError), open_sent_log(tmp_path / "sent.db", False) as sent_log:
        sent_log.add(event)
        assert sent_log.has(event)
        raise ConnectionError
    with open_sent_log(tmp_path / "sent.db", False) as sent_log:
        assert not sent_log.has(event)


def test_another_file_is_not_taken_for_the_state(write):
    path = Path(write("notes", mail("These are notes. " * 20)))
    with pytest.raises(UserError, match="cannot keep the state"), open_sent_log(path, False):
        pass
    assert path.read_text() == mail("These are notes. " * 20)


def test_a_record_that_was_too_large_is_not_noted_as_sent(write, tmp_path):
    path = write("t.jsonl", '{"id": 1, "text": "a"}\n{"id": 2, "text": "%s"}' % ("a " * 4_500_000))
    config = write("one.toml", 'data_dir = "data"')
    command = ["send", "--config", config, "--state", str(tmp_path / "sent.db"), path]
    assert "left out 1 too large" in str(CliRunner().invoke(app, command).exception)
    again = CliRunner().invoke(app, [*command, "--dry-run"])
    assert again.stdout.splitlines()[-1] == "Would send 1 record"
