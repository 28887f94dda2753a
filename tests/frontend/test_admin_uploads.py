"""Training on a zip file that is uploaded to the admin."""

import json

import cv2
import numpy as np
import pytest

from beltlab.accounts.models import Role
from beltlab.training import from_uploads
from estimators.errors import BadInput
from estimators.files.labels import LabelsFile
from tests.admin_runs import add_run, zipped
from tests.pictures import encoded, film, rubble, single


@pytest.fixture
def scientist(site):
    return site.browser(Role.DATA_SCIENTIST, site.plant)


def test_single_particles_are_learnt_from_an_upload_and_then_weigh_the_streams_stones(
    site, scientist
):
    files = {f"set/{n}.png": encoded(single(n).image) for n in range(40)}
    rows = [f"{n}.png,0.6,{single(n).retained_on_mm},{single(n).mass_g}" for n in range(40)]
    files["set/labels.csv"] = "\n".join(["image,mm_per_px,retained_on_mm,mass_g", *rows])
    _, run = add_run(scientist, site.crusher, "particles", upload=zipped(files))
    assert run.state == "done", run.message
    url = f"/admin/training-runs/{run.pk}/"
    assert "<dd>set.zip</dd>" in scientist.get(url).text
    assert "Take it off the stream" in scientist.post(f"{url}use/", follow=True).text
    assert site.crusher.current_setup.particle_model
    assert (
        "Nothing was saved"
        in scientist.post(f"{url}roll-back/", {"fingerprint": "old"}, follow=True).text
    )
    assert "Use it on the stream" in scientist.post(f"{url}roll-back/", follow=True).text
    assert not site.crusher.current_setup.particle_model


def coco_outlines(image_id, mask):
    outlines = []
    for label in np.unique(mask)[1:]:
        stone = (mask == label).astype(np.uint8)
        contours, _ = cv2.findContours(stone, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if len(contours[0]) > 3:
            outlines.append({"image_id": image_id, "segmentation": [contours[0].ravel().tolist()]})
    return outlines


@pytest.mark.parametrize("form", ["label images", "COCO"])
def test_outlines_are_learnt_from_an_upload(site, scientist, form):
    files = {f"{n}.png": encoded(rubble(n).image) for n in range(4)}
    masks = [np.asarray(rubble(n).labels, np.uint16) for n in range(4)]
    if form == "COCO":
        outlines = []
        for image_id, mask in enumerate(masks):
            outlines += coco_outlines(image_id, mask)
        images = [{"id": n, "file_name": f"{n}.png", "width": 320, "height": 320} for n in range(4)]
        files["coco.json"] = json.dumps({"images": images, "annotations": outlines})
    else:
        files |= {f"{n}_mask.png": encoded(mask) for n, mask in enumerate(masks)}
    _, run = add_run(scientist, site.crusher, "segmenter", upload=zipped(files), steps=1)
    assert run.state == "done", run.message
    assert "F1" in run.message, run.message
    assert run.output, run.message
    scientist.post(f"/admin/training-runs/{run.pk}/use/")
    assert site.crusher.current_setup.outline_weights
    scientist.post(f"/admin/training-runs/{run.pk}/roll-back/")
    assert not site.crusher.current_setup.outline_weights


def test_labelme_files_are_learnt_from_an_upload_whose_log_says_how_they_were_read(site, scientist):
    shapes = [{"label": name, "points": [[9, 9], [90, 9], [90, 90]]} for name in ("belt", "ore")]
    files = {"a.png": encoded(rubble(0).image)}
    files["a.json"] = json.dumps({"shapes": shapes, "imagePath": "D:\\photos\\a.png"})
    _, run = add_run(scientist, site.crusher, "segmenter", upload=zipped(files), steps=1)
    assert run.state == "done", run.message
    assert "Read 1 'belt' as belt, 1 'ore' as stone" in run.log


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"annotations.xml": "<annotations></annotations>"}, "annotations.xml: Outlines in this"),
        ({"a.txt": "0 0.1 0.1 0.5 0.1 0.5 0.5\n"}, "a.txt: Outlines in this format are not read"),
        ({"labels.csv": "image\na.png", "a.json": '{"shapes": []}'}, "a.json has outlines"),
    ],
)
def test_sam_never_takes_the_place_of_uploaded_outlines(site, scientist, files, cause):
    upload = zipped(files | {"a.png": encoded(rubble(0).image)})
    _, run = add_run(scientist, site.crusher, "segmenter", upload=upload, steps=1)
    assert run.state == "failed"
    assert cause in run.message


def test_an_uploaded_labels_file_cannot_name_a_file_outside_its_zip(site, scientist, tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(film(1).image))
    upload = zipped({"labels.csv": f"image,mass_g\n{tmp_path}/a.png,5"})
    _, run = add_run(scientist, site.belt, "mass", upload=upload)
    assert run.state == "failed"
    assert "outside the zip file" in run.message


def coco(name, size=8):
    outlines = [{"image_id": "1", "segmentation": s} for s in ([[1, 1, 6, 1, 6, 6]], None)]
    images = [{"id": 1, "file_name": name, "width": size, "height": size}]
    return json.dumps({"images": images, "annotations": outlines})


def unpacked_images(folder, files):
    """Unpack a zip file of outlines, and list its photos and label images. "" is a blank PNG."""
    png = encoded(np.zeros((8, 8, 3), np.uint8))
    from_uploads._unpack(zipped({name: text or png for name, text in files.items()}), folder)
    labels = LabelsFile(from_uploads._labels_in(folder, "segmenter"))
    assert all(path.exists() for path in labels.files())
    return [str(path.relative_to(folder)) for path in labels.files()[1:]]


@pytest.mark.parametrize(
    ("files", "expected"),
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
def test_zip_files_are_read_as_tools_make_them(tmp_path, files, expected):
    assert unpacked_images(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.png": "", "coco.json": coco("a.png", size=16)}, "outlined at another size"),
        ({"a.png": "", "masks/b.png": ""}, "No photo goes with .*masks/b.png"),
    ],
)
def test_outlines_that_do_not_fit_their_photos_are_refused(tmp_path, files, cause):
    with pytest.raises(BadInput, match=cause):
        unpacked_images(tmp_path, files)
