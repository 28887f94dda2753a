"""`beltlab import-history`: preview an archive, bring it in, or take it out again."""

import getpass
import json
import sys
from argparse import Namespace
from collections import Counter
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress

from beltlab.archives.surveying import Survey, survey
from beltlab.cli.admin import find_stream, setup_given
from beltlab.frames.capture import PathPattern
from beltlab.lab_reader.asking import parse_answers
from beltlab.lab_reader.grids import MAX_BYTES
from estimators.errors import BadInput
from estimators.files.disk import naming, read_file

if TYPE_CHECKING:
    from beltlab.archives.importing import ArchiveMatch
    from beltlab.streams.models import Stream

LISTED = 40


def run(arguments: Namespace) -> None:
    if (arguments.folder is None) == (arguments.undo is None):
        raise BadInput("Give a folder of photos, or --undo NUMBER.")
    with find_stream(arguments) as stream:
        (_undo if arguments.folder is None else _bring_in)(
            arguments, stream, f"{getpass.getuser()} at the command line"
        )


def _undo(arguments: Namespace, stream: "Stream", by: str) -> None:
    from beltlab.archives.importing import undo_archive

    standing = stream.archives.filter(undone_at=None)
    if not (archive := standing.filter(pk=arguments.undo).first()):
        listed = "; ".join(f"{a.pk} from {a.folder}" for a in standing) or "none"
        raise BadInput(f"{stream} has no archive {arguments.undo}. It has: {listed}.")
    removed = undo_archive(archive, by)
    print(json.dumps({"removed": removed}) if arguments.json else f"Removed {removed} photos.")


def _bring_in(arguments: Namespace, stream: "Stream", by: str) -> None:
    from beltlab.archives.importing import import_archive, preview_matches
    from beltlab.lab.importing import LabUpload

    delivery, labs = LabUpload(by, answers=parse_answers(arguments.assume)), []
    for path in arguments.lab:
        with naming(path):
            labs.append((path, read_file(path, MAX_BYTES)))
    pattern = PathPattern(arguments.pattern) if arguments.pattern else None
    found = survey(
        arguments.folder, stream.plant.zone, pattern, arguments.manifest, arguments.modified
    )
    for path, why in list(found.unusable.items())[:LISTED]:
        print(f"{path}: {why}", file=sys.stderr)
    if not found.photos or (found.unusable and arguments.yes and not arguments.skip_unusable):
        raise BadInput(
            f"{len(found.unusable)} files are unusable, so nothing was imported. "
            "Mend them, or give --skip-unusable."
        )
    setup = setup_given(arguments)
    matches = preview_matches(stream, found.photos, labs, setup, delivery)
    archive = None
    if arguments.yes:
        stream = type(stream).objects.get(pk=stream.pk)
        with Progress(console=Console(stderr=True), transient=True) as progress:
            bar = progress.add_task("Photos", total=len(found.photos))
            archive = import_archive(
                stream,
                arguments.folder,
                found.photos,
                labs,
                setup,
                delivery,
                lambda: progress.advance(bar),
            ).pk
    (_as_json if arguments.json else _in_words)(stream, found, matches, archive)


def _as_json(
    stream: "Stream", found: Survey, matches: list["ArchiveMatch"], archive: int | None
) -> None:
    samples = [
        {
            "sample": m.sample.code,
            "sampled_on": m.sample.sampled_on,
            "photos": m.photos,
            "results": m.results,
        }
        for m in matches
    ]
    unusable = {str(path): why for path, why in found.unusable.items()}
    summary = {
        "archive": archive,
        "photos": len(found.photos),
        "samples": samples,
        "unusable": unusable,
    }
    print(json.dumps(summary, default=str))


def _in_words(
    stream: "Stream", found: Survey, matches: list["ArchiveMatch"], archive: int | None
) -> None:
    from beltlab.frames.models import Frame

    first, last = (found.photos[end].captured_at.astimezone(stream.plant.zone) for end in (0, -1))
    print(f"{len(found.photos)} photos, from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M %Z}.")
    for source, count in Counter(photo.time_source for photo in found.photos).items():
        print(f"  The time of {count}: {Frame.TimeSource(source).label}.")
    for title, chosen in (
        ("have photos and a lab result", [m for m in matches if m.photos and m.results]),
        ("have photos but no lab result", [m for m in matches if not m.results]),
        ("have a lab result but no photo", [m for m in matches if not m.photos]),
    ):
        print(f"{len(chosen)} samples {title}{':' if chosen else '.'}")
        for match in chosen[:LISTED]:
            day = match.sample.sampled_on or ""
            doubt = ", time uncertain" * match.sample.is_uncertain
            print(f"  {match.sample.code:24} {day!s:10} {match.photos:5} photos{doubt}")
        if len(chosen) > LISTED:
            print(f"  and {len(chosen) - LISTED} more; --json lists all.")
    if found.unusable:
        print(f"{len(found.unusable)} files are unusable.")
    if archive:
        print(
            f"Imported as archive {archive}. Workers estimate it when live frames leave them time."
        )
        print(f"To take it out again, give --undo {archive} in place of the folder.")
    else:
        print("Nothing was imported. Add --yes to import it.")
