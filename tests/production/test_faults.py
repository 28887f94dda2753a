"""Each part fails in turn while a camera sends, and nobody mends anything but by restarting it."""

import os
import signal
import sys
import threading
import time
from collections import Counter
from datetime import timedelta
from itertools import count

import httpx

from beltlab.estimates.recording import FAILED
from beltlab.jobs.leases import RETRY_AFTER_S
from tests.pictures import encoded, film
from tests.plants import MONDAY
from tests.production import faulty_worker

LEASE_S = 6
PAUSE_S = 0.15
WORKERS = ("first", "second")


class PatientCamera(threading.Thread):
    """A camera that sends each frame until it is acknowledged, as the agent does.

    `answers` counts them by their status, and by whether they say when to try again.
    """

    def __init__(self, api, stream):
        super().__init__(daemon=True)
        self.api = api
        self.stream = stream
        self.seconds = count()
        self.images = [encoded(film(seed).image) for seed in range(8)]
        self.acknowledged = []
        self.answers = Counter()
        self.ended = threading.Event()

    def send(self, mark=b""):
        second = next(self.seconds)
        fields = {"captured_at": (MONDAY + timedelta(seconds=second)).isoformat()}
        files = {"image": ("a.png", self.images[second % 8] + mark)}
        while not self.ended.wait(PAUSE_S):
            try:
                answer = self.api.post(f"streams/{self.stream}/frames/", data=fields, files=files)
            except httpx.TransportError:
                self.answers["no answer"] += 1
                continue
            self.answers[answer.status_code, "Retry-After" in answer.headers] += 1
            if answer.is_success:
                frame = answer.json()["id"]
                self.acknowledged.append(frame)
                return frame
        return None

    def run(self):
        while not self.ended.is_set():
            self.send()


class FaultDrill:
    """A running site with two workers and a camera, and each fault that it must survive."""

    def __init__(self, stack, services, camera, frozen):
        self.stack = stack
        self.services = services
        self.camera = camera
        self.frozen = frozen

    def freeze_a_worker_past_its_lease(self):
        """It wakes to find its work done."""
        frame, worker = self._freeze_a_worker()
        self._wait_for_estimate(frame)
        os.kill(worker, signal.SIGCONT)
        self.stack.until(lambda: "Lost the claim" in "".join(self.stack.logs().values()))

    def kill_a_busy_worker_the_web_server_and_the_schedulers(self):
        frame, worker = self._freeze_a_worker()
        os.kill(worker, signal.SIGKILL)
        for name in ("web", "first scheduler", "second scheduler"):
            self.stack.signal(name, signal.SIGKILL)
        self.stack.until(lambda: self.camera.answers["no answer"])
        self._wait_for_estimate(frame)
        self.see_work_go_on()

    def crash_the_broker_while_a_worker_is_busy(self):
        """It loses its queue. Uploads go on without it."""
        _, worker = self._freeze_a_worker()
        self.services.do("crash", "valkey")
        os.kill(worker, signal.SIGCONT)
        self._wait_for_more_acknowledged(10)
        assert self.stack.get("/readyz").json()["broker"] == "failing"
        self.services.do("start", "valkey")
        idle = "second" if self.stack.running["first"].pid == worker else "first"
        self.stack.signal(idle, signal.SIGSTOP)
        self.see_work_go_on()
        self.stack.signal(idle, signal.SIGCONT)

    def crash_postgres_for_longer_than_a_lease(self):
        """A worker holds a claim meanwhile."""
        _, worker = self._freeze_a_worker()
        acknowledged = self._crash_and_see_refusals("postgres")
        os.kill(worker, signal.SIGCONT)
        time.sleep(LEASE_S + 1)
        assert len(self.camera.acknowledged) == acknowledged
        self.services.do("start", "postgres")
        self.see_work_go_on()

    def crash_s3_for_longer_than_all_attempts_of_a_job(self):
        """Jobs wait meanwhile."""
        for name in WORKERS:
            self.stack.signal(name, signal.SIGSTOP)
        self._wait_for_more_acknowledged()
        acknowledged = self._crash_and_see_refusals("s3")
        for name in WORKERS:
            self.stack.signal(name, signal.SIGCONT)
        time.sleep(sum(RETRY_AFTER_S) + 5)
        assert len(self.camera.acknowledged) == acknowledged
        self.services.do("start", "s3")
        self.see_work_go_on()

    def send_an_image_that_takes_down_each_worker(self):
        frame = self.camera.send(faulty_worker.CRASH)
        self._wait_for_estimate(frame)
        return frame

    def see_work_go_on(self):
        self._wait_for_more_acknowledged()
        self._wait_for_estimate(self.camera.acknowledged[-1])

    def _wait_for_estimate(self, frame):
        query = "SELECT 1 FROM estimates_estimate WHERE frame_id = %s"
        self.stack.until(lambda: self.stack.sql(query, frame))

    def _wait_for_more_acknowledged(self, frames=5):
        wanted = len(self.camera.acknowledged) + frames
        self.stack.until(lambda: len(self.camera.acknowledged) >= wanted)

    def _freeze_a_worker(self):
        """Return the frame that it holds, and its process's id."""
        self.frozen.unlink(missing_ok=True)
        frame = self.camera.send(faulty_worker.FREEZE)
        self.stack.until(self.frozen.exists)
        return frame, int(self.stack.until(self.frozen.read_text))

    def _crash_and_see_refusals(self, service):
        """Return how many frames had been acknowledged by then."""
        before = self.camera.answers[503, True]
        self.services.do("crash", service)
        self.stack.until(lambda: self.camera.answers[503, True] >= before + 2)
        acknowledged = len(self.camera.acknowledged)
        assert self.stack.status("/readyz") == 503
        assert self.stack.status("/healthz") == 200
        return acknowledged


