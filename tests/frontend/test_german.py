"""People read their own language, and programs read English."""

import json
import re
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.forms import Form
from django.template import Context, Template
from django.test import Client

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Role, User
from beltlab.alerts.episodes import start_episode, title_at
from beltlab.alerts.models import Alert, Delivery, Webhook
from beltlab.languages.catalogue import speaking
from beltlab.languages.messages import English, Moment, joined, phrase
from beltlab.languages.recognising import translated
from beltlab.pipeline.timetable import ask_for_reports
from beltlab.reports import cells, wording
from beltlab.reports.charts.parts import Chart
from beltlab.reports.charts.svg import as_svg
from beltlab.reports.figures import figure
from beltlab.reports.models import Report, Schedule
from tests.pictures import film
from tests.plants import MONDAY, drain
from tests.receivers import mail_server
from tests.reporting import pdf_text

GERMAN = {"Accept-Language": "de-AT,de;q=0.9,en;q=0.8"}
NOTE = "Maschinell übersetzt"


def choose(browser, language, back_to="/account/"):
    return browser.post("/account/language/", {"language": language, "back_to": back_to})


def raise_lump_alert(site):
    title = title_at("Werk {1}", "Belt", what=phrase("a lump of {size:g} mm", size=92.5))
    detail = joined(
        phrase("At {sieves} mm.", sieves=(5.6, 8.0)),
        phrase("The usual reason: {reason}.", reason=English("out of focus")),
        phrase("Its last frame is from {time}.", time=Moment(MONDAY, "Europe/Berlin")),
    )
    return start_episode("lump", "1", site.plant.pk, title, detail, "/")


def test_the_browser_decides_until_a_person_chooses(site):
    browser = site.browser()
    assert NOTE not in browser.get("/account/", headers={"Accept-Language": "en-US,de"}).text
    page = browser.get("/account/", headers=GERMAN)
    assert "Ihr Konto" in page.text
    assert NOTE in page.text
    assert '<html lang="de">' in page.text
    assert "Accept-Language" in page["Vary"]

    assert choose(browser, "en-gb").url == "/account/"
    assert "Your account" in site.browser().get("/account/", headers=GERMAN).text
    choose(browser, "")
    assert "Ihr Konto" in browser.get("/account/", headers=GERMAN).text
    assert choose(browser, "xx").status_code == 404
    assert choose(browser, "de", "//elsewhere.example/").url == "/"


def test_the_switch_works_before_signing_in(site):
    site.browser()
    stranger = Client()
    assert "Deutsch" in stranger.get("/sign-in/").text
    choose(stranger, "de", "/sign-in/")
    page = stranger.get("/sign-in/").text
    assert NOTE in page
    assert ">English<" in page


def test_numbers_and_dates_are_german_for_people_and_unchanged_for_programs(site):
    with speaking("de"):
        assert str(figure(1234.56, (1234.2, 1234.9), "g")) == "1.235 ± 1 g"
        assert str(figure(95.23, (94.8, 95.7), "%")) == "95,2 ± 0,5 %"
        assert cells.amount(-12.34)[:2] == (-12.3, "\N{MINUS SIGN}12,3")
        assert wording.local(MONDAY, site.plant) == "2. Mär 2026, 09:00 CET"
        template = Template('<text x="{{ x }}">{{ x|number }}</text>')
        assert template.render(Context({"x": 1.5})) == '<text x="1.5">1,5</text>'


def test_a_chart_has_decimal_commas_and_german_months():
    values = [{"time": "2026-03-02", "value": 0.1}, {"time": "2026-06-02", "value": 0.5}]
    encoding = {
        "x": {"field": "time", "type": "temporal", "axis": {"format": "%B"}},
        "y": {"field": "value", "type": "quantitative"},
    }
    spec = {"data": {"values": values}, "mark": "line", "encoding": encoding, "config": {}}
    with speaking("de"):
        svg = as_svg(Chart("", spec))
        on_page = Template("{{ spec|as_data }}").render(Context({"spec": spec}))
    assert ">0,5" in svg
    assert ">März<" in svg
    assert '"decimal":","' in on_page


@pytest.mark.parametrize(
    ("english", "german"),
    [
        ("out of focus", "unscharf"),
        ("The 5.6 mm sieve is there twice.", "Das Sieb 5,6 mm kommt zweimal vor."),
        ("2 of its 3 frames refused: out of focus", "2 von 3 Bildern abgelehnt: unscharf"),
        ("A 1.2 {x}. Give at least one limit.", "A 1.2 {x}. Geben Sie mindestens eine Grenze an."),
        ("", ""),
    ],
)
def test_a_sentence_that_was_finished_in_english_is_recognised(english, german):
    assert translated(english) == english
    with speaking("de"):
        assert translated(german) == german
        assert translated(english) == german


