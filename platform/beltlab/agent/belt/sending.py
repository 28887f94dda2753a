"""Emptying the store of belt readings, the oldest first."""

import random

from beltlab.agent.belt.store import ReadingStore
from beltlab.agent.link import RequestFailed, RequestRejected, ServerLink
from beltlab.agent_messages import MOST_BELT_READINGS, BeltReading


def send_oldest_readings(store: ReadingStore, link: ServerLink) -> bool:
    """Send one request's worth, and say whether there was any.

    Raises `RequestRejected` if the server turned some down, once all others are sent.
    """
    readings = store.oldest(MOST_BELT_READINGS)
    if not readings:
        return False
    reasons = _send(store, link, readings)
    if reasons:
        raise RequestRejected(f"The server rejects {len(reasons)} belt readings: {reasons[0]}")
    return True


def _send(store: ReadingStore, link: ServerLink, readings: list[BeltReading]) -> list[str]:
    """Give the server's reason for each reading that it rejects."""
    reasons = []
    try:
        link.send_belt_readings(readings)
    except (RequestRejected, RequestFailed) as error:
        if len(readings) > 1:
            return _send_in_halves(store, link, readings)
        if isinstance(error, RequestFailed):
            raise
        reasons.append(str(error))
    store.remove(readings)
    return reasons


def _send_in_halves(
    store: ReadingStore, link: ServerLink, readings: list[BeltReading]
) -> list[str]:
    """Let a bad reading fail alone.

    One that the server fails on ends the attempt. So the order is by chance, or it would hold up
    the same others each time.
    """
    middle = len(readings) // 2
    first, second = random.sample([readings[:middle], readings[middle:]], 2)
    return _send(store, link, first) + _send(store, link, second)
