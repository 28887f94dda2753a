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

from tests.released.comparing import ADDED_UP_ANEW, OUTLINED, STORED, Tolerance, differences
from tests.servers import Server

METRICS_TOKEN = "for-the-tests-of-the-released-site"
QUIET_S = 6
"""The metrics leave out a job that is not yet due, and one waits for up to 5 s."""
OF_THE_MODEL = ("interval", "model_version", "out_of_fold")


class ReleasedSite:
    """A copy of the site in a folder of its own. `facts` is the archive's `site.json`."""

    def __init__(self, release, folder, environment=None):
        self.release = release
        self.home = folder / "home"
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
            vars(self).pop("browser", None)  # The cached one is of an earlier server.
            yield self
        finally:
            if self.server.is_running:
                self.server.stop()

    def _client(self, path, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        url = self.server.url + path
        return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

    @cached_property
    def browser(self):
        """A client that is signed in as the owner, with the password of that time."""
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
        """Fetch the results of all pages."""
        results = []
        while path:
            page = self.get(path)
            results += page["results"]
            path = page["next"]
        return results

    def estimates(self, stream):
        return self.listed(f"estimates/?stream={self.streams[stream]}")

    def send(self, stream):
        """Send a frame that is taken now, and wait for its estimate."""
        quantity = self.facts["streams"][stream]["quantity"]
        image = (self.release / "models" / quantity / "29.jpg").read_bytes()
        sent = self.api.post(
            f"streams/{self.streams[stream]}/frames/",
            files={"image": ("new.jpg", image)},
            data={"captured_at": datetime.now(UTC).isoformat()},
        )
        frame = sent.raise_for_status().json()["id"]

        def its_estimates():
            return [estimate for estimate in self.estimates(stream) if estimate["frame"] == frame]

        return self.server.until(its_estimates)[0]

    def jobs(self, state):
        """Count the `waiting`, `running` or `failed` ones. A pattern counts several states."""
        metrics = self._metrics.get("/metrics").raise_for_status().text
        counts = re.findall(rf"^beltlab_jobs_(?:{state}){{.*}} (\S+)$", metrics, re.MULTILINE)
        assert counts
        return sum(map(float, counts))

    def settle(self):
        """Wait until the workers have nothing left to do."""
        busy_at = time.monotonic()

        def is_quiet():
            nonlocal busy_at
            if self.jobs("waiting|running"):
                busy_at = time.monotonic()
            return time.monotonic() - busy_at > QUIET_S

        self.server.until(is_quiet, 600)
        return self

    def changes(self, topic):
        """List how the API's answers on a topic of `facts["answers"]` differ from the release's."""
        lines = []
        for path, then in self.facts["answers"][topic].items():
            is_added_up = topic == "rollups" and "span=" not in path
            tolerances = ADDED_UP_ANEW if is_added_up else STORED
            lines += differences(self.get(path), then, tolerances, where=path)
        return lines

    def changed_files(self):
        """List the frames' originals and the issued reports that have other bytes now."""
        changed = []
        for path, sha256 in self.facts["sha256"].items():
            content = self.browser.get(path).content
            if hashlib.sha256(content).hexdigest() != sha256:
                changed.append(path)
        return changed

    def changed_comparisons(self):
        """List how the comparisons differ. A later model may answer for a curve, but one must."""
        rows = {row["id"]: row for row in self.listed("comparisons/")}
        lines = []
        for then in self.facts["answers"]["comparisons"]["comparisons/"]["results"]:
            now = rows.get(then["id"], {})
            where = then["sample"]
            if then["quantity"] != "psd":
                lines += differences(now, then, where=where)
            elif now.get("model_version") == then["model_version"]:
                lines += differences(now, then, OUTLINED, where)
            else:
                kept = {key: value for key, value in then.items() if key not in OF_THE_MODEL}
                lines += differences(now, kept, {"estimate": Tolerance(absolute=100)}, where)
        return lines
