"""A real server, driven as its operator would."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

PROGRAM = [sys.executable, "-P", "-m", "beltlab"]


@cache
def migrated_database():
    """Migrating takes longer than most tests."""
    with TemporaryDirectory() as home:
        subprocess.run([*PROGRAM, "migrate"], env={**os.environ, "BELTLAB_HOME": home}, check=True)
        with closing(sqlite3.connect(f"{home}/beltlab.sqlite3")) as database:
            return database.serialize()


class Server:
    def __init__(self, folder, environment):
        self.log = folder / "server.log"
        self.environment = {**os.environ, "BELTLAB_HOME": str(folder / "home"), **environment}
        self.program = PROGRAM
        self.process, self.url, self.port = None, "", 0
        self.headers = {}

    def start(self, command="serve"):
        home = Path(self.environment["BELTLAB_HOME"])
        is_plain = self.program is PROGRAM and not self.environment.get("BELTLAB_DATABASE_URL")
        if command == "serve" and is_plain and not home.exists():
            home.mkdir(0o700)
            (home / "beltlab.sqlite3").write_bytes(migrated_database())
        with self.log.open("w") as log:
            arguments = [*self.program, command, "--port", str(self.port)]
            self.process = subprocess.Popen(
                arguments, env=self.environment, stdout=log, stderr=log, cwd=self.log.parent
            )
        self.until(lambda: "Ctrl-C" in self.log.read_text(), 400)
        self.url = re.search(r"http://127[\d.:]+", self.log.read_text())[0]
        return self

    def until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline and self.process.poll() is None, self.log.read_text()
            time.sleep(0.1)
        return found

    def command(self, *arguments):
        run = [*self.program, *arguments]
        options = {"capture_output": True, "text": True, "timeout": 600}
        return subprocess.run(run, env=self.environment, **options)

    def provision(self, quantity, *options, stream=None):
        names = [
            "--org",
            "Org",
            "--plant",
            "Plant",
            "--stream",
            stream or quantity,
            "--quantity",
            quantity,
        ]
        made = json.loads(self.command("provision", *names, *options, "--json").stdout)
        headers = {"Authorization": f"Bearer {made['token']}", **self.headers}
        url = f"{self.url}/api/v1/"
        return made, httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

    def sign_in(self, page, role):
        said = self.command("add-user", f"{role}@example.org", "--org", "Org", "--role", role)
        page.goto(self.url)
        page.get_by_label("Email").fill(f"{role}@example.org")
        page.get_by_label("Password").fill(said.stdout.split()[-1])
        page.get_by_role("button", name="Sign in").click()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self, how=signal.SIGINT):
        """The processes that are left behind."""
        children = self.children()
        self.process.send_signal(how)
        self.process.wait(30)
        _, alive = psutil.wait_procs(children, timeout=0 if how == signal.SIGINT else 5)
        return [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
