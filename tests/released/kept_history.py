"""What must hold of the released site once today's code serves it."""

from contextlib import chdir

from tests.released.comparing import differences, tolerances_for


def check_that_what_was_stored_reads_as_before(upgraded, topic):
    assert upgraded.changes(topic) == []


def check_that_no_comparison_is_lost_or_blank(upgraded):
    assert upgraded.changed_comparisons() == []


def check_that_each_batch_keeps_its_verdict(upgraded):
    for path, report in upgraded.facts["answers"]["batch_reports"].items():
        then = report["sections"][0]
        now = upgraded.get(path)["sections"][0]
        limits = then["tables"][0]
        assert now["verdicts"] == then["verdicts"]
        rows_by_key = {table["key"]: table["rows"] for table in now["tables"]}
        assert rows_by_key[limits["key"]] == limits["rows"]


def check_that_images_and_issued_reports_are_the_same_bytes(upgraded):
    assert upgraded.changed_files() == []


def check_that_the_storage_is_whole(upgraded):
    audit = upgraded.server.command("audit-storage", "--deep")
    assert audit.returncode == 0, audit.stdout + audit.stderr


def check_that_a_stored_model_gives_its_answers(upgraded, stream, beltlab):
    kind = upgraded.facts["streams"][stream]["quantity"]
    version = upgraded.facts["streams"][stream]["model_version"]
    download = upgraded.browser.get(f"/admin/models/{version}/file/").raise_for_status()
    model = upgraded.home.parent / "downloaded.model"
    model.write_bytes(download.content)
    with chdir(upgraded.release / "models"):
        now = beltlab("estimate", kind, kind, "--model", model, "--json").lines
    then = upgraded.facts["downloaded_models"][stream]
    assert differences(now, then, tolerances_for(kind)) == []


def check_that_the_owner_can_open_the_main_pages(upgraded):
    plant = upgraded.facts["plant"]
    answers = upgraded.facts["answers"]
    estimates = answers["estimates"]["estimates/"]["results"]
    comparisons = answers["comparisons"]["comparisons/"]["results"]
    # Most pages show the last days, unless they are told otherwise.
    days = f"since={estimates[0]['captured_at'][:10]}&until={comparisons[-1]['sampled_on']}"
    pages = ["/", f"/plants/{plant}/", f"/plants/{plant}/?{days}", "/lab/", "/lab/imports/1/"]
    pages += ["/samples/", "/samples/1/", "/products/", "/reports/", "/alerts/", "/alerts/1/"]
    pages += ["/batches/1/", "/batches/2/", "/batches/3/", "/organisation/", "/organisation/audit/"]
    pages += ["/admin/streams/", "/admin/models/", "/admin/training-runs/", "/admin/deployments/"]
    pages += [f"/against-lab/?quantity={name}&{days}" for name in ("psd", "mass", "copper")]
    last_comparison_by_stream = {row["stream"]: row["id"] for row in comparisons}
    pages += [f"/against-lab/{pk}/" for pk in last_comparison_by_stream.values()]
    last_frame_by_stream = {row["stream"]: row["frame"] for row in estimates}
    pages += [f"/frames/{pk}/" for pk in last_frame_by_stream.values()]
    for pk in upgraded.streams.values():
        pages += [f"/streams/{pk}/{page}" for page in ("", "frames/", "setup/", f"report/?{days}")]
        pages += [f"/admin/streams/{pk}/"]
        assert upgraded.browser.get(f"/streams/{pk}/live/").headers["Location"] == f"/streams/{pk}/"
    for pk in {estimate["model_version"] for estimate in estimates}:
        pages += [f"/models/{pk}/", f"/admin/models/{pk}/"]
    statuses = {page: upgraded.browser.get(page).status_code for page in pages}
    assert {page: status for page, status in statuses.items() if status != 200} == {}


def check_that_an_old_frame_shows_its_outlines(upgraded, stream):
    frame = upgraded.estimates(stream)[0]["frame"]
    assert upgraded.get(f"frames/{frame}/outlines/")["particles"]


def check_that_the_queued_jobs_get_done(upgraded):
    queued = upgraded.facts["queued"]
    estimates = upgraded.listed("estimates/")
    statuses = {estimate["frame"]: estimate["status"] for estimate in estimates}
    assert {statuses.get(frame) for frame in queued["frames"]} == {"ok"}
    assert queued["sample"] in [row["sample"] for row in upgraded.listed("comparisons/")]
    assert upgraded.get(f"training-runs/{queued['run']}/")["state"] == "done"


def check_that_a_frame_whose_roll_up_was_queued_is_rolled_up(upgraded):
    recorded = upgraded.facts["answers"]["estimates"]["estimates/"]["results"]
    last = max(recorded, key=lambda estimate: estimate["id"])
    day = last["captured_at"][:10]
    period = f"starts_at={day}T00:00:00Z&ends_at={day}T23:59:59Z&span=minute"
    minutes = upgraded.listed(f"streams/{last['stream']}/rollups/?{period}")
    frames_by_minute = {minute["starts_at"]: minute["frames"] for minute in minutes}
    assert frames_by_minute[last["captured_at"]] == 1


def check_that_no_job_fails(upgraded):
    assert upgraded.jobs("failed") == 0
    assert "Traceback" not in upgraded.server.log.read_text()


def check_that_a_new_frame_gets_an_estimate(upgraded, stream):
    estimate = upgraded.send(stream)
    assert estimate["status"] == "ok"
    assert (estimate["interval"] is None) == (stream == "uncalibrated")
