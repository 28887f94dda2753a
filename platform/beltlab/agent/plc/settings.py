"""Where a belt's signals are in a PLC, and what their numbers mean."""

from enum import StrEnum
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from estimators.errors import BadInput

SHORT_TON_KG = 907.18474
POUND_KG = 0.45359237
SPEED_UNITS_M_S = {"m/s": 1.0, "m/min": 1 / 60, "mm/s": 0.001, "ft/min": 0.3048 / 60}
RATE_UNITS_KG_S = {
    "t/h": 1000 / 3600,
    "kg/h": 1 / 3600,
    "kg/min": 1 / 60,
    "kg/s": 1.0,
    "st/h": SHORT_TON_KG / 3600,
    "lb/h": POUND_KG / 3600,
}
TOTAL_UNITS_KG = {"t": 1000.0, "kg": 1.0, "st": SHORT_TON_KG, "lb": POUND_KG}

ModbusAddress = Annotated[int, Meta(ge=0, le=65535)]
NumberType = Literal["int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


class Role(StrEnum):
    """What a signal tells. The value is its key in a camera's settings."""

    RUNNING = "running"
    SPEED = "speed"
    SCALE = "scale"


UNITS = {Role.SPEED: SPEED_UNITS_M_S, Role.SCALE: RATE_UNITS_KG_S | TOTAL_UNITS_KG}
_KEYS_OF_ONE_ROLE = {
    Role.RUNNING: ("coil", "discrete", "bit", "invert"),
    Role.SCALE: ("max_t_per_h",),
}


class PlcConfig(Struct, frozen=True, forbid_unknown_fields=True):
    address: str
    name: str = ""
    device: Annotated[int, Meta(ge=0, le=255)] = 1
    """Modbus's unit identifier."""
    username: str = ""
    password: str = ""
    certificate: str = ""
    private_key: str = ""
    """These two files are the agent's own, for OPC UA."""
    plc_certificate: str = ""

    @property
    def is_modbus(self) -> bool:
        return self.address.startswith("modbus://")

    @property
    def label(self) -> str:
        return self.name or self.address


class SignalConfig(Struct, frozen=True, forbid_unknown_fields=True):
    plc: str = ""
    """Its name. It may be left out where there is only one."""
    node: str | None = None
    holding: ModbusAddress | None = None
    input: ModbusAddress | None = None
    coil: ModbusAddress | None = None
    discrete: ModbusAddress | None = None
    type: NumberType | None = None
    word_order: Literal["high_first", "low_first"] = "high_first"
    bit: Annotated[int, Meta(ge=0, le=63)] | None = None
    invert: bool = False
    factor: Annotated[float, Meta(gt=0, le=1e9)] = 1.0
    unit: str = ""
    max_t_per_h: Annotated[float, Meta(gt=0, le=1e5)] = 10_000.0

    @property
    def is_total(self) -> bool:
        return self.unit in TOTAL_UNITS_KG

    @property
    def max_kg_s(self) -> float:
        return self.max_t_per_h * RATE_UNITS_KG_S["t/h"]

    def is_in(self, plc: PlcConfig) -> bool:
        return self.plc in ("", plc.name)


def check_plcs(plcs: list[PlcConfig]) -> None:
    if len({plc.name for plc in plcs}) < len(plcs):
        raise BadInput("Give each [[plc]] a name of its own.")
    for plc in plcs:
        if not _is_plc_address(plc.address):
            raise BadInput(
                "A PLC's address must be like modbus://192.0.2.30:502 or "
                "opc.tcp://192.0.2.30:4840, without a user or password in it."
            )
        files = (plc.certificate, plc.private_key, plc.plc_certificate)
        if plc.is_modbus and (plc.username or plc.password or any(files)):
            raise BadInput(f"{plc.label}: Modbus has no users or certificates. Leave them out.")
        if any(files) and not all(files):
            raise BadInput(f"{plc.label}: give certificate, private_key and plc_certificate.")


def check_signal(role: Role, signal: SignalConfig, plcs: list[PlcConfig]) -> None:
    """Raise `BadInput` with words that follow the signal's name."""
    candidates = [plc for plc in plcs if signal.is_in(plc)]
    if len(candidates) != 1:
        raise BadInput("needs a [[plc]], and its name as `plc` if there are several.")
    for owner, keys in _KEYS_OF_ONE_ROLE.items():
        for key in keys:
            if role != owner and _is_set(signal, key):
                raise BadInput(f"cannot have `{key}`, which is for `{owner}`.")
    if role in UNITS and signal.unit not in UNITS[role]:
        raise BadInput(f"needs one of these as its `unit`: {', '.join(UNITS[role])}.")
    places = ("node", "holding", "input", "coil", "discrete")
    given = [place for place in places if _is_set(signal, place)]
    if not candidates[0].is_modbus:
        if given != ["node"] or signal.type or _is_set(signal, "word_order"):
            raise BadInput("is read by OPC UA. Give its `node`, and no register or type.")
    elif len(given) != 1 or given == ["node"]:
        raise BadInput("is read by Modbus. Give one of `holding`, `input`, `coil`, `discrete`.")
    elif role in UNITS and signal.type is None:
        raise BadInput('needs a `type`, such as "float32" or "uint16".')


def _is_set(signal: SignalConfig, key: str) -> bool:
    return getattr(signal, key) != getattr(SignalConfig(), key)


def _is_plc_address(text: str) -> bool:
    if not text.startswith(("modbus://", "opc.tcp://")) or "@" in text:
        return False
    try:
        address = urlsplit(text)
        # Reading the port raises if it is no number.
        return bool(address.hostname) and address.port != 0
    except ValueError:
        return False
