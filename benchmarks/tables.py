"""The tidy tables from a real server into pandas, beside paging the same records as JSON.

The site has 50 plants, a year and 200,000 estimates. BENCHMARK_DATABASE_URL names an empty
PostgreSQL database to use instead of SQLite, whose own CPU time is then not counted.
"""

import io
import subprocess
import sys
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil

from benchmarks.serving import SiteClient, serving, use_scratch_site_on_chosen_database
from benchmarks.timing import cpu_seconds, peak_mb, report

ESTIMATES = 200_000
SIZE_STREAMS = range(5, 54, 3)
"""As `big_site` numbers them. Stream 4 measures mass."""
SMALL_REPEATS = 10


class Cost(NamedTuple):
    rows: int
    cpu_s: float
    growth_mb: float
    """Of the peak memory of the server's processes."""


def run(data: Path, scratch: Path) -> None:
    use_scratch_site_on_chosen_database(scratch)
    subprocess.run([sys.executable, "-m", "benchmarks.big_site", str(ESTIMATES)], check=True)
    with serving() as site:
        site.provision("mass")
        report_tables(site)


def report_tables(site: SiteClient) -> None:
    newest = pd.to_datetime(_table(site, "estimates.csv?stream=4").captured_at).max()

    def since(**ago: int) -> str:
        return f"since={newest - timedelta(**ago):%Y-%m-%dT%H:%M:%SZ}"

    def rollups(streams: Sequence[int], query: str) -> list[str]:
        return [f"streams/{stream}/rollups/?span=hour&{query}" for stream in streams]

    for name, query in (
        ("estimates", f"stream=4&{since(seconds=99)}"),
        ("comparisons", f"stream=4&{since(days=99)}"),
    ):
        _compare(site, f"{name}.csv?{query}", [f"{name}/?{query}"], SMALL_REPEATS)
    query = since(hours=99)
    _compare(site, f"rollups.csv?span=hour&stream=4&{query}", rollups([4], query), SMALL_REPEATS)
    query = since(hours=10)
    table = f"size-classes.csv?span=hour&stream=5&{query}"
    _compare(site, table, rollups([5], query), SMALL_REPEATS)

    for name, query in (
        ("estimates", f"quantity=mass&{since(days=1)}"),
        ("estimates", f"quantity=psd&{since(minutes=22)}"),
        ("comparisons", since(days=400)),
    ):
        _compare(site, f"{name}.csv?{query}", [f"{name}/?page_size=5000&{query}"])
    query = since(hours=3999)
    _compare(site, f"rollups.csv?span=hour&{query}", rollups(range(4, 54), query))
    query = since(hours=1200)
    _compare(site, f"size-classes.csv?span=hour&{query}", rollups(SIZE_STREAMS, query))


def _compare(site: SiteClient, table: str, lists: list[str], repeats: int = 1) -> None:
    ours = _cost(lambda: len(_table(site, table)), repeats)
    paged = _cost(partial(_count_items, site, lists), repeats)
    figure = (
        f"{ours.cpu_s:.3g} CPU s, +{ours.growth_mb:.0f} MB; "
        f"JSON {paged.cpu_s:.3g} CPU s, +{paged.growth_mb:.0f} MB; {paged.cpu_s / ours.cpu_s:.2g} x"
    )
    report(f"{table.split('?')[0]}: {ours.rows:,} rows of {paged.rows:,} records", figure)


def _table(site: SiteClient, address: str) -> pd.DataFrame:
    answer = site.http.get(f"/api/v1/tables/{address}").raise_for_status()
    return pd.read_csv(io.BytesIO(answer.content), low_memory=False)


def _count_items(site: SiteClient, lists: list[str]) -> int:
    count = 0
    for address in lists:
        page = {"next": f"/api/v1/{address}"}
        while page["next"]:
            page = site.http.get(page["next"]).raise_for_status().json()
            count += len(page["results"])
    return count


def _cost(fetch: Callable[[], int], repeats: int) -> Cost:
    """Measure the web server's share of the fetch."""
    processes = _web_processes()
    for process in processes:
        # Linux then counts the peak afresh.
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    peak_before_mb = peak_mb(processes)
    cpu_before_s = cpu_seconds(processes)
    rows = [fetch() for _ in range(repeats)]
    cpu_s = (cpu_seconds(processes) - cpu_before_s) / repeats
    return Cost(rows[0], cpu_s, peak_mb(processes) - peak_before_mb)


def _web_processes() -> list[psutil.Process]:
    started = psutil.Process().children(recursive=True)
    web = next(process for process in started if "web" in process.cmdline())
    return [web, *web.children(recursive=True)]
