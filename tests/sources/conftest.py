import io
import sys

import pytest

from stream_nb.errors import UserError
from stream_nb.sources.reader import Options, read


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name, and give the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write


@pytest.fixture
def rows(write):
    """The events of a file with this content, without their ids."""

    def rows(content, name="t.csv", **options):
        events = read([write(name, content)], Options(**options))
        return [{key: value for key, value in event.items() if key != "id"} for event in events]

    return rows


@pytest.fixture
def refusal(rows):
    """The one line with which a file of this content is refused."""

    def refusal(*arguments, **options):
        with pytest.raises(UserError) as caught:
            rows(*arguments, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture
def stdin(monkeypatch):
    """Put bytes on standard input."""
    return lambda content: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
