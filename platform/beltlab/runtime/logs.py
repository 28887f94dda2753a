"""Log lines, as text or as JSON, with the secrets taken out."""

import json
import logging
import os
import re
from datetime import UTC, datetime

from beltlab.jobs.outages import is_outage

SECRET_VARIABLE = re.compile(r"BELTLAB_\w*(SECRET|TOKEN|PASSWORD|KEY)\w*")
SHORTEST_SECRET = 8
"""Hiding a shorter value would blot out ordinary words, and so give it away."""
SECRET_SHAPES = (
    r"(?<=://)[^/\s]*(?=@)",  # The name and password in an address.
    r"(?<=\S\?)[^\s\"]+",  # A query string.
    r"(?<=/join/)[^/\s\"]+",
    r"(?<=/password/reset/key/)[^/\s\"]+",
    r"(?<=/confirm-email/)[^/\s\"]+",
    r"(?<=[Bb]earer )[^\s'\"]+",
    r"blt_[\w-]+",
)


class PlainLines(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        values = [value for name, value in os.environ.items() if SECRET_VARIABLE.fullmatch(name)]
        known = sorted((v for v in values if len(v) >= SHORTEST_SECRET), key=len, reverse=True)
        self._secrets = re.compile("|".join([*SECRET_SHAPES, *map(re.escape, known)]))

    def clean(self, text: str) -> str:
        return self._secrets.sub("***", text)

    def format(self, record: logging.LogRecord) -> str:
        return self.clean(super().format(record))


class JsonLines(PlainLines):
    """`extra={"fields": {...}}` adds to a line. Other extras, such as the request, stay out."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps({k: self.clean(v) if isinstance(v, str) else v for k, v in line.items()})


class BriefOutages(logging.Filter):
    """An outage fails every request and job alike. A traceback for each would bury the log."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and is_outage(error := record.exc_info[1]):
            record.msg, record.args = "%s: %s", (record.getMessage(), " ".join(str(error).split()))
            record.exc_info = record.exc_text = None
        return True
