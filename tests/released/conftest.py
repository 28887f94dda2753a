"""What release 0.1.0 wrote, which every later one must open. `make_fixture` lists the contents.

These tests use only commands and HTTP, as its users do.
"""

import io
import lzma
import tarfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite(
    "tests.released.kept_history", "tests.released.moving_on", "tests.released.old_spools"
)


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The unpacked archive. Tests share it, so they copy what they change."""
    folder = tmp_path_factory.mktemp("release")
    packed = lzma.decompress(Path(__file__).with_name("0.1.0.tar.xz").read_bytes())
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(folder, filter="data")
    return folder
