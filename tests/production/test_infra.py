"""The files in infra/, as far as they can be checked without a container engine."""

import os
import re

import pytest

from beltlab.agent.config import read_config
from beltlab.cli.arguments import parser
from tests.production.compose import compose
from tests.production.stack import INFRA


@pytest.mark.parametrize(
    ("profile", "on_gpu", "on_cpu"),
    [("cpu", [], ["cpu", "large", "train"]), ("gpu", ["gpu", "large", "train"], ["cpu"])],
)
def test_each_queue_has_its_worker_and_a_gpu_does_the_training(tmp_path, profile, on_gpu, on_cpu):
    services = compose(tmp_path, profile, BELTLAB_OIDC_NAME="Works")
    queues = {"beltlab:cpu": [], "beltlab:gpu": []}
    built = set()
    for service in services.values():
        if service["image"] not in queues:
            continue
        arguments = parser().parse_args(service["command"])
        queues[service["image"]] += getattr(arguments, "queues", [])
        assert ("deploy" in service) == (service["image"] == "beltlab:gpu")
        assert service["environment"]["BELTLAB_OIDC_NAME"] == "Works"
        build = service.get("build")
        if build:
            assert f"AS {build['target']}\n" in (INFRA.parent / build["dockerfile"]).read_text()
            built.add(service["image"])
    assert sorted(queues["beltlab:gpu"]) == on_gpu
    assert sorted(queues["beltlab:cpu"]) == on_cpu
    assert built == {image for image in queues if queues[image]}


def test_only_the_proxy_is_open_to_the_network(tmp_path):
    exposed = set()
    for name, service in compose(tmp_path, "gpu").items():
        for port in service.get("ports", []):
            if port.get("host_ip") != "127.0.0.1":
                exposed.add(name)
    assert exposed == {"caddy"}


def test_postgres_has_connections_for_the_largest_site_of_the_manual(tmp_path):
    _program, _option, setting = compose(tmp_path, "cpu")["postgres"]["command"]
    workers = 140
    web_processes = 20
    assert int(setting.removeprefix("max_connections=")) > 3 * workers + 16 * web_processes


def test_compose_passes_on_each_setting_of_the_manual():
    manual = (INFRA.parent / "docs/server.md").read_text()
    documented = set(re.findall(r"BELTLAB_[A-Z0-9_]+", manual))
    passed_on = set(re.findall(r"(?m)^ +(BELTLAB_\w+):", (INFRA / "compose.yaml").read_text()))
    assert documented - passed_on == {"BELTLAB_HOME"}  # The image sets it.


def test_the_agents_example_is_valid_with_its_options_too(tmp_path):
    text = (INFRA / "agent.toml").read_text().replace("/srv/cameras/film-belt", os.fspath(tmp_path))
    with_options = re.sub(r"(?m)^#(?! )", "", text)  # Prose has a space after its hash sign.
    path = tmp_path / "agent.toml"
    path.write_text(with_options)
    config = read_config(path)
    assert config.camera[1].time_source == "name"
    assert config.mqtt
    assert config.opcua
