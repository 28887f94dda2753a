import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx

from tests.pictures import encoded, rubble


def install_from_a_wheel(folder):
    """Return the command, in an environment that borrows this one's libraries but not Beltlab."""
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    root = folder / "venv"
    venv.create(root, symlinks=True)
    install = [sys.executable, "-m", "pip", "--python", root / "bin/python", "install", "--no-deps"]
    subprocess.run([*install, *folder.glob("*.whl")], check=True, capture_output=True)
    site_packages = next(root.glob("lib/*/site-packages"))
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return root / "bin/beltlab"


def test_installed_from_a_wheel_it_serves_pages_and_estimates(server, tmp_path):
    server.program = [install_from_a_wheel(tmp_path)]
    # It could lead to the checkout, which has all that a wheel might lack.
    server.environment.pop("PYTHONPATH", None)

    made, api = server.start().provision("psd", "--mm-per-px", "0.6")
    files = {"image": encoded(rubble(1).image)}
    fields = {"captured_at": "2026-03-02T08:00:00Z"}
    api.post(f"streams/{made['stream']}/frames/", data=fields, files=files)
    estimates = server.until(lambda: api.get("estimates/").json()["results"])
    assert estimates[0]["particles"] > 50
    for path in ("/welcome/", "/static/beltlab/pages.css", "/static/beltlab/admin.css"):
        assert httpx.get(server.url + path, trust_env=False).status_code == 200
    german = httpx.get(f"{server.url}/welcome/", headers={"Accept-Language": "de"}, trust_env=False)
    assert "Maschinell übersetzt" in german.text
    assert api.get("agreement/?type=pdf").content.startswith(b"%PDF")
    assert "checkout" in server.command("test").stderr
