"""The release's server, and what cameras, the lab and the owner do to it."""

import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import httpx

from tests.released.make_fixture.files import write
from tests.released.make_fixture.photos import SIEVES_MM, amount, passing, photo, seeds_of
from tests.servers import PROGRAM, Server

ORGANISATION = "Org"
PLANT = "Plant"
OWNER = "owner@example.org"
ZONE = ZoneInfo("Europe/Berlin")


class SiteDriver:
    def __init__(self, scratch, models):
        self.scratch = scratch
        self.models = models
        self.streams = {}
        self.runs = {}
        self.home = scratch / "home"
        self.server = Server(scratch, {"BELTLAB_PRETRAINED": "false"}).start()
        self.server.port = httpx.URL(self.server.url).port
        today = datetime.now(ZONE).replace(hour=0, minute=0, second=0, microsecond=0)
        self.monday = today - timedelta(days=today.weekday() + 28)
        self.lately = today - timedelta(days=2)

    def start_without_workers(self):
        def answers():
            try:
                return self.browser.get("/healthz").is_success
            except httpx.TransportError:
                return False

        web = [*PROGRAM, "web", "--port", str(self.server.port)]
        self.server.process = subprocess.Popen(web, env=self.server.environment)
        self.server.until(answers)

    def rows(self, query):
        with closing(sqlite3.connect(self.home / "beltlab.sqlite3")) as database:
            return database.execute(query).fetchall()

    def unfinished(self):
        return self.rows("SELECT kind, state FROM jobs_job WHERE state != 'done'")

    def settle(self):
        self.server.until(lambda: not self.unfinished(), 600)

    def add_stream(self, name, quantity, *options):
        options = [*options, "--time-zone", ZONE.key]
        made, self.api = self.server.provision(quantity, *options, stream=name)
        self.plant = made["plant"]
        self.token = made["token"]
        self.streams[name] = {"id": made["stream"], "quantity": quantity}

    def sign_in(self):
        added = self.server.command("add-user", OWNER, "--org", ORGANISATION, "--role", "owner")
        self.password = added.stdout.split()[-1]
        self.browser = httpx.Client(base_url=self.server.url, timeout=120, trust_env=False)
        self.browser.get("/sign-in/")
        self.submit("/sign-in/", {"login": OWNER, "password": self.password})

    def submit(self, path, fields):
        token = {"csrfmiddlewaretoken": self.browser.cookies["csrftoken"]}
        answer = self.browser.post(path, data=fields | token)
        assert answer.status_code == 302, answer.text

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def post(self, path, **request):
        answer = self.api.post(path, **request)
        assert answer.is_success, answer.text
        return answer.json()

    def on(self, stream, path):
        return f"streams/{self.streams[stream]['id']}/{path}"

    def send(self, stream, seed, at=None, sample=""):
        files = {"image": (f"{seed}.jpg", photo(self.streams[stream]["quantity"], seed))}
        fields = {"captured_at": (at or datetime.now(UTC)).isoformat(), "sample": sample}
        return self.post(self.on(stream, "frames/"), files=files, data=fields)["id"]

    def drop(self, stream, seed, at, sample=""):
        """Put a photo into the folder that the agent watches, as the camera's software does."""
        name = f"{at:%Y%m%d_%H%M%S}"
        if sample:
            name += f"_{sample}"
        name += ".jpg"
        write(self.scratch / "cameras" / stream / name, photo("psd", seed))
        return name

    def deliver(self, stream, seed, at, sample=""):
        """Send a photo by the API, or for the stream `local` leave it to the agent."""
        if stream == "local":
            self.drop(stream, seed, at, sample)
        else:
            self.send(stream, seed, at, sample)

    def agent(self, stream, spools, *options, pattern="%Y%m%d_%H%M%S"):
        """Start an agent on the stream's folder, and return its process."""
        source = self.scratch / "cameras" / stream
        source.mkdir(parents=True, exist_ok=True)
        arguments = ["--server", self.server.url, "--stream", self.streams[stream]["id"], source]
        arguments += ["--spool", spools, "--pattern", pattern, "--delete"]
        if stream == "local":
            # A budget that no image fits in leaves the server with features alone.
            arguments += ["--local", "--budget-mb", 0.001]
        arguments += options
        environment = self.server.environment | {"BELTLAB_TOKEN": self.token}
        return subprocess.Popen([*PROGRAM, "agent", *map(str, arguments)], env=environment)

    def take_sample(self, stream, number):
        at = self.monday + timedelta(days=number // 2, hours=9 + 6 * (number % 2))
        code = sample_code(stream, number)
        for index, seed in enumerate(seeds_of(self.streams[stream]["quantity"], number)):
            self.deliver(stream, seed, at + timedelta(seconds=10 * index), code)

    def report(self, stream, numbers):
        """Upload the lab's results for these samples."""
        quantity = self.streams[stream]["quantity"]
        if quantity == "psd":
            rows = ["sample,sieve_mm,passing_pct"]
            for number in numbers:
                for size, pct in zip(SIEVES_MM, passing(number), strict=True):
                    rows.append(f"{sample_code(stream, number)},{size},{pct}")
        else:
            rows = ["sample,mass_g" if quantity == "mass" else "sample,copper_pct"]
            rows += [
                f"{sample_code(stream, number)},{amount(quantity, number)}" for number in numbers
            ]
        file = (f"{stream}-{numbers[0]}.csv", "\n".join(rows).encode())
        self.post(f"plants/{self.plant}/lab-imports/", files={"file": file})

    def train(self, stream):
        asked = {"quantity": self.streams[stream]["quantity"]}
        return self.post(self.on(stream, "training-runs/"), json=asked)["id"]

    def add_product(self, name, quantity, bands):
        fields = {"name": name}
        for row, (sieve_mm, low_pct, high_pct) in enumerate(bands):
            fields[f"{row}-sieve_mm"] = sieve_mm
            fields[f"{row}-low_pct"] = low_pct
            fields[f"{row}-high_pct"] = high_pct
        self.submit(f"/products/new/?quantity={quantity}", fields)
        return next(p["id"] for p in self.get("products/")["results"] if p["name"] == name)


def sample_code(stream, number):
    return f"{stream.upper()}-{number}"
