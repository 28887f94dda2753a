"""Pages, lists and PDFs of a site with 50 plants and a year of history.

BENCHMARK_MILLIONS says how many million estimates it has, and BENCHMARK_DATABASE_URL names an
empty PostgreSQL database to use instead of SQLite.
"""

import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from html import unescape
from pathlib import Path

import numpy as np

from benchmarks.serving import SiteClient, serving, use_scratch_site_on_chosen_database
from benchmarks.timing import report, seconds_once

REQUESTS = 20
SLOWEST_SHOWN = 15
SITE_URLS = (
    "/",
    "/against-lab/",
    "/lab/",
    "/samples/",
    "/samples/?state=unmatched",
    "/alerts/",
    "/reports/",
    "/products/",
    "/organisation/",
    "/organisation/usage/",
    "/organisation/audit/",
    "/admin/streams/",
    "/admin/models/",
    "/admin/training-runs/",
    "/admin/deployments/",
    "/api/v1/plants/",
    "/api/v1/streams/",
    "/api/v1/estimates/",
    "/api/v1/comparisons/",
    "/api/v1/overview/",
    "/api/v1/alerts/",
)
QUANTITY_BY_ID = {4: "mass", 5: "psd", 6: "copper"}
"""A plant and its stream have the same id. The first three are only the patterns for the rest."""
LINKED_PAGES = (r"streams/\d+/evidence", "batches", "frames", "models", "against-lab")
"""Patterns for the pages whose addresses are taken from links."""


def run(data: Path, scratch: Path) -> None:
    use_scratch_site_on_chosen_database(scratch)
    estimates = int(float(os.environ.get("BENCHMARK_MILLIONS", 1)) * 10**6)
    subprocess.run([sys.executable, "-m", "benchmarks.big_site", str(estimates)], check=True)
    with serving() as site:
        # For its API token.
        site.provision("mass")
        _report_pages(site)
        _report_pdfs(site)


def _report_pages(site: SiteClient) -> None:
    urls = list(SITE_URLS)
    for pk, quantity in QUANTITY_BY_ID.items():
        urls += _plant_urls(pk, quantity)
        urls += _linked_urls(site, pk)

    slow_ms = {}
    for url in urls:
        # The first request warms up.
        _get_s(site, url)
        times_s = [_get_s(site, url) for _ in range(REQUESTS)]
        slow_ms[url] = 1000 * np.percentile(times_s, 95)
    slowest_first = sorted(slow_ms, key=lambda url: slow_ms[url], reverse=True)
    for url in slowest_first[:SLOWEST_SHOWN]:
        report(f"GET {url}, 95th percentile", f"{slow_ms[url]:.0f} ms")
    median_ms = np.median(list(slow_ms.values()))
    report(f"the median of those of all {len(urls)} addresses", f"{median_ms:.0f} ms")


def _report_pdfs(site: SiteClient) -> None:
    for pk, quantity in QUANTITY_BY_ID.items():
        for page in (_year_url(pk, "day"), _against_lab_url(quantity)):
            url = f"{page}&format=pdf"
            report(f"GET {url}", f"{_get_s(site, url):.2g} s")


def _get_s(site: SiteClient, url: str) -> float:
    return seconds_once(lambda: site.http.get(url).raise_for_status())


def _year_url(plant_id: int, step: str) -> str:
    since = datetime.now(UTC).date() - timedelta(days=364)
    return f"/plants/{plant_id}/?since={since}&by={step}"


def _against_lab_url(quantity: str) -> str:
    return f"/against-lab/?quantity={quantity}"


def _plant_urls(pk: int, quantity: str) -> list[str]:
    late_plant_id = pk + 45
    return [
        f"/plants/{pk}/",
        _year_url(pk, "shift"),
        _year_url(pk, "day"),
        _year_url(pk, "week"),
        f"/streams/{pk}/",
        f"/streams/{pk}/frames/",
        f"/streams/{pk}/setup/",
        f"/admin/streams/{pk}/",
        _against_lab_url(quantity),
        f"{_against_lab_url(quantity)}&plant={pk}",
        f"{_against_lab_url(quantity)}&stream={pk}",
        f"/api/v1/estimates/?stream={pk}",
        f"/api/v1/comparisons/?stream={pk}",
        f"/api/v1/estimates/?plant={late_plant_id}",
        f"/api/v1/plants/{pk}/lab-results/",
        f"/api/v1/streams/{pk}/batches/",
    ]


def _linked_urls(site: SiteClient, pk: int) -> list[str]:
    """Find the first link to each of `LINKED_PAGES` on the plant's and the stream's page."""
    html = site.http.get(_year_url(pk, "day")).text + site.http.get(f"/streams/{pk}/frames/").text
    urls = []
    for page in LINKED_PAGES:
        link = re.search(rf'href="(/{page}/(?:\d+/|\?quantity=\w+&amp;starts)[^"]*)"', html)
        if link:
            urls.append(unescape(link[1]))
    return urls
