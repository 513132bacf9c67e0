import io
import sys

import typer
from typer.testing import CliRunner

from stream_nb.cli.shared import progress
from stream_nb.cli.shared.source_options import Sources, reads_sources
from stream_nb.sources.reader import Options, read


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_command_gets_the_shared_options_beside_its_own():
    app, calls = typer.Typer(), []

    @app.command()
    @reads_sources
    def command(sources: Sources, source_options: Options, limit: int = 0):
        calls.append((sources, source_options, limit))

    CliRunner().invoke(app, ["a"])
    shared = ["--drop", "x", "--drop", "y", "--no-header", "--separator", r"\t"]
    CliRunner().invoke(app, ["a", "-", "--limit", "2", *shared])
    assert calls == [
        (["a"], Options(), 0),
        (["a", "-"], Options(drop_columns=("x", "y"), header=False, separator="\t"), 2),
    ]


def test_progress_shows_only_on_a_terminal(write, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_REFRESH_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    reading = read([write("t.jsonl", "{}\n{}\n{}\n")])
    assert list(progress.with_progress(reading, "Sending")) == [b"{}"] * 3
    assert capsys.readouterr() == ("", "")

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert list(progress.with_progress(reading, "Sending")) == [b"{}"] * 3
    assert "Sending" in terminal.getvalue()
    assert "2 records" in terminal.getvalue()
