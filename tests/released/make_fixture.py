"""Makes `0.1.0.tar.xz`: model files, a site, its backup and spools, as that release wrote them.

The archive is the record of what users have, so a failing test is no reason to make it anew.
On Linux with a C compiler, in a checkout of e3e8087 into which this file is copied:

    PYTHONPATH=.:platform .venv/bin/python tests/released/make_fixture.py 0.1.0.tar.xz

The clock is set back so that the site is over a year old from the first day, and whatever depends
on its age shows at once. Every image is simulated. The password and the tokens open only this site.

    models/        model files, photos, and `answers.json` from `estimate --json`
    home/          $BELTLAB_HOME of the stopped server, with jobs still queued
    backup.tar     the same site, from `backup`
    spools/        an agent's unsent frames
    site.json      how to sign in, the ids, and what the API answered

The site's streams have 14 lab samples and a live model each, but for `uncalibrated`:

    calibrated     particle size, with two batches that have verdicts and issued reports
    uncalibrated   particle size, with frames alone
    local          particle size, with features and no image
    fine-tuned     particle size, outlined by the weights of `segmenter.model`
    challenged     particle size, with a second version that stands by as the challenger
    mass, copper   with a lab result, a running batch and a training run among the queued work

xz stores the copies of an image, and of the fine-tuned weights, only once.
"""

import gzip
import hashlib
import io
import json
import lzma
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import httpx
import numpy as np
from estimators.images import encode_mask

import beltlab
from estimators.simulation import faces
from estimators.simulation.film import FIELD_MM, film_frame
from estimators.simulation.rubble import Load, Look, rubble_frame, sieve
from tests.pictures import encoded, single
from tests.servers import PROGRAM, Server

COMMIT = "e3e8087"
CHECKOUT = Path(beltlab.__file__).parents[2]
MOST_BYTES = 7_000_000

ORGANISATION, PLANT, OWNER = "Org", "Plant", "owner@example.org"
ZONE = ZoneInfo("Europe/Berlin")
SIEVES_MM = (2, 4, 5.6, 8, 11.2, 16, 22.4, 31.5)
SAMPLES = 14
PSD = ["--mm-per-px", "0.6"]
MASS = ["--mm-per-px", str(FIELD_MM / 200)]
COPPER = ["--roi", ",".join(map(str, faces.FACE)), "--card", ",".join(map(str, faces.CARD))]
SPANS = ("minute", "hour", "shift", "day", "week")

