"""What a data scientist does in the admin."""

import io
import pickle
import zipfile
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile

from beltlab.accounts.models import Role
from beltlab.quality.models import Comparison
from beltlab.registry.models import ModelVersion
from beltlab.streams.setups import create_stream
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
    ("quantity", "more", "cause"),
    [
        ("copper", {}, "measures mass, not copper"),
        ("mass", {"upload": b"text"}, "no zip file"),
        ("mass", {"seed": 2**31}, "2147483647"),
        ("mass", {"steps": 5}, "only for segmenter"),
        ("mass", {"since": "2026-03-02", "until": "2026-03-01"}, "wrong way round"),
    ],
)
def test_a_run_that_cannot_work_is_refused_with_its_cause(site, scientist, quantity, more, cause):
    if "upload" in more:
        more = more | {"upload": ContentFile(more["upload"], "set.zip")}
    page, run = add_run(scientist, site.belt, quantity, **more)
    assert cause in page
    assert run is None
