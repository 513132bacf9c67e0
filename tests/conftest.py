import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora."""
    if not os.environ.get("STREAM_NB_DATA"):
        pytest.skip("STREAM_NB_DATA does not name a folder of public corpora (docs/testing.md)")
    return Path(os.environ["STREAM_NB_DATA"])
