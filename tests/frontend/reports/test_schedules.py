"""Schedules, which issue reports and mail them."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Membership, Plant, Role
from beltlab.pipeline.timetable import ask_for_reports
from beltlab.reports import schedules
from beltlab.reports.issuing import freeze, publish
from beltlab.reports.models import Report, Schedule
from beltlab.reports.production import on_period
from tests.pictures import film
from tests.plants import MONDAY, drain
from tests.receivers import mail_server
from tests.reporting import (
    pdf_text,
)


def test_a_scheduled_report_is_issued_once_and_mailed_to_those_who_may_still_see_it(site, settings):
    site.send(film(1).image)
    drain()
    for name in ("stays", "leaves"):
        add_member(f"{name}@example.org", Role.VIEWER, site.plant)
    manager = site.browser(Role.MANAGER)
    fields = {"plant": site.plant.pk, "every": "week"}
    page = manager.post("/reports/", fields | {"recipients": "x@example.org"}).text
    assert "No mail server is set" in page
    assert "has no role in this plant" in page

    manager.post("/reports/", fields | {"recipients": "Stays@example.org; leaves@example.org"})
    Membership.objects.filter(user__email="leaves@example.org").delete()
    Schedule.objects.update(due_at=MONDAY + timedelta(7))
    with mail_server(settings) as inbox:
        ask_for_reports()
        ask_for_reports()
        drain()
    report = Report.objects.get()
    assert report.subtitle.startswith("2 Mar 2026 to 8 Mar 2026")
    assert report.unmailed is None
    assert [mail["To"] for mail in inbox] == ["stays@example.org"]
    assert next(inbox[0].iter_attachments()).get_content() == report.pdf.read()
    assert Schedule.objects.get().due_at == datetime(2026, 3, 16, 6, 30, tzinfo=site.plant.zone)


@given(
    st.datetimes(datetime(2025, 1, 1), datetime(2028, 1, 1), timezones=st.just(ZoneInfo("UTC"))),  # noqa: DTZ001
    st.sampled_from(["Europe/Berlin", "Australia/Lord_Howe", "America/Sao_Paulo"]),
    st.sampled_from(["day", "week", "month"]),
)
def test_the_next_report_is_due_on_the_next_such_morning(now, zone, every):
    most_days = {"day": 1, "week": 7, "month": 31}[every]
    due = schedules.next_due_after(now, every, Plant(time_zone=zone)).astimezone(ZoneInfo(zone))
    assert now < due <= now + timedelta(days=most_days, hours=1)
    assert due.time() == time(6, 30)
    if every == "week":
        assert due.weekday() == 0
    if every == "month":
        assert due.day == 1


def test_a_second_manager_joins_a_schedule_and_it_follows_the_plants_clock(site):
    for email in ("a@example.org", "b@example.org"):
        schedules.add_schedule(site.plant, email, "week", "psd", [email])
    assert Schedule.objects.get().recipients == ["a@example.org", "b@example.org"]
    Schedule.objects.update(due_at=datetime(2026, 3, 9, 6, 30, tzinfo=site.plant.zone))
    Plant.objects.update(time_zone="America/Chicago")
    ask_for_reports()
    drain()
    report = Report.objects.get()
    assert report.subtitle == "ours works, 2 Mar 2026 to 8 Mar 2026"
    assert "Nothing to report" in pdf_text(site.browser().get(f"/reports/{report.pk}/pdf/"))


def test_a_refused_address_is_named_and_holds_up_nobody(site, settings):
    addresses = [f"{name}@example.org" for name in "abcd"]
    for address in addresses:
        add_member(address, Role.VIEWER, site.plant)
    report = freeze(on_period(site.plant, None), site.plant, "a manager")
    with mail_server(settings) as inbox:
        inbox.unknown = addresses[:1]
        inbox.refused = addresses[1:2]
        publish(report, addresses)
        drain()
        assert [mail["To"] for mail in inbox] == addresses[2:]
        page = site.browser(Role.MANAGER).get("/reports/").text
        assert "The mail server refused a@example.org." in page
        assert "Not sent to b@example.org." in page
        assert "a@example.org" not in site.browser(Role.VIEWER).get("/reports/").text

        inbox.refused = inbox.unknown = ()
        ask_for_reports()
        drain()
    assert [mail["To"] for mail in inbox] == [*addresses[2:], addresses[1]]
    report.refresh_from_db()
    assert (report.unmailed, report.refused) == (None, addresses[:1])


def test_a_plant_has_no_report_on_what_it_does_not_measure(site):
    manager = site.browser(Role.MANAGER)
    fields = {"plant": site.plant.pk, "every": "week"}
    page = manager.post("/reports/", fields | {"against_lab": "copper"}).text
    assert "No stream of ours works measures this: Copper." in page
    assert not Schedule.objects.exists()
    assert manager.post("/reports/", fields | {"against_lab": "psd"}).status_code == 302
