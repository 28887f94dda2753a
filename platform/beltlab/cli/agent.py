"""`beltlab agent`: one camera from the command line, or several from a file."""

import logging
import os
import signal
from argparse import Namespace
from pathlib import Path

from beltlab.agent.belt.checking import check_signals
from beltlab.agent.config import AgentConfig, CameraConfig, parse_config, read_config
from beltlab.agent.extras import require_extras
from beltlab.agent.redaction import RedactingFormatter
from beltlab.agent.running import Agent
from beltlab.cli.console import signals_named
from beltlab.home import home_folder
from estimators.errors import BadInput


def run(arguments: Namespace) -> None:
    config = _config_from(arguments)
    require_extras(config)
    token = os.environ.get("BELTLAB_TOKEN", "").strip()
    camera_tokens = [camera.token for camera in config.camera]
    formatter = RedactingFormatter(config, [token, *camera_tokens])
    _log_through(formatter)
    spool_folder = Path(arguments.spool or config.spool or home_folder() / "agent")
    try:
        if arguments.check:
            check_signals(config, show=lambda line: print(line, flush=True))
            return
        agent = Agent(config, token, arguments.once, spool_folder, formatter.redact)
        for request_to_stop in signals_named("SIGTERM", "SIGBREAK"):
            signal.signal(request_to_stop, lambda *_: agent.stop.set())
        agent.run()
    except BadInput as error:
        raise BadInput(formatter.redact(str(error))) from None


def _log_through(formatter: logging.Formatter) -> None:
    """Send all logging, also that of libraries, through this formatter alone."""
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("beltlab").setLevel(logging.INFO)
    # These log each failed attempt, which the agent reports itself, once a minute.
    for library in ("pymodbus", "asyncua.client"):
        logging.getLogger(library).setLevel(logging.CRITICAL)


def _config_from(arguments: Namespace) -> AgentConfig:
    # A camera's options are named like its settings in the file.
    camera = {}
    for name in CameraConfig.__struct_fields__:
        value = getattr(arguments, name, None)
        if value is not None:
            camera[name] = value
    if arguments.config and not camera and not arguments.server:
        return read_config(arguments.config)
    names_one_camera = arguments.server and arguments.stream and arguments.source
    if arguments.config or not names_one_camera:
        raise BadInput("Give either --server, --stream and a source, or only --config.")
    return parse_config({"server": arguments.server, "camera": [camera]})