# libfaketime would do this, but breaks Python's `sleep`.
EARLIER_CLOCK = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    if (!failed && clock == CLOCK_REALTIME) now->tv_sec -= 400 * 86400;
    return failed;
}
"""


# The photos and their truth


@cache
def stones(seed):
    load = Load(11 + seed * 5 % 14 * 0.8, 1.8, 40, 5, (0.7, 0.8))
    return rubble_frame(np.random.default_rng(seed), (384, 384), 0.6, load, Look())


@cache
def film(seed):
    return film_frame(np.random.default_rng(seed), (150, 200), 2 + seed % 11)


def copper_pct(seed):
    return 86 + seed * 5 % 14 * 0.9


@cache
def photo(quantity, seed):
    if quantity == "copper":
        image = faces.cut_face(np.random.default_rng(seed), copper_pct(seed))
    else:
        image = (stones if quantity == "psd" else film)(seed).image
    return encoded(image, "JPEG", quality=80 if quantity == "psd" else 92)


def seeds_of(quantity, sample):
    """Seeds that are 14 apart show the same grading."""
    return [sample, sample + 140] if quantity == "psd" else [sample]


def passing(sample):
    found = sieve([stones(seed) for seed in seeds_of("psd", sample)], SIEVES_MM)
    return [f"{pct:.1f}" for pct in found]


def amount(quantity, seed):
    return f"{film(seed).mass_g if quantity == 'mass' else copper_pct(seed):.2f}"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def write_json(path, content):
    write(path, json.dumps(content, indent=1))


def run(*arguments, cwd):
    print("beltlab", *arguments, flush=True)
    return subprocess.check_output([*PROGRAM, *map(str, arguments)], cwd=cwd, text=True)


def estimated(arguments, cwd):
    return list(map(json.loads, run("estimate", *arguments, "--json", cwd=cwd).splitlines()))


# Model files


def write_labels(folder):
    rows = {
        "psd": ["image,sample," + ",".join(f"passing_{size}" for size in SIEVES_MM)],
        "mass": ["image,mass_g"],
        "copper": ["image,copper_pct"],
        "particles": ["image,retained_on_mm,mass_g"],
        "segmenter": ["image,mask"],
    }
    for sample in range(SAMPLES):
        for quantity in ("psd", "mass", "copper"):
            for seed in seeds_of(quantity, sample):
                write(folder / (name := f"{quantity}-{seed}.jpg"), photo(quantity, seed))
                truth = (
                    [f"S{sample}", *passing(sample)]
                    if quantity == "psd"
                    else [amount(quantity, seed)]
                )
                rows[quantity].append(",".join([name, *truth]))
    for seed, stone in enumerate(map(single, range(60))):
        write(folder / f"stone-{seed}.png", encoded(stone.image))
        rows["particles"].append(f"stone-{seed}.png,{stone.retained_on_mm},{stone.mass_g:.4f}")
    for seed in range(3):
        # Without the bricks, so that a few steps already make a network that answers otherwise.
        frame = stones(seed)
        red, green, _ = (
            np.bincount(frame.labels.ravel(), c.ravel()) for c in np.moveaxis(frame.image, 2, 0)
        )
        mask = frame.labels * (red < 1.3 * green)[frame.labels]
        write(folder / f"mask-{seed}.png", encode_mask(mask))
        rows["segmenter"].append(f"psd-{seed}.jpg,mask-{seed}.png")
    for kind, lines in rows.items():
        write(folder / f"{kind}.csv", "\n".join(lines))


def make_models(folder, scratch):
    write_labels(scratch)
    for seed in (28, 29, 30):
        for quantity in ("psd", "mass", "copper"):
            write(folder / quantity / f"{seed}.jpg", photo(quantity, seed))
        write(folder / "particles" / f"{seed}.png", encoded(single(100 + seed).image))
    scratched = faces.cut_face(np.random.default_rng(0), 92, "scratch")
    write(folder / "copper" / "scratched.jpg", encoded(scratched, "JPEG", quality=92))
    write(folder / "sample.csv", "image,sample\npsd/28.jpg,A\npsd/29.jpg,A\npsd/30.jpg,A\n")
    recipes = {
        "calibration": ["psd", *PSD],
        "segmenter": ["segmenter", "--steps", 12],
        "calibrated-segmenter": ["psd", *PSD, "--model", "segmenter.model"],
        "mass": ["mass", *MASS, "--no-pretrained"],
        "mass-paper": ["mass", *MASS, "--recipe", "paper"],
        "copper": ["copper", *COPPER],
        "copper-paper": ["copper", *COPPER, "--recipe", "paper"],
        "particles": ["particles", *PSD],
    }
    cases = {}
    for name, (kind, *options) in recipes.items():
        run("train", kind, f"{kind}.csv", "--out", f"{name}.model", *options, cwd=scratch)
        shutil.copy(scratch / f"{name}.model", folder)
        asked = ["psd", "psd", *PSD] if kind == "segmenter" else [kind, kind]
        cases[name] = [*asked, "--model", f"{name}.model"]
    cases["calibration-by-sample"] = ["psd", "sample.csv", "--by-sample", *cases["calibration"][2:]]
    cases["particles-for-a-curve"] = ["psd", "psd", *PSD, "--model", "particles.model"]
    answers = {name: {"arguments": a, "lines": estimated(a, folder)} for name, a in cases.items()}
    shipped = estimated(["psd", "psd", *PSD], folder)
    for before, after in zip(shipped, answers["segmenter"]["lines"], strict=True):
        assert abs(after["particles"] / before["particles"] - 1) > 0.04, (before, after)
    write_json(folder / "answers.json", answers)


# The site


class Site:
    def __init__(self, scratch, models):
        self.scratch, self.models, self.streams, self.runs = scratch, models, {}, {}
        self.home = scratch / "home"
        self.server = Server(scratch, {"BELTLAB_PRETRAINED": "false"}).start()
        self.server.port = httpx.URL(self.server.url).port
        today = datetime.now(ZONE).replace(hour=0, minute=0, second=0, microsecond=0)
        self.monday = today - timedelta(days=today.weekday() + 28)
        self.lately = today - timedelta(days=2)

    def start_without_workers(self):
        def answers():
            with suppress(httpx.TransportError):
                return self.browser.get("/healthz").is_success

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
        self.plant, self.token = made["plant"], made["token"]
        self.streams[name] = {"id": made["stream"], "quantity": quantity}

    def sign_in(self):
        said = self.server.command("add-user", OWNER, "--org", ORGANISATION, "--role", "owner")
        self.password = said.stdout.split()[-1]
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
        """As the camera's software does, into the folder that the agent watches."""
        name = f"{at:%Y%m%d_%H%M%S}{sample and '_'}{sample}.jpg"
        write(self.scratch / "cameras" / stream / name, photo("psd", seed))
        return name

    def agent(self, stream, spools, *options, pattern="%Y%m%d_%H%M%S"):
        (source := self.scratch / "cameras" / stream).mkdir(parents=True, exist_ok=True)
        where = ["--server", self.server.url, "--stream", self.streams[stream]["id"], source]
        # A budget that no image fits in leaves the server with features alone.
        local = ["--local", "--budget-mb", 0.001] * (stream == "local")
        arguments = [*where, "--spool", spools, "--pattern", pattern, "--delete", *local, *options]
        environment = self.server.environment | {"BELTLAB_TOKEN": self.token}
        return subprocess.Popen([*PROGRAM, "agent", *map(str, arguments)], env=environment)

    def take_sample(self, stream, number):
        at = self.monday + timedelta(days=number // 2, hours=9 + 6 * (number % 2))
        deliver = self.drop if stream == "local" else self.send
        for later, seed in enumerate(seeds_of(self.streams[stream]["quantity"], number)):
            deliver(stream, seed, at + timedelta(seconds=10 * later), code(stream, number))

    def report(self, stream, numbers):
        quantity = self.streams[stream]["quantity"]
        if quantity == "psd":
            rows = ["sample,sieve_mm,passing_pct"] + [
                f"{code(stream, number)},{size},{pct}"
                for number in numbers
                for size, pct in zip(SIEVES_MM, passing(number), strict=True)
            ]
        else:
            rows = ["sample,mass_g" if quantity == "mass" else "sample,copper_pct"]
            rows += [f"{code(stream, number)},{amount(quantity, number)}" for number in numbers]
        file = (f"{stream}-{numbers[0]}.csv", "\n".join(rows).encode())
        self.post(f"plants/{self.plant}/lab-imports/", files={"file": file})

    def train(self, stream):
        asked = {"quantity": self.streams[stream]["quantity"]}
        return self.post(self.on(stream, "training-runs/"), json=asked)["id"]

    def add_product(self, name, quantity, bands):
        fields = {
            f"{row}-{key}": value
            for row, band in enumerate(bands)
            for key, value in zip(("sieve_mm", "low_pct", "high_pct"), band, strict=True)
        }
        self.submit(f"/products/new/?quantity={quantity}", {"name": name} | fields)
        return next(p["id"] for p in self.get("products/")["results"] if p["name"] == name)


def code(stream, number):
    return f"{stream.upper()}-{number}"


def set_up(site):
    site.add_stream("calibrated", "psd", *PSD, "--belt-speed", "1.2")
    site.add_stream("uncalibrated", "psd", *PSD)
    site.add_stream("local", "psd", *PSD)
    site.add_stream("fine-tuned", "psd", *PSD, "--model", str(site.models / "segmenter.model"))
    site.add_stream("mass", "mass", *MASS, "--belt-speed", "1.2")
    site.add_stream("copper", "copper", *COPPER)
    site.add_stream("challenged", "psd", *PSD)
    site.sign_in()
    shifts = {"0-name": "Early", "0-starts": "06:00", "0-ends": "14:00"}
    shifts |= {"1-name": "Late", "1-starts": "14:00", "1-ends": "22:00"}
    site.submit(f"/plants/{site.plant}/settings/", {"name": PLANT, "time_zone": ZONE.key} | shifts)


def calibrate(site):
    tested = [name for name in site.streams if name != "uncalibrated"]
    for stream in tested:
        for number in range(SAMPLES):
            site.take_sample(stream, number)
    pattern = "%Y%m%d_%H%M%S_{sample}"
    assert site.agent("local", site.scratch / "lost", "--once", pattern=pattern).wait() == 0
    site.settle()
    for stream in tested:
        site.report(stream, range(SAMPLES))
    site.settle()
    for stream in tested:
        site.runs[stream] = site.train(stream)
        site.settle()
        done = site.get(f"training-runs/{site.runs[stream]}/")
        assert done["state"] == "done", done
        assert done["figures"]["passes"], done
        site.streams[stream]["model_version"] = done["model_version"]
    second = site.train("challenged")
    site.settle()
    challenger = site.get(f"training-runs/{second}/")["model_version"]
    site.streams["challenged"]["challenger"] = challenger


def produce(site):
    """Two short runs in the second week, and two batches now."""
    for stream in site.streams:
        deliver = site.drop if stream == "local" else site.send
        for step in range(8):
            at = site.monday + timedelta(days=8 + step // 4, hours=10, seconds=20 * (step % 4))
            deliver(stream, 28 + step, at)
    assert site.agent("local", site.scratch / "lost", "--once").wait() == 0
    site.take_sample("mass", SAMPLES)
    for name, bands in (
        ("Coarse", [(8, 0, 70), (16, 20, 100)]),
        ("Fine", [(8, 70, 100), (16, 98, 100)]),
    ):
        asked = {"name": f"{name} pile", "product": site.add_product(name, "psd", bands)}
        batch = site.post(site.on("calibrated", "batches/"), json=asked)["id"]
        for seed in (30, 33, 36):
            site.send("calibrated", seed)
        site.settle()
        site.post(f"batches/{batch}/end/")
        site.submit(f"/batches/{batch}/", {})  # Issues its report.
    # Otherwise the next start would review the streams' models, whether or not it is an upgrade.
    site.server.until(lambda: not site.rows("SELECT 1 FROM quality_standing WHERE news_since"))
    site.settle()


def leave_work_queued(site):
    """Away from the periods whose roll-ups are recorded, since this work will change its own."""
    frame = site.send("calibrated", 31, site.lately)
    estimates = f"estimates/?stream={site.streams['calibrated']['id']}"
    site.server.until(lambda: frame in [e["frame"] for e in site.get(estimates)["results"]])
    site.server.stop()
    site.start_without_workers()
    late = site.lately + timedelta(hours=1)
    frames = [site.send(name, 32, late) for name in site.streams if name != "local"]
    frames += [site.send(name, 34) for name in ("uncalibrated", "mass")]
    site.drop("local", 32, late)
    assert site.agent("local", site.scratch / "lost", "--once").wait() == 0
    frames += site.rows("SELECT MAX(id) FROM frames_frame")[0]
    site.report("mass", [SAMPLES])
    product = site.add_product("Secondary copper", "copper", [("", 87, 100)])
    site.post(site.on("copper", "batches/"), json={"name": "Melt", "product": product})
    return {"frames": frames, "sample": code("mass", SAMPLES), "run": site.train("copper")}


def record(site):
    batches = site.get(site.on("calibrated", "batches/"))["results"]
    weeks = {"starts_at": site.monday, "ends_at": site.monday + timedelta(weeks=2)}
    weeks = urlencode({key: at.isoformat() for key, at in weeks.items()})
    # Its edges cut through minutes, so it is summed from frames' features as well as roll-ups.
    start = site.monday + timedelta(days=8, hours=10, seconds=10)
    end = start + timedelta(days=1, seconds=20)
    ragged = urlencode({"starts_at": start.isoformat(), "ends_at": end.isoformat()})
    piles = urlencode({"starts_at": batches[0]["starts_at"], "ends_at": batches[-1]["ends_at"]})
    periods = [weeks, ragged, *(f"{weeks}&span={span}" for span in SPANS)]
    paths = {
        "estimates": ["estimates/"],
        "comparisons": ["comparisons/"],
        "rollups": [
            *(site.on(name, f"rollups/?{period}") for name in site.streams for period in periods),
            site.on("calibrated", f"rollups/?{piles}"),
            site.on("calibrated", f"rollups/?{piles}&span=batch"),
            site.on("mass", f"flow/?{ragged}"),
        ],
        "batch_reports": [f"batches/{batch['id']}/report/" for batch in batches],
        "training_runs": [f"training-runs/{run}/" for run in site.runs.values()],
        "lists": [
            *("plants/", "streams/", "products/", "reports/"),
            f"plants/{site.plant}/lab-results/",
            *(site.on(name, "batches/") for name in ("calibrated", "copper")),
        ],
        "alerts": ["alerts/"],
    }
    answers = {topic: {path: site.get(path) for path in found} for topic, found in paths.items()}
    files = [f"/reports/{n}/{form}/" for n in (1, 2) for form in ("pdf", "xlsx")]
    with_image = site.rows("SELECT id FROM frames_frame WHERE image != ''")
    files += [f"/frames/{frame}/original/" for (frame,) in with_image]
    hashes = {
        path: hashlib.sha256(site.browser.get(path).raise_for_status().content).hexdigest()
        for path in files
    }
    downloads = {}
    for name in site.runs:
        quantity, version = (site.streams[name][key] for key in ("quantity", "model_version"))
        file = site.browser.get(f"/admin/models/{version}/file/").raise_for_status()
        write(model := site.scratch / "downloaded.model", file.content)
        downloads[name] = estimated([quantity, quantity, "--model", model], site.models)
    return {"answers": answers, "sha256": hashes, "downloaded_models": downloads}


def fill_spools(site, folder):
    """The link fails while two agents run. Then the one with --local is started again."""
    server = hashlib.sha256(site.server.url.encode()).hexdigest()[:12]

    def spool(stream):
        return folder / f"{server}-stream-{site.streams[stream]['id']}.sqlite3"

    def wait_for(stream, query, count):
        deadline = time.monotonic() + 120
        while True:
            address = f"file:{spool(stream)}?mode=rw"
            with (
                suppress(sqlite3.OperationalError),
                closing(sqlite3.connect(address, uri=True)) as db,
            ):
                if db.execute(f"SELECT COUNT(*) {query}").fetchone() == (count,):
                    return
            assert time.monotonic() < deadline, (stream, query)
            time.sleep(0.2)

    def end(agent):
        agent.send_signal(signal.SIGINT)
        agent.wait(30)

    at = [site.lately + timedelta(hours=2, seconds=10 * step) for step in range(4)]
    agents = [site.agent(stream, folder) for stream in ("calibrated", "local")]
    try:
        site.drop("local", 28, at[0])
        wait_for("local", "FROM frames WHERE state = 'kept'", 1)
        wait_for("calibrated", "FROM notes WHERE key = 'time_zone'", 1)
        backup = site.server.command("backup", str(folder.parent / "backup.tar"))
        assert backup.returncode == 0, backup.stderr
        site.server.stop()
        unsent = {
            "calibrated": [site.drop("calibrated", 28 + n, at[n]) for n in (1, 2, 3)],
            "local": [site.drop("local", 28 + n, at[n]) for n in (1, 2)],
        }
        wait_for("calibrated", "FROM frames WHERE state = 'new'", 3)
        wait_for("local", "FROM frames WHERE state = 'measured'", 2)
        end(agents.pop())
        agents.append(site.agent("local", folder))
        unsent["local"].append(site.drop("local", 31, at[3]))
        wait_for("local", "FROM frames WHERE state = 'new'", 1)
    finally:
        for agent in agents:
            end(agent)
    # The only change to anything that the release wrote: a spool names the files that it has read.
    for stream in unsent:
        with closing(sqlite3.connect(spool(stream), isolation_level=None)) as database:
            renamed = "UPDATE seen SET path = CAST(REPLACE(CAST(path AS TEXT), ?, '/srv') AS BLOB)"
            database.execute(renamed, [str(site.scratch.resolve())])
            database.execute("VACUUM")
    return {name: {"file": spool(name).name, "unsent": names} for name, names in unsent.items()}


def make_site(folder, scratch):
    scratch.mkdir()
    site = Site(scratch, folder / "models")
    try:
        set_up(site)
        calibrate(site)
        produce(site)
        queued = leave_work_queued(site)
        recorded = record(site)
        spools = fill_spools(site, folder / "spools")
    finally:
        if site.server.process.poll() is None:
            site.server.stop()
    jobs = site.unfinished()
    assert {state for _, state in jobs} == {"queued"}, jobs
    assert not site.rows("SELECT 1 FROM training_trainingrun WHERE started_by = 'Beltlab'")
    queued["kinds"] = sorted({kind for kind, _ in jobs})
    # These may be thrown away, and name the machine.
    passing_state = shutil.ignore_patterns("cache", "broker", "metrics")
    shutil.copytree(site.home, folder / "home", ignore=passing_state)
    facts = {"organisation": ORGANISATION, "plant": site.plant, "streams": site.streams}
    facts |= {"owner": OWNER, "password": site.password, "token": site.token}
    write_json(folder / "site.json", facts | {"queued": queued, "spools": spools} | recorded)


# The archive


def pack(folder, archive, private):
    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, path.name, filter=anonymous)
    with tarfile.open(folder / "backup.tar") as backup:
        rows = [backup.extractfile(m).read() for m in backup if m.name.endswith(".gz")]
    for content in (packed.getvalue(), *map(gzip.decompress, rows)):
        assert not [path for path in private if bytes(path) in content]
    archive.write_bytes(lzma.compress(packed.getvalue(), preset=9))
    assert archive.stat().st_size <= MOST_BYTES


def main(archive):
    sources = ["platform", "estimators", "frontend"]
    if subprocess.run(["git", "diff", "--quiet", COMMIT, *sources], cwd=CHECKOUT).returncode:
        sys.exit(f"The Beltlab in {CHECKOUT} is not that of {COMMIT}.")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(CHECKOUT), str(CHECKOUT / "platform")])
    with TemporaryDirectory() as name:
        folder, scratch = Path(name, "fixture"), Path(name)
        if "earlier-clock" not in os.environ.get("LD_PRELOAD", ""):
            build = [
                "cc",
                "-shared",
                "-fPIC",
                "-xc",
                "-",
                "-o",
                clock := f"{name}/earlier-clock.so",
            ]
            subprocess.run(build, input=EARLIER_CLOCK, text=True, check=True)
            sys.exit(subprocess.call(sys.orig_argv, env=os.environ | {"LD_PRELOAD": clock}))
        make_models(folder / "models", scratch / "labels")
        make_site(folder, scratch / "site")
        pack(folder, archive, [scratch, CHECKOUT, Path(sys.prefix)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
