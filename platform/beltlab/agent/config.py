"""What the agent is to do, from its command line or from one TOML file for several cameras."""

import os
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from beltlab.agent.plc.settings import PlcConfig, Role, SignalConfig, check_plcs, check_signal
from beltlab.agent.toml_file import parse_toml
from beltlab.frames.capture import PathPattern
from estimators.errors import BadInput
from estimators.files.disk import naming, read_file
from estimators.sieving.curve import COARSER_SIEVES_MM, DEFAULT_SIEVES_MM

MAX_CONFIG_BYTES = 2**20
MOST_MODBUS_CAMERAS = 65
MOST_MODBUS_SIEVES = 50

Positive = Annotated[float, Meta(gt=0, le=1e9)]


class CameraConfig(Struct, frozen=True, forbid_unknown_fields=True):
    stream: Annotated[int, Meta(gt=0)]
    source: Annotated[str, Meta(min_length=1)]
    """A folder, a video file or an RTSP address."""
    name: str = ""
    """In the control room. Without one, `stream-` and its number."""
    rate: Annotated[float, Meta(gt=0, le=100)] = 1.0
    """Frames a second to take from a video or a camera."""
    time: Literal["modified", "name", "exif"] | None = None
    """Where a file's capture time comes from."""
    pattern: str = ""
    """Of the files' paths. See `PathPattern`."""
    start: datetime | None = None
    """The time of a video's first frame."""
    fingerprint: str = ""
    """The SHA-256 of an rtsps:// camera's certificate, if no authority vouches for it."""
    delete: bool = False
    """Whether to delete each file once the server has stored it."""
    local: bool = False
    """Whether to measure in the plant, and send features instead of most images."""
    spool_gb: Positive = 20.0
    budget_mb: Annotated[float, Meta(ge=0)] = 500.0
    """With `local`: how much it may send of images in a day."""
    image_every_s: Positive = 600.0
    """With `local`: the least time between images that the server has not asked for."""
    stale_after_s: Positive = 30.0
    """The age at which the control room is told that a value is stale."""
    token: str = ""
    running: SignalConfig | None = None
    speed: SignalConfig | None = None
    scale: SignalConfig | None = None

    @property
    def signals(self) -> dict[Role, SignalConfig]:
        """Those of the belt's signals that the plant has."""
        signals = {Role.RUNNING: self.running, Role.SPEED: self.speed, Role.SCALE: self.scale}
        return {role: signal for role, signal in signals.items() if signal}

    @property
    def label(self) -> str:
        return self.name or f"stream-{self.stream}"

    @property
    def is_network(self) -> bool:
        return "://" in self.source

    @property
    def time_source(self) -> str:
        if self.time:
            return self.time
        if self.pattern and PathPattern(self.pattern).has_clock:
            return "name"
        return "modified"


class MqttConfig(Struct, frozen=True, forbid_unknown_fields=True):
    host: str
    port: Annotated[int, Meta(gt=0, le=65535)] = 1883
    topic: str = "beltlab"
    username: str | None = None
    password: str | None = None
    tls: bool = False


class OpcUaConfig(Struct, frozen=True, forbid_unknown_fields=True):
    endpoint: str = "opc.tcp://127.0.0.1:4840/"


class ModbusConfig(Struct, frozen=True, forbid_unknown_fields=True):
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Meta(gt=0, le=65535)] = 5020
    sieves_mm: Annotated[tuple[Positive, ...], Meta(max_length=MOST_MODBUS_SIEVES)] = (
        DEFAULT_SIEVES_MM + COARSER_SIEVES_MM
    )
    """Those that have registers, in this order, whichever sieves a stream reports on."""


class AgentConfig(Struct, frozen=True, forbid_unknown_fields=True):
    server: str
    camera: Annotated[list[CameraConfig], Meta(min_length=1)]
    """All cameras. The name is that of TOML's `[[camera]]`."""
    spool: str = ""
    mqtt: MqttConfig | None = None
    opcua: OpcUaConfig | None = None
    modbus: ModbusConfig | None = None
    plc: list[PlcConfig] = []


def read_config(path: Path) -> AgentConfig:
    with naming(path):
        return parse_config(parse_toml(read_file(path, MAX_CONFIG_BYTES)))


def parse_config(settings: dict[str, Any]) -> AgentConfig:
    """Check the settings, and raise `BadInput` for the first one that is wrong."""
    try:
        config = msgspec.convert(settings, AgentConfig)
    except msgspec.ValidationError as error:
        # msgspec calls a setting `$.camera[0].rate`.
        raise BadInput(f"{error}.".replace("$.", "")) from None
    if not _is_http_address(config.server):
        raise BadInput("The server's address must be like https://beltlab.example.org.")
    cameras = config.camera
    if len({camera.stream for camera in cameras}) < len(cameras):
        raise BadInput("Two cameras have the same stream.")
    if len({camera.label for camera in cameras}) < len(cameras):
        raise BadInput("Two cameras have the same name.")
    if config.modbus and len(cameras) > MOST_MODBUS_CAMERAS:
        raise BadInput(f"Modbus has room for {MOST_MODBUS_CAMERAS} cameras. Run a second agent.")
    check_plcs(config.plc)
    for camera in cameras:
        _check_camera(camera)
        if not _can_wait_for_source(camera, config):
            check_source_exists(camera)
        _check_signals(camera, config.plc)
        if config.mqtt:
            _check_topic(f"{config.mqtt.topic}/{camera.label}")
    return config


def _is_http_address(text: str) -> bool:
    try:
        address = urlsplit(text)
        # Reading the port raises if it is no number.
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False


def _check_camera(camera: CameraConfig) -> None:
    if camera.fingerprint and not camera.source.lower().startswith("rtsps://"):
        raise BadInput("A fingerprint protects only an address that begins with rtsps://.")
    if camera.is_network and not camera.source.lower().startswith(("rtsp://", "rtsps://")):
        raise BadInput("A camera's address must begin with rtsp:// or rtsps://.")
    if camera.time_source == "name" and not PathPattern(camera.pattern).has_clock:
        raise BadInput("Times from names need a pattern with a time, such as '*%Y%m%d_%H%M%S'.")


def check_source_exists(camera: CameraConfig) -> None:
    # `Path.exists` raises for a share that refuses the login.
    if not camera.is_network and not os.path.exists(camera.source):  # noqa: PTH110
        # It may be an address with a typing error, and so hold a password.
        without_password = camera.source.rpartition("@")[2]
        raise BadInput(f"There is no folder or video '{without_password}'.")


def _can_wait_for_source(camera: CameraConfig, config: AgentConfig) -> bool:
    """A share that is down at the start must not cost other cameras' frames, or a belt's tonnes."""
    may_be_address = "@" in camera.source or camera.source.lower().startswith("rtsp")
    has_other_work = len(config.camera) > 1 or bool(camera.signals)
    return has_other_work and not may_be_address


def _check_signals(camera: CameraConfig, plcs: list[PlcConfig]) -> None:
    for role, signal in camera.signals.items():
        try:
            check_signal(role, signal, plcs)
        except BadInput as error:
            raise BadInput(f"{camera.label}: `{role}` {error}") from None


def _check_topic(topic: str) -> None:
    if "#" in topic or "+" in topic:
        raise BadInput(f"'{topic}' cannot be an MQTT topic. Leave out # and +.")
