"""Profiles, revisions, matches by time, exports and archives."""

import json
import math
from datetime import UTC, datetime, timedelta

import PIL.Image
import pytest
from django.core.files.base import ContentFile

from beltlab import spreadsheets
from beltlab.accounts.models import Plant
from beltlab.archives.surveying import survey
from beltlab.frames.intake import receive
from beltlab.frames.models import Frame
from beltlab.lab import exporting, revising
from beltlab.lab.importing import LabUpload, import_file
from beltlab.lab.models import LabResult, Sample, valid_results
from beltlab.lab.repeatability import repeatabilities
from beltlab.lab.states import with_states
from beltlab.lab.windows import frames_of
from beltlab.lab_reader.files import read_lab_file
from beltlab.lab_reader.results import Rejected
from beltlab.quality.models import Comparison
from beltlab.registry.training_set import outdated_training_samples
from beltlab.streams.setups import change_setup, create_stream, set_mass_basis
from beltlab.training.datasets import training_pairs
from estimators.errors import BadInput
from tests.pictures import encoded, film, rubble
from tests.plants import MONDAY, drain


def post(site, text, **fields):
    url = f"/api/v1/plants/{site.plant.pk}/lab-imports/"
    return site.api().post(url, {"file": ContentFile(text.encode(), "lab.csv"), **fields})


def labs():
    drain()
    return [c.lab for c in Comparison.objects.order_by("captured_at")]


def flagged(state):
    return [s.code for s in with_states(Sample.objects.order_by("pk")).filter(**{state: True})]


def test_an_answer_is_remembered_for_that_labs_layout_and_no_other(site):
    asked = post(site, "Probe;Gewicht\nA;5")
    assert (asked.status_code, asked.json()["questions"][0]["key"]) == (400, "unit")
    assert post(site, "Probe;Gewicht\nA;5", assume="unit=kg", lab="Acme").status_code == 201
    assert post(site, "March\n\nProbe;Gewicht\nB;6").status_code == 201
    assert list(LabResult.objects.order_by("pk").values_list("mass_g", "lab__name")) == [
        (5000, "Acme"),
        (6000, "Acme"),
    ]
    assert post(site, "Probe;Gewicht\nC;7", lab="Other").status_code == 400
    assert post(site, "Sample;Weight\nC;7").status_code == 400


def test_a_heading_that_was_pointed_at_is_found_again_elsewhere(site):
    site.lab("Próbka;Waga kg\nA;5", answers={"cell:A1": "sample", "cell:B1": "mass"})
    site.lab("Raport\nWaga kg;Próbka\n6;B")
    assert LabResult.objects.get(sample__code="B").mass_g == 6000


def test_rows_are_left_out_only_on_purpose_and_the_import_says_so(site):
    text = "sample,mass_g\nA,1\nB,x\nC,3"
    assert post(site, text).json()["problems"][0]["row"] == 3
    taken = post(site, text, assume="leave_out=3").json()
    assert (taken["added"], taken["left_out"][0]["row"]) == (2, 3)
    assert post(site, text).status_code == 200
    assert post(site, "sample,mass_g\nD,1\nE,x").status_code == 400
    assert post(site, "sample,mass_g\nE,x", assume="leave_out=all").status_code == 400


def test_a_known_code_with_another_value_is_asked_about_code_by_code(site):
    site.lab("sample,mass_g\nA,10\nB,10\nC,10")
    text = "sample,mass_g\nA,11\nB,12\nC,13"
    assert [q["key"] for q in post(site, text).json()["questions"]] == [
        f"changed:{c}" for c in "ABC"
    ]
    answers = ["changed:A=new", "changed:B=repeat", "changed:C=correction"]
    assert "reason" in post(site, text, assume=answers).json()["detail"]
    assert [post(site, text, assume=answers, reason="typo").status_code for _ in "12"] == [201, 200]
    found = [
        sorted(valid_results().filter(sample=s).values_list("mass_g", flat=True))
        for s in Sample.objects.order_by("pk")
    ]
    assert found == [[10], [10, 12], [13], [11]]
    (figure,) = repeatabilities(Sample.objects.all())
    assert (figure.samples, figure.deviation) == (1, pytest.approx(math.sqrt(2)))


