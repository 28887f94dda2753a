"""The agent's calls to the server, and what their answers mean for it."""

from typing import Any, NamedTuple

import httpx
import msgspec

from beltlab.agent.certificates import trusted_authorities
from beltlab.agent_messages import (
    AgentReport,
    BeltReading,
    BeltReadings,
    FrameCapture,
    FrameReceipt,
    GraphsMessage,
    HeartbeatAnswer,
    ImageReceipt,
    MeasuredFrame,
    SetupMessage,
)
from estimators.errors import BadInput

API_PATH = "/api/v1"
TIMEOUT = httpx.Timeout(60, connect=5)
HEARTBEAT_TIMEOUT_S = 10
LONGEST_RETRY_AFTER_S = 300


class Unreachable(Exception):
    """Nothing is wrong with the request. Try it again after `wait_s`."""

    def __init__(self, message: str, wait_s: float | None = None) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class NotAllowed(Unreachable):
    """The token or the stream is wrong, until someone puts it right."""


class RequestFailed(Unreachable):
    """The server or a proxy failed on this request, perhaps because of what it holds."""


class RequestRejected(Exception):
    """The server will never take what was sent."""


class OutgoingImage(NamedTuple):
    capture: FrameCapture
    name: str
    data: bytes


class ServerLink:
    def __init__(self, server: str, stream: int, token: str) -> None:
        if not (token and token.isascii() and token.isprintable()):
            raise BadInput("Set BELTLAB_TOKEN to a device token from the stream's set-up page.")
        self._stream_path = f"streams/{stream}"
        root = server.rstrip("/").removesuffix(API_PATH)
        self._http = httpx.Client(
            base_url=f"{root}{API_PATH}/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=TIMEOUT,
            verify=trusted_authorities(),
            # Joins a form's parts, which would otherwise go out in some twenty small packets.
            event_hooks={"request": [httpx.Request.read]},
        )

    def close(self) -> None:
        self._http.close()

    def heartbeat(self, report: AgentReport) -> HeartbeatAnswer:
        body = self._call(
            "POST",
            f"{self._stream_path}/heartbeat/",
            expected_field="time",
            json=msgspec.to_builtins(report),
            timeout=HEARTBEAT_TIMEOUT_S,
        )
        return msgspec.convert(body, HeartbeatAnswer)

    def send_image(self, capture: FrameCapture, name: str, data: bytes) -> None:
        self._call(
            "POST",
            f"{self._stream_path}/frames/",
            expected_field="id",
            data=msgspec.to_builtins(capture),
            files={"image": (name, data)},
        )

    def send_bundle(self, images: list[OutgoingImage]) -> list[ImageReceipt]:
        """Send images in one request, and give a receipt for each, in the same order."""
        body = self._call(
            "POST",
            f"{self._stream_path}/bundles/",
            expected_field="frames",
            data={"captures": msgspec.json.encode([image.capture for image in images])},
            files=[("images", (image.name, image.data)) for image in images],
        )
        return msgspec.convert(body["frames"], list[ImageReceipt])

    def send_features(self, frames: list[MeasuredFrame]) -> list[FrameReceipt]:
        """Send frames without their images, and give a receipt for each, in the same order."""
        body = self._call(
            "POST",
            f"{self._stream_path}/features/",
            expected_field="frames",
            json={"frames": msgspec.to_builtins(frames)},
        )
        return msgspec.convert(body["frames"], list[FrameReceipt])

    def send_belt_readings(self, readings: list[BeltReading]) -> None:
        self._call(
            "POST",
            f"{self._stream_path}/belt-readings/",
            expected_field="stored",
            json=msgspec.to_builtins(BeltReadings(readings=readings)),
        )

    def fetch_setup(self, setup_id: int, network: int | None = None) -> SetupMessage:
        """Fetch a set-up. With an outline network, it names that network's graphs."""
        query = {"network": network} if network else {}
        body = self._call("GET", f"setups/{setup_id}/", expected_field="roi", params=query)
        return msgspec.convert(body, SetupMessage)

    def fetch_graphs(self, setup_id: int, network: int) -> bytes:
        query = {"network": network}
        body = self._call("GET", f"setups/{setup_id}/graphs/", expected_field="file", params=query)
        return msgspec.convert(body, GraphsMessage).file

    def _call(self, method: str, path: str, expected_field: str, **options: Any) -> dict[str, Any]:
        """Make a request, and give the answer's JSON."""
        try:
            response = self._http.request(method, path, **options)
        except httpx.HTTPError as error:
            reason = str(error) or type(error).__name__  # Some of httpx's errors have no text.
            if "CERTIFICATE_VERIFY_FAILED" in reason:
                reason += ". If its authority is your own, install that on this PC, and restart."
            raise Unreachable(f"The server cannot be reached: {reason}") from None
        try:
            body = dict(response.json())
        except (ValueError, TypeError):
            body = {}
        # The status alone does not count: a hotspot says 200 to anything.
        if response.is_success and expected_field in body:
            return body
        raise _error_of(response, body)


def _error_of(response: httpx.Response, body: dict[str, Any]) -> Exception:
    status = response.status_code
    detail = body.get("detail") or body or "it is not Beltlab's answer"
    # Without JSON the answer is a proxy's, which is no reason to give a frame up.
    if status in (400, 413) and body:
        return RequestRejected(str(detail))
    message = f"The server answers {status}: {detail}"
    if status in (401, 403, 404):
        return NotAllowed(f"{message} Check the address, stream and token.")
    if status in (400, 413, 500):
        return RequestFailed(message)
    retry_after = response.headers.get("Retry-After", "")
    if retry_after.isdecimal():
        return Unreachable(message, wait_s=min(float(retry_after), LONGEST_RETRY_AFTER_S))
    return Unreachable(message)
