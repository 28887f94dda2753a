"""A plant without internet never waits for the hub if it has the file."""

from pathlib import Path

import pytest

from estimators.compute.pretrained import pretrained_file


@pytest.mark.parametrize(("is_cached", "expected"), [(True, "cached"), (False, "downloaded")])
def test_the_hub_is_asked_only_for_a_file_that_the_cache_lacks(monkeypatch, is_cached, expected):
    def download(name, file, local_files_only=False):
        if not local_files_only:
            return "downloaded"
        if not is_cached:
            raise FileNotFoundError(file)
        return "cached"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert pretrained_file("some/network", "model.safetensors") == Path(expected)
