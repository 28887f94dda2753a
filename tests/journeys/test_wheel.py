import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx

from tests.pictures import encoded, rubble


def test_installed_from_a_wheel_it_serves_pages_and_estimates(server, tmp_path):
    """The new environment borrows this one's libraries, but not its editable Beltlab."""
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    venv.create(root := tmp_path / "venv", symlinks=True)
    install = [sys.executable, "-m", "pip", "--python", root / "bin/python", "install", "--no-deps"]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True, capture_output=True)
    (next(root.glob("lib/*/site-packages")) / "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    server.program = [root / "bin/beltlab"]

    made, api = server.start().provision("psd", "--mm-per-px", "0.6")
    files, fields = {"image": encoded(rubble(1).image)}, {"captured_at": "2026-03-02T08:00:00Z"}
    api.post(f"streams/{made['stream']}/frames/", data=fields, files=files)
    assert server.until(lambda: api.get("estimates/").json()["results"])[0]["particles"] > 50
    for path in ("/welcome/", "/static/beltlab/pages.css", "/static/unfold/css/styles.css"):
        assert httpx.get(server.url + path, trust_env=False).status_code == 200
    assert api.get("agreement/?type=pdf").content.startswith(b"%PDF")
    assert "checkout" in server.command("test").stderr
