"""What the operator's tools learn from the web server, and what a caller learns of an outage."""

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.migrations.recorder import MigrationRecorder
from prometheus_client.parser import text_string_to_metric_families

from beltlab.frames.models import Frame
from beltlab.jobs.outages import StorageDown
from tests.pictures import encoded, film


def test_it_is_ready_only_on_a_migrated_database(db, client):
    answer = client.get("/readyz", headers={"Host": "10.0.0.7:8000"})
    assert answer.status_code == 200
    assert set(answer.json().values()) == {"ok"}
    MigrationRecorder.Migration.objects.filter(app="sessions").delete()
    answer = client.get("/readyz")
    assert answer.status_code == 503
    assert answer.json()["migrations"] == "failing"
    assert client.get("/healthz").status_code == 200


def test_without_its_storage_it_asks_senders_to_wait_and_names_no_host(site, client, monkeypatch):
    def down(*arguments):
        raise StorageDown("s3.internal does not answer")

    monkeypatch.setattr(default_storage, "save", down)
    api = site.api()
    api.raise_request_exception = False
    image = ContentFile(encoded(film(1).image), "f.png")
    body = {"image": image, "captured_at": "2026-03-02T08:00:00Z"}
    sent = api.post(f"/api/v1/streams/{site.belt.pk}/frames/", body)
    ready = client.get("/readyz")
    assert sent.status_code == 503
    assert sent["Retry-After"] == "5"
    assert Frame.objects.count() == 0
    assert ready.status_code == 503
    assert "s3.internal" not in sent.text + ready.text


def test_metrics_need_their_own_token(site, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "the operator's"
    assert client.get("/metrics").status_code == 401
    assert site.api().get("/metrics").status_code == 401


def test_metrics_count_requests_by_route_and_jobs_by_queue(site, client, settings):
    def figure(name, **labels):
        text = client.get("/metrics", headers={"Authorization": "Bearer t"}).text
        total = 0
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                if sample.name == name and sample.labels == labels:
                    total += sample.value
        return total

    settings.METRICS_TOKEN = "t"
    labels = {"route": "/api/v1/training-runs/<int:pk>/", "method": "GET", "status": "404"}
    before = figure("beltlab_requests_total", **labels)
    for pk in (1, 2):
        site.api().get(f"/api/v1/training-runs/{pk}/")
    site.send(film(1).image, stream=site.crusher)
    assert figure("beltlab_requests_total", **labels) == before + 2
    assert figure("beltlab_jobs_waiting", queue="gpu") == 1
    assert figure("beltlab_database_up") == 1
    assert figure("beltlab_worker_silence_seconds", queue="gpu") == float("inf")