def all_estimates(api):
    estimates = []
    url = "estimates/"
    while url:
        # The server takes itself to be behind a proxy with TLS.
        page = api.get(url.replace("https:", "http:")).json()
        estimates += page["results"]
        url = page["next"]
    return estimates


def test_every_acknowledged_frame_ends_with_one_estimate_or_one_visible_failure(
    stack, services, tmp_path
):
    stack.environment["BELTLAB_LEASE_S"] = str(LEASE_S)
    made, api = stack.provision("mass")
    frozen = tmp_path / "frozen"
    faulty = [sys.executable, "-P", faulty_worker.__file__, frozen]
    for name in WORKERS:
        stack.launch(name, "worker", "cpu", program=faulty)
        stack.launch(f"{name} scheduler", "scheduler")
    stack.launch_web(workers=2)
    camera = PatientCamera(api, made["stream"])
    drill = FaultDrill(stack, services, camera, frozen)

    camera.start()
    try:
        drill.see_work_go_on()
        drill.freeze_a_worker_past_its_lease()
        drill.kill_a_busy_worker_the_web_server_and_the_schedulers()
        drill.crash_the_broker_while_a_worker_is_busy()
        drill.crash_postgres_for_longer_than_a_lease()
        drill.crash_s3_for_longer_than_all_attempts_of_a_job()
        poison = drill.send_an_image_that_takes_down_each_worker()
    finally:
        camera.ended.set()
        camera.join()

    unfinished = "SELECT 1 FROM jobs_job WHERE state IN ('queued', 'running')"
    stack.until(lambda: not stack.sql(unfinished))
    estimates = all_estimates(api)
    frames = {pk for (pk,) in stack.sql("SELECT id FROM frames_frame")}
    print(f"{len(frames)} frames; answers: {dict(camera.answers)}")
    assert len(camera.acknowledged) > 50
    assert len(set(camera.acknowledged)) == len(camera.acknowledged)
    assert frames >= set(camera.acknowledged)
    assert Counter(estimate["frame"] for estimate in estimates) == Counter(frames)
    assert [estimate["frame"] for estimate in estimates if estimate["reason"] == FAILED] == [poison]
    assert stack.sql("SELECT subject_id FROM jobs_job WHERE state = 'failed'") == [(poison,)]
    assert set(camera.answers) <= {(200, False), (201, False), (503, True), "no answer"}
    assert stack.command("audit-storage", "--deep").returncode == 0
