"""What a data scientist does in the admin."""

import html
import io
import pickle
import re
import zipfile
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile

from beltlab.accounts.models import Role
from beltlab.quality.models import Comparison
from beltlab.registry.deployments import DeploymentHistory, deploy
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.reports.wording import local
from beltlab.streams.models import Material, Stream
from beltlab.streams.setups import create_stream
from beltlab.training.runs import start_run
from estimators.simulation.faces import FACE
from tests.admin_runs import add_run
from tests.organisation_pages import log
from tests.pictures import face
from tests.plants import MONDAY, drain


@pytest.fixture
def scientist(site):
    return site.browser(Role.DATA_SCIENTIST, site.plant)


def test_a_draft_shows_its_samples_and_learns_without_those_left_out(site, scientist):
    cabinet = create_stream(site.plant, "Cabinet", ["copper"], roi=FACE)
    for number in range(16):
        site.send(face(84 + number), f"S{number}", MONDAY + timedelta(minutes=number), cabinet)
    site.lab("sample,copper_pct\n" + "\n".join(f"S{n},{84 + n}" for n in range(16)))
    page, run = add_run(scientist, cabinet, "copper", recipe="paper", seed=7)
    assert run.state == "draft"
    assert page.count("Leave out S") == 16
    out = site.plant.samples.filter(code__in=["S1", "S2"]).values_list("pk", flat=True)
    scientist.post(f"/admin/training-runs/{run.pk}/start/", {"out": list(out)})
    drain()
    run.refresh_from_db()
    assert "Fold 10 of 10" in scientist.get(f"/admin/training-runs/{run.pk}/").text
    page = scientist.get(f"/admin/models/{run.version_id}/").text
    assert "Recipe paper, seed 7" in page
    assert "numpy" in page
    assert "(14 samples" in page
    assert ">S1<" not in page
    assert ">S3<" in page
    assert page.count("thumbnail.jpg") == 6
    report = scientist.get(f"/models/{run.version_id}/report/")
    assert b"<svg" in b"".join(report.streaming_content)
    assert "sandbox" in report["Content-Security-Policy"]


def test_a_data_set_trains_on_the_command_line_and_comes_back_as_a_challenger(
    site, scientist, beltlab, tmp_path
):
    site.weigh(range(14))
    live = site.train().version
    exported = scientist.get(f"/admin/streams/{site.belt.pk}/data-set/?quantity=mass")
    zipfile.ZipFile(io.BytesIO(exported.getvalue())).extractall(tmp_path)
    assert "Exported the data set for mass" in log()
    beltlab(
        "train", "mass", tmp_path / "labels.csv", "--out", tmp_path / "model", "--no-pretrained"
    )
    upload = f"/admin/streams/{site.belt.pk}/upload/"
    trained = ContentFile((tmp_path / "model").read_bytes(), "m")
    page = scientist.post(upload, {"model": trained}, follow=True).text
    assert "not enough evidence: 0 of 10" in page
    scientist.post(f"/admin/models/{ModelVersion.objects.latest('pk').pk}/promote/")
    drain()
    assert set(Comparison.objects.values_list("version", flat=True)) == {live.pk}

    file = b"".join(scientist.get(f"/admin/models/{live.pk}/file/").streaming_content)
    (tmp_path / "live").write_bytes(file)
    frame = site.belt.frames.first()
    (tmp_path / "frame.png").write_bytes(frame.read())
    outcome = beltlab(
        "estimate", "mass", tmp_path / "frame.png", "--model", tmp_path / "live", "--json"
    )
    assert outcome.lines[0]["value"] == frame.estimates.get(of_record=True).answer.value
    for bad in (pickle.dumps(print), file[:-9], b""):
        assert "model" in scientist.post(upload, {"model": ContentFile(bad, "m")}, follow=True).text
    assert ModelVersion.objects.count() == 2


@pytest.mark.parametrize(
    ("stream", "quantity", "more", "cause"),
    [
        ("belt", "copper", {}, "cannot learn that"),
        ("belt", "mass", {"upload": b"text"}, "no zip file"),
        ("belt", "mass", {"seed": 2**31}, "2147483647"),
        ("belt", "mass", {"since": "2026-03-02", "until": "2026-03-01"}, "wrong way round"),
        ("crusher", "psd", {"steps": 5}, "Steps are only for outlines"),
        ("crusher", "psd", {"recipe": "paper"}, "published method only for mass"),
    ],
)
def test_a_run_that_cannot_work_is_refused_with_its_cause(
    site, scientist, stream, quantity, more, cause
):
    if "upload" in more:
        more = more | {"upload": ContentFile(more["upload"], "set.zip")}
    page, run = add_run(scientist, getattr(site, stream), quantity, **more)
    assert cause in page
    assert not re.search(r"--[a-z]", page)
    assert run is None


def test_a_draft_starts_from_the_live_models_choices_and_a_run_names_what_it_left_out(
    site, scientist
):
    site.weigh(range(14))
    bad = site.plant.samples.get(code="S3")
    start_run(site.belt, "mass", "the test", since=MONDAY.date(), left_out=[bad.pk], seed=5)
    drain()
    form = scientist.get(f"/admin/training-runs/add/?stream={site.belt.pk}&quantity=mass").text
    assert 'name="since" value="2026-03-02"' in form
    assert 'name="seed" value="5"' in form
    page, run = add_run(scientist, site.belt, "mass")
    assert re.findall(r'value="(\d+)" checked', page) == [str(bad.pk)]
    page = scientist.post(
        f"/admin/training-runs/{run.pk}/start/", {"out": bad.pk}, follow=True
    ).text
    assert f'href="/samples/{bad.pk}/">S3<' in page.partition("Left out by hand")[2]

    _, later = add_run(scientist, site.belt, "mass", since="2026-03-03")
    scientist.post(f"/admin/training-runs/{later.pk}/start/")
    later.refresh_from_db()
    assert later.left_out == [bad.pk]


