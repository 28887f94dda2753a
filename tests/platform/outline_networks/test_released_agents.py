"""Agents that measure in the plant, and may know only network 1."""

import base64
import zlib

from django.utils import timezone

from beltlab.alerts.models import Alert
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import measure_frame
from tests.network_upgrade import (
    Crusher,
    stones,
    upgrade,
)


def test_a_released_local_agent_holds_its_stream_to_network_1(calibrated):
    calibrated.promote_by_itself()
    assert calibrated.heartbeat(local=True)["recipe"].endswith("-psd1")
    upgrade()
    assert "Upgrade the agent" in Alert.objects.get().detail
    assert calibrated.heartbeat(local=True, network=2)["recipe"].endswith("-psd1")
    upgrade()
    assert calibrated.heartbeat(local=True, network=2)["recipe"].endswith("-psd2")


def test_a_set_up_has_only_the_parts_that_a_released_agent_knows(site):
    given = site.api().get(f"/api/v1/setups/{site.crusher.current_setup.pk}/").json()
    assert set(given) == {
        "mm_per_px",
        "mm_per_px_along",
        "roi",
        "card",
        "dark",
        "flat",
        "outline_weights",
        "particle_model",
        "sam",
        "pretrained",
    }


def test_features_of_another_network_than_their_measuring_keys_are_rejected(site):
    crusher = Crusher(site)
    data = measure_frame(stones(0).image, Setup(0.6, network=1), ["psd"]).features["psd"]
    frame = {
        "captured_at": timezone.now().isoformat(),
        "sha256": "0" * 64,
        "size_bytes": 1,
        "recipe": crusher.heartbeat(local=True, network=2)["recipe"],
        "features": {"psd": base64.b64encode(zlib.compress(data)).decode()},
    }
    url = f"/api/v1/streams/{crusher.pk}/features/"
    sent = site.api().post(url, {"frames": [frame]}, content_type="application/json")
    assert sent.status_code == 400
    assert "another network" in sent.text
