"""A training's report as one HTML file, which needs no site."""

import base64
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from beltlab.reports.training_report import training_report_html
from estimators.files.images import decode
from estimators.reports.content import (
    BarPlot,
    EstimatedValue,
    Illustration,
    ParityPlot,
    ReportPart,
    ValueTable,
)

WITHOUT_A_SITE = """
import sys
from django.conf import settings
from beltlab.reports.training_report import training_report_html
from estimators.reports.content import ReportPart, ValueTable

html = training_report_html("Title", [ReportPart(tables=[ValueTable(["RMSE"], [[1.234]])])])
assert b"1.23" in html
assert "beltlab.accounts.models" not in sys.modules
assert not settings.configured
"""


def html_of(part):
    return training_report_html("Title", [part]).decode()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (12.345, "12.3"),
        (-0.012345, "\N{MINUS SIGN}0.0123"),
        (2.346e-12, "2.35e\N{MINUS SIGN}12"),
        (12345.6, "12,346"),
        (0, "0"),
        (False, "False"),
        (None, "\N{EN DASH}"),
        (np.nan, "\N{EN DASH}"),
        (np.inf, "inf"),
    ],
)
def test_a_figure_keeps_three_digits(value, text):
    table = ValueTable(["Feature", "p"], [["area", value]])
    assert f'<td class="n">{text}</td>' in html_of(ReportPart(tables=[table]))


def test_users_text_stays_text():
    name = "<script>\x0b"
    values = [EstimatedValue(1, 2), EstimatedValue(3, 4)]
    plots = [ParityPlot(name, name, {name: values, "test": values}), BarPlot(name, {name: 1})]
    table = ValueTable([name, name], [[name, name]])
    html = html_of(ReportPart(name, [name], plots, tables=[table]))
    assert html.count("<svg") == 2
    assert "<script" not in html


def test_a_picture_is_inside_the_file_in_its_own_colours():
    red = np.full((40, 40, 3), (200, 0, 0), np.uint8)
    html = html_of(ReportPart(illustrations=[Illustration("Red", red)]))
    png = base64.b64decode(re.search(r'src="data:image/png;base64,(.*?)"', html)[1])
    assert np.array_equal(decode(png), red)


def test_it_needs_no_apps_and_no_database():
    environment = os.environ.copy()
    environment.pop("DJANGO_SETTINGS_MODULE", None)
    subprocess.run([sys.executable, "-c", WITHOUT_A_SITE], env=environment, check=True)
