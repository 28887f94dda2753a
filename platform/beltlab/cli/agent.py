"""`beltlab agent`: one camera from the command line, or several from a file."""

import logging
import os
import signal
from argparse import Namespace
from pathlib import Path

from beltlab.agent.config import Camera, Config, checked, read_config
from beltlab.agent.redaction import Redaction
from beltlab.agent.running import Agent
from beltlab.home import home_folder
from estimators.errors import BadInput


def run(arguments: Namespace) -> None:
    config, token = _config(arguments), os.environ.get("BELTLAB_TOKEN", "").strip()
    redaction = Redaction(config, [token, *(camera.token for camera in config.camera)])
    handler = logging.StreamHandler()
    handler.setFormatter(redaction)
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("beltlab").setLevel(logging.INFO)
    spool = Path(arguments.spool or config.spool or home_folder() / "agent")
    try:
        agent = Agent(config, token, arguments.once, spool, redaction.clean)
        signal.signal(signal.SIGTERM, lambda *_: agent.stop.set())
        agent.run()
    except BadInput as error:
        raise BadInput(redaction.clean(str(error))) from None


def _config(arguments: Namespace) -> Config:
    given = {
        name: value
        for name in Camera.__struct_fields__
        if (value := vars(arguments).get(name)) is not None
    }
    if arguments.config and not (given or arguments.server):
        return read_config(arguments.config)
    if arguments.config or not (arguments.server and arguments.stream and arguments.source):
        raise BadInput("Give either --server, --stream and a source, or only --config.")
    return checked({"server": arguments.server, "camera": [given]})
