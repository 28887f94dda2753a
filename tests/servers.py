"""A real server, driven as its operator would."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

PROGRAM = [sys.executable, "-P", "-m", "beltlab"]


@cache
def migrated_database():
    """Make the bytes of an empty site's database, once. Migrating takes longer than most tests."""
    with TemporaryDirectory() as home:
        subprocess.run([*PROGRAM, "migrate"], env={**os.environ, "BELTLAB_HOME": home}, check=True)
        with closing(sqlite3.connect(f"{home}/beltlab.sqlite3")) as database:
            return database.serialize()


class Server:
    def __init__(self, folder, environment):
        self.log = folder / "server.log"
        self.environment = {**os.environ, "BELTLAB_HOME": str(folder / "home"), **environment}
        self.program = PROGRAM
        self.process = None
        self.url = ""
        self.port = 0
        self.headers = {}

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def start(self, command="serve"):
        """Run `serve` or `demo`, and wait for its greeting."""
        if command == "serve":
            self._skip_migrating_if_possible()
        with self.log.open("w") as log:
            arguments = [*self.program, command, "--port", str(self.port)]
            self.process = subprocess.Popen(
                arguments, env=self.environment, stdout=log, stderr=log, cwd=self.log.parent
            )
        self.until(lambda: "Ctrl-C" in self.log.read_text(), 900)
        self.url = re.search(r"http://127[\d.:]+", self.log.read_text())[0]
        return self

    def start_web_only(self):
        """Run `web` without any worker, and wait until it listens."""
        self._skip_migrating_if_possible()
        if self.environment.get("BELTLAB_DATABASE_URL"):
            assert self.command("migrate").returncode == 0
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = free.getsockname()
        with self.log.open("a") as log:
            arguments = [*self.program, "web", "--port", str(address[1])]
            self.process = subprocess.Popen(arguments, env=self.environment, stderr=log)
        self.url = f"http://127.0.0.1:{address[1]}"
        self.until(self._answers)

    def _answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", trust_env=False).is_success

    def _skip_migrating_if_possible(self):
        """Give a new site on SQLite a database that is migrated already."""
        home = Path(self.environment["BELTLAB_HOME"])
        is_this_checkout = self.program is PROGRAM
        is_on_sqlite = not self.environment.get("BELTLAB_DATABASE_URL")
        if is_this_checkout and is_on_sqlite and not home.exists():
            home.mkdir(0o700)
            (home / "beltlab.sqlite3").write_bytes(migrated_database())

    def until(self, condition, seconds=300):
        """Wait for the condition's first true result, and return it."""
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, self.log.read_text()
            assert self.is_running, self.log.read_text()
            time.sleep(0.1)
        return result

    def command(self, *arguments):
        """Run another command on the same site, to its end."""
        return subprocess.run(
            [*self.program, *arguments],
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def provision(self, quantity, *options, stream=None):
        """Create a stream. Return what the command printed, and an API client with its token."""
        names = ["--org", "Org", "--plant", "Plant", "--stream", stream or quantity]
        provisioned = self.command("provision", *names, "--quantity", quantity, *options, "--json")
        made = json.loads(provisioned.stdout)
        headers = {"Authorization": f"Bearer {made['token']}", **self.headers}
        url = f"{self.url}/api/v1/"
        return made, httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

    def sign_in(self, page, role):
        added = self.command("add-user", f"{role}@example.org", "--org", "Org", "--role", role)
        password = added.stdout.split()[-1]
        page.goto(self.url)
        page.get_by_label("Email").fill(f"{role}@example.org")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self, how=signal.SIGINT):
        """Send the signal, and return the processes that are left behind."""
        children = self.children()
        self.process.send_signal(how)
        self.process.wait(120)
        # After Ctrl-C the server itself has waited for them. Otherwise they must first notice.
        grace_s = 0 if how == signal.SIGINT else 60
        _, alive = psutil.wait_procs(children, timeout=grace_s)
        return [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
