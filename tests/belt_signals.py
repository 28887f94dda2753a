"""Posting a belt's readings, as an agent or any other program does."""

from datetime import timedelta

from tests.plants import MONDAY

START = MONDAY + timedelta(hours=5)


def at(second):
    return START + timedelta(seconds=second)


def readings(start, end, t_per_h=None, every=5, **signals):
    """List steady readings from one second to another."""
    if t_per_h is not None:
        signals["mass_kg"] = t_per_h / 3.6 * every
    return [
        {"starts_at": at(second).isoformat(), "ends_at": at(second + every).isoformat(), **signals}
        for second in range(start, end, every)
    ]


def post(site, stream, sent, api=None):
    url = f"/api/v1/streams/{stream.pk}/belt-readings/"
    return (api or site.api()).post(url, {"readings": sent}, content_type="application/json")


def get(site, stream, what, start, end, **query):
    period = {"starts_at": at(start).isoformat(), "ends_at": at(end).isoformat()}
    return site.api().get(f"/api/v1/streams/{stream.pk}/{what}/", period | query).json()


def total(site, stream, start, end):
    return get(site, stream, "rollups", start, end)["results"][0]
