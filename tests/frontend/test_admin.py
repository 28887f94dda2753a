"""What a data scientist does in the admin."""

import io
import json
import pickle
import zipfile
from datetime import timedelta

import cv2
import numpy as np
import pytest
from django.core.files.base import ContentFile

from beltlab.accounts.models import Role
from beltlab.quality.models import Comparison
from beltlab.registry.models import ModelVersion
from beltlab.streams.setups import create_stream
from beltlab.training import from_uploads
from beltlab.training.models import TrainingRun
from estimators.errors import BadInput
from estimators.files.labels import LabelsFile
from estimators.simulation.faces import FACE
from tests.pictures import encoded, face, film, rubble, single
from tests.plants import MONDAY, drain


@pytest.fixture
def scientist(site):
    return site.browser(Role.DATA_SCIENTIST, site.plant)


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return ContentFile(data.getvalue(), "set.zip")


def add_run(browser, stream, quantity, **more):
    fields = {"stream": stream.pk, "quantity": quantity, "recipe": "auto", "seed": 0}
    page = browser.post("/admin/training-runs/add/", fields | more, follow=True).text
    drain()
    return page, TrainingRun.objects.order_by("pk").last()


def test_a_draft_shows_its_samples_and_learns_without_those_left_out(site, scientist):
    cabinet = create_stream(site.plant, "Cabinet", ["copper"], roi=FACE)
    for number in range(16):
        site.send(face(84 + number), f"S{number}", MONDAY + timedelta(minutes=number), cabinet)
    site.lab("sample,copper_pct\n" + "\n".join(f"S{n},{84 + n}" for n in range(16)))
    page, run = add_run(scientist, cabinet, "copper", recipe="paper", seed=7)
    assert run.state == "draft" and page.count("Leave out S") == 16
    out = site.plant.samples.filter(code__in=["S1", "S2"]).values_list("pk", flat=True)
    scientist.post(f"/admin/training-runs/{run.pk}/start/", {"out": list(out)})
    drain()
    run.refresh_from_db()
    assert "Fold 10 of 10" in scientist.get(f"/admin/training-runs/{run.pk}/").text
    page = scientist.get(f"/admin/models/{run.version_id}/").text
    assert "Recipe paper, seed 7" in page and "numpy" in page and "(14 samples" in page
    assert ">S1<" not in page and ">S3<" in page and page.count("thumbnail.jpg") == 6
    report = scientist.get(f"/models/{run.version_id}/report/")
    assert (
        b"<svg" in b"".join(report.streaming_content)
        and "sandbox" in report["Content-Security-Policy"]
    )


def test_a_data_set_trains_on_the_command_line_and_comes_back_as_a_challenger(
    site, scientist, beltlab, tmp_path
):
    site.weigh(range(14))
    live = site.train().version
    exported = scientist.get(f"/admin/streams/{site.belt.pk}/data-set/?quantity=mass")
    zipfile.ZipFile(io.BytesIO(b"".join(exported.streaming_content))).extractall(tmp_path)
    beltlab(
        "train", "mass", tmp_path / "labels.csv", "--out", tmp_path / "model", "--no-pretrained"
    )
    upload = f"/admin/streams/{site.belt.pk}/upload/"
    page = scientist.post(
        upload, {"model": ContentFile((tmp_path / "model").read_bytes(), "m")}, follow=True
    ).text
    assert "not enough evidence: 0 of 10" in page
    scientist.post(f"/admin/models/{ModelVersion.objects.latest('pk').pk}/promote/")
    drain()
    assert set(Comparison.objects.values_list("version", flat=True)) == {live.pk}

    file = b"".join(scientist.get(f"/admin/models/{live.pk}/file/").streaming_content)
    (tmp_path / "live").write_bytes(file)
    frame = site.belt.frames.first()
    (tmp_path / "frame.png").write_bytes(frame.read())
    said = beltlab(
        "estimate", "mass", tmp_path / "frame.png", "--model", tmp_path / "live", "--json"
    )
    assert said.lines[0]["value"] == frame.estimates.get(of_record=True).answer.value
    for bad in (pickle.dumps(print), file[:-9], b""):
        assert "model" in scientist.post(upload, {"model": ContentFile(bad, "m")}, follow=True).text
    assert ModelVersion.objects.count() == 2


