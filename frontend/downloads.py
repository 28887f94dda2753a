"""Files that a page hands out."""

import io

from django.db.models.fields.files import FieldFile
from django.http import FileResponse, Http404

from beltlab import spreadsheets

_SELF_CONTAINED = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


def attachment(name: str, data: bytes) -> FileResponse:
    return FileResponse(
        io.BytesIO(data), as_attachment=True, filename=" ".join(name.replace("/", "-").split())
    )


def download(name: str, extension: str, tables: dict[str, spreadsheets.Rows]) -> FileResponse:
    return attachment(f"{name}.{extension}", spreadsheets.write(extension, tables))


def stored(name: str, file: FieldFile) -> FileResponse:
    if not file:
        raise Http404
    with file.open("rb"):
        return attachment(name, file.read())


def training_report(file: FieldFile) -> FileResponse:
    """It brings its own styles and pictures, and may load or run nothing else."""
    if not file:
        raise Http404
    policy = {"Content-Security-Policy": _SELF_CONTAINED}
    return FileResponse(file.open("rb"), content_type="text/html; charset=utf-8", headers=policy)
