"""Bad input answers 400, with the same words as the pages and the commands use."""

from dataclasses import asdict
from typing import Any

from rest_framework.response import Response

from beltlab.frames.intake import NotNow
from beltlab.jobs.outages import is_full_disk
from beltlab.lab_reader.results import Rejected
from estimators.errors import BadInput

MOST_LISTED = 1000


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    """Turn an error that a view raised into its answer. None leaves it a server error."""
    from rest_framework.views import exception_handler

    if isinstance(error, Rejected):
        problems = [problem.as_json() for problem in error.problems[:MOST_LISTED]]
        questions = [asdict(question) for question in error.questions[:MOST_LISTED]]
        body = {"detail": str(error), "problems": problems, "questions": questions}
        return Response(body | error.proposal, 400)
    if isinstance(error, NotNow):
        headers = {"Retry-After": str(error.wait_s)}
        return Response({"detail": str(error)}, error.status, headers=headers)
    if isinstance(error, BadInput) and not is_full_disk(error):
        return Response({"detail": str(error)}, 400)
    return exception_handler(error, context)