def test_below_the_limit_withdrawn_and_entered_again_loses_its_sign(site):
    site.lab("sample,copper_pct\nA,<5")
    revising.retract(LabResult.objects.get(), "Ann", "wrong sample")
    site.lab("sample,copper_pct\nA,8")
    site.lab("sample,copper_pct\nA,<5\nB,1")
    assert [str(r) for r in valid_results().filter(sample__code="A")] == ["8 % Cu"]


def test_only_valid_routine_results_are_learnt_from_and_a_change_flags_the_model(site):
    site.weigh(range(14))
    version = site.train().version
    assert not outdated_training_samples().exists()
    first, second, third = LabResult.objects.order_by("pk")[:3]
    revising.retract(first, "Ann", "spilt")
    revising.correct(second, read_lab_file(b"sample,mass_g\nx,99").results[0], "Ann", "misread")
    revising.set_purpose(third.sample, "check-standard", "Ann", "it was")
    site.send(film(20).image, "X")
    site.lab("sample,mass_g,status\nX,5,invalid")
    assert labs()[0] == 99 and Comparison.objects.count() == 13
    assert {
        training_sample.result
        for training_sample in outdated_training_samples().filter(version=version)
    } == {
        first,
        second,
        third,
    }
    learnable = {pair.sample.code for pair in training_pairs(site.belt, "mass", None)}
    assert learnable == {f"S{n}" for n in (1, *range(3, 14))} and flagged("invalid") == ["X"]
    assert (
        "Learnt from a result that has changed"
        in site.browser().get(f"/streams/{site.belt.pk}/").text
    )


def test_undoing_an_import_puts_back_what_it_replaced_and_lets_the_file_in_again(site):
    site.lab("sample,mass_g\nA,10")
    text = "sample,mass_g\nA,20\nB,5"
    revising.undo_import(site.lab(text, changed="correction", reason="r"), "Ann", "wrong unit")
    assert [r.mass_g for r in valid_results()] == [10]
    assert site.lab(text, changed="repeat").added == 2


def test_a_mass_is_compared_only_on_the_streams_basis(site):
    for code in "AB":
        site.send(film(ord(code)).image, code)
    site.lab("sample,dry mass g,moisture %\nA,80,20\nB,80,")
    assert labs() == [100]
    set_mass_basis(site.belt, "dry")
    assert labs() == [80, 80]


@pytest.fixture
def crusher(site):
    """It takes 40 s from the camera to where a sample is cut, which lasts 6 s."""
    change_setup(site.crusher, {"travel_time_s": 40, "sample_duration_s": 6}, whole_past=True)
    site.crusher = site.plant.streams.get(pk=site.crusher.pk)

    def send(start, *seconds):
        image = rubble(1).image
        return [site.send(image, "", start + timedelta(seconds=s), site.crusher) for s in seconds]

    return send


def sieved(site, when, code="A", **options):
    site.lab(f"sample,sampled_at,sieve_mm,passing_pct\n{code},{when},8,20", **options)
    return Sample.objects.get(code=code)


def test_a_sample_meets_the_frames_of_its_time_less_the_travel_and_late_ones_count(site, crusher):
    _, inside, _ = crusher(MONDAY, -44, -42, 0)
    sample = sieved(site, "2026-03-02 09:00:00")
    assert frames_of(sample) == [inside] and labs() == [[20]] and not flagged("uncertain")
    crusher(MONDAY, -38)
    drain()
    assert Comparison.objects.get().frames == 2

    change_setup(site.crusher, {"travel_time_s": 0}, whole_past=True)
    drain()
    assert Comparison.objects.get().captured_at == MONDAY


def test_the_time_of_an_upload_matches_nothing(site, crusher):
    frame, _ = receive(site.crusher, ContentFile(encoded(rubble(1).image), "f.png"), None)
    sieved(site, (frame.captured_at + timedelta(seconds=40)).isoformat())
    assert labs() == [] and flagged("unmatched") == ["A"]


