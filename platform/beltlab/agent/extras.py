"""The optional libraries that the agent's settings call for."""

import os
from importlib.util import find_spec

from beltlab.agent.config import AgentConfig
from estimators.errors import BadInput


def require_extras(config: AgentConfig) -> None:
    for camera in config.camera:
        # `Path.is_file` raises for a share that refuses the login.
        if camera.is_network or os.path.isfile(camera.source):  # noqa: PTH113
            _require("A video or an RTSP camera", extra="video", package="av")
        if camera.local:
            _require("Measuring in the plant", extra="local", package="onnxruntime")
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
        raise BadInput(
            f"{setting} needs the extra '{extra}'. Run the install command of the stream's "
            f"set-up page with [{extra}] in its brackets."
        )
