"""Streams with fine-tuned weights of network 1."""

from beltlab.accounts.models import Role
from beltlab.registry.versions import outliner_of
from beltlab.streams.outliners import Outliner
from beltlab.streams.setups import change_setup
from beltlab.training.gate import gate_of, promote
from tests.network_upgrade import (
    SAMPLES,
    Crusher,
    released_weights,
    stored_history,
    upgrade,
    work_out_again,
)
from tests.plants import drain


def test_other_weights_change_no_answer_until_a_model_of_them_is_promoted(calibrated):
    answer = calibrated.estimate().answer
    change_setup(calibrated.stream, {"outline_weights": released_weights()})
    drain()
    weights = calibrated.stream.current_setup.outline_weights.name
    assert calibrated.estimate().answer == answer
    assert calibrated.stream.statuses.get().changed == ""
    assert outliner_of(calibrated.challenger) == Outliner(1, weights)
    promote(gate_of(calibrated.challenger), "a scientist", "They fit the rock better.")
    assert calibrated.estimate().answer != answer
    assert calibrated.stream.statuses.get().changed == ""


def test_released_weights_are_kept_until_a_scientist_moves_on(site):
    tuned = Crusher(site, outline_weights=released_weights())
    tuned.sample(SAMPLES)
    tuned.train()
    answer = tuned.estimate().answer
    upgrade()
    before = stored_history()
    scientist = site.browser(Role.DATA_SCIENTIST)
    assert "Stop using the fine-tuned weights" in scientist.get(f"/admin/streams/{tuned.pk}/").text
    scientist.post(f"/admin/streams/{tuned.pk}/drop-weights/")
    drain()
    work_out_again(tuned)
    assert stored_history() == before
    assert tuned.estimate().answer == answer
    assert outliner_of(tuned.challenger) == Outliner(2)
