"""The agent's calls to the server, and what their answers mean for it."""

import base64
from typing import Any

import httpx

from beltlab.agent.spool import Spooled
from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.imaging.camera import Box, Setup

FILES = ("dark", "flat", "outline_weights", "particle_model")


class Unreachable(Exception):
    """Nothing is wrong with the request. Try it again after `wait_s`."""

    def __init__(self, message: str, wait_s: float | None = None) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class NotAllowed(Unreachable):
    """The token or the stream is wrong, until someone puts it right."""


class Rejected(Exception):
    """The server will never take this frame."""


class Link:
    def __init__(self, server: str, stream: int, token: str) -> None:
        if not (token.isascii() and token.isprintable() and token):
            raise BadInput("Set BELTLAB_TOKEN to a device token from the stream's set-up page.")
        self._stream = f"streams/{stream}"
        self._http = httpx.Client(
            base_url=f"{server.rstrip('/').removesuffix('/api/v1')}/api/v1/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(60, connect=5),
        )

    def close(self) -> None:
        self._http.close()

    def heartbeat(self, report: dict[str, Any]) -> dict[str, Any]:
        return self._call("POST", f"{self._stream}/heartbeat/", "time", json=report, timeout=10)

    def send_image(self, frame: Spooled, data: bytes, correction_s: float) -> None:
        fields = described(frame, correction_s)
        self._call(
            "POST",
            f"{self._stream}/frames/",
            "id",
            data=fields,
            files={"image": (frame.name, data)},
        )

    def send_features(self, frames: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return list(
            self._call("POST", f"{self._stream}/features/", "frames", json={"frames": frames})[
                "frames"
            ]
        )

    def setup(self, number: str) -> Setup:
        given = self._call("GET", f"setups/{number}/", "roi")
        files = {name: Blob(base64.b64decode(given[name])) for name in FILES if given[name]}
        boxes = {name: Box(*given[name]) for name in ("roi", "card") if given[name]}
        given.update(files | boxes)
        return Setup(**given)

    def _call(self, method: str, path: str, expected: str, **options: Any) -> dict[str, Any]:
        """Only an answer with the `expected` field counts: a hotspot says 200 to anything."""
        try:
            answer = self._http.request(method, path, **options)
        except httpx.HTTPError as error:
            raise Unreachable(
                f"The server cannot be reached: {error or type(error).__name__}"
            ) from None
        try:
            body = dict(answer.json())
        except (ValueError, TypeError):
            body = {}
        if answer.is_success and expected in body:
            return body
        status, detail = (
            answer.status_code,
            body.get("detail") or body or "it is not Beltlab's answer",
        )
        if status in (400, 413) and body:
            raise Rejected(str(detail))
        if status in (401, 403, 404):
            raise NotAllowed(
                f"The server answers {status}: {detail} Check the address, stream and token."
            )
        wait = answer.headers.get("Retry-After", "")
        raise Unreachable(
            f"The server answers {status}: {detail}",
            min(float(wait), 300) if wait.isdecimal() else None,
        )


def described(frame: Spooled, correction_s: float) -> dict[str, Any]:
    own = correction_s if frame.correction_s is None else frame.correction_s
    return {
        "captured_at": frame.time.isoformat(),
        "clock_correction_s": own,
        "time_source": frame.source,
        "sample": frame.sample,
    }
