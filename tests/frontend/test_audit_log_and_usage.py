"""An organisation's records."""

from datetime import UTC, date, datetime

from django.utils import timezone
from openpyxl import load_workbook

from beltlab.accounts.audit import audit
from beltlab.streams.setups import add_quantity
from frontend.usage import usage_in
from tests.pictures import film
from tests.plants import drain


def test_the_audit_log_is_filtered_kept_to_ones_plants_and_downloads_as_text(site, outsider):
    audit("=cmd()", "Did <b>this</b>.", site.plant.pk)
    audit("someone", "Did that everywhere.")
    owner = site.browser()
    url = "/organisation/audit/"
    assert "Did &lt;b&gt;this" in owner.get(url).text
    assert "Did that" in owner.get(url).text
    for page in (owner.get(f"{url}?q=THIS"), site.browser(plant=site.plant).get(url)):
        assert "this&lt;" in page.text
        assert "Did that" not in page.text
    assert "Did " not in outsider.browser().get(url).text
    assert b"'=cmd(),ours works" in owner.get(f"{url}?format=csv").getvalue()
    assert owner.get(f"{url}?plant={outsider.plant.pk}").status_code == 404


def test_usage_counts_a_frame_once_in_the_plants_own_month(site, tmp_path):
    add_quantity(site.belt, "copper")
    site.weigh(range(3))
    site.send(film(9).image, at=datetime(2026, 3, 31, 22, 30, tzinfo=UTC))
    drain()
    (march,) = usage_in(date(2026, 3, 1), [site.plant])
    (april,) = usage_in(date(2026, 4, 1), [site.plant])
    assert march.frames == 3
    assert april.frames == 1
    assert march.streams == 2
    assert march.stored_bytes == sum(site.belt.frames.values_list("size_bytes", flat=True))
    today = timezone.now().astimezone(site.plant.zone).date()
    assert usage_in(today.replace(day=1), [site.plant])[0].lab_results == 3
    owner = site.browser()
    file = tmp_path / "usage.xlsx"
    file.write_bytes(owner.get("/organisation/usage/?month=2026-04&format=xlsx").getvalue())
    rows = list(load_workbook(file).active.values)
    assert [row[2] for row in rows[1:4]] == [1, 3, 0]
    assert len(rows) == 13
    for month in ("2026-13", "2026-04%0A"):
        assert owner.get(f"/organisation/usage/?month={month}").status_code == 404
