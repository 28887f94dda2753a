"""The services, and Beltlab's processes on them, kept running as a container engine would."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psycopg

from tests.receivers import free_port
from tests.servers import Server

INFRA = Path(__file__).parents[2] / "infra"


class Services:
    script = INFRA / "services.sh"

    def __init__(self, folder):
        self.folder = folder

    def do(self, action, *names):
        ran = subprocess.run([self.script, action, self.folder, *names], capture_output=True)
        assert ran.returncode == 0, ran.stderr.decode()
        return ran.stdout.decode()

    def variables(self):
        lines = self.do("test-env").splitlines()
        return dict(line.removeprefix("export ").split("=", 1) for line in lines)


class Stack(Server):
    """Beltlab's processes, by name. One that ends is started again."""

    def __init__(self, folder, environment):
        super().__init__(folder, environment)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        # The header that the proxy in front would add.
        self.headers = {"X-Forwarded-Proto": "https"}
        self.running = {}
        self._commands = {}
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._keeper = threading.Thread(target=self._keep_running)
        self._keeper.start()

    def launch(self, name, *arguments, program=None):
        with self._lock:
            self._commands[name] = [*(program or self.program), *map(str, arguments)]
            self._spawn(name)

    def launch_web(self, workers):
        self.launch("web", "web", "--port", self.port, "--workers", workers)
        self.until(lambda: self.status("/readyz") == 200)

    def _spawn(self, name):
        with (self.log.parent / f"{name}.log").open("a") as log:
            self.running[name] = subprocess.Popen(
                self._commands[name], env=self.environment, stdout=log, stderr=log, process_group=0
            )

    def _keep_running(self):
        while not self._ended.wait(0.3):
            with self._lock:
                for name, process in list(self.running.items()):
                    if process.poll() is not None:
                        self._spawn(name)

    def signal(self, name, number):
        with self._lock, suppress(ProcessLookupError):
            os.killpg(self.running[name].pid, number)

    def end(self):
        self._ended.set()
        self._keeper.join()
        for name, process in self.running.items():
            self.signal(name, signal.SIGKILL)
            process.wait()

    def get(self, path, **options):
        return httpx.get(self.url + path, trust_env=False, timeout=60, **options)

    def status(self, path):
        """Give the answer's status, or None while nothing listens."""
        try:
            return self.get(path).status_code
        except httpx.TransportError:
            return None

    def sql(self, query, *parameters):
        with psycopg.connect(self.environment["BELTLAB_DATABASE_URL"]) as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def logs(self):
        return {path.stem: path.read_text() for path in self.log.parent.glob("*.log")}

    def until(self, condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            if time.monotonic() > deadline:
                for name, text in self.logs().items():
                    print(f"--- {name}\n{text[-2000:]}", file=sys.stderr)
                raise TimeoutError(condition)
            time.sleep(0.1)
        return result
