"""Results as spreadsheets, and the templates to fill in."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile

from beltlab import spreadsheets
from beltlab.accounts.models import Plant
from beltlab.lab import exporting, revising
from beltlab.lab.importing import import_file
from beltlab.lab.models import Sample, valid_results
from beltlab.lab.uploads import LabUpload
from beltlab.lab_reader.files import read_lab_file
from beltlab.lab_reader.proposing.own_layouts import TEMPLATES
from beltlab.streams.setups import create_stream
from tests.pictures import film
from tests.plants import MONDAY


def exported(plant, extension):
    tables = exporting.tables_of(plant, exporting.exportable(plant))
    return spreadsheets.write(extension, tables)


def import_export(from_plant, to_plant, extension):
    file = ContentFile(exported(from_plant, extension), "x")
    source, _is_new = import_file(to_plant, file, LabUpload("the test"))
    return source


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

    assert import_export(site.plant, site.plant, extension).added == 0

    twin = Plant.objects.create(name="Twin", time_zone=site.plant.time_zone)
    for stream in site.plant.streams.all():
        create_stream(twin, stream.name, stream.quantities)
    import_export(site.plant, twin, extension)
    assert exported(twin, "csv").decode() == exported(site.plant, "csv").decode()
    assert b"'=1+1" in exported(twin, "csv")
    assert b"\n007;1;" not in exported(twin, "de.csv")


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_that_is_filled_in_needs_no_answer(name):
    header = TEMPLATES[name]
    numbers = {
        "sieve-passing": [8, 50],
        "sieve-masses": [14, 13] + [1] * 13,
        "scale": [5, 1, 3],
        "spectrograph": [1, 58, 40, 1, 0],
    }
    row = ["A", "2026-03-02", *numbers[name]]
    proposal, sheet = read_lab_file(spreadsheets.write("xlsx", {name: [header, row]}))
    assert proposal.is_self_describing
    assert len(sheet.results) == 1
    assert sheet.problems == []
    assert sheet.assumed == {}


def test_one_sample_has_one_d50_on_the_page_and_in_the_export(site):
    site.lab("sample,sieve_mm,passing_pct\nA,8,45\nA,11.2,51.5")
    browser = site.browser()
    for linear, d50 in ((False, 10.36), (True, 10.46)):
        Plant.objects.update(linear_sizes=linear)
        assert f"D50 {d50:.1f} mm" in browser.get(f"/samples/{Sample.objects.get().pk}/").text
        export = browser.get("/lab/export/", {"plant": site.plant.pk, "format": "csv"})
        assert f",{d50}\r\n".encode() in b"".join(export.streaming_content)


def test_an_export_imports_again_where_a_code_was_used_on_several_days(site):
    for day in range(3):
        site.send(film(day).image, "A", MONDAY + timedelta(days=day))
    site.lab("sample,sampled_on,mass_g\nA,2026-03-02,10\nA,2026-03-03,20")
    site.lab("sample,sampled_on,mass_g\nA,2026-03-04,30")
    site.lab("sample,mass_g\nA,10.5", changed="new")
    site.lab("sample,sampled_on,copper_pct\nA,2026-03-03,58")
    site.send(film(4).image, "B", MONDAY)
    site.lab("sample,mass_g\nB,1")
    site.lab("sample,mass_g\nB,2", changed="new")
    revising.retract(valid_results().get(mass_g=1), "Ann", "spilt")

    again = import_export(site.plant, site.plant, "csv")
    assert (again.added, again.already_known) == (0, 6)
    assert not again.sample_changes.exists()
