"""Every command and option. Importing this loads neither Django nor torch."""

from argparse import ArgumentParser
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, NoReturn

from beltlab.cli import shared_options as shared
from beltlab.cli.option_types import at_least, finite_number, name
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.quantity import RECIPES

ROLES = ("owner", "manager", "lab", "data-scientist", "viewer")


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


class Subcommand(NamedTuple):
    name: str
    run: str
    """As MODULE:FUNCTION in `beltlab.cli`. Only the command that is chosen gets imported."""
    summary: str
    add_options: Callable[[ArgumentParser], None]


_SUBCOMMANDS: list[Subcommand] = []


def parser() -> Parser:
    top = Parser(
        prog="beltlab", description="Mass, particle size and copper content from plant cameras."
    )
    subparsers = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for subcommand in _SUBCOMMANDS:
        command = subparsers.add_parser(
            subcommand.name,
            help=subcommand.summary,
            description=subcommand.summary,
            allow_abbrev=False,
        )
        command.set_defaults(run=subcommand.run)
        subcommand.add_options(command)
    return top


def _command(
    command_name: str, run: str, summary: str
) -> Callable[[Callable[[ArgumentParser], None]], None]:
    """Declare a command whose options the decorated function adds. --help keeps their order."""

    def declare(add_options: Callable[[ArgumentParser], None]) -> None:
        _SUBCOMMANDS.append(Subcommand(command_name, run, summary, add_options))

    return declare


