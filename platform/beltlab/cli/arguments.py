"""Every command and option. Importing this loads neither Django nor torch."""

import argparse
import math
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from estimators.errors import BadInput
from estimators.files.disk import Blob, read_file
from estimators.imaging.camera import Box
from estimators.quantities import QUANTITIES
from estimators.quantity import RECIPES
from estimators.sieving.curve import parse_sieves

ROLES = ("owner", "manager", "lab", "data-scientist", "viewer")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


def parser() -> Parser:
    top = Parser(
        prog="beltlab", description="Mass, particle size and copper content from plant cameras."
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, run: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(run=run)
        return sub

    demo = command("demo", "demo:run", "Serve six simulated plants from a separate data folder")
    demo.add_argument("--fresh", action="store_true", help="delete the demo's data and start anew")
    serve = command("serve", "serve:run", "Run web, workers and scheduler on $BELTLAB_HOME")
    _estimating(command("estimate", "estimate:run", "Estimate from images, without a server"))
    _training(command("train", "train:run", "Train a model from a labels file, without a server"))

    read_lab = command("read-lab", "read_lab:run", "Show what an import would read from a lab file")
    read_lab.add_argument("file", type=Path)
    _assuming(read_lab)
    _json(read_lab)

    _provisioning(command("provision", "admin:provision", "Create a stream and an owner's token"))
    _history(
        command("import-history", "history:run", "Bring in an archive of photos and lab files")
    )
    user = command("add-user", "admin:add_user", "Give a person a role, and print their password")
    user.add_argument("email")
    user.add_argument("--org", required=True, type=_name)
    user.add_argument("--role", required=True, choices=ROLES)
    user.add_argument("--plant", type=_name, help="limit the role to this plant")
    reset = command("reset-password", "admin:reset_password", "Print a new password for a person")
    reset.add_argument("email")
    reset.add_argument("--two-factor-off", action="store_true", help="for a lost phone")

    _agent(command("agent", "agent:run", "Send a folder, a video or an RTSP camera to a server"))
    audit = command("audit-storage", "audit:run", "Hold the stored files against the database")
    audit.add_argument(
        "--deep", action="store_true", help="also read each file, and check its hash"
    )
    audit.add_argument("--remove-spare", action="store_true", help="delete what belongs to nothing")
    _json(audit)
    command("migrate", "processes:migrate", "Bring the database up to date")
    command("check", "check:run", "Check production's settings, and that the services work")
    backup = command("backup", "backups:backup", "Write the whole site to one file, while it runs")
    restore = command("restore", "backups:restore", "Fill an empty site from a backup")
    export = command("export-organisation", "tenants:export", "Write a tenant's data to a zip file")
    delete = command("delete-organisation", "tenants:delete", "Delete a tenant and all its data")
    delete.add_argument("--confirm", metavar="NAME", help="its name again, instead of being asked")
    for sub in (export, delete):
        sub.add_argument("name", type=_name)
    for sub in (backup, restore, export):
        sub.add_argument("file", type=Path)
    web = command("web", "processes:web", "Run only the web server")
    web.add_argument("--workers", type=_at_least(1), default=1, help="processes; default: 1")
    worker = command("worker", "processes:worker", "Run only a worker")
    worker.add_argument("queues", nargs="+", choices=("cpu", "gpu", "train"))
    command("scheduler", "processes:scheduler", "Run only the scheduler")
    for server in (demo, serve, web):
        server.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        server.add_argument("--host", default="127.0.0.1", help="default: %(default)s")

    pretrain = command("pretrain", "pretrain:run", "Reproduce the shipped outline weights")
    pretrain.add_argument("data", type=Path, help="holds the public sets; see the model card")
    pretrain.add_argument("--work", type=Path, required=True, help="a folder for checkpoints")
    pretrain.add_argument("--out", type=Path, required=True)
    pretrain.add_argument("--encoder", type=Path, help="ResNet-18's weights, if not downloaded")
    pretrain.add_argument("--effort", type=float, default=1.0, help="scales scenes and steps")
    pretrain.add_argument("--score", action="store_true", help="also score on each pebble tile")
    command("test", "test:run", "Run the tests of a checkout; other arguments go to pytest")
    return top


def _estimating(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("kind", choices=(*QUANTITIES, "particles"))
    sub.add_argument("inputs", nargs="+", metavar="INPUT", help="images, folders or a labels file")
    sub.add_argument("--model", type=Path, metavar="FILE", help="from 'train'; optional for psd")
    sub.add_argument("--by-sample", action="store_true", help="one line for a sample's frames")
    sub.add_argument("--masks", type=Path, metavar="DIR", help="psd: write 16-bit label images")
    sub.add_argument("--stones", type=Path, metavar="DIR", help="psd: write each stone's sizes")
    _measuring(sub)


def _training(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("kind", choices=(*QUANTITIES, "particles", "segmenter"))
    sub.add_argument(
        "labels", type=Path, metavar="LABELS.csv", help="for segmenter, COCO .json too"
    )
    sub.add_argument("--out", type=Path, required=True, metavar="FILE")
    sub.add_argument("--recipe", choices=RECIPES, default="auto")
    sub.add_argument("--seed", type=_at_least(0), default=0)
    sub.add_argument("--model", type=Path, metavar="FILE", help="psd, segmenter: build on this one")
    sub.add_argument("--steps", type=_at_least(1), help="segmenter: default 300")
    for flag, meaning in (
        ("--no-pretrained", "mass: do not try pretrained image features"),
        ("--augment", "particles, paper: the tenfold augmentation"),
        ("--grid-search", "particles, paper: 12 settings, five folds, two seeds"),
    ):
        sub.add_argument(flag, action="store_true", help=meaning)
    _measuring(sub)


def _provisioning(sub: argparse.ArgumentParser) -> None:
    for name in ("org", "plant", "stream"):
        sub.add_argument(f"--{name}", required=True, type=_name)
    sub.add_argument("--quantity", required=True, choices=QUANTITIES)
    sub.add_argument("--kind", choices=("belt", "bench", "cabinet"), help="of a new stream")
    sub.add_argument("--time-zone", help="of a new plant; default: UTC")
    _belt(sub)
    sub.add_argument(
        "--model", type=Path, metavar="FILE", help="from 'train segmenter' or 'particles'"
    )
    _camera(sub)


def _agent(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("source", nargs="?", help="a folder, a video file or an rtsp:// address")
    sub.add_argument("--server", metavar="URL")
    sub.add_argument("--stream", type=int, metavar="ID")
    sub.add_argument("--config", type=Path, metavar="FILE", help="several cameras, in TOML")
    sub.add_argument("--once", action="store_true", help="end when the source is drained")
    sub.add_argument(
        "--local", action="store_true", default=None, help="send features, and few images"
    )
    sub.add_argument(
        "--rate", type=_finite, metavar="PER_S", help="of a video or camera; default: 1"
    )
    sub.add_argument("--time", choices=("modified", "name", "exif"), help="of a folder's images")
    sub.add_argument("--pattern", help="of the paths, such as 'cam_%%Y%%m%%d_%%H%%M%%S_%%f'")
    sub.add_argument("--start", type=datetime.fromisoformat, metavar="TIME", help="of a video")
    sub.add_argument(
        "--delete", action="store_true", default=None, help="remove files once spooled"
    )
    sub.add_argument("--spool", type=Path, metavar="DIR", help="default: $BELTLAB_HOME/agent")
    sub.add_argument("--spool-gb", type=_finite, metavar="GB", help="default: 20")
    sub.add_argument(
        "--budget-mb", type=_finite, metavar="MB", help="--local: images a day; default: 500"
    )


def _history(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("folder", type=Path, nargs="?", help="of photos, at any depth")
    for name in ("org", "plant", "stream"):
        sub.add_argument(f"--{name}", required=True, type=_name)
    sub.add_argument("--pattern", help="of the paths, such as '%%Y/%%m/%%d/{sample}_%%H%%M%%S'")
    sub.add_argument("--manifest", type=Path, help="a CSV with image, and sample or captured_at")
    sub.add_argument("--modified", action="store_true", help="failing all else, use files' times")
    sub.add_argument("--lab", type=Path, action="append", default=[], metavar="FILE")
    _assuming(sub)
    sub.add_argument("--skip-unusable", action="store_true", help="leave out what has a problem")
    sub.add_argument("--yes", action="store_true", help="import it; otherwise, only preview")
    sub.add_argument("--undo", type=int, metavar="NUMBER", help="take an archive out again")
    _belt(sub)
    _camera(sub)


def _belt(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("--belt-speed", dest="belt_speed_m_s", type=_finite, metavar="M_PER_S")
    sub.add_argument("--travel-time", dest="travel_time_s", type=_finite, metavar="SECONDS")
    sub.add_argument("--sample-duration", dest="sample_duration_s", type=_finite, metavar="SECONDS")


def _measuring(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("--target", metavar="COLUMN", help="another column than the quantity's own")
    _camera(sub)


def _camera(sub: argparse.ArgumentParser) -> None:
    box, sieves = _with_own_message(Box.parse), _with_own_message(parse_sieves)
    sub.add_argument("--mm-per-px", type=float, metavar="X", help="the scale")
    sub.add_argument("--mm-per-px-along", type=float, metavar="X", help="if another down the image")
    sub.add_argument("--roi", type=box, metavar="X,Y,W,H", help="the region to judge")
    sub.add_argument("--card", type=box, metavar="X,Y,W,H", help="a neutral grey card")
    sub.add_argument("--sieves", type=sieves, metavar="2,4,8", help="psd: sieve sizes in mm")
    image = _with_own_message(_image_file)
    sub.add_argument("--dark", type=image, metavar="IMAGE", help="taken with the lens capped")
    sub.add_argument("--flat", type=image, metavar="IMAGE", help="of an even, neutral surface")
    sub.add_argument("--sam", action="store_true", default=None, help="psd: outline with SAM 2.1")
    _json(sub)


def _assuming(sub: argparse.ArgumentParser) -> None:
    meaning = "what a lab file leaves open, such as values=passing, size_unit=um or unit=ppm"
    sub.add_argument("--assume", action="append", default=[], metavar="KEY=VALUE", help=meaning)


def _json(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("--json", action="store_true", help="print only JSON on standard output")


def _with_own_message(function: Callable[[str], Any]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            return function(text)
        except BadInput as error:
            raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None

    return parse


def _image_file(text: str) -> Blob:
    from estimators.files.images import MAX_BYTES, verify

    verify(data := read_file(Path(text), MAX_BYTES))
    return Blob(data)


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"it must be {least} or more")
        return int(text)

    return whole_number


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _name(text: str) -> str:
    if not 1 <= len(text.strip()) <= 100:
        raise argparse.ArgumentTypeError("a name has 1 to 100 characters")
    return text.strip()
