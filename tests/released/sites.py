"""The released site under today's server, seen only through commands and HTTP."""

import hashlib
import json
import re
import shutil
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property

import httpx

from tests.released.comparing import OUTLINED, differences
from tests.servers import Server

METRICS_TOKEN = "for-the-tests-of-the-released-site"
QUIET_S = 6
"""The metrics leave out a job that is not yet due, and one waits for up to 5 s."""


class ReleasedSite:
    """In a folder of its own. `facts` is the archive's `site.json`."""

    def __init__(self, release, folder, environment=None):
        self.release, self.home = release, folder / "home"
        self.facts = json.loads((release / "site.json").read_text())
        self.streams = {name: stream["id"] for name, stream in self.facts["streams"].items()}
        own = {"BELTLAB_METRICS_TOKEN": METRICS_TOKEN, "BELTLAB_PRETRAINED": "false"}
        self.server = Server(folder, own | (environment or {}))

    def unpack(self):
        shutil.copytree(self.release / "home", self.home)
        return self

    @contextmanager
    def serving(self):
        try:
            self.server.start()
            self.api = self._client("/api/v1/", self.facts["token"])
            self._metrics = self._client("", METRICS_TOKEN)
            vars(self).pop("browser", None)
            yield self
        finally:
            if self.server.process and self.server.process.poll() is None:
                self.server.stop()

    def _client(self, path, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        url = self.server.url + path
        return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

    @cached_property
    def browser(self):
        """Signed in as the owner, with the password of that time."""
        browser = self._client("")
        form = browser.get("/sign-in/").text
        fields = {
            "csrfmiddlewaretoken": re.search(r'"csrfmiddlewaretoken" value="(\w+)"', form)[1],
            "login": self.facts["owner"],
            "password": self.facts["password"],
        }
        assert browser.post("/sign-in/", data=fields).is_redirect
        return browser

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def listed(self, path):
        page = self.get(path)
        return page["results"] + (self.listed(page["next"]) if page["next"] else [])

    def estimates(self, stream):
        return self.listed(f"estimates/?stream={self.streams[stream]}")

    def send(self, stream):
        """The estimate of a frame that is taken now."""
        quantity = self.facts["streams"][stream]["quantity"]
        image = (self.release / "models" / quantity / "29.jpg").read_bytes()
        sent = self.api.post(
            f"streams/{self.streams[stream]}/frames/",
            files={"image": ("new.jpg", image)},
            data={"captured_at": datetime.now(UTC).isoformat()},
        )
        frame = sent.raise_for_status().json()["id"]
        return self.server.until(
            lambda: next((e for e in self.estimates(stream) if e["frame"] == frame), None)
        )

    def jobs(self, state):
        """How many are `waiting`, `running` or `failed`. A pattern counts several states."""
        metrics = self._metrics.get("/metrics").raise_for_status().text
        counts = re.findall(rf"^beltlab_jobs_(?:{state}){{.*}} (\S+)$", metrics, re.MULTILINE)
        assert counts
        return sum(map(float, counts))

    def settle(self):
        """Waits until the workers have nothing left to do."""
        busy_at = time.monotonic()

        def is_quiet():
            nonlocal busy_at
            busy_at = time.monotonic() if self.jobs("waiting|running") else busy_at
            return time.monotonic() - busy_at > QUIET_S

        self.server.until(is_quiet, 600)
        return self

    def changes(self, topic):
        """How the API's answers on a topic of `facts["answers"]` differ from the release's."""
        recorded = self.facts["answers"][topic]
        return [
            line
            for path, then in recorded.items()
            for line in differences(self.get(path), then, where=path)
        ]

    def changed_files(self):
        """Of the frames' originals and the issued reports."""
        return [
            path
            for path, sha256 in self.facts["sha256"].items()
            if hashlib.sha256(self.browser.get(path).content).hexdigest() != sha256
        ]

    def changed_comparisons(self):
        """A later model may answer for a sample's curve, but some model must."""
        now, lines = {row["id"]: row for row in self.listed("comparisons/")}, []
        for then in self.facts["answers"]["comparisons"]["comparisons/"]["results"]:
            row, where = now.get(then["id"], {}), then["sample"]
            if then["quantity"] != "psd":
                lines += differences(row, then, where=where)
                continue
            is_same_model = row.get("model_version") == then["model_version"]
            free = () if is_same_model else ("interval", "model_version", "out_of_fold")
            kept = {key: value for key, value in then.items() if key not in free}
            tolerances = OUTLINED if is_same_model else {"estimate": (0, 100)}
            lines += differences(row, kept, tolerances, where)
        return lines
