"""What the agent is to do, from its command line or from one TOML file for several cameras."""

import tomllib
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from beltlab.frames.capture import PathPattern
from estimators.errors import BadInput
from estimators.files.disk import naming, read_file

Positive = Annotated[float, Meta(gt=0, le=1e9)]


class Camera(Struct, frozen=True, forbid_unknown_fields=True):
    stream: Annotated[int, Meta(gt=0)]
    source: Annotated[str, Meta(min_length=1)]
    name: str = ""
    """In the control room. Without one, `stream-` and its number."""
    rate: Annotated[float, Meta(gt=0, le=100)] = 1.0
    time: Literal["modified", "name", "exif"] | None = None
    pattern: str = ""
    start: datetime | None = None
    delete: bool = False
    local: bool = False
    spool_gb: Positive = 20.0
    budget_mb: Annotated[float, Meta(ge=0)] = 500.0
    image_every_s: Positive = 600.0
    stale_after_s: Positive = 30.0
    token: str = ""

    @property
    def label(self) -> str:
        return self.name or f"stream-{self.stream}"

    @property
    def is_network(self) -> bool:
        return "://" in self.source

    @property
    def time_source(self) -> str:
        dated = self.pattern and PathPattern(self.pattern).has_clock
        return self.time or ("name" if dated else "modified")


class Mqtt(Struct, frozen=True, forbid_unknown_fields=True):
    host: str
    port: Annotated[int, Meta(gt=0, le=65535)] = 1883
    topic: str = "beltlab"
    username: str | None = None
    password: str | None = None
    tls: bool = False


class OpcUa(Struct, frozen=True, forbid_unknown_fields=True):
    endpoint: str = "opc.tcp://127.0.0.1:4840/"


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    server: str
    camera: Annotated[list[Camera], Meta(min_length=1)]
    spool: str = ""
    mqtt: Mqtt | None = None
    opcua: OpcUa | None = None


def read_config(path: Path) -> Config:
    with naming(path):
        try:
            return checked(tomllib.loads(read_file(path, 2**20).decode("utf-8-sig")))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise BadInput(f"This is no TOML file: {error}.") from None


def checked(given: dict[str, Any]) -> Config:
    try:
        config = msgspec.convert(given, Config)
        server = urlsplit(config.server)
        is_address = server.scheme in ("http", "https") and server.hostname and server.port != 0
    except msgspec.ValidationError as error:
        raise BadInput(f"{error}.".replace("$.", "")) from None
    except ValueError:
        is_address = False
    if not is_address:
        raise BadInput("The server's address must be like https://beltlab.example.org.")
    for what, values in (
        ("stream", [c.stream for c in config.camera]),
        ("name", [c.label for c in config.camera]),
    ):
        if len(set(values)) < len(values):
            raise BadInput(f"Two cameras have the same {what}.")
    for camera in config.camera:
        if camera.is_network and not camera.source.lower().startswith(("rtsp://", "rtsps://")):
            raise BadInput("A camera's address must begin with rtsp:// or rtsps://.")
        if not camera.is_network and not Path(camera.source).exists():
            # It may be an address with a typing error, and so hold a password.
            raise BadInput(f"There is no folder or video '{camera.source.rpartition('@')[2]}'.")
        if camera.time_source == "name" and not PathPattern(camera.pattern).has_clock:
            raise BadInput("Times from names need a pattern with a time, such as '*%Y%m%d_%H%M%S'.")
        topic = f"{config.mqtt.topic}/{camera.label}" if config.mqtt else ""
        if "#" in topic or "+" in topic:
            raise BadInput(f"'{topic}' cannot be an MQTT topic. Leave out # and +.")
    return config
