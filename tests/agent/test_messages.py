"""The messages are spelt as older agents and servers spell them, and may grow."""

import json

import msgspec

from beltlab.agent_messages import (
    FrameReceipt,
    HeartbeatAnswer,
    MeasuringKey,
    PackedMeasurement,
    SetupMessage,
)
from estimators.files.disk import Blob
from estimators.files.geometry import ImageSize
from estimators.imaging.camera import Box, Setup


def test_a_measuring_key_is_text():
    key = MeasuringKey(12, {"psd": 2, "mass": 1}, pretrained=True)
    assert str(key) == "12-mass1-psd2-pretrained"
    assert MeasuringKey.parse(str(key)) == key


def test_a_measurement_is_spooled_with_its_key_as_recipe_and_its_features_in_base64():
    measurement = PackedMeasurement(measuring_key="1-mass1", features={"mass": b"abc"})
    spooled = json.loads(msgspec.json.encode(measurement))
    assert spooled == {
        "recipe": "1-mass1",
        "features": {"mass": "YWJj"},
        "refusals": {},
        "trouble": "",
        "image_size": None,
    }


def test_a_receipt_has_only_one_field():
    assert msgspec.to_builtins(FrameReceipt(frame_id=7)) == {"id": 7}
    assert msgspec.to_builtins(FrameReceipt(measuring_key="1-mass1")) == {"recipe": "1-mass1"}


def test_a_set_up_arrives_as_it_was_with_no_field_that_the_first_agent_lacks():
    setup = Setup(0.6, roi=Box(1, 2, 30, 40), dark=Blob(b"abc"))
    sent = json.loads(msgspec.json.encode(SetupMessage.from_setup(setup)))
    assert sent == {
        "mm_per_px": 0.6,
        "roi": [1, 2, 30, 40],
        "card": None,
        "mm_per_px_along": None,
        "dark": "YWJj",
        "flat": None,
        "outline_weights": None,
        "sam": False,
        "particle_model": None,
        "pretrained": False,
    }
    arrived = msgspec.convert(sent, SetupMessage).as_setup()
    assert arrived == setup
    assert isinstance(arrived.roi, Box)
    assert isinstance(arrived.dark, Blob)


def test_a_bit_depth_is_sent_if_there_is_one_and_the_image_size_never():
    message = SetupMessage.from_setup(Setup(0.6, bit_depth=12, image_size=ImageSize(640, 480)))
    sent = json.loads(msgspec.json.encode(message))
    assert msgspec.convert(sent, SetupMessage).as_setup() == Setup(0.6, bit_depth=12)


def test_fields_and_quantities_of_a_newer_server_are_ignored():
    mass = {
        "captured_at": "2026-03-02T12:00:00Z",
        "quality": "good",
        "value": 5.5,
        "interval": [5, 6],
        "new_field": 1,
    }
    body = {
        "time": "2026-03-02T12:00:01Z",
        "time_zone": "Europe/Berlin",
        "recipe": "1-mass1",
        "wanted": [],
        "has_image": True,
        "values": {"mass": mass, "unheard_of": {"value": "anything"}},
        "new_field": 1,
    }
    latest = msgspec.convert(body, HeartbeatAnswer).latest_values()
    assert list(latest) == ["mass"]
    assert latest["mass"].interval == (5, 6)
