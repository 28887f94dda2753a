"""The product as users start it: real processes, a real database and a real browser."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from uuid import uuid4

import httpx
import psutil
import psycopg
import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=int(os.environ.get("BELTLAB_TEST_PATIENCE_MS", 90_000)))


class Server:
    def __init__(self, folder, environment):
        self.log = folder / "server.log"
        self.environment = {**os.environ, "BELTLAB_HOME": str(folder / "home"), **environment}
        self.program = [sys.executable, "-P", "-m", "beltlab"]
        self.process, self.url, self.port = None, "", 0

    def start(self, command="serve"):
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
        return subprocess.run(run, env=self.environment, capture_output=True, text=True)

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
        headers = {"Authorization": f"Bearer {made['token']}"}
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


@contextmanager
def database():
    """The environment for a new PostgreSQL database, if the tests run on PostgreSQL."""
    if not (url := os.environ.get("BELTLAB_TEST_DATABASE_URL")):
        yield {}
        return
    name = f"beltlab_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield {"BELTLAB_DATABASE_URL": f"{url.rsplit('/', 1)[0]}/{name}"}
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def server(tmp_path):
    """Not yet started."""
    with database() as environment:
        yield (server := Server(tmp_path, environment))
        if server.process and server.process.poll() is None:
            server.stop()


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        offline = [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-quic",
        ]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        page, faults = browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda said: said.type in ("error", "warning") and faults.append(said.text)
        )
        yield page
        browser.close()
    assert faults == []


@pytest.fixture
def look(page):
    """Keeps a picture of the page in the folder that BELTLAB_TEST_PICTURES names, if it does."""

    def keep(name):
        if folder := os.environ.get("BELTLAB_TEST_PICTURES"):
            page.wait_for_load_state("networkidle")
            page.screenshot(path=f"{folder}/{name}.png", full_page=True)

    return keep
