"""What only SQLite has: a private folder, a lock for the learner, and expiry by our own hand."""

import os
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from stream_nb.config.loader import load_settings
from stream_nb.errors import UserError
from stream_nb.transport.port import Progress
from stream_nb.transport.sqlite.data_dir import learner_lock

NOBODY = 65534


def modes(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.iterdir()]}


@pytest.mark.parametrize("umask", [0, 0o022, 0o777])
@pytest.mark.parametrize("was_made_by_hand", [False, True])
def test_the_folder_and_all_its_files_are_private(on_sqlite, umask, was_made_by_hand):
    if was_made_by_hand:
        on_sqlite.data_dir.mkdir(0o755)
    before = os.umask(umask)
    try:
        with on_sqlite.connect() as cluster, learner_lock(on_sqlite.data_dir, "a"):
            cluster.admin.create("topic", 1, 1, {})
            found = modes(on_sqlite.data_dir)
    finally:
        os.umask(before)
    files = ["a.lock", "stream-nb.sqlite", "stream-nb.sqlite-wal", "stream-nb.sqlite-shm"]
    assert found == {on_sqlite.name: 0o700, **dict.fromkeys(files, 0o600)}


def test_a_backup_that_was_copied_in_is_made_private(on_sqlite):
    on_sqlite.produce(b"kept")
    on_sqlite.data_dir.chmod(0o755)
    on_sqlite.database.chmod(0o644)
    assert [it.value() for it in on_sqlite.messages("events")] == [b"kept"]
    assert {*modes(on_sqlite.data_dir).values()} == {0o700, 0o600}


def test_a_folder_that_serves_something_else_is_left_as_it_is(on_sqlite):
    (on_sqlite.data_dir / "others").mkdir(parents=True)
    on_sqlite.data_dir.chmod(0o1777)
    before = modes(on_sqlite.data_dir)
    with pytest.raises(UserError, match="set data_dir to a new folder"):
        on_sqlite.produce(b"mail")
    assert modes(on_sqlite.data_dir) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write to another user's folder")
def test_what_root_makes_belongs_to_the_owner_of_the_folder(on_sqlite):
    on_sqlite.data_dir.mkdir()
    os.chown(on_sqlite.data_dir, NOBODY, NOBODY)
    with on_sqlite.connect() as cluster, learner_lock(on_sqlite.data_dir, "a"):
        cluster.admin.create("topic", 1, 1, {})
        assert [path.stat().st_uid for path in on_sqlite.data_dir.iterdir()] == [NOBODY] * 4


def test_reading_makes_nothing(on_sqlite):
    with on_sqlite.connect() as cluster:
        assert (cluster.admin.topics(["topic"]), cluster.admin.members("group")) == ({}, 0)
    assert not on_sqlite.data_dir.exists()


def test_several_may_begin_and_write_at_once(on_sqlite):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: on_sqlite.produce(b"%d" % n), range(16)))
    found = on_sqlite.messages("events")
    assert [it.offset() for it in found] == sorted(int(it.value()) for it in found) == [*range(16)]


def from_a_later_release(deployment):
    with closing(sqlite3.connect(deployment.database)) as database:
        database.execute("PRAGMA user_version = 2")


def cut_short(deployment):
    os.truncate(deployment.database, 10_000)


@pytest.mark.parametrize(
    ("spoil", "remedy"),
    [
        (lambda it: it.database.write_text("Notes. " * 100), "bring back a backup"),
        (cut_short, "bring back a backup"),
        (from_a_later_release, "upgrade stream-nb"),
    ],
)
def test_a_database_that_cannot_be_used_is_named_and_left_alone(on_sqlite, spoil, remedy):
    on_sqlite.produce(b"mail")
    spoil(on_sqlite)
    before = on_sqlite.database.read_bytes()
    with pytest.raises(UserError, match=remedy):
        on_sqlite.produce(b"more")
    assert on_sqlite.database.read_bytes() == before


def test_a_file_in_place_of_the_folder_is_named(on_sqlite):
    on_sqlite.data_dir.touch()
    with pytest.raises(UserError, match="set data_dir to a folder"):
        on_sqlite.produce(b"mail")


def test_each_name_has_one_learner_at_a_time(on_sqlite, monkeypatch):
    monkeypatch.setattr("stream_nb.transport.sqlite.data_dir._LOCK_SECONDS", 0)
    folder = on_sqlite.data_dir
    with on_sqlite.connect() as cluster:
        with learner_lock(folder, "a"), learner_lock(folder, "b"):
            assert cluster.admin.members("a") == 1
            with pytest.raises(UserError, match="already learning a"), learner_lock(folder, "a"):
                pass
        assert cluster.admin.members("a") == 0


def test_only_what_is_old_and_has_been_read_expires(on_sqlite):
    on_sqlite.produce(*[b"mail"] * 3000)
    at = on_sqlite.topic("events"), 0
    with on_sqlite.connect() as cluster:
        producer = cluster.producer("learner")
        producer.fence()
        cluster.admin.expire(at[0], 0, "ours")  # It has read nothing yet.
        for group, offset in {"ours": 2500, "retraining": 1200}.items():
            producer.commit(Progress({at: offset}, group))

        def first_after_expiry(seconds):
            for _ in range(3):
                cluster.admin.expire(at[0], seconds, "ours")
            assert (
                on_sqlite.messages("events")[0].offset() == cluster.admin.offsets([at], "first")[at]
            )
            return cluster.admin.offsets([at], "first")[at]

        assert first_after_expiry(3600) == 0
        with learner_lock(on_sqlite.data_dir, "retraining"):
            assert first_after_expiry(0) == 1200
        assert first_after_expiry(0) == 2500


def test_a_path_in_a_settings_file_does_not_depend_on_where_a_command_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/pat")
    file = tmp_path / "settings.toml"

    def folder(text, **environ):
        file.write_text(f"data_dir = '{text}'")
        return load_settings(file, environ).kafka.data_dir

    assert folder("data") == tmp_path / "data"
    assert str(folder("~/data")) == "/home/pat/data"
    assert str(folder("data", STREAM_NB_DATA_DIR="/srv/data")) == "/srv/data"
    assert folder("data", STREAM_NB_DATA_DIR="") is folder("") is None
