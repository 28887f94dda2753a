"""infra/compose.yaml, as Docker Compose reads it."""

import json
import re
import secrets
import subprocess

from tests.journeys.peers import program
from tests.production.stack import INFRA


def compose(folder, profile, **more):
    """Give the services of compose.yaml, by name, with example.env filled in as it says."""
    text = (INFRA / "example.env").read_text()
    env = folder / "env"
    env.write_text(re.sub(r"(?m)^\w+=$", lambda line: line[0] + secrets.token_hex(32), text))
    given = {"COMPOSE_PROFILES": profile, "BELTLAB_DOMAIN": "beltlab.example.org", **more}
    command = [program("docker-compose"), "--env-file", env, "config", "--format", "json"]
    ran = subprocess.run(command, cwd=INFRA, env=given, capture_output=True, text=True)
    assert ran.returncode == 0
    assert ran.stderr == ""
    return json.loads(ran.stdout)["services"]
