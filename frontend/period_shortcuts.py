"""The periods that a report's page offers with one click."""

from datetime import date, timedelta
from typing import NamedTuple
from urllib.parse import urlencode

from django.utils.translation import gettext as _

from beltlab.reports.production import STEPS, USUAL_DAYS


class PeriodShortcut(NamedTuple):
    name: str
    query: str
    is_shown: bool


def period_shortcuts(
    today: date, since: date | None = None, until: date | None = None, by: str = ""
) -> list[PeriodShortcut]:
    """List them beside the period that is shown. Each keeps its steps, if it is not too long."""

    def shortcut(name: str, days: int, last: date) -> PeriodShortcut:
        first = last - timedelta(days=days - 1)
        query: dict[str, object] = {"since": first, "until": last}
        if by and days <= STEPS[by].most_days:
            query["by"] = by
        return PeriodShortcut(name, urlencode(query), is_shown=(first, last) == (since, until))

    last_sunday = today - timedelta(days=today.isoweekday())
    return [
        shortcut(_("Today"), 1, today),
        shortcut(_("Yesterday"), 1, today - timedelta(days=1)),
        shortcut(_("7 days"), 7, today),
        shortcut(_("Last week"), 7, last_sunday),
        shortcut(_("{count} days").format(count=USUAL_DAYS), USUAL_DAYS, today),
        shortcut(_("30 days"), 30, today),
        shortcut(_("A year"), 365, today),
    ]
