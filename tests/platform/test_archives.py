"""Old photos and lab files that come in together."""

import json
from datetime import UTC, datetime

import PIL.Image
import pytest
from PIL import ExifTags

from beltlab.archives.importing import import_archive
from beltlab.archives.surveying import OldPhoto, survey
from beltlab.estimates.corrections import save_correction
from beltlab.estimates.outlines import OutlinedFrame
from beltlab.frames.models import Frame
from beltlab.lab.models import Sample, valid_results
from beltlab.lab.uploads import LabUpload
from estimators.errors import BadInput
from estimators.psd.editing import Edit, Tool
from tests.lab_results import compared_lab_values
from tests.pictures import rubble, save
from tests.plants import MONDAY, drain


def write_archive(folder):
    """Write four photos and a broken one, a lab file and a manifest."""
    (folder / "old/2021").mkdir(parents=True)
    for seed, name in enumerate(["0301_A", "0301_A_2", "0302_B", "0303_C"]):
        exif = PIL.Image.Exif()
        taken = f"2021:03:{name[2:4]} 10:00:0{seed}"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        PIL.Image.fromarray(rubble(seed).image).save(folder / f"old/2021/{name}.jpg", exif=exif)
    (folder / "old/2021/0304_D.jpg").write_bytes(b"broken")
    (folder / "lab.csv").write_text("sample,sieve_mm,passing_pct\nA,8,20\nB,8,30\nZ,8,40")
    (folder / "list.csv").write_text("image,sample\nold/2021/0301_A_2.jpg,A")


def test_an_archive_is_previewed_brought_in_with_its_own_setup_and_undone(
    site, beltlab, tmp_path, monkeypatch
):
    monkeypatch.setattr("beltlab.cli.admin.open_database", lambda: None)
    write_archive(tmp_path)
    where = ["--org", "ours", "--plant", site.plant.name, "--stream", site.crusher.name, "--json"]
    command = ["import-history", "old", "--pattern", "%Y/%m%d_{sample}", "--manifest", "list.csv"]
    command += ["--lab", "lab.csv", "--mm-per-px", 0.5, *where]

    (preview,) = beltlab(*command).lines
    matches = {row["sample"]: (row["photos"], row["results"]) for row in preview["samples"]}
    assert matches == {"A": (2, 1), "B": (1, 1), "C": (1, 0), "Z": (0, 1)}
    assert beltlab(*command, "--yes").status == 2
    assert not Frame.objects.exists()
    assert not Sample.objects.exists()

    done = json.loads(beltlab(*command, "--yes", "--skip-unusable").out)
    again = json.loads(beltlab(*command, "--yes", "--skip-unusable").out)
    assert done["archive"] == again["archive"]
    assert compared_lab_values() == [[20], [30]]
    first = Frame.objects.earliest("captured_at")
    assert first.captured_at == datetime(2021, 3, 1, 9, tzinfo=UTC)
    assert first.estimates.get().setup.mm_per_px == 0.5
    assert site.crusher.current_setup.mm_per_px == 0.6

    assert beltlab("import-history", "--undo", done["archive"], *where).lines == [{"removed": 4}]
    assert compared_lab_values() == []
    assert not valid_results().exists()
    assert site.crusher.setups.count() == 1
    assert not first.image.storage.exists(first.image.name)
    beltlab(*command, "--yes", "--skip-unusable")
    assert compared_lab_values() == [[20], [30]]


def test_an_archive_is_undone_though_another_frame_was_corrected_under_its_setup(
    site, beltlab, tmp_path, monkeypatch
):
    monkeypatch.setattr("beltlab.cli.admin.open_database", lambda: None)
    write_archive(tmp_path)
    where = ["--org", "ours", "--plant", site.plant.name, "--stream", site.crusher.name, "--json"]
    command = ["import-history", "old", "--mm-per-px", 0.5, "--yes", "--skip-unusable", *where]
    archive = json.loads(beltlab(*command).out)["archive"]
    other = site.send(rubble(9).image, at=datetime(2021, 3, 2, tzinfo=UTC), stream=site.crusher)
    drain()
    stone = Edit(Tool.ADD, [(40, 40), (240, 40), (240, 220)])
    assert save_correction(OutlinedFrame(other), None, [stone], "the test").setup.mm_per_px == 0.5

    assert beltlab("import-history", "--undo", archive, *where).lines == [{"removed": 4}]
    assert site.crusher.setups.count() == 1


def test_a_photos_size_is_read_under_the_archives_own_setup(site, tmp_path):
    path = tmp_path / "stretched.png"
    picture = PIL.Image.fromarray(rubble(1).image)
    picture.save(path, dpi=(100, 200))
    photos = [OldPhoto(path, "", MONDAY, "name")]
    setup = {"mm_per_px": 0.5, "mm_per_px_along": 0.25}
    import_archive(site.crusher, tmp_path, photos, [], setup, LabUpload("the test"), lambda: None)
    assert Frame.objects.values_list("width_px", "height_px").get() == picture.size


def test_a_manifest_that_says_nothing_under_a_known_heading_is_refused(tmp_path):
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("image,code,time\na.jpg,A1,2026-03-02")
    with pytest.raises(BadInput, match="no column 'sample' or 'captured_at'"):
        survey(tmp_path, UTC, None, manifest, modified=True)


def test_a_link_to_a_photo_in_a_hidden_folder_is_not_passed_over(tmp_path):
    stored = save(tmp_path / ".store" / "1.png", rubble(1).image)
    save(tmp_path / ".store" / "2.png", rubble(1).image)
    (tmp_path / "A.png").symlink_to(stored)
    surveyed = survey(tmp_path, UTC, None, None, modified=True)
    assert [photo.path for photo in surveyed.photos] == [stored.resolve()]
