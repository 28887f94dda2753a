"""Pages, lists and PDFs of a site with 50 plants and a year of history.

BENCHMARK_MILLIONS says how many million estimates it has, and BENCHMARK_DATABASE_URL names an
empty PostgreSQL database to use instead of SQLite.
"""

import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from html import unescape
from pathlib import Path

import numpy as np

from benchmarks.serving import Session, serving, use_folder
from benchmarks.timing import report, seconds

REQUESTS = 20


def run(data: Path, scratch: Path) -> None:
    use_folder(scratch, BELTLAB_DATABASE_URL=os.environ.get("BENCHMARK_DATABASE_URL", ""))
    estimates = int(float(os.environ.get("BENCHMARK_MILLIONS", 1)) * 10**6)
    subprocess.run([sys.executable, "-m", "benchmarks.big_site", str(estimates)], check=True)
    with serving() as session:
        measure(session)


def measure(session: Session) -> None:
    session.provision("mass")
    year, pdfs = f"since={datetime.now(UTC).date() - timedelta(364)}", []
    urls = [
        "/",
        "/lab/",
        "/samples/",
        "/samples/?state=unmatched",
        "/alerts/",
        "/reports/",
        "/products/",
    ]
    urls += ["/organisation/", "/organisation/usage/", "/organisation/audit/"]
    urls += [f"/admin/{name}/" for name in ("streams", "models", "training-runs", "deployments")]
    urls += [
        f"/api/v1/{name}/"
        for name in ("plants", "streams", "estimates", "comparisons", "overview", "alerts")
    ]
    # The first three streams are the patterns, and the next three measure mass, size and copper.
    for pk, quantity in zip((4, 5, 6), ("mass", "psd", "copper"), strict=True):
        periods = [f"/plants/{pk}/?{year}&by={step}" for step in ("shift", "day", "week")]
        against = f"/against-lab/?quantity={quantity}"
        urls += [
            f"/plants/{pk}/",
            *periods,
            f"/streams/{pk}/",
            f"/streams/{pk}/live/",
            f"/streams/{pk}/setup/",
        ]
        urls += [f"/admin/streams/{pk}/", against, f"{against}&plant={pk}"]
        urls += [f"/api/v1/{name}/?stream={pk}" for name in ("estimates", "comparisons")]
        urls += [
            f"/api/v1/estimates/?plant={pk + 45}",
            f"/api/v1/plants/{pk}/lab-results/",
            f"/api/v1/streams/{pk}/batches/",
        ]
        pages = "".join(session.http.get(url).text for url in (periods[1], f"/streams/{pk}/"))
        for kind in (r"streams/\d+/evidence", "batches", "frames", "models", "against-lab"):
            urls += map(
                unescape,
                re.findall(rf'href="(/{kind}/(?:\d+/|\?quantity=\w+&amp;starts)[^"]*)"', pages)[:1],
            )
        pdfs += [f"{url}&format=pdf" for url in (periods[1], against)]

    def get(url: str) -> None:
        session.http.get(url).raise_for_status()

    slowest = {}
    for url in urls:
        get(url)
        times = [seconds(partial(get, url), 1, warm_up=False) for _ in range(REQUESTS)]
        slowest[url] = 1000 * np.percentile(times, 95)
    for url in sorted(slowest, key=slowest.__getitem__, reverse=True)[:15]:
        report(f"GET {url}, 95th percentile", f"{slowest[url]:.0f} ms")
    report(
        f"the median of those of all {len(urls)} addresses",
        f"{np.median([*slowest.values()]):.0f} ms",
    )
    for url in pdfs:
        report(f"GET {url}", f"{seconds(partial(get, url), 1, warm_up=False):.2g} s")
