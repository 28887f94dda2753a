import pytest

from beltlab.agent.spool import Spool
from tests.spooling import THREE_IMAGES_BYTES


@pytest.fixture
def spool(tmp_path):
    spool = Spool(tmp_path / "spool", THREE_IMAGES_BYTES)
    yield spool
    spool.close()