@_command("demo", "demo:run", "Serve six simulated plants from a separate data folder")
def _demo(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--fresh", action="store_true", help="delete the demo's data and start anew")
    shared.add_address_options(command)


@_command("serve", "serve:run", "Run web, workers and scheduler on $BELTLAB_HOME")
def _serve(command: ArgumentParser) -> None:
    shared.add_address_options(command)


@_command("estimate", "estimate:run", "Estimate from images, without a server")
def _estimate(command: ArgumentParser) -> None:
    add = command.add_argument
    add("kind", choices=(*QUANTITIES, "particles"))
    add("inputs", nargs="+", metavar="INPUT", help="images, folders or a labels file")
    add("--model", type=Path, metavar="FILE", help="from 'train'; optional for psd")
    add("--by-sample", action="store_true", help="one line for a sample's frames")
    add("--overlays", type=Path, metavar="DIR", help="write pictures of what was seen")
    add("--masks", type=Path, metavar="DIR", help="psd: write 16-bit label images")
    add("--stones", type=Path, metavar="DIR", help="psd: write each stone's sizes")
    add("--reference", type=Path, metavar="IMAGE", help="copper: a photo of the reference piece")
    add("--reference-pct", type=finite_number, metavar="X", help="that piece's content")
    shared.add_target_option(command)
    shared.add_camera_options(command)
    add("--csv", action="store_true", help="print one table, with a row for each image and sieve")
    shared.add_json_option(command)


@_command("train", "train:run", "Train a model from a labels file, without a server")
def _train(command: ArgumentParser) -> None:
    add = command.add_argument
    add("kind", choices=(*QUANTITIES, "particles", "segmenter"))
    add("labels", type=Path, metavar="LABELS.csv", help="segmenter: or COCO or LabelMe")
    add("--out", type=Path, required=True, metavar="FILE")
    add("--recipe", choices=RECIPES, default="auto")
    add("--seed", type=at_least(0), default=0)
    add("--model", type=Path, metavar="FILE", help="psd, segmenter: build on this one")
    add("--steps", type=at_least(1), help="segmenter: default 300")
    add("--no-pretrained", action="store_true", help="mass: do not try pretrained image features")
    add("--augment", action="store_true", help="particles, paper: the tenfold augmentation")
    add(
        "--grid-search",
        action="store_true",
        help="particles, paper: 12 settings, five folds, two seeds",
    )
    shared.add_target_option(command)
    shared.add_camera_options(command)
    shared.add_json_option(command)


@_command("read-lab", "read_lab:run", "Show what an import would read from a lab file")
def _read_lab(command: ArgumentParser) -> None:
    command.add_argument("file", type=Path)
    shared.add_assume_option(command)
    shared.add_mapping_option(command)
    command.add_argument("--save-mapping", type=Path, metavar="FILE", help="write the one used")
    shared.add_json_option(command)


@_command("provision", "admin:provision", "Create a stream and an owner's token")
def _provision(command: ArgumentParser) -> None:
    add = command.add_argument
    shared.add_stream_options(command)
    add("--quantity", required=True, choices=QUANTITIES)
    add("--kind", choices=("belt", "bench", "cabinet", "stockpile"), help="of a new stream")
    add("--time-zone", help="of a new plant; default: UTC")
    shared.add_belt_options(command)
    add("--model", type=Path, metavar="FILE", help="from 'train segmenter' or 'particles'")
    shared.add_camera_options(command)
    shared.add_json_option(command)


@_command("import-history", "history:run", "Bring in an archive of photos and lab files")
def _import_history(command: ArgumentParser) -> None:
    add = command.add_argument
    add("folder", type=Path, nargs="?", help="of photos, at any depth")
    shared.add_stream_options(command)
    add("--pattern", help="of the paths, such as '%%Y/%%m/%%d/{sample}_%%H%%M%%S'")
    add("--manifest", type=Path, help="a CSV with image, and sample or captured_at")
    add("--modified", action="store_true", help="failing all else, use files' times")
    add("--lab", type=Path, action="append", default=[], metavar="FILE")
    shared.add_assume_option(command)
    shared.add_mapping_option(command)
    add("--skip-unusable", action="store_true", help="leave out what has a problem")
    add("--yes", action="store_true", help="import it; otherwise, only preview")
    add("--undo", type=int, metavar="NUMBER", help="take an archive out again")
    shared.add_belt_options(command)
    shared.add_camera_options(command)
    shared.add_json_option(command)


@_command("add-user", "admin:add_user", "Give a person a role, and print their password")
def _add_user(command: ArgumentParser) -> None:
    command.add_argument("email")
    command.add_argument("--org", required=True, type=name)
    command.add_argument("--role", required=True, choices=ROLES)
    command.add_argument("--plant", type=name, help="limit the role to this plant")


@_command("reset-password", "admin:reset_password", "Print a new password for a person")
def _reset_password(command: ArgumentParser) -> None:
    command.add_argument("email")
    command.add_argument("--two-factor-off", action="store_true", help="for a lost phone")


@_command("agent", "agent:run", "Send a folder, a video or an RTSP camera to a server")
def _agent(command: ArgumentParser) -> None:
    # A camera's flags default to None, since --config refuses any that is given.
    add = command.add_argument
    add("source", nargs="?", help="a folder, a video file or an rtsp:// address")
    add("--server", metavar="URL")
    add("--stream", type=int, metavar="ID")
    add("--config", type=Path, metavar="FILE", help="several cameras, in TOML")
    add("--once", action="store_true", help="end when the source is drained")
    add("--check", action="store_true", help="show the PLCs' signals for 10 s, and send nothing")
    add("--local", action="store_true", default=None, help="send features, and few images")
    add("--rate", type=finite_number, metavar="PER_S", help="of a video or camera; default: 1")
    add("--time", choices=("modified", "name", "exif"), help="of a folder's images")
    add("--pattern", help="of the paths, such as 'cam_%%Y%%m%%d_%%H%%M%%S_%%f'")
    add("--start", type=datetime.fromisoformat, metavar="TIME", help="of a video")
    add("--fingerprint", metavar="SHA256", help="of an rtsps:// camera's own certificate")
    add("--delete", action="store_true", default=None, help="remove files once the server has them")
    add("--spool", type=Path, metavar="DIR", help="default: $BELTLAB_HOME/agent")
    add("--spool-gb", type=finite_number, metavar="GB", help="default: 20")
    add("--budget-mb", type=finite_number, metavar="MB", help="--local: images a day; default: 500")


@_command("audit-storage", "audit:run", "Hold the stored files against the database")
def _audit_storage(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--deep", action="store_true", help="also read each file, and check its hash")
    add("--remove-spare", action="store_true", help="delete what belongs to nothing")
    shared.add_json_option(command)


@_command("migrate", "processes:migrate", "Bring the database up to date")
def _migrate(command: ArgumentParser) -> None:
    pass


@_command("check", "check:run", "Check production's settings, and that the services work")
def _check(command: ArgumentParser) -> None:
    pass


@_command("backup", "backups:backup", "Write the whole site to one file, while it runs")
def _backup(command: ArgumentParser) -> None:
    command.add_argument("file", type=Path)


@_command("restore", "backups:restore", "Fill an empty site from a backup")
def _restore(command: ArgumentParser) -> None:
    command.add_argument("file", type=Path)


@_command("export-organisation", "tenants:export", "Write a tenant's data to a zip file")
def _export_organisation(command: ArgumentParser) -> None:
    command.add_argument("name", type=name)
    command.add_argument("file", type=Path)


@_command("delete-organisation", "tenants:delete", "Delete a tenant and all its data")
def _delete_organisation(command: ArgumentParser) -> None:
    command.add_argument("--confirm", metavar="NAME", help="its name again, instead of being asked")
    command.add_argument("name", type=name)


@_command("web", "processes:web", "Run only the web server")
def _web(command: ArgumentParser) -> None:
    command.add_argument("--workers", type=at_least(1), default=1, help="processes; default: 1")
    shared.add_address_options(command)


@_command("worker", "processes:worker", "Run only a worker")
def _worker(command: ArgumentParser) -> None:
    command.add_argument("queues", nargs="+", choices=("cpu", "gpu", "large", "train"))


@_command("scheduler", "processes:scheduler", "Run only the scheduler")
def _scheduler(command: ArgumentParser) -> None:
    pass


@_command("pretrain", "pretrain:run", "Reproduce the shipped outline weights")
def _pretrain(command: ArgumentParser) -> None:
    add = command.add_argument
    add("data", type=Path, help="holds the public sets; see the model card")
    add("--work", type=Path, required=True, help="a folder for checkpoints")
    add("--out", type=Path, required=True)
    add("--encoder", type=Path, help="ResNet-18's weights, if not downloaded")
    add("--effort", type=float, default=1.0, help="scales scenes and steps")
    add("--score", action="store_true", help="also score on each pebble tile")


@_command("test", "test:run", "Run the tests of a checkout; other arguments go to pytest")
def _test(command: ArgumentParser) -> None:
    pass


@_command("messages", "messages:run", "List a checkout's texts in each language's catalogue")
def _messages(command: ArgumentParser) -> None:
    pass
