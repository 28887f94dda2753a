"""A new quantity is one folder in `estimators/`, and no other change."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import estimators
from tests.pictures import encoded
from tests.servers import Server

ZINC_FOLDER = Path(__file__).parents[1] / "fourth_quantity" / "zinc"
LEARNT_PCT = range(26, 42)


def photo(zinc_pct):
    """Make a face that is redder the less zinc it has."""
    noise = np.random.default_rng(int(10 * zinc_pct)).normal(0, 6, (64, 64, 3))
    return encoded((np.array([240 - 2 * zinc_pct, 140, 80]) + noise).astype(np.uint8))


@pytest.fixture
def zinc_server(tmp_path):
    copy = tmp_path / "source" / "estimators"
    shutil.copytree(Path(estimators.__file__).parent, copy, copy_function=os.symlink)
    shutil.copytree(ZINC_FOLDER, copy / "zinc")
    paths = [str(copy.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    server = Server(tmp_path, {"PYTHONPATH": os.pathsep.join(paths)})
    yield server
    if server.process:
        server.stop()


def test_the_commands_train_and_estimate_it(zinc_server, tmp_path):
    rows = ["image,zinc_pct"]
    for zinc_pct in LEARNT_PCT:
        (tmp_path / f"{zinc_pct}.png").write_bytes(photo(zinc_pct))
        rows.append(f"{zinc_pct}.png,{zinc_pct}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    (tmp_path / "new.png").write_bytes(photo(33.5))
    model = tmp_path / "zinc.model"

    trained = zinc_server.command("train", "zinc", tmp_path / "labels.csv", "--out", model)
    assert trained.returncode == 0, trained.stderr
    estimated = zinc_server.command(
        "estimate", "zinc", tmp_path / "new.png", "--model", model, "--json"
    )
    answer = json.loads(estimated.stdout)
    assert answer["value"] == pytest.approx(33.5, abs=0.3)
    assert answer["unit"] == "% Zn"


def test_a_stream_learns_it_from_the_lab_and_shows_it(zinc_server, page):
    server = zinc_server.start()
    made, api = server.provision("zinc")
    stream = made["stream"]
    rows = ["sample,Cu %,Zn %"]
    for zinc_pct in LEARNT_PCT:
        fields = {"captured_at": f"2026-03-02T08:{zinc_pct}:00Z", "sample": f"S{zinc_pct}"}
        files = {"image": ("face.png", photo(zinc_pct))}
        api.post(f"streams/{stream}/frames/", data=fields, files=files).raise_for_status()
        rows.append(f"S{zinc_pct},{99 - zinc_pct},{zinc_pct}")
    files = {"file": ("lab.csv", "\n".join(rows))}
    imports = f"plants/{made['plant']}/lab-imports/"
    # It is no plain file, so the lab confirms the layout that is proposed.
    proposed = api.post(imports, files=files).json()["mapping"]
    api.post(imports, data={"mapping": json.dumps(proposed)}, files=files).raise_for_status()
    run = api.post(f"streams/{stream}/training-runs/", json={"quantity": "zinc"}).json()
    server.until(lambda: api.get(f"training-runs/{run['id']}/").json()["state"] == "done")

    comparisons = api.get("comparisons/").json()["results"]
    assert sorted(each["lab"] for each in comparisons) == list(LEARNT_PCT)
    for comparison in comparisons:
        assert comparison["estimate"] == pytest.approx(comparison["lab"], abs=0.5)

    def all_are_estimated():
        estimates = api.get("estimates/").json()["results"]
        return all(each["status"] == "ok" for each in estimates)

    server.until(all_are_estimated)
    server.sign_in(page, "owner")
    for path in ("", f"streams/{stream}/", f"streams/{stream}/furnace/", "against-lab/"):
        assert page.goto(f"{server.url}/{path}").ok
        text = page.inner_text("main")
        assert "zinc" in text.lower(), path
        assert "% Cu" not in text, path

    # It draws no overlay, which is no fault.
    frame_id = api.get("estimates/").json()["results"][0]["frame"]
    page.goto(f"{server.url}/frames/{frame_id}/")
    expect(page.locator("[data-part=overlay]")).to_be_visible()
    expect(page.locator("[data-part=words]")).to_be_empty()