def test_a_time_to_the_minute_is_flagged_until_someone_chooses_the_frames(site, crusher):
    _, other = crusher(MONDAY, -40, -20)
    sample = sieved(site, "2026-03-02 09:00")
    drain()
    assert site.api().get("/api/v1/comparisons/").json()["results"][0]["time_uncertain"]
    assert flagged("uncertain") == ["A"]
    revising.match_to_frames(sample, [other], "Ann", "I saw the gap on the belt")
    drain()
    assert Comparison.objects.get().captured_at == other.captured_at and not flagged("uncertain")


def test_a_code_says_more_than_a_clock(site, crusher):
    crusher(MONDAY, -40)
    sample = sieved(site, "2026-03-02 09:00")
    named = site.send(rubble(2).image, "A", MONDAY, site.crusher)
    drain()
    assert frames_of(Sample.objects.get(pk=sample.pk)) == [named]


def test_clock_changes(site, crusher):
    (frame,) = crusher(datetime(2026, 3, 29, 1, tzinfo=UTC), -30)
    assert frames_of(sieved(site, "2026-03-29 03:00:10")) == [frame]
    with pytest.raises(Rejected, match="skipped"):
        sieved(site, "2026-03-29 02:30:00", "B")
    with pytest.raises(Rejected, match="twice"):
        sieved(site, "2025-10-26 02:30:00", "B")
    later = sieved(site, "2025-10-26 02:30:00", "B", answers={"clock:B": "second"})
    assert later.sampled_at == datetime(2025, 10, 26, 1, 30, tzinfo=UTC)


def test_with_two_belts_the_import_asks_which(site):
    second = create_stream(site.plant, "Second", ["psd"])
    with pytest.raises(Rejected, match="which belt"):
        sieved(site, "2026-03-02 09:00")
    assert sieved(site, "2026-03-02 09:00", answers={"stream": "Second"}).stream == second


def test_a_mistyped_code_is_mended_by_taking_the_other_samples_frames(site):
    frame = site.send(film(1).image, "Al")
    site.lab("sample,mass_g\nA1,10")
    assert (flagged("unmatched"), flagged("untested")) == (["A1"], ["Al"])
    revising.match_to_frames(Sample.objects.get(code="A1"), [frame], "Ann", "l for 1")
    assert labs() == [10] and flagged("unmatched") == flagged("untested") == []


@pytest.mark.parametrize("extension", spreadsheets.FORMATS)
def test_an_export_imports_again_unchanged(site, extension):
    site.lab(
        'sample,mass_g,basis,moisture_pct\n007,1.234,dry,8\n=1+1,13750,,\n"a;""b",2,,\n1-2,3,,'
    )
    site.lab("sample,mass_g\n007,1.3", changed="repeat")
    site.lab("sample,Cu %,Zn ppm\nA,58,400\nA,58.3,410\nB,<0.001,<5\nC,< LOD,\nMean time,1e-05,")
    site.lab(
        "Sample,Sampled at,Dry mass g,8 mm,2 mm,Pan"
        "\nD,2025-10-26T02:30:07+01:00,90,1,2,3\nE,2026-03-02 09:00,7,1,2,4"
    )
    site.lab(
        "sample,starts_at,ends_at,mass_g,purpose"
        "\nF,2026-03-02 08:00,2026-03-02 09:00,5,check standard"
    )

    def exported(plant, how=extension):
        return spreadsheets.write(how, exporting.tables_of(plant, exporting.exportable(plant)))

    def send(plant):
        return import_file(plant, ContentFile(exported(site.plant), "x"), LabUpload("the test"))[0]

    assert send(site.plant).added == 0
    twin = Plant.objects.create(name="Twin", time_zone=site.plant.time_zone)
    for stream in site.plant.streams.all():
        create_stream(twin, stream.name, stream.quantities)
    send(twin)
    assert exported(twin, "csv").decode() == exported(site.plant, "csv").decode()
    assert b"'=1+1" in exported(twin, "csv") and b"\n007;1;" not in exported(twin, "de.csv")


