"""The list of alerts, and acknowledging them."""

from beltlab.accounts.models import Plant, Role
from beltlab.alerts.episodes import end_episode, start_episode
from beltlab.alerts.models import Alert
from beltlab.products.mending_streams import retire_stream
from tests.alerting import raise_alert
from tests.frontend.test_people import log


def test_the_first_acknowledgement_stays_and_clears_the_count(site):
    alert = raise_alert(site.plant)
    lab = site.browser(Role.LAB)
    assert "1 new" in lab.get("/").text
    answer = lab.post(f"/alerts/{alert.pk}/acknowledge/?state=open", {"list": ""})
    assert answer.url == f"/alerts/?state=open#alert-{alert.pk}"
    seen = site.api().post(f"/api/v1/alerts/{alert.pk}/acknowledgement/").json()
    assert seen["acknowledged_by"] == "labnone@ours.example"
    assert seen["acknowledged_at"]
    assert "1 new" not in lab.get("/").text
    assert log().count("Acknowledged") == 1


def test_page_file_and_api_list_the_same_alerts(site):
    elsewhere = Plant.objects.create(name="Elsewhere")
    for plant, title in ((site.plant, "=Here"), (elsewhere, "There"), (None, "Disk")):
        raise_alert(plant, title=title)
    end_episode("limits", "There")
    all_titles = {"=Here", "There", "Disk"}
    cases = (
        (None, "", all_titles),
        (None, "state=open", {"=Here", "Disk"}),
        (None, "state=past", {"There"}),
        (None, f"plant={site.plant.pk}", {"=Here"}),
        (elsewhere, "", {"There"}),
    )
    for plant, query, expected in cases:
        browser = site.browser(Role.VIEWER, plant)
        api = site.api(Role.VIEWER, plant)
        page = browser.get(f"/alerts/?{query}").text
        file = browser.get(f"/alerts/?{query}&format=csv").getvalue().decode()
        results = api.get(f"/api/v1/alerts/?{query}").json()["results"]
        assert {title for title in all_titles if title in page} == expected
        assert {title for title in all_titles if title in file} == expected
        assert {alert["title"] for alert in results} == expected
        assert ",=Here" not in file  # A spreadsheet would take it for a formula.


def test_the_api_keeps_alerts_from_other_tenants_plants_and_roles(site, outsider):
    alert = raise_alert(site.plant)
    url = f"/api/v1/alerts/{alert.pk}/acknowledgement/"
    elsewhere = Plant.objects.create(name="Elsewhere")
    for api in (outsider.api(), site.api(plant=elsewhere)):
        assert api.post(url).status_code == 404
        assert not api.get("/api/v1/alerts/").json()["results"]
        assert api.get(f"/api/v1/alerts/?plant={site.plant.pk}").status_code == 404
    assert site.api(Role.VIEWER).post(url).status_code == 403
    assert site.api(Role.DEVICE, site.plant).get("/api/v1/alerts/").status_code == 403
    assert site.api().get("/api/v1/alerts/?state=odd").status_code == 400


def test_retiring_a_stream_leaves_the_alert_of_a_model_that_has_the_same_id(site):
    for kind in (Alert.Kind.SILENT, Alert.Kind.MODEL):
        start_episode(kind, str(site.belt.pk), site.plant.pk, "Trouble", "", "/")
    retire_stream(site.belt, "the test")
    assert Alert.objects.get(ended_at=None).kind == Alert.Kind.MODEL
