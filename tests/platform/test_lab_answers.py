"""What a sender answers about a lab file."""

import math

import pytest

from beltlab.lab.models import Sample, valid_results
from beltlab.lab.repeatability import repeatabilities
from tests.lab_results import post_lab_file


def test_rows_are_left_out_only_on_purpose_and_the_import_says_so(site):
    text = "sample,mass_g\nA,1\nB,x\nC,3"
    assert post_lab_file(site, text).json()["problems"][0]["row"] == 3
    taken = post_lab_file(site, text, assume="leave_out=3").json()
    assert taken["added"] == 2
    assert taken["left_out"][0]["row"] == 3
    assert post_lab_file(site, text).status_code == 200
    assert post_lab_file(site, "sample,mass_g\nD,1\nE,x").status_code == 400
    assert post_lab_file(site, "sample,mass_g\nE,x", assume="leave_out=all").status_code == 400


def test_a_known_code_with_another_value_is_asked_about_code_by_code(site):
    site.lab("sample,mass_g\nA,10\nB,10\nC,10")
    text = "sample,mass_g\nA,11\nB,12\nC,13"
    questions = post_lab_file(site, text).json()["questions"]
    assert [question["key"] for question in questions] == ["changed:A", "changed:B", "changed:C"]

    answers = ["changed:A=new", "changed:B=repeat", "changed:C=correction"]
    assert "reason" in post_lab_file(site, text, assume=answers).json()["detail"]
    assert post_lab_file(site, text, assume=answers, reason="typo").status_code == 201
    assert post_lab_file(site, text, assume=answers, reason="typo").status_code == 200

    masses_by_sample = []
    for sample in Sample.objects.order_by("pk"):
        results = valid_results().filter(sample=sample)
        masses_by_sample.append(sorted(result.mass_g for result in results))
    assert masses_by_sample == [[10], [10, 12], [13], [11]]
    (figure,) = repeatabilities(Sample.objects.all())
    assert figure.samples == 1
    assert figure.deviation == pytest.approx(math.sqrt(2))


def test_rows_to_leave_out_may_have_spaces_between_them(site):
    post_lab_file(site, "sample,mass_g\nA,1\nB,2")
    taken = post_lab_file(site, "sample,mass_g\nA,5\nB,6\nC,7", assume="leave_out=2 3").json()
    assert [problem["row"] for problem in taken["left_out"]] == [2, 3]
