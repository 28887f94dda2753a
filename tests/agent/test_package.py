"""What `beltlab-agent` holds and needs. tests/journeys/test_wheel.py installs and runs it."""

import ast
import shutil
import subprocess
import sys
import tarfile
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from beltlab.agent_package import contents
from beltlab.agent_package.building import agent_wheel, build
from beltlab.agent_package.contents import PROJECT_FILE, agent_files, agent_version

CHECKOUT = Path(__file__).parents[2]


def requirements_in(project_file):
    project = tomllib.loads(project_file.read_text())["project"]
    requirements = set(project["dependencies"])
    for of_extra in project["optional-dependencies"].values():
        requirements.update(of_extra)
    return requirements


def imports_in(source):
    """Name each module that is imported, also within a function."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_all_of_beltlab_has_each_library_of_the_agent_in_the_same_versions():
    assert requirements_in(PROJECT_FILE) <= requirements_in(CHECKOUT / "pyproject.toml")


def test_the_agent_imports_only_its_own_files_and_libraries():
    files = dict(agent_files())
    declared = {canonicalize_name(Requirement(line).name) for line in requirements_in(PROJECT_FILE)}
    libraries = packages_distributions()

    def is_at_hand(module):
        package = module.split(".")[0]
        if package in ("beltlab", "estimators"):
            path = module.replace(".", "/")
            return f"{path}.py" in files or f"{path}/__init__.py" in files
        providers = {canonicalize_name(name) for name in libraries.get(package, [])}
        return package in sys.stdlib_module_names or bool(providers & declared)

    missing = []
    for name, source in files.items():
        # The estimators hold training too, and the top package names Python's interface to it.
        if name.startswith("beltlab/") and name.endswith(".py") and name != "beltlab/__init__.py":
            missing += [(name, module) for module in imports_in(source) if not is_at_hand(module)]
    assert not missing, str(missing)


def test_of_the_estimators_files_only_the_weights_are_left_out():
    suffixes = {path.suffix for path in (CHECKOUT / "estimators").rglob("[!.]*") if path.is_file()}
    assert suffixes <= {*contents.TEXT_SUFFIXES, ".safetensors", ".pyc", ".typed", ".nbi", ".nbc"}


def test_the_version_follows_the_agents_code_and_nothing_else(tmp_path, monkeypatch):
    copy = tmp_path / "beltlab"
    shutil.copytree(CHECKOUT / "platform/beltlab", copy, ignore=shutil.ignore_patterns("*.pyc"))
    before = agent_version()
    monkeypatch.setattr(contents, "__file__", str(copy / "agent_package/contents.py"))
    link = copy / "agent/link.py"

    link.write_bytes(link.read_bytes().replace(b"\n", b"\r\n"))
    (copy / "settings.py").write_text("")
    (copy / "agent/link.py~").write_text("An editor's copy")
    assert agent_version.__wrapped__() == before

    link.write_bytes(link.read_bytes() + b"#")
    assert agent_version.__wrapped__() != before


def test_its_sdist_gives_the_same_wheel(tmp_path):
    with tarfile.open(build(SdistBuilder, tmp_path)) as sdist:
        sdist.extractall(tmp_path, filter="data")
    builder = WheelBuilder(str(tmp_path / f"beltlab_agent-{agent_version()}"))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    assert Path(wheel).read_bytes() == agent_wheel()


def test_pythons_functions_say_that_they_need_all_of_beltlab(tmp_path):
    (tmp_path / "beltlab").mkdir()
    shutil.copy(CHECKOUT / "platform/beltlab/__init__.py", tmp_path / "beltlab")
    command = [sys.executable, "-S", "-E", "-c", "from beltlab import estimate"]
    outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "ImportError: beltlab.estimate needs all of Beltlab" in outcome.stderr