def test_single_particles_are_learnt_from_an_upload_and_then_weigh_the_streams_stones(
    site, scientist
):
    files = {f"set/{n}.png": encoded(single(n).image) for n in range(40)}
    rows = [f"{n}.png,0.6,{single(n).retained_on_mm},{single(n).mass_g}" for n in range(40)]
    files["set/labels.csv"] = "\n".join(["image,mm_per_px,retained_on_mm,mass_g", *rows])
    _, run = add_run(scientist, site.crusher, "particles", upload=zipped(files))
    assert run.state == "done", run.message
    scientist.post(f"/admin/training-runs/{run.pk}/use/")
    assert site.crusher.current_setup.particle_model


@pytest.mark.parametrize("form", ["label images", "COCO"])
def test_outlines_are_learnt_from_an_upload(site, scientist, form):
    files = {f"{n}.png": encoded(rubble(n).image) for n in range(4)}
    masks = [np.asarray(rubble(n).labels, np.uint16) for n in range(4)]
    if form == "COCO":
        outlines = [
            {"image_id": n, "segmentation": [contour.ravel().tolist()]}
            for n, mask in enumerate(masks)
            for stone in np.unique(mask)[1:]
            for contour in cv2.findContours(
                (mask == stone).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
            )[0][:1]
            if len(contour) > 3
        ]
        images = [{"id": n, "file_name": f"{n}.png", "width": 320, "height": 320} for n in range(4)]
        files["coco.json"] = json.dumps({"images": images, "annotations": outlines})
    else:
        files |= {f"{n}_mask.png": encoded(mask) for n, mask in enumerate(masks)}
    _, run = add_run(scientist, site.crusher, "segmenter", upload=zipped(files), steps=1)
    assert run.state == "done" and "F1" in run.message and run.output, run.message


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
    more = {
        name: ContentFile(value, "set.zip") if name == "upload" else value
        for name, value in more.items()
    }
    page, run = add_run(scientist, site.belt, quantity, **more)
    assert cause in page and run is None


def test_an_uploaded_labels_file_cannot_name_a_file_outside_its_zip(site, scientist, tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(film(1).image))
    _, run = add_run(
        scientist,
        site.belt,
        "mass",
        upload=zipped({"labels.csv": f"image,mass_g\n{tmp_path}/a.png,5"}),
    )
    assert run.state == "failed" and "outside the zip file" in run.message


def coco(name, size=8):
    outlines = [{"image_id": "1", "segmentation": s} for s in ([[1, 1, 6, 1, 6, 6]], None)]
    images = [{"id": 1, "file_name": name, "width": size, "height": size}]
    return json.dumps({"images": images, "annotations": outlines})


def labelled(folder, files):
    """Each photo that a zip file of outlines yields, with its label image."""
    png = encoded(np.zeros((8, 8, 3), np.uint8))
    from_uploads._unpack(zipped({name: text or png for name, text in files.items()}), folder)
    labels = LabelsFile(from_uploads._labels_in(folder, "segmenter"))
    assert all(path.exists() for path in labels.files())
    return [str(path.relative_to(folder)) for path in labels.files()[1:]]


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"images/a.png": "", "masks/a.png": "", "a.json": "{}"}, ["images/a.png", "masks/a.png"]),
        (
            {"labels/a.png": "", "labels/a_mask.png": "", ".cache/a.png": ""},
            ["labels/a.png", "labels/a_mask.png"],
        ),
        ({"set\\a.png": "", "labels.csv": "image\nset\\a.png"}, ["set/a.png"]),
        ({"Bru\u0308ch.png": "", "labels.csv": "image\nBr\xfcch.png"}, ["Br\xfcch.png"]),
        (
            {f"{split}/a.png": "" for split in ("train", "valid")}
            | {f"{split}/_annotations.coco.json": coco("a.png") for split in ("train", "valid")},
            ["train/a.png", "valid/a.png", "coco-0_mask.png", "coco-1_mask.png"],
        ),
    ],
)
def test_zip_files_are_read_as_tools_make_them(tmp_path, files, found):
    assert labelled(tmp_path, files) == found


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.png": "", "coco.json": coco("a.png", size=16)}, "outlined at another size"),
        ({"a.png": "", "masks/b.png": ""}, "No photo goes with .*masks/b.png"),
    ],
)
def test_outlines_that_do_not_fit_their_photos_are_refused(tmp_path, files, cause):
    with pytest.raises(BadInput, match=cause):
        labelled(tmp_path, files)
