"""A model is written into whatever the path names, and only a regular file is replaced."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from stream_nb import MultinomialNB
from tests.support.models import stream, taught


@pytest.fixture
def model():
    return taught(MultinomialNB(), stream("multinomial", 20))


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "regular")
    return (tmp_path / "regular").read_bytes()


def test_a_file_is_readable_by_its_owner_alone(model, tmp_path):
    model.save(file := tmp_path / "model.snb")
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_fifo_stays_one_and_its_reader_gets_the_model(model, saved, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        model.save(fifo)
        assert (fifo.is_fifo(), reader.read()) == (True, saved)


def test_a_pipe_gets_the_model_through_a_link_to_its_descriptor(model, saved, tmp_path):
    reading, writing = os.pipe()
    (link := tmp_path / "stdout").symlink_to(f"/dev/fd/{writing}")
    model.save(link)
    os.close(writing)
    with os.fdopen(reading, "rb") as reader:
        assert (link.is_symlink(), reader.read()) == (True, saved)


def test_a_file_that_output_was_redirected_to_gets_the_model(model, saved, tmp_path):
    with (tmp_path / "redirected").open("w+b") as file:
        (link := tmp_path / "stdout").symlink_to(f"/dev/fd/{file.fileno()}")
        model.save(link)
        assert file.read() == saved


def test_a_regular_file_is_replaced_whole_and_a_link_to_it_stays(model, saved, tmp_path):
    (old := tmp_path / "old").write_bytes(b"old")
    (link := tmp_path / "link").symlink_to(old)
    with old.open("rb") as reader:
        model.save(link)
        assert (reader.read(), link.is_symlink(), old.read_bytes()) == (b"old", True, saved)


def test_threads_can_save_to_one_path(model, saved, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.save, [tmp_path / "regular"] * 100))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [saved]
