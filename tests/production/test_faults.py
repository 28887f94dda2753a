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


class Camera(threading.Thread):
    """Sends each frame until it is acknowledged, as the agent does."""

    def __init__(self, api, stream):
        super().__init__(daemon=True)
        self.api, self.stream, self.seconds = api, stream, count()
        self.images = [encoded(film(seed).image) for seed in range(8)]
        self.acknowledged, self.answers, self.ended = [], Counter(), threading.Event()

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
                self.acknowledged.append(frame := answer.json()["id"])
                return frame
        return None

    def run(self):
        while not self.ended.is_set():
            self.send()


def test_every_acknowledged_frame_ends_with_one_estimate_or_one_visible_failure(
    stack, services, tmp_path
):
    stack.environment["BELTLAB_LEASE_S"] = str(LEASE_S)
    made, api = stack.provision("mass")
    frozen = tmp_path / "frozen"
    for name in ("first", "second"):
        faulty = [sys.executable, "-P", faulty_worker.__file__, frozen]
        stack.launch(name, "worker", "cpu", program=faulty)
        stack.launch(f"{name} scheduler", "scheduler")
    stack.launch_web(workers=2)
    camera = Camera(api, made["stream"])

    def estimated(frame):
        return stack.sql("SELECT 1 FROM estimates_estimate WHERE frame_id = %s", frame)

    def more_are_acknowledged(frames=5):
        wanted = len(camera.acknowledged) + frames
        stack.until(lambda: len(camera.acknowledged) >= wanted)

    def work_goes_on():
        more_are_acknowledged()
        newest = camera.acknowledged[-1]
        stack.until(lambda: estimated(newest))

    def worker_that_freezes():
        frozen.unlink(missing_ok=True)
        frame = camera.send(faulty_worker.FREEZE)
        return frame, int(stack.until(lambda: frozen.exists() and frozen.read_text()))

    def refuses_without(service):
        before = camera.answers[503, True]
        services.do("crash", service)
        stack.until(lambda: camera.answers[503, True] >= before + 2)
        acknowledged = len(camera.acknowledged)
        assert stack.status("/readyz") == 503 and stack.status("/healthz") == 200
        return acknowledged

    camera.start()
    try:
        work_goes_on()

        # A worker is frozen past its lease, and wakes to find its work done.
        frame, worker = worker_that_freezes()
        stack.until(lambda: estimated(frame))
        os.kill(worker, signal.SIGCONT)
        stack.until(lambda: "Lost the claim" in "".join(stack.logs().values()))

        # A worker is killed with a batch in hand, and then the web server and the schedulers.
        frame, worker = worker_that_freezes()
        os.kill(worker, signal.SIGKILL)
        for name in ("web", "first scheduler", "second scheduler"):
            stack.signal(name, signal.SIGKILL)
        stack.until(lambda: camera.answers["no answer"] and estimated(frame))
        work_goes_on()

        # The broker loses its queue while a worker is busy. Uploads go on without it.
        frame, worker = worker_that_freezes()
        services.do("crash", "valkey")
        os.kill(worker, signal.SIGCONT)
        more_are_acknowledged(10)
        assert stack.get("/readyz").json()["broker"] == "failing"
        services.do("start", "valkey")
        idle = "second" if stack.running["first"].pid == worker else "first"
        stack.signal(idle, signal.SIGSTOP)
        work_goes_on()
        stack.signal(idle, signal.SIGCONT)

        # PostgreSQL is away for longer than a lease, while a worker holds a claim.
        frame, worker = worker_that_freezes()
        acknowledged = refuses_without("postgres")
        os.kill(worker, signal.SIGCONT)
        time.sleep(LEASE_S + 1)
        assert len(camera.acknowledged) == acknowledged
        services.do("start", "postgres")
        work_goes_on()

        # S3 is away for longer than all a job's attempts would take, while jobs wait.
        for name in ("first", "second"):
            stack.signal(name, signal.SIGSTOP)
        more_are_acknowledged()
        acknowledged = refuses_without("s3")
        for name in ("first", "second"):
            stack.signal(name, signal.SIGCONT)
        time.sleep(sum(RETRY_AFTER_S) + 5)
        assert len(camera.acknowledged) == acknowledged
        services.do("start", "s3")
        work_goes_on()

        # An image takes down each worker that tries it.
        poison = camera.send(faulty_worker.CRASH)
        stack.until(lambda: estimated(poison))
    finally:
        camera.ended.set()
        camera.join()

    unfinished = "SELECT 1 FROM jobs_job WHERE state IN ('queued', 'running')"
    stack.until(lambda: not stack.sql(unfinished))
    estimates, page = [], {"next": "estimates/"}
    while page["next"]:
        page = api.get(page["next"].replace("https:", "http:")).json()
        estimates += page["results"]
    frames = {pk for (pk,) in stack.sql("SELECT id FROM frames_frame")}
    print(f"{len(frames)} frames; answers: {dict(camera.answers)}")
    assert len(set(camera.acknowledged)) == len(camera.acknowledged) > 50
    assert frames >= set(camera.acknowledged)
    assert Counter(estimate["frame"] for estimate in estimates) == Counter(frames)
    assert [estimate["frame"] for estimate in estimates if estimate["reason"] == FAILED] == [poison]
    assert stack.sql("SELECT subject_id FROM jobs_job WHERE state = 'failed'") == [(poison,)]
    assert set(camera.answers) <= {(200, False), (201, False), (503, True), "no answer"}
    assert stack.command("audit-storage", "--deep").returncode == 0