@pytest.mark.parametrize("name", exporting.TEMPLATES)
def test_a_template_that_is_filled_in_needs_no_answer(name):
    (header,) = exporting.TEMPLATES[name]
    row = [
        "A",
        "2026-03-02",
        *{
            "sieve-passing": [8, 50],
            "sieve-masses": [14, 13, *[1] * 13],
            "scale": [5, 1, 3],
            "spectrograph": [1, 58, 40, 1, 0],
        }[name],
    ]
    sheet = read_lab_file(spreadsheets.write("xlsx", {name: [header, row]}))
    assert (len(sheet.results), sheet.problems, sheet.assumed) == (1, [], {})


def test_one_sample_has_one_d50_on_the_page_and_in_the_export(site):
    site.lab("sample,sieve_mm,passing_pct\nA,8,45\nA,11.2,51.5")
    browser = site.browser()
    for linear, d50 in ((False, "10.36"), (True, "10.46")):
        Plant.objects.update(linear_sizes=linear)
        assert f"D50 {d50} mm" in browser.get(f"/samples/{Sample.objects.get().pk}/").text
        export = browser.get("/lab/export/", {"plant": site.plant.pk, "format": "csv"})
        assert f",{d50}\r\n".encode() in b"".join(export.streaming_content)


def test_an_archive_is_previewed_brought_in_with_its_own_setup_and_undone(
    site, beltlab, tmp_path, monkeypatch
):
    monkeypatch.setattr("beltlab.cli.admin.open_database", lambda: None)
    (tmp_path / "old/2021").mkdir(parents=True)
    for seed, name in enumerate(["0301_A", "0301_A_2", "0302_B", "0303_C"]):
        exif = PIL.Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"2021:03:{name[2:4]} 10:00:0{seed}"
        PIL.Image.fromarray(rubble(seed).image).save(tmp_path / f"old/2021/{name}.jpg", exif=exif)
    (tmp_path / "old/2021/0304_D.jpg").write_bytes(b"broken")
    (tmp_path / "lab.csv").write_text("sample,sieve_mm,passing_pct\nA,8,20\nB,8,30\nZ,8,40")
    (tmp_path / "list.csv").write_text("image,sample\nold/2021/0301_A_2.jpg,A")
    where = ["--org", "ours", "--plant", site.plant.name, "--stream", site.crusher.name, "--json"]
    command = ["import-history", "old", "--pattern", "%Y/%m%d_{sample}", "--manifest", "list.csv"]
    command += ["--lab", "lab.csv", "--mm-per-px", 0.5, *where]

    (seen,) = beltlab(*command).lines
    matches = {s["sample"]: (s["photos"], s["results"]) for s in seen["samples"]}
    assert matches == {"A": (2, 1), "B": (1, 1), "C": (1, 0), "Z": (0, 1)}
    assert beltlab(*command, "--yes").status == 2
    assert not (Frame.objects.exists() or Sample.objects.exists())

    done, again = (json.loads(beltlab(*command, "--yes", "--skip-unusable").out) for _ in "12")
    assert done["archive"] == again["archive"] and labs() == [[20], [30]]
    first = Frame.objects.earliest("captured_at")
    assert first.captured_at == datetime(2021, 3, 1, 9, tzinfo=UTC)
    assert first.estimates.get().setup.mm_per_px == 0.5 != site.crusher.current_setup.mm_per_px

    assert beltlab("import-history", "--undo", done["archive"], *where).lines == [{"removed": 4}]
    assert labs() == [] and not valid_results().exists() and site.crusher.setups.count() == 1
    assert not first.image.storage.exists(first.image.name)
    beltlab(*command, "--yes", "--skip-unusable")
    assert labs() == [[20], [30]]


def test_rows_to_leave_out_may_have_spaces_between_them(site):
    post(site, "sample,mass_g\nA,1\nB,2")
    taken = post(site, "sample,mass_g\nA,5\nB,6\nC,7", assume="leave_out=2 3").json()
    assert [problem["row"] for problem in taken["left_out"]] == [2, 3]


def test_a_manifest_that_says_nothing_under_a_known_heading_is_refused(tmp_path):
    (manifest := tmp_path / "manifest.csv").write_text("image,code,time\na.jpg,A1,2026-03-02")
    with pytest.raises(BadInput, match="no column 'sample' or 'captured_at'"):
        survey(tmp_path, UTC, None, manifest, modified=True)
