"""Real programs on loopback for the agent to talk to, and the agent itself."""

import os
import shutil
import socket
import subprocess
import sys
import time

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name):
    if not (found := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on the PATH")
    return found


def wait_for_port(port):
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError(port)


@pytest.fixture
def spawn(tmp_path):
    """Starts a process that ends with the test. Its output goes to `process.log`."""
    started = []

    def start(*command, **environment):
        log = tmp_path / f"process-{len(started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                list(map(str, command)),
                env=os.environ | environment,
                stdout=file,
                stderr=file,
                cwd=tmp_path,
            )
        process.log = log
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def agent(spawn, tmp_path):
    def start(made, *arguments):
        command = [sys.executable, "-P", "-m", "beltlab", "agent", *arguments]
        return spawn(*command, BELTLAB_TOKEN=made["token"], BELTLAB_HOME=str(tmp_path / "plant-pc"))

    return start
