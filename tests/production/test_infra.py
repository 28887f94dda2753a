"""The files in infra/, as far as they can be checked without a container engine."""

import json
import os
import re
import secrets
import subprocess
import sys

import pytest

from beltlab.agent.config import read_config
from beltlab.cli.arguments import parser
from tests.journeys.peers import free_port, program
from tests.production.stack import INFRA
from tests.servers import Server


def compose(folder, profile, **more):
    """With example.env, filled in as it says."""
    text = (INFRA / "example.env").read_text()
    text = re.sub(r"(?m)^\w+=$", lambda line: line[0] + secrets.token_hex(32), text)
    (env := folder / "env").write_text(text)
    given = {"COMPOSE_PROFILES": profile, "BELTLAB_DOMAIN": "beltlab.example.org", **more}
    command = [program("docker-compose"), "--env-file", env, "config", "--format", "json"]
    ran = subprocess.run(command, cwd=INFRA, env=given, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    return json.loads(ran.stdout)["services"]


@pytest.fixture
def production(tmp_path):
    """The compose file's variables, with the services at a port where none listens."""
    variables, nowhere = compose(tmp_path, "cpu")["web"]["environment"], f"127.0.0.1:{free_port()}"
    hosts = r"(?<=[@/])(postgres|valkey:6379|s3:8333)(?=/)"
    return Server(tmp_path, {n: re.sub(hosts, nowhere, v) for n, v in variables.items() if v})


@pytest.mark.parametrize(
    ("profile", "on_gpu", "on_cpu"),
    [("cpu", [], ["cpu", "train"]), ("gpu", ["gpu", "train"], ["cpu"])],
)
def test_each_queue_has_its_worker_and_a_gpu_does_the_training(tmp_path, profile, on_gpu, on_cpu):
    services = compose(tmp_path, profile, BELTLAB_OIDC_NAME="Works")
    queues, built = {"beltlab:cpu": [], "beltlab:gpu": []}, set()
    for service in (one for one in services.values() if one["image"] in queues):
        queues[service["image"]] += vars(parser().parse_args(service["command"])).get("queues", [])
        assert ("deploy" in service) == (service["image"] == "beltlab:gpu")
        assert service["environment"]["BELTLAB_OIDC_NAME"] == "Works"
        if build := service.get("build"):
            assert f"AS {build['target']}\n" in (INFRA.parent / build["dockerfile"]).read_text()
            built.add(service["image"])
    assert [sorted(queues[f"beltlab:{kind}"]) for kind in ("gpu", "cpu")] == [on_gpu, on_cpu]
    assert built == {image for image in queues if queues[image]}


def test_only_the_proxy_is_open_to_the_network(tmp_path):
    ports = [(n, p) for n, s in compose(tmp_path, "gpu").items() for p in s.get("ports", [])]
    assert {name for name, port in ports if port.get("host_ip") != "127.0.0.1"} == {"caddy"}


def test_djangos_deployment_check_is_clean(production):
    check = [sys.executable, "-P", "-m", "django", "check", "--deploy", "--fail-level", "WARNING"]
    environment = production.environment | {"DJANGO_SETTINGS_MODULE": "beltlab.settings"}
    ran = subprocess.run(check, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0 and "no issues" in ran.stdout, ran.stderr


def test_check_names_each_service_that_is_down_and_no_password(production):
    ran = production.command("check")
    states = dict(line.split(": ", 1) for line in ran.stdout.splitlines())
    assert ran.returncode == 1 and [name for name in states if states[name] == "ok"] == ["settings"]
    assert len(states) == 5 and not re.search("[0-9a-f]{64}", ran.stdout + ran.stderr)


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
    assert ran.returncode == 2 and name in ran.stderr and ran.stderr.count("\n") == 1


def test_the_agents_example_is_valid_with_its_options_too(tmp_path):
    text = (INFRA / "agent.toml").read_text().replace("/srv/cameras/film-belt", os.fspath(tmp_path))
    (path := tmp_path / "agent.toml").write_text(re.sub(r"(?m)^#(?! )", "", text))
    config = read_config(path)
    assert [camera.time_source for camera in config.camera][1] == "name"
    assert config.mqtt and config.opcua
