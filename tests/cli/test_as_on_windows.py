"""What can be shown of Windows on Linux: its missing parts, its locks and its paths."""

import codecs
import errno
import os
import signal
import subprocess
from pathlib import Path, PureWindowsPath
from unittest.mock import Mock

import openpyxl
import pytest

from beltlab.agent.toml_file import parse_toml
from beltlab.frames.capture import PathPattern
from benchmarks.agent_folder import agreeing_server
from estimators.errors import BadInput
from estimators.files import disk
from estimators.files.photos import find_photos
from tests.pictures import encoded, rubble
from tests.servers import PROGRAM

# Libraries ask for the system's name before they use such parts, and the name here is Linux. So
# these are missing only for Beltlab's own code. Python runs the file in child processes too.
WITHOUT_UNIX = """
import builtins, signal, sys, types, zoneinfo

MODULES = "fcntl grp pwd posix pty resource syslog termios tty".split()
NAMES = {
    "os": '''fork sched_getaffinity statvfs O_DIRECTORY O_NOFOLLOW getuid geteuid killpg setsid
        sysconf uname nice fchmod chown mkfifo fdatasync getloadavg register_at_fork'''.split(),
    "signal": "SIGALRM SIGHUP SIGKILL SIGPIPE SIGUSR1 alarm setitimer pthread_kill".split(),
    "time": ["tzset", "clock_gettime"],
}
real_import = builtins.__import__

def windows_import(name, globals=None, *args, **kwargs):
    module = real_import(name, globals, *args, **kwargs)
    package = (globals or {}).get("__package__") or ""
    if not package.startswith(("beltlab", "estimators")):
        return module
    if name in MODULES:
        raise ModuleNotFoundError(name)
    if name not in NAMES:
        return module
    return types.SimpleNamespace(**{k: v for k, v in vars(module).items() if k not in NAMES[name]})

builtins.__import__ = windows_import
signal.SIGBREAK = signal.SIGUSR2
zoneinfo.reset_tzpath([])
"""
PHOTO = "Größe 石.png"


@pytest.fixture
def start(tmp_path):
    """Start a command without Unix's parts or time zones, and with pipes in a code page."""
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_UNIX)
    (tmp_path / "camera").mkdir()
    (tmp_path / "camera" / PHOTO).write_bytes(encoded(rubble(1).image))
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]),
        "PYTHONIOENCODING": "cp1252",
        "PYTHONWARNDEFAULTENCODING": "1",
        "BELTLAB_TOKEN": "blt_any",
    }
    started = []

    def start(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        process = subprocess.Popen([*PROGRAM, *arguments], env=environment, cwd=tmp_path, **pipes)
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


def output_of(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    warnings = [line for line in err.splitlines() if "EncodingWarning" in line]
    assert [line for line in warnings if "site-packages" not in line] == []
    return out


def test_read_lab_reads_a_workbook(start, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["sample", "mass_g"])
    book.active.append(["石-1", 12.5])
    book.save(tmp_path / "lab.xlsx")
    assert output_of(start("read-lab", "lab.xlsx")).startswith("石-1: 12.5")


def test_estimate_expands_a_wildcard_and_writes_files(start, tmp_path):
    command = start("estimate", "psd", "camera/*.png", "--mm-per-px", "0.6", "--masks", "out")
    assert PHOTO in output_of(command)
    assert (tmp_path / "out" / PHOTO).exists()


def test_the_agent_sends_a_folder_and_ends_cleanly_on_ctrl_break(start, tmp_path):
    (tmp_path / "camera" / PHOTO).rename(tmp_path / "camera" / f"20260302_1200 {PHOTO}")
    (tmp_path / "camera" / "no time.png").write_bytes(encoded(rubble(1).image))
    with agreeing_server() as server:
        options = ["--server", server, "--stream", "1", "--spool", "spool", "--delete"]
        agent = start("agent", "camera", "--pattern", r"camera\%Y%m%d_%H%M*", *options)
        assert any("no time.png is not sent" in line for line in agent.stderr)
        while len(list((tmp_path / "camera").iterdir())) > 1:
            with pytest.raises(subprocess.TimeoutExpired):
                agent.wait(0.1)
        agent.send_signal(signal.SIGUSR2)
        output_of(agent)
    assert not list((tmp_path / "spool").glob("*-wal"))  # The spool has been closed.


@pytest.fixture
def sharing_violation(monkeypatch):
    monkeypatch.setattr(disk, "PROGRAMS_LOCK_FILES", True)
    return PermissionError(errno.EACCES, "Permission denied")


def test_a_short_lock_is_waited_for(tmp_path, monkeypatch, sharing_violation):
    replace, locks = Path.replace, [sharing_violation]

    def replace_once_unlocked(source, target):
        if locks:
            raise locks.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_once_unlocked)
    disk.write_file(tmp_path / "a.csv", b"written")
    assert (tmp_path / "a.csv").read_bytes() == b"written"
    monkeypatch.setattr(Path, "read_bytes", Mock(side_effect=[sharing_violation, b"read"]))
    assert disk.read_file(tmp_path / "a.csv", 100) == b"read"


def test_a_lasting_lock_names_the_way_out(tmp_path, monkeypatch, sharing_violation):
    (tmp_path / "lab.xlsx").touch()
    monkeypatch.setattr(Path, "read_bytes", Mock(side_effect=sharing_violation))
    with pytest.raises(BadInput, match="such as Excel, close it"):
        disk.read_file(tmp_path / "lab.xlsx", 100, patience_s=0)


def test_wildcards_leave_brackets_and_lock_files_alone(tmp_path):
    for name in ("b[1].jpg", "a[1].jpg", "~$a[1].jpg", "a1.jpg"):
        (tmp_path / name).touch()
    photos = find_photos([f"{tmp_path}/*[1].jpg", "none*.jpg"])
    assert [photo.path.name for photo in photos] == ["a[1].jpg", "b[1].jpg", "none*.jpg"]


@pytest.mark.parametrize("root", ["D:\\", "\\\\nas\\share\\", "\\\\?\\D:\\"])
def test_a_pattern_fits_a_windows_path_in_any_case(root):
    path = PureWindowsPath(root, r"CAM\2027\0331\A1_1405.JPG")
    found = PathPattern(r"cam\%Y\%m%d\{sample}_%H%M.jpg").read(path.as_posix())
    assert (found.sample, found.time.isoformat()) == ("A1", "2027-03-31T14:05:00")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_toml_file_from_notepad_is_read(encoding):
    text = "[[camera]]\r\nsource = 'C:\\Users\\Förder'\r\n"
    assert parse_toml(text.encode(encoding)) == {"camera": [{"source": r"C:\Users\Förder"}]}


@pytest.mark.parametrize("path", [r"C:\Users\a", r"D:\new\frames", r"\\nas\belt", "D:\\"])
def test_backslashes_in_double_quotes_get_advice(path):
    with pytest.raises(BadInput, match="single quotes"):
        parse_toml(f'[[camera]]\nsource = "{path}"'.encode())


@pytest.mark.parametrize("data", ["name = 'Förder'".encode("cp1252"), codecs.BOM_UTF16_LE + b"x"])
def test_another_encoding_is_refused(data):
    with pytest.raises(BadInput, match="UTF-8"):
        parse_toml(data)
