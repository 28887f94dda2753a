import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from estimators.compute.pretrained import load_pretrained
from estimators.errors import BadInput
from estimators.mass import appearance
from estimators.psd.outlining import sam

pytest_plugins = [
    "tests.plants",
    "tests.commit_guard",
    "tests.commands",
    "tests.certificates",
    "tests.journeys.peers",
]

gc.set_threshold(50_000, 20, 100)  # With torch loaded, each full collection takes 0.4 s.
settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# It draws constants from the modules that are loaded, so examples would depend on the tests' order.
providers._get_local_constants = providers.Constants

DATA = Path(os.environ.get("BELTLAB_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def pretrained():
    try:
        load_pretrained(appearance.NAME, "Dinov2Model")
        load_pretrained(sam.NAME, "Sam2Model")
    except BadInput as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        lacking = f"the public test data is not in {DATA}; set BELTLAB_TEST_DATA"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(lacking)
    return DATA
