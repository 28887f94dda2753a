"""Building `beltlab-agent`, for pip in a checkout and for a server's set-up page."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from beltlab.agent_package.contents import PROJECT_FILE, agent_files, agent_version

OWN_FOLDER = "beltlab_agent"
"""The packages lie in this folder, which a .pth file adds to the end of Python's path.

So where all of Beltlab is installed too, no module is overwritten, and those of the whole are used.
"""


def wheel_name() -> str:
    return f"beltlab_agent-{agent_version()}-py3-none-any.whl"


@cache
def agent_wheel() -> bytes:
    """Build the wheel, once in a process. The same files always give the same bytes."""
    with TemporaryDirectory() as folder:
        return build(WheelBuilder, Path(folder)).read_bytes()


def build(builder: type[WheelBuilder | SdistBuilder], out_folder: Path) -> Path:
    with TemporaryDirectory() as project_folder:
        _write_project(Path(project_folder))
        (built,) = builder(project_folder).build(directory=str(out_folder), versions=["standard"])
    return Path(built)


def _write_project(folder: Path) -> None:
    files = {
        "pyproject.toml": PROJECT_FILE.read_bytes(),
        "version.py": f'VERSION = "{agent_version()}"\n'.encode(),
        f"{OWN_FOLDER}.pth": f"{OWN_FOLDER}\n".encode(),
    }
    for name, data in agent_files():
        files[f"{OWN_FOLDER}/{name}"] = data
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
