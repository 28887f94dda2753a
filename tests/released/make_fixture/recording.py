"""What the release answers about the site, which later releases are held against."""

import hashlib
from datetime import timedelta
from urllib.parse import urlencode

from tests.released.make_fixture.files import write
from tests.released.make_fixture.model_files import estimate

SPANS = ("minute", "hour", "shift", "day", "week")


def record(site):
    return {
        "answers": api_answers(site),
        "sha256": file_hashes(site),
        "downloaded_models": answers_of_downloaded_models(site),
    }


def api_answers(site):
    """Ask the API, and return its answers by topic and then by path."""
    batches = site.get(site.on("calibrated", "batches/"))["results"]
    paths_by_topic = {
        "estimates": ["estimates/"],
        "comparisons": ["comparisons/"],
        "rollups": rollup_paths(site, batches),
        "batch_reports": [f"batches/{batch['id']}/report/" for batch in batches],
        "training_runs": [f"training-runs/{run}/" for run in site.runs.values()],
        "lists": [
            "plants/",
            "streams/",
            "products/",
            "reports/",
            f"plants/{site.plant}/lab-results/",
            site.on("calibrated", "batches/"),
            site.on("copper", "batches/"),
        ],
        "alerts": ["alerts/"],
    }
    answers = {}
    for topic, paths in paths_by_topic.items():
        answers[topic] = {path: site.get(path) for path in paths}
    return answers


def rollup_paths(site, batches):
    weeks = period_query(site.monday, site.monday + timedelta(weeks=2))
    # Its edges cut through minutes, so it is summed from frames' features as well as roll-ups.
    start = site.monday + timedelta(days=8, hours=10, seconds=10)
    ragged = period_query(start, start + timedelta(days=1, seconds=20))
    piles = urlencode({"starts_at": batches[0]["starts_at"], "ends_at": batches[-1]["ends_at"]})
    queries = [weeks, ragged]
    queries += [f"{weeks}&span={span}" for span in SPANS]

    paths = []
    for stream in site.streams:
        paths += [site.on(stream, f"rollups/?{query}") for query in queries]
    paths.append(site.on("calibrated", f"rollups/?{piles}"))
    paths.append(site.on("calibrated", f"rollups/?{piles}&span=batch"))
    paths.append(site.on("mass", f"flow/?{ragged}"))
    return paths


def period_query(starts_at, ends_at):
    return urlencode({"starts_at": starts_at.isoformat(), "ends_at": ends_at.isoformat()})


def file_hashes(site):
    """Hash the issued reports and the frames' originals, by path."""
    paths = ["/reports/1/pdf/", "/reports/1/xlsx/", "/reports/2/pdf/", "/reports/2/xlsx/"]
    for (frame,) in site.rows("SELECT id FROM frames_frame WHERE image != ''"):
        paths.append(f"/frames/{frame}/original/")
    hashes = {}
    for path in paths:
        content = site.browser.get(path).raise_for_status().content
        hashes[path] = hashlib.sha256(content).hexdigest()
    return hashes


def answers_of_downloaded_models(site):
    model = site.scratch / "downloaded.model"
    answers = {}
    for stream in site.runs:
        quantity = site.streams[stream]["quantity"]
        version = site.streams[stream]["model_version"]
        download = site.browser.get(f"/admin/models/{version}/file/").raise_for_status()
        write(model, download.content)
        answers[stream] = estimate([quantity, quantity, "--model", model], site.models)
    return answers
