"""The optional libraries that the agent's settings call for."""

from importlib.util import find_spec

from beltlab.agent.config import AgentConfig
from estimators.errors import BadInput


def require_extras(config: AgentConfig) -> None:
    if config.mqtt:
        _require("[mqtt]", extra="mqtt", package="paho")
    if config.opcua:
        _require("[opcua]", extra="opcua", package="asyncua")
    if config.modbus:
        _require("[modbus]", extra="modbus", package="pymodbus")
    for plc in config.plc:
        if plc.is_modbus:
            _require(f"The PLC {plc.label}", extra="modbus", package="pymodbus")
        else:
            _require(f"The PLC {plc.label}", extra="opcua", package="asyncua")


def _require(setting: str, extra: str, package: str) -> None:
    if not find_spec(package):
        raise BadInput(f"{setting} needs the extra '{extra}'. Install Beltlab with it.")
