"""Real files from instruments and labs."""

import pytest

from beltlab.lab_reader.results import Unclear
from tests.lab_texts import sheet_of


@pytest.fixture
def real(data):
    def read(name, **answers):
        sheet = sheet_of((data / "real/lab" / name).read_bytes(), answers)
        return {result.sample: result.as_json() for result in sheet.results}, sheet.problems

    return read


@pytest.mark.parametrize(
    ("name", "answers", "count", "sample", "figures"),
    [
        (
            "sieve_ags4.ags",
            {},
            3,
            "BH01 1.20 m B4",
            {"d10_mm": 0.3896, "d50_mm": 2.344, "d90_mm": 25.03},
        ),
        ("sieve_samples_across.xlsx", {}, 10, "Soil C (ISO)", {"d10_mm": 0.3478, "d50_mm": 9.514}),
        (
            "sieve_upper_edge_form.xlsx",
            {"values": "upper_edge"},
            1,
            "sample_one",
            {"d50_mm": 46.24},
        ),
        ("sieve_sample_per_row.txt", {}, 24, "LAN001", {"d50_mm": 0.1536}),
        (
            "xrf_niton.csv",
            {"alike": "same"},
            1,
            "Standardprobe_Bodemerton_getr",
            {"copper_pct": 23.538e-4, "burns": 5},
        ),
        ("xrf_vanta.csv", {}, 1, "1", {"copper_pct": 37e-4}),
        ("xrf_rigaku.csv", {}, 4, "AMIS0299", {"copper_pct": 236e-4}),
        ("xrf_axios_oxides.csv", {}, 4, "HEMATITA -20 MICRO -", {"copper_pct": 0.024765}),
        (
            "metal_replicates_form.xlsx",
            {"unit": "pct"},
            1,
            "B2",
            {"copper_pct": 4.38982, "burns": 6},
        ),
    ],
)
def test_a_real_file_gives_its_right_values(real, name, answers, count, sample, figures):
    results, problems = real(name, **answers)
    assert len(results) == count
    assert problems == []
    assert {key: results[sample][key] for key in figures} == pytest.approx(figures, rel=3e-4)


def test_a_real_curve_that_falls_is_flagged_by_row_and_a_real_doubt_is_asked(real):
    results, (problem,) = real("sieve_ags4_not_monotone.ags")
    assert len(results) == 3
    assert problem.row == 72
    with pytest.raises(Unclear, match="upper_edge"):
        real("sieve_upper_edge_form.xlsx")
