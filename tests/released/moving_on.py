"""The released site on its way to network 2."""

import sqlite3
from contextlib import closing

from tests.released.comparing import OUTLINED, differences


def admin_page(site, stream):
    return site.browser.get(f"/admin/streams/{site.streams[stream]}/").raise_for_status().text


def post(site, path, **fields):
    token = site.browser.cookies["csrftoken"]
    assert site.browser.post(path, data={"csrfmiddlewaretoken": token, **fields}).is_redirect


def own_runs(site):
    """List the runs that the server has started by itself, as each one's stream and version."""
    query = "SELECT stream_id, version_id FROM training_trainingrun WHERE started_by = 'Beltlab'"
    names = {pk: name for name, pk in site.streams.items()}
    with closing(sqlite3.connect(site.home / "beltlab.sqlite3")) as database:
        return sorted((names[stream], version) for stream, version in database.execute(query))


def released_answer(site, stream):
    """Give what the release's model made of the photo that `send` sends."""
    lines = site.facts["downloaded_models"][stream]
    line = next(line for line in lines if line["image"].endswith("29.jpg"))
    return {key: line[key] for key in ("value", "interval", "particles")}


def check_that_each_calibrated_stream_with_images_gets_one_challenger(upgraded):
    assert [stream for stream, _ in own_runs(upgraded)] == ["calibrated", "challenged"]
    assert "A model of network 2 stands by" in admin_page(upgraded, "calibrated")
    assert "On 14 samples its mean error" in admin_page(upgraded, "calibrated")


def check_that_people_are_told_where_each_stream_stands(upgraded):
    alerts = [alert for alert in upgraded.listed("alerts/") if alert["kind"] == "outlines"]
    assert sorted(alert["title"] for alert in alerts) == [
        "Plant, calibrated: a model with new outlines stands by",
        "Plant, challenged: a model with new outlines stands by",
        "Plant, fine-tuned: its fine-tuned weights keep it from better outlines",
        "Plant, local: better outlines wait for more samples with images",
    ]


def check_that_a_released_calibration_answers_as_it_did(upgraded, stream):
    estimate = upgraded.send(stream)
    assert estimate["model_version"] == upgraded.facts["streams"][stream]["model_version"]
    assert differences(estimate, released_answer(upgraded, stream), OUTLINED) == []


def check_that_moving_on_changes_no_history(upgraded):
    post(upgraded, f"/admin/streams/{upgraded.streams['calibrated']}/automate/", promotes_itself=1)
    post(upgraded, f"/admin/streams/{upgraded.streams['fine-tuned']}/drop-weights/")
    upgraded.settle()
    versions = dict(own_runs(upgraded))
    tuned = upgraded.send("fine-tuned")
    assert len(own_runs(upgraded)) == 3
    assert upgraded.send("calibrated")["model_version"] == versions["calibrated"]
    assert "A model of network 2 stands by" in admin_page(upgraded, "fine-tuned")
    assert differences(tuned, released_answer(upgraded, "fine-tuned"), OUTLINED) == []
    assert upgraded.changes("estimates") == []
    assert upgraded.changes("rollups") == []
    assert upgraded.changes("comparisons") == []
    assert upgraded.jobs("failed") == 0
