"""Results as IPython shows them, and the manual's examples in a process of their own."""

import base64
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from IPython.core.formatters import DisplayFormatter

from beltlab import Estimates, estimate, read_lab
from beltlab.library.origins import ARRAYS_KEPT
from tests.pictures import film, rubble, save

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"
HOSTILE = "<img src=x onerror=a()> $x$"
BEFORE = """
import logging, os, sys, threading
environment = dict(os.environ)
import beltlab
assert not {"numpy", "django", "torch", "estimators"} & set(sys.modules)
beltlab.estimate("psd", "photos/a.png", mm_per_px=0.6)
beltlab.train("mass", "film/labels.csv", no_pretrained=True)
beltlab.read_lab("lab.csv")
assert "django" not in sys.modules
print("Nothing was printed so far.")
"""
AFTER = """
for result in (heap, heaps, model, lab):
    assert "image/svg+xml" in result._repr_html_()
from django.conf import settings
assert not settings.configured
assert not logging.root.handlers and not logging.getLogger("estimators").handlers
assert threading.active_count() == 1
changed = {name for name, value in os.environ.items() if environment.get(name) != value}
# OpenCV and scikit-learn set these when they are imported.
assert changed <= {"LD_LIBRARY_PATH", "KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK"}, changed
"""


def shown(result):
    data, _metadata = DisplayFormatter().format(result)
    assert len(data["text/plain"]) < 200
    assert not re.search(r"<script|<style|https?:|<img src=x|\$x\$", data["text/html"])
    return data["text/html"]


def pictures(html, media_type):
    found = re.findall(rf'src="data:{re.escape(media_type)};base64,([^"]+)"', html)
    return [base64.b64decode(each) for each in found]


def test_the_manuals_examples_run_and_leave_the_process_alone(files, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    assert len(examples) > 5
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    program = "\n".join([BEFORE, *examples, AFTER])
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    assert done.stdout.startswith(b"Nothing was printed so far.")


def test_torch_has_its_threads_again_after_a_small_image():
    threads = torch.get_num_threads()
    assert estimate("psd", rubble(1).image, mm_per_px=0.6).status == "ok"
    assert torch.get_num_threads() == threads


def test_the_manual_lists_the_columns():
    assert ", ".join(Estimates.COLUMNS) in " ".join(MANUAL.read_text(encoding="utf-8").split())


def test_a_photo_shows_its_overlay_and_curve_and_its_name_stays_text(tmp_path):
    path = save(tmp_path / f"{HOSTILE}.png", rubble(1).image)
    heap = estimate("psd", path, mm_per_px=0.6, overlays=tmp_path / "seen")
    html = shown(Estimates([heap, heap]))
    assert b"<img" not in pictures(html, "image/svg+xml")[0]
    assert html.count("&lt;img src=x") == 2

    html = heap._repr_html_()
    assert pictures(html, "image/jpeg") == [(tmp_path / "seen" / f"{HOSTILE}.jpg").read_bytes()]
    assert b"Passing by mass" in pictures(html, "image/svg+xml")[0]
    assert "<img src=x" not in html


def test_no_other_picture_is_shown_than_the_one_that_was_estimated(tmp_path, mass_model):
    path = save(tmp_path / "latest.png", film(3).image)
    of_file = estimate("mass", path, model=mass_model)
    picture = pictures(of_file._repr_html_(), "image/jpeg")
    save(path, film(4).image)
    assert "The file has changed" in of_file._repr_html_()

    pixels = film(3).image.copy()
    of_array = estimate("mass", pixels, model=mass_model)
    pixels[:] = 0
    assert pictures(shown(of_array), "image/jpeg") == picture != []
    for _ in range(ARRAYS_KEPT):
        refused = estimate("mass", np.zeros_like(pixels), model=mass_model)
    assert "Estimate this one again" in shown(of_array)
    assert refused.reason in shown(refused)


def test_a_model_shows_its_validation(mass_model):
    html = shown(mass_model)
    assert b"Estimated, g" in pictures(html, "image/svg+xml")[0]
    assert "The worst samples" in html
    assert "no lab value" in html


def test_a_lab_file_shows_its_problems_and_curves(tmp_path):
    rows = [f"{HOSTILE},2,10", f"{HOSTILE},4,60", "B,2,20", "B,4,104"]
    (tmp_path / "lab.csv").write_text("\n".join(["sample,sieve_mm,passing_pct", *rows]))
    html = shown(read_lab(tmp_path / "lab.csv"))
    assert "Problem: Row 5" in html
    assert "&lt;img src=x" in html
    assert len(pictures(html, "image/svg+xml")) == 1
