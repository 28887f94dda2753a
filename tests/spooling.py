"""Tiny frames for an agent's spool."""

from datetime import UTC, datetime, timedelta

from beltlab.agent.spool_rows import CapturedImage, ImageOrigin

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
IMAGE = b"ten bytes."
THREE_IMAGES_BYTES = 3 * len(IMAGE)


def add_frame(spool, name, second=0):
    image = CapturedImage(IMAGE, NOON + timedelta(seconds=second), "modified", name)
    spool.add(image, ImageOrigin(name.encode(), "stamp"))
