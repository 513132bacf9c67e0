import pytest

from tests.support.evaluating import drifting_rows, write_table


@pytest.fixture
def rows():
    return list(drifting_rows(1200))


@pytest.fixture
def table(tmp_path, rows):
    return write_table(tmp_path / "rows.csv", rows)
