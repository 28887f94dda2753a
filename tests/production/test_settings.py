"""The checks of production's settings, on those of the compose file."""

import re
import subprocess
import sys

import pytest

from tests.production.compose import compose
from tests.receivers import free_port
from tests.servers import Server


@pytest.fixture
def production(tmp_path):
    """The compose file's variables, with the services at a port where none listens."""
    variables = compose(tmp_path, "cpu")["web"]["environment"]
    nowhere = f"127.0.0.1:{free_port()}"
    hosts = r"(?<=[@/])(postgres|valkey:6379|s3:8333)(?=/)"
    moved = {name: re.sub(hosts, nowhere, value) for name, value in variables.items() if value}
    return Server(tmp_path, moved)


def test_djangos_deployment_check_is_clean(production):
    check = [sys.executable, "-P", "-m", "django", "check", "--deploy", "--fail-level", "WARNING"]
    environment = production.environment | {"DJANGO_SETTINGS_MODULE": "beltlab.settings"}
    ran = subprocess.run(check, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "no issues" in ran.stdout, ran.stderr


def test_check_names_each_service_that_is_down_and_no_password(production):
    ran = production.command("check")
    states = dict(line.split(": ", 1) for line in ran.stdout.splitlines())
    assert ran.returncode == 1
    assert [name for name in states if states[name] == "ok"] == ["settings"]
    assert len(states) == 6
    assert not re.search("[0-9a-f]{64}", ran.stdout + ran.stderr)


@pytest.mark.parametrize(
    ("command", "name", "value"),
    [
        ("web --port 0", "BELTLAB_URL", "http://beltlab.example.org"),
        ("serve --port 0", "BELTLAB_DATABASE_URL", ""),
        ("worker cpu", "BELTLAB_SECRET_KEY", ""),
        ("worker cpu", "BELTLAB_SECRET_KEY", "a" * 60),
        ("scheduler", "BELTLAB_S3_URL", ""),
        ("scheduler", "BELTLAB_S3_SECRET_KEY", ""),
        ("scheduler", "BELTLAB_BROKER_URL", ""),
        ("scheduler", "BELTLAB_METRICS_TOKEN", "short"),
    ],
)
def test_production_does_not_start_on_an_unsafe_setting(production, command, name, value):
    production.environment[name] = value
    ran = production.command(*command.split())
    assert ran.returncode == 2
    assert name in ran.stderr
    assert ran.stderr.count("\n") == 1
