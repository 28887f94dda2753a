import pytest

from beltlab.agent.spool import Spool, SpoolFull
from beltlab.agent.spool_rows import SpoolState
from estimators.errors import BadInput
from tests.spooling import add_frame


def test_the_newest_goes_first_and_equal_files_stay_two_frames(spool):
    add_frame(spool, "a", second=0)
    add_frame(spool, "b", second=9)
    add_frame(spool, "c", second=0)
    frames = spool.newest_frames(SpoolState.NEW, 9)
    assert [frame.name for frame in frames] == ["b", "c", "a"]


def test_a_full_spool_gives_up_only_images_whose_features_are_sent_and_that_nobody_wants(spool):
    for second, name in enumerate("abc"):
        add_frame(spool, name, second)
    with pytest.raises(SpoolFull):
        add_frame(spool, "d")
    assert b"d" not in spool.seen()

    _newest, kept, wanted = spool.newest_frames(SpoolState.NEW, 3)
    spool.move([wanted], SpoolState.WANTED)
    spool.move([kept], SpoolState.KEPT)
    add_frame(spool, "d", second=5)
    assert spool.find(wanted.time, wanted.sha256)
    assert not spool.find(kept.time, kept.sha256)


def test_a_second_agent_is_turned_away(spool, tmp_path):
    with pytest.raises(BadInput, match="Another agent"):
        Spool(tmp_path / "spool", spool.limit_bytes)
