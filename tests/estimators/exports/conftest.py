import pytest

from tests.estimators.exports.export_files import (
    Folder,
)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
