"""`beltlab import-history`: preview an archive, bring it in, or take it out again."""

import getpass
import json
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress

from beltlab.archives.surveying import Survey, survey
from beltlab.cli.admin import given_setup, open_stream
from beltlab.frames.capture import PathPattern
from beltlab.lab_reader.answers import parse_answers
from beltlab.lab_reader.grids import MAX_BYTES
from beltlab.lab_reader.mapping import read_mapping
from estimators.errors import BadInput
from estimators.files.disk import naming, read_file

if TYPE_CHECKING:
    from beltlab.archives.previewing import ArchiveMatch
    from beltlab.streams.models import Stream

MOST_LISTED = 40


def run(arguments: Namespace) -> None:
    has_folder = arguments.folder is not None
    has_undo = arguments.undo is not None
    if has_folder == has_undo:
        raise BadInput("Give a folder of photos, or --undo NUMBER.")
    with open_stream(arguments) as stream:
        by = f"{_user_name()} at the command line"
        if has_undo:
            _undo(arguments, stream, by)
        else:
            _preview_or_import(arguments, stream, by)


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # The system does not list the user of `docker run --user`.
        return "somebody"


def _undo(arguments: Namespace, stream: "Stream", by: str) -> None:
    from beltlab.archives.undoing import undo_archive

    imported = stream.archives.filter(undone_at=None)
    archive = imported.filter(pk=arguments.undo).first()
    if archive is None:
        others = "; ".join(f"{other.pk} from {other.folder}" for other in imported) or "none"
        raise BadInput(f"{stream} has no archive {arguments.undo}. It has: {others}.")
    removed = undo_archive(archive, by)
    if arguments.json:
        print(json.dumps({"removed": removed}))
    else:
        print(f"Removed {removed} photos.")


def _preview_or_import(arguments: Namespace, stream: "Stream", by: str) -> None:
    from beltlab.archives.importing import import_archive
    from beltlab.archives.previewing import preview_matches
    from beltlab.lab.uploads import LabUpload

    mapping = read_mapping(arguments.mapping) if arguments.mapping else None
    upload = LabUpload(by, answers=parse_answers(arguments.assume), mapping=mapping)
    lab_files = [(path, _read_lab_file(path)) for path in arguments.lab]
    surveyed = _survey_folder(arguments, stream)
    setup = given_setup(arguments)
    matches = preview_matches(stream, surveyed.photos, lab_files, setup, upload)

    archive_id = None
    if arguments.yes:
        with Progress(console=Console(stderr=True), transient=True) as progress:
            bar = progress.add_task("Photos", total=len(surveyed.photos))
            archive = import_archive(
                stream,
                arguments.folder,
                surveyed.photos,
                lab_files,
                setup,
                upload,
                lambda: progress.advance(bar),
            )
        archive_id = archive.pk

    if arguments.json:
        _print_json(surveyed, matches, archive_id)
    else:
        _print_photos(stream, surveyed)
        _print_matches(matches)
        _print_result(surveyed, archive_id)


def _read_lab_file(path: Path) -> bytes:
    with naming(path):
        return read_file(path, MAX_BYTES)


def _survey_folder(arguments: Namespace, stream: "Stream") -> Survey:
    """Find the photos and their times. Unusable files stop an import, but not a preview."""
    pattern = PathPattern(arguments.pattern) if arguments.pattern else None
    surveyed = survey(
        arguments.folder, stream.plant.zone, pattern, arguments.manifest, arguments.modified
    )
    for path, reason in list(surveyed.unusable.items())[:MOST_LISTED]:
        print(f"{path}: {reason}", file=sys.stderr)
    must_use_all = arguments.yes and not arguments.skip_unusable
    if not surveyed.photos or (surveyed.unusable and must_use_all):
        raise BadInput(
            f"{len(surveyed.unusable)} files are unusable, so nothing was imported. "
            "Mend them, or give --skip-unusable."
        )
    return surveyed


def _print_json(surveyed: Survey, matches: list["ArchiveMatch"], archive_id: int | None) -> None:
    samples = [
        {
            "sample": match.sample.code,
            "sampled_on": match.sample.sampled_on,
            "photos": match.photos,
            "results": match.results,
        }
        for match in matches
    ]
    summary = {
        "archive": archive_id,
        "photos": len(surveyed.photos),
        "samples": samples,
        "unusable": {str(path): reason for path, reason in surveyed.unusable.items()},
    }
    print(json.dumps(summary, default=str))


def _print_photos(stream: "Stream", surveyed: Survey) -> None:
    from beltlab.frames.models import Frame

    photos = surveyed.photos
    first = photos[0].captured_at.astimezone(stream.plant.zone)
    last = photos[-1].captured_at.astimezone(stream.plant.zone)
    print(f"{len(photos)} photos, from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M %Z}.")
    for source, count in Counter(photo.time_source for photo in photos).items():
        print(f"  The time of {count}: {Frame.TimeSource(source).label}.")


def _print_matches(matches: list["ArchiveMatch"]) -> None:
    complete = [match for match in matches if match.photos and match.results]
    without_result = [match for match in matches if not match.results]
    without_photo = [match for match in matches if not match.photos]
    _print_samples(complete, "have photos and a lab result")
    _print_samples(without_result, "have photos but no lab result")
    _print_samples(without_photo, "have a lab result but no photo")


def _print_samples(matches: list["ArchiveMatch"], finding: str) -> None:
    ending = ":" if matches else "."
    print(f"{len(matches)} samples {finding}{ending}")
    for match in matches[:MOST_LISTED]:
        day = match.sample.sampled_on or ""
        line = f"  {match.sample.code:24} {day!s:10} {match.photos:5} photos"
        if match.sample.is_uncertain:
            line += ", time uncertain"
        print(line)
    if len(matches) > MOST_LISTED:
        print(f"  and {len(matches) - MOST_LISTED} more; --json lists all.")


def _print_result(surveyed: Survey, archive_id: int | None) -> None:
    if surveyed.unusable:
        print(f"{len(surveyed.unusable)} files are unusable.")
    if archive_id is None:
        print("Nothing was imported. Add --yes to import it.")
        return
    print(
        f"Imported as archive {archive_id}. Workers estimate it when live frames leave them time."
    )
    print(f"To take it out again, give --undo {archive_id} in place of the folder.")
