import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.plants"]

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("BELTLAB_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"the public test data is not in {DATA}; set BELTLAB_TEST_DATA")
    return DATA
