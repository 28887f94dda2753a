"""Compiled loops, for a user who may write neither beside the code nor to a home folder."""

import runpy

SOURCE = """
from estimators.compute.compiling import compiled

@compiled()
def double(number):
    return 2 * number
"""


def test_a_loop_runs_without_a_folder_for_its_cache_and_is_kept_with_one(tmp_path, monkeypatch):
    source = tmp_path / "loop.py"
    source.write_text(SOURCE)
    # A file in a folder's place stops root too.
    obstacle = tmp_path / "__pycache__"
    obstacle.touch()
    monkeypatch.setenv("HOME", str(obstacle))
    monkeypatch.setenv("XDG_CACHE_HOME", str(obstacle))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    double = runpy.run_path(str(source))["double"]
    assert double.stats.cache_path is None
    assert double(2) == 4

    obstacle.unlink()
    assert runpy.run_path(str(source))["double"].stats.cache_path == str(obstacle)
