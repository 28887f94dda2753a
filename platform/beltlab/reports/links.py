"""Where a number's evidence is. Spelt out, since `reverse` is too slow for a thousand cells."""

from datetime import UTC, datetime


def evidence(stream_id: int, quantity: str, starts_at: datetime, ends_at: datetime) -> str:
    first, last = (
        time.astimezone(UTC).isoformat().removesuffix("+00:00") for time in (starts_at, ends_at)
    )
    return f"/streams/{stream_id}/evidence/?quantity={quantity}&starts_at={first}Z&ends_at={last}Z"


def comparison(pk: int) -> str:
    return f"/against-lab/{pk}/"


def batch(pk: int) -> str:
    return f"/batches/{pk}/"


def frame(pk: int) -> str:
    return f"/frames/{pk}/"


def model(pk: int) -> str:
    return f"/models/{pk}/"
