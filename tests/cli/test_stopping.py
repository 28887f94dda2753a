"""Commands that stay end on a signal, whenever it comes."""

import os
import subprocess
import sys

from benchmarks.agent_folder import agreeing_server

SIGNALLED_AS_IT_PAUSES = """
import signal, threading, time

def signal_main_thread():
    if threading.current_thread() is threading.main_thread():
        signal.raise_signal(signal.SIGTERM)

def wait(condition, timeout=None, real_wait=threading.Condition.wait):
    if timeout:
        signal_main_thread()  # The condition's lock is held here.
    return real_wait(condition, timeout)

def sleep(seconds, real_sleep=time.sleep):
    signal_main_thread()
    real_sleep(seconds)

threading.Condition.wait = wait
time.sleep = sleep
"""


def status_of(code, *arguments, **variables):
    command = [sys.executable, "-P", "-c", SIGNALLED_AS_IT_PAUSES + code, *arguments]
    return subprocess.run(command, env=os.environ | variables, timeout=120).returncode


def test_the_supervisor_ends_on_a_signal_that_comes_as_it_pauses():
    assert status_of("from beltlab.cli.supervisor import supervise; supervise([], print)") == 0


def test_the_agent_ends_on_a_signal_that_comes_as_it_pauses(tmp_path):
    code = "from beltlab.cli.main import main; main()"
    with agreeing_server() as server:
        options = ["--server", server, "--stream", "1", "--spool", tmp_path / "spool"]
        assert status_of(code, "agent", tmp_path, *options, BELTLAB_TOKEN="blt_any") == 0
