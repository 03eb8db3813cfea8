"""Fixtures that tests and benchmarks share."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """Published data sets, which are not part of the project (docs/development.md)."""
    folder = os.environ.get("GFNN_TEST_DATA")
    if not folder:
        pytest.skip("GFNN_TEST_DATA does not name a folder of published data sets")
    return Path(folder).resolve()
