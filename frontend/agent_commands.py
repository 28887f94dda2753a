"""The commands that install and start the agent, for the shells of a plant's PC."""

import shlex
from typing import NamedTuple


class AgentCommands(NamedTuple):
    install: str
    add_video: str
    start: str


def for_linux(wheel_url: str, server: str, stream_id: int, token: str) -> AgentCommands:
    programs = "~/beltlab-agent/bin"
    install = f"{programs}/pip install {shlex.quote(_requirement('local', wheel_url))}"
    start = f"{programs}/beltlab agent --server {shlex.quote(server)} --stream {stream_id}"
    return AgentCommands(
        install=f"python3 -m venv ~/beltlab-agent && {install}",
        add_video=f"{programs}/pip install {shlex.quote(_requirement('video', wheel_url))}",
        start=f"BELTLAB_TOKEN={shlex.quote(token)} {start} /path/to/folder",
    )


def for_windows(wheel_url: str, server: str, stream_id: int, token: str) -> AgentCommands:
    """Give them for the PowerShell that comes with Windows, which has no `&&`."""
    pip = r'& "$HOME\beltlab-agent\Scripts\pip.exe"'
    beltlab = r'& "$HOME\beltlab-agent\Scripts\beltlab.exe"'
    install = f"{pip} install {_powershell_quote(_requirement('local', wheel_url))}"
    start = f"{beltlab} agent --server {_powershell_quote(server)} --stream {stream_id}"
    return AgentCommands(
        install=rf'py -3 -m venv "$HOME\beltlab-agent"; {install}',
        add_video=f"{pip} install {_powershell_quote(_requirement('video', wheel_url))}",
        start=rf"$env:BELTLAB_TOKEN = {_powershell_quote(token)}; {start} 'C:\path\to\folder'",
    )


def _requirement(extra: str, wheel_url: str) -> str:
    # By its name alone, pip would look on PyPI, where anybody could publish under that name.
    return f"beltlab-agent[{extra}] @ {wheel_url}"


def _powershell_quote(text: str) -> str:
    doubled = text.replace("'", "''")
    return f"'{doubled}'"
