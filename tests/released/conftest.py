"""What release 0.1.0 wrote, which every later one must open. `make_fixture` lists the contents.

These tests use only commands and HTTP, as its users do.
"""

import io
import lzma
import tarfile
from pathlib import Path

import pytest

from tests.released.sites import ReleasedSite


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The unpacked archive. Tests share it, so they copy what they change."""
    folder = tmp_path_factory.mktemp("release")
    packed = lzma.decompress(Path(__file__).with_name("0.1.0.tar.xz").read_bytes())
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def released_site(release, tmp_path):
    """A test's own copy, not yet migrated. `with released_site.serving():` upgrades it."""
    return ReleasedSite(release, tmp_path).unpack()


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    """A module's copy, served by today's code, once its workers have nothing left to do."""
    site = ReleasedSite(release, tmp_path_factory.mktemp("upgraded")).unpack()
    with site.serving():
        yield site.settle()