def test_a_refusal_is_german_on_its_page_and_english_in_the_api(site):
    frame = site.send(film(1).image)
    drain()
    browser = site.browser()
    assert "Noch kein Modell" in browser.get(f"/frames/{frame.pk}/", headers=GERMAN).text
    assert "no model yet" not in browser.get(f"/streams/{site.belt.pk}/", headers=GERMAN).text
    (estimate,) = site.api().get("/api/v1/estimates/", headers=GERMAN).json()["results"]
    assert estimate["reason"].startswith("no model yet")


def test_a_lab_files_question_is_german_wherever_it_stands(site):
    file = ContentFile("Size (µm),% passing\n250,20\n500,60\n1000,100".encode(), "a.csv")
    browser = site.browser()
    draft = browser.post("/lab/", {"plant": site.plant.pk, "file": file}).url
    question = re.compile(r"What is its code\?\s*<")
    assert question.search(browser.get(draft).text)
    assert not question.search(browser.get(draft, headers=GERMAN).text)


def test_bad_input_is_german_in_a_form():
    form = Form({})
    form.add_error(None, "Give at least one limit.")
    with speaking("de"):
        assert "Geben Sie mindestens eine Grenze an." in str(form.non_field_errors())


def test_an_alert_is_read_in_each_persons_language_and_by_programs_in_english(site):
    Webhook.objects.create(url="https://hook.example/", secret="s")
    with speaking("de"):
        alert = raise_lump_alert(site)
    english = "Werk {1}, Belt: a lump of 92.5 mm"
    browser = site.browser()
    assert english in browser.get(f"/alerts/{alert.pk}/").text
    choose(browser, "de")
    page = browser.get(f"/alerts/{alert.pk}/").text
    assert "Werk {1}, Belt: ein Brocken von 92,5 mm" in page
    assert "Bei 5,6; 8 mm. Der häufigste Grund: unscharf." in page
    assert "Das letzte Bild ist vom 2. Mär 2026, 09:00 CET." in page

    assert browser.get("/alerts/?format=csv").getvalue().decode("utf-8-sig").startswith("Plant,")
    (listed,) = site.api().get("/api/v1/alerts/", headers=GERMAN).json()["results"]
    assert listed["title"] == english
    assert listed["detail"].startswith("At 5.6, 8 mm. The usual reason: out of focus.")
    assert "title_message" not in listed
    assert json.loads(Delivery.objects.get().body)["alert"]["title"] == english

    Alert.objects.update(title_message=None, detail_message=None)
    assert english in browser.get("/alerts/").text


def test_each_recipient_is_mailed_in_their_own_language(site, settings):
    for name in ("chose", "english", "signed-in"):
        user, _ = add_member(f"{name}@example.org", Role.MANAGER)
    User.objects.filter(email="chose@example.org").update(language="de")
    user.set_password("a long password")
    user.save()
    Client().post("/sign-in/", {"login": user.email, "password": "a long password"}, headers=GERMAN)
    with mail_server(settings) as inbox:
        raise_lump_alert(site)
        drain()
    is_german = {mail["To"]: "ein Brocken" in mail["Subject"] for mail in inbox}
    assert is_german == {
        "chose@example.org": True,
        "english@example.org": False,
        "signed-in@example.org": True,
    }
    assert [NOTE in mail.get_content() for mail in inbox] == [True, False, True]


def test_a_scheduled_report_has_its_own_language(site, settings):
    site.send(film(1).image)
    drain()
    add_member("reader@example.org", Role.VIEWER, site.plant)
    browser = site.browser()
    fields = {"plant": site.plant.pk, "every": "week", "recipients": "reader@example.org"}
    browser.post("/reports/", fields | {"language": "de"})
    Schedule.objects.update(due_at=MONDAY + timedelta(7))
    with mail_server(settings) as inbox:
        ask_for_reports()
        drain()
    report = Report.objects.get()
    assert report.language == "de"
    assert report.subtitle.startswith("2. Mär 2026")
    text = pdf_text(browser.get(f"/reports/{report.pk}/pdf/"))
    assert "Masse" in text
    assert NOTE in text
    assert "The report is attached." in inbox[0].get_body().get_content()