def test_a_cancelled_draft_says_that_it_cannot_start(site, scientist):
    _, run = add_run(scientist, site.belt, "mass")
    url = f"/admin/training-runs/{run.pk}/"
    assert "The run is cancelled" in scientist.post(f"{url}cancel/", follow=True).text
    page = scientist.post(f"{url}start/", follow=True).text
    assert "was cancelled, and cannot start" in page
    assert "has started" not in page


def test_a_material_that_the_stream_never_carries_is_not_offered_learnt_or_live(site, scientist):
    slag = Material.objects.create(name="Slag")
    assert "Slag" not in scientist.get(f"/admin/training-runs/add/?stream={site.belt.pk}").text
    page, run = add_run(scientist, site.belt, "mass", material=slag.pk)
    assert "never carries" in page
    assert run is None
    body = {"quantity": "mass", "material": "Slag"}
    url = f"/api/v1/streams/{site.belt.pk}/training-runs/"
    assert "never carries" in site.api().post(url, body, "application/json").text

    # An earlier release let such a version be made.
    version = site.belt.versions.create(quantity="mass", number=1, material=slag)
    answer = scientist.post(f"/admin/models/{version.pk}/promote/")
    assert answer.status_code == 302
    assert not version.deployments.exists()
    deploy(version, Deployment.Role.LIVE, "the test")
    listed = scientist.get("/admin/models/").text
    assert "Answers nothing" in listed
    assert ">Live<" not in listed


def test_lists_search_filter_order_and_survive_any_address(site, scientist):
    def streams(query):
        page = scientist.get(f"/admin/streams/?{query}").text
        return re.findall(r"<small>ours ([\w ]+)</small>", page)

    Stream.objects.filter(pk=site.belt.pk).update(material=Material.objects.create(name="Film"))
    Stream.objects.filter(pk=site.crusher.pk).update(material=Material.objects.create(name="Ore"))
    assert streams("q=&plant__id__exact=") == ["crusher", "film belt"]
    assert streams("q=film") == ["film belt"]
    assert streams(f"material__id__exact={Material.objects.get(name='Ore').pk}") == ["crusher"]
    assert streams("o=1") == ["film belt", "crusher"]
    assert streams("o=-1") == ["crusher", "film belt"]
    assert "Nothing fits" in scientist.get("/admin/streams/?q=zzz").text
    assert "No run yet" in scientist.get("/admin/training-runs/").text
    assert "no such stream" in scientist.get("/admin/training-runs/add/?stream=abc").text
    odd = "stream=abc&material=x&quantity__exact=x&plant__id__exact=x&o=x.99&page=x&q=%00"
    for name in ("streams", "training-runs", "training-runs/add", "models", "deployments"):
        assert scientist.get(f"/admin/{name}/?{odd}").status_code == 200
    assert (
        scientist.get(f"/admin/training-runs/add/?{odd}&stream={site.belt.pk}").status_code == 200
    )


def form_on(browser, url, action):
    """Open the page, and give a function that sends its form of that action as it was shown."""
    pattern = rf'<form[^>]*action="([^"]*/{action}/[^"]*)"[^>]*>(.*?)</form>'
    address, content = re.search(pattern, browser.get(url).text, re.S).groups()
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', content))
    return lambda **typed: browser.post(html.unescape(address), hidden | typed, follow=True)


@pytest.mark.django_db(transaction=True)
def test_retraining_promoting_and_rolling_back_happen_once_and_not_from_an_old_tab(site, scientist):
    site.weigh(range(21))
    first = site.train().version
    stream_url = f"/admin/streams/{site.belt.pk}/"

    def live():
        return DeploymentHistory(site.belt, "mass").live(None)

    retrain = form_on(scientist, stream_url, "retrain")
    for _ in range(2):
        retrain()
        drain()
    _, second = ModelVersion.objects.order_by("pk")
    assert "Version 2 is waiting" in scientist.get("/admin/streams/").text
    assert ">Challenger<" in scientist.get("/admin/models/").text
    for name in ("training-runs", "models", "deployments"):
        assert local(second.created_at, site.plant)[-4:] in scientist.get(f"/admin/{name}/").text

    old_promote = form_on(scientist, stream_url, "promote")
    third = site.train().version
    promote = form_on(scientist, stream_url, "promote")
    promote(reason="Newer")
    assert "The drift chart starts with the next sample" in scientist.get(stream_url).text
    assert "Nothing was saved" in old_promote(reason="Newer").text
    assert live() == third

    roll_back = form_on(scientist, stream_url, "roll-back")
    roll_back()
    roll_back()
    promote(reason="Newer")
    assert live() == first
    assert Deployment.objects.filter(role="live").count() == 3

    old_tab = form_on(scientist, stream_url, "automate")
    form_on(scientist, stream_url, "automate")(promotes_itself="on")
    assert "Nothing was saved" in old_tab(trains_itself="on").text
    site.belt.refresh_from_db()
    assert (site.belt.trains_itself, site.belt.promotes_itself) == (False, True)


def test_reprocessing_reports_on_itself_until_it_is_done(site, scientist):
    site.weigh(range(12))
    url = f"/admin/models/{site.train().version_id}/"
    days = {"since": "2026-03-02", "until": "2026-03-02"}
    page = scientist.post(f"{url}reprocess/", days, follow=True).text
    assert f'hx-get="{url}reprocessings/"' in page
    drain()
    part = scientist.get(f"{url}reprocessings/").text
    assert "12 frames" in part
    assert "hx-get" not in part
