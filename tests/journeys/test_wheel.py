"""The server as pip installs it, and the agent as that server and a git URL give it."""

import html
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

import httpx
from packaging.requirements import Requirement

from tests.pictures import encoded, rubble

CHECKOUT = Path(__file__).parents[2]
LIBRARIES = Path(sysconfig.get_path("purelib"))
PIP = [sys.executable, "-m", "pip"]


def run(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stderr


def install_alone(requirement, root):
    """Install it without libraries in a new environment, and return its site-packages."""
    venv.create(root, symlinks=True)
    install = [*PIP, "--python", root / "bin/python", "install", "--no-deps", "--no-compile"]
    run(*install, "--no-index", "--no-cache-dir", requirement)
    return next(root.glob("lib/*/site-packages"))


def install_the_server(folder):
    """Return the command, in an environment that borrows this one's libraries but not Beltlab."""
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=CHECKOUT)
    site_packages = install_alone(next(folder.glob("*.whl")), folder / "venv")
    (site_packages / "borrowed.pth").write_text(str(LIBRARIES))
    return folder / "venv/bin/beltlab"


def link_libraries(requirements, extras, site_packages):
    """Lend it those of this environment's libraries that pip would have installed, and no more."""
    for requirement in map(Requirement, requirements or []):
        marker = requirement.marker
        if marker and not any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            continue
        library = distribution(requirement.name)
        for name in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not (site_packages / name).exists():
                (site_packages / name).symlink_to(library.locate_file(name))
        link_libraries(library.requires, requirement.extras, site_packages)


def install_the_agent(requirement, root):
    site_packages = install_alone(requirement, root)
    (agent,) = Distribution.discover(name="beltlab-agent", path=[str(site_packages)])
    link_libraries(agent.requires, Requirement(requirement).extras, site_packages)
    return root / "bin/beltlab"


def wheel_from_a_git_url(folder):
    """Have pip build it from a repository of the files as they are now, committed or not."""
    source = folder / "source"
    for part in ("estimators", "infra", "platform"):
        shutil.copytree(CHECKOUT / part, source / part, ignore=shutil.ignore_patterns("*.pyc"))
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["-c", "core.compression=0", "add", "."], ["commit", "-m", "All"]):
        run(*git, *arguments, cwd=source)
    url = f"git+file://localhost{source}#subdirectory=infra/agent-package"
    build = [*PIP, "wheel", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    run(*build, "-w", folder, f"beltlab-agent @ {url}")
    return next(folder.glob("*.whl"))


def commands_on_the_page(server, stream):
    """Sign in as a manager, and return the words of each command by its id."""
    added = server.command("add-user", "manager@example.org", "--org", "Org", "--role", "manager")
    with httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False) as browser:

        def send(form_page, path, **fields):
            secret = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form_page.text)[1]
            return browser.post(path, data={"csrfmiddlewaretoken": secret, **fields})

        sign_in = browser.get("/")
        password = added.stdout.split()[-1]
        start = send(sign_in, sign_in.url, login="manager@example.org", password=password)
        page = send(start, f"/streams/{stream}/token/")
    found = re.findall(r'<pre class="secret" id="([\w-]+)">(.*?)</pre>', page.text)
    return {name: shlex.split(html.unescape(command)) for name, command in found}


def test_installed_from_a_wheel_it_serves_pages_and_an_agent_that_feeds_it(server, tmp_path):
    server.program = [install_the_server(tmp_path)]
    # It could lead to the checkout, which has all that a wheel might lack.
    server.environment.pop("PYTHONPATH", None)
    made, api = server.start().provision("psd", "--mm-per-px", "0.6")
    for path in ("/welcome/", "/static/beltlab/pages.css", "/static/beltlab/admin.css"):
        assert httpx.get(server.url + path, trust_env=False).status_code == 200
    german = httpx.get(f"{server.url}/welcome/", headers={"Accept-Language": "de"}, trust_env=False)
    assert "Maschinell übersetzt" in german.text

    commands = commands_on_the_page(server, made["stream"])
    requirement = commands["install"][-1]
    agent = install_the_agent(requirement, tmp_path / "agent")
    served = httpx.get(Requirement(requirement).url, trust_env=False)
    from_git = wheel_from_a_git_url(tmp_path / "git")
    assert served.url.path.endswith(from_git.name)
    assert served.content == from_git.read_bytes()

    token_setting, _program, *arguments, _source = commands["command"]
    plant_pc = {"BELTLAB_TOKEN": token_setting.split("=")[1], "BELTLAB_HOME": tmp_path / "plant"}
    for seed, options in enumerate(([], ["--local"])):
        folder = tmp_path / f"camera-{seed}"
        folder.mkdir()
        (folder / "frame.png").write_bytes(encoded(rubble(seed + 1).image))
        run(agent, *arguments, folder, "--once", *options, env=plant_pc, timeout=300)

    def both_estimates():
        estimates = api.get("estimates/").json()["results"]
        return estimates if len(estimates) == 2 else None

    assert all(estimate["particles"] > 50 for estimate in server.until(both_estimates))

    video = [*arguments, folder / "frame.png"]
    for refused, cause in ((["serve"], "needs all of Beltlab"), (video, "extra 'video'")):
        ended = subprocess.run([agent, *refused], env=plant_pc, capture_output=True, text=True)
        (line,) = ended.stderr.splitlines()
        assert ended.returncode == 2
        assert cause in line

    assert api.get("agreement/?type=pdf").content.startswith(b"%PDF")
    assert "checkout" in server.command("test").stderr
