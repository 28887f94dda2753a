import pytest

from beltlab.agent.config import parse_config
from beltlab.agent.redaction import RedactingFormatter
from beltlab.frames.capture import PathPattern
from estimators.errors import BadInput

SERVER = "http://127.0.0.1"


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ({"rate": 0}, "rate"),
        ({"source": ""}, "source"),
        ({"name": "Belt #2"}, "MQTT topic"),
        ({"delte": True}, "delte"),
        ({"time": "name"}, "pattern with a time"),
        ({"pattern": "%Y%Q"}, "%Q"),
        ({"source": "rtsp:/admin:secret@127.0.0.1"}, "no folder or video '127.0.0.1'"),
    ],
)
def test_a_wrong_setting_is_named(camera, message):
    settings = {
        "server": SERVER,
        "mqtt": {"host": "127.0.0.1"},
        "camera": [{"stream": 1, "source": "."} | camera],
    }
    with pytest.raises(BadInput, match=message):
        parse_config(settings)


def test_passwords_are_kept_out_of_any_text():
    source = "rtsp://admin:p%40ss@127.0.0.1/user=admin&password=other"
    config = parse_config({"server": SERVER, "camera": [{"stream": 1, "source": source}]})
    formatter = RedactingFormatter(config, ["blt_x"])
    redacted = formatter.redact(f"'{source}' failed with p@ss and blt_x")
    assert redacted == "'rtsp://***@127.0.0.1/***' failed with *** and ***"


def test_a_pattern_reads_the_time_and_the_code_from_the_end_of_a_path():
    pattern = PathPattern("%Y/%m%d/{sample}_%H%M%S_%f")
    named = pattern.read("/x/2026/0302/A_1_120000_250.jpg")
    assert named.sample == "A_1"
    assert named.time.isoformat() == "2026-03-02T12:00:00.250000"
