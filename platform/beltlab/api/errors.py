"""Bad input answers 400, with the same words as the pages and the commands use."""

from dataclasses import asdict
from typing import Any

from rest_framework.response import Response

from beltlab.lab.reading.results import Rejected
from estimators.errors import BadInput


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler

    if isinstance(error, Rejected):
        return Response({"detail": str(error), "problems": list(map(asdict, error.problems))}, 400)
    if isinstance(error, BadInput):
        return Response({"detail": str(error)}, 400)
    return exception_handler(error, context)
