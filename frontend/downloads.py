"""Files that a page hands out."""

import io

from django.db.models.fields.files import FieldFile
from django.http import FileResponse, Http404

from beltlab import spreadsheets

_SELF_CONTAINED = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


def attachment(name: str, data: bytes) -> FileResponse:
    """Hand out bytes as a file to save."""
    # Browsers would drop what stands before a slash, and a header holds no line break.
    name = " ".join(name.replace("/", "-").split())
    return FileResponse(io.BytesIO(data), as_attachment=True, filename=name)


def download_spreadsheet(
    name: str, extension: str, sheets: dict[str, spreadsheets.Rows]
) -> FileResponse:
    return attachment(f"{name}.{extension}", spreadsheets.write(extension, sheets))


def download_stored(name: str, file: FieldFile) -> FileResponse:
    if not file:
        raise Http404
    with file.open("rb"):
        return attachment(name, file.read())


def training_report(file: FieldFile) -> FileResponse:
    """Show a training report. It brings its styles and pictures, and may load or run nothing."""
    if not file:
        raise Http404
    policy = {"Content-Security-Policy": _SELF_CONTAINED}
    return FileResponse(file.open("rb"), content_type="text/html; charset=utf-8", headers=policy)
