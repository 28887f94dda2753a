"""Real programs on loopback for the agent to talk to, and the agent itself."""

import os
import shutil
import socket
import subprocess
import sys
import time

import pytest


def program(name):
    """Find a program. Without it, the test is skipped, but fails in CI."""
    path = shutil.which(name)
    if path:
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not on the PATH")
    pytest.skip(f"{name} is not on the PATH")


def wait_for_port(port):
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError(port)


def estimates_of(api, provisioned):
    query = {"stream": provisioned["stream"], "page_size": 5000}
    return api.get("estimates/", params=query).json()["results"]


@pytest.fixture
def spawn(tmp_path):
    """Give a function that starts a process for this test. Its output goes to `process.log`."""
    started = []

    def start(*command, **environment):
        log = tmp_path / f"process-{len(started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [str(part) for part in command],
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
    """Give a function that starts `beltlab agent` with the token of a provisioned stream."""

    def start(provisioned, *arguments):
        command = [sys.executable, "-P", "-m", "beltlab", "agent", *arguments]
        home = str(tmp_path / "plant-pc")
        return spawn(*command, BELTLAB_TOKEN=provisioned["token"], BELTLAB_HOME=home)

    return start
