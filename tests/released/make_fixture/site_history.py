"""What happens on the site, from its set-up to the work that is left in its queue."""

import shutil
from datetime import timedelta

from tests.released.make_fixture.files import write_json
from tests.released.make_fixture.photos import COPPER, MASS, PSD, SAMPLES
from tests.released.make_fixture.recording import record
from tests.released.make_fixture.site_driver import (
    ORGANISATION,
    OWNER,
    PLANT,
    ZONE,
    SiteDriver,
    sample_code,
)
from tests.released.make_fixture.spools import fill_spools


def make_site(folder, scratch):
    scratch.mkdir()
    site = SiteDriver(scratch, folder / "models")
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
    disposable = shutil.ignore_patterns("cache", "broker", "metrics")
    shutil.copytree(site.home, folder / "home", ignore=disposable)
    facts = {"organisation": ORGANISATION, "plant": site.plant, "streams": site.streams}
    facts |= {"owner": OWNER, "password": site.password, "token": site.token}
    write_json(folder / "site.json", facts | {"queued": queued, "spools": spools} | recorded)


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
    """Play two short runs in the second week, and two batches now."""
    for stream in site.streams:
        for step in range(8):
            at = site.monday + timedelta(days=8 + step // 4, hours=10, seconds=20 * (step % 4))
            site.deliver(stream, 28 + step, at)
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
    """Queue jobs, away from the periods whose roll-ups are recorded: they will change their own."""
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
    return {"frames": frames, "sample": sample_code("mass", SAMPLES), "run": site.train("copper")}
