"""When a photo was taken, and of which sample, from its path or its EXIF data. Needs no Django."""

import io
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from estimators.errors import BadInput

EARLIEST_YEAR = 1990
"""A clock that was never set shows an earlier year."""
MOST_AHEAD = timedelta(minutes=2)
"""A sender's clock may be this far ahead of the server's."""
MOST_CORRECTION_S = 1e10
"""Three centuries, which is more than any clock is off by."""

_YEARS_OF_ANY_CLOCK = range(1000, 9000)
"""Beyond these, a correction could leave the calendar."""

# What each field of a path pattern matches.
_TIME_FIELDS = {
    "%Y": r"\d{4}",
    "%f": r"\d{1,6}",
    "%j": r"\d{3}",
    "%z": r"Z|[-+]\d\d:?\d\d",
    "%y": r"\d\d",
    "%m": r"\d\d",
    "%d": r"\d\d",
    "%H": r"\d\d",
    "%M": r"\d\d",
    "%S": r"\d\d",
}
_OTHER_FIELDS = {"**": ".*", "*": "[^/]*", "{sample}": "(?P<sample>[^/]+?)", "%%": "%"}
_ANY_FIELD = re.compile(r"(%.|\*\*?|\{[^}]*\})")
_MOST_FIELDS = 29

# EXIF's tags.
_EXIF_DIRECTORY = 0x8769
_DATE_TIME_ORIGINAL = 0x9003
_SUBSEC_TIME_ORIGINAL = 0x9291
_OFFSET_TIME_ORIGINAL = 0x9011


class ClocksChanged(BadInput):
    """A local time that came twice, because the clocks went back."""


def in_utc(time: datetime, zone: tzinfo, fold: int | None = None) -> datetime:
    """Convert a time that no correction will follow, as `stated_in_utc` does. Check its year."""
    if not EARLIEST_YEAR <= time.year <= datetime.now(UTC).year + 1:
        raise _wrong_year(time)
    return stated_in_utc(time, zone, fold)


def stated_in_utc(time: datetime, zone: tzinfo, fold: int | None = None) -> datetime:
    """Convert what a clock showed, however wrong. A time without an offset is local to `zone`.

    For a local time that came twice, `fold` is 0 for the first and 1 for the second.
    """
    if time.year not in _YEARS_OF_ANY_CLOCK:
        raise _wrong_year(time)
    if time.tzinfo is not None:
        return time.astimezone(UTC)

    # These differ only around a change of the clocks.
    first = time.replace(tzinfo=zone, fold=0).astimezone(UTC)
    second = time.replace(tzinfo=zone, fold=1).astimezone(UTC)
    if first > second:
        raise BadInput(f"The clocks in {zone} changed, and skipped {time:%Y-%m-%d %H:%M}.")
    if first < second and fold is None:
        raise ClocksChanged(
            f"The clocks in {zone} changed, and showed {time:%Y-%m-%d %H:%M} twice. "
            "Give the time with its offset, such as +02:00."
        )
    return second if fold else first


def is_possible(captured_at: datetime, now: datetime) -> bool:
    """Tell whether a photo that exists now can have been taken then."""
    return captured_at.year >= EARLIEST_YEAR and captured_at <= now + MOST_AHEAD


def check_capture_time(captured_at: datetime, now: datetime) -> None:
    """Raise `BadInput` for an impossible time. It must be in UTC, and corrected already."""
    if is_possible(captured_at, now):
        return
    if captured_at < now:
        raise _wrong_year(captured_at)
    raise BadInput(
        f"The time {captured_at:%Y-%m-%d %H:%M} UTC is in the future: it is now "
        f"{now:%Y-%m-%d %H:%M} UTC. Check the clock, and its time zone."
    )


def not_after_now(noon: datetime, now: datetime) -> datetime:
    """Give the time of a photo of which only the day is known: noon, or now if that is to come."""
    has_day_begun = noon - timedelta(hours=12) <= now
    return min(noon, now) if has_day_begun else noon


def _wrong_year(time: datetime) -> BadInput:
    return BadInput(f"The time is in the year {time.year}. Check the clock.")


@dataclass(frozen=True)
class SampleAndTime:
    """What a path or a list says about a photo. Either may be missing."""

    sample: str = ""
    time: datetime | None = None


class PathPattern:
    """A pattern such as `%Y/%m/%d/{sample}_%H%M%S*`: strftime's codes, `{sample}`, `*` and `**`.

    It is held against the end of a path, whose suffix it may leave out.
    """

    def __init__(self, pattern: str) -> None:
        # Literal texts and fields take turns, with a text at each end.
        parts = _ANY_FIELD.split(pattern.replace("\\", "/"))
        fields = parts[1::2]
        _check_fields(fields)
        self._time_fields = [field for field in fields if field in _TIME_FIELDS]
        self.has_date = bool(self._time_fields)
        self.has_clock = "%H" in fields and "%M" in fields
        self._regex = _regex_of(parts)

    def read(self, path: str) -> SampleAndTime:
        """Read what the path says. Raises `BadInput` if it does not fit."""
        without_suffix = re.sub(r"\.[A-Za-z]+$", "", path)
        match = self._regex.fullmatch(without_suffix) or self._regex.fullmatch(path)
        if match is None:
            raise BadInput("Its path does not fit the pattern.")
        sample = match.groupdict().get("sample") or ""
        if not self.has_date:
            return SampleAndTime(sample)

        # A field may come twice, as in a folder and in a name. The later one counts.
        texts = {field: match[f"time{index}"] for index, field in enumerate(self._time_fields)}
        try:
            time = datetime.strptime(" ".join(texts.values()), " ".join(texts))  # noqa: DTZ007
        except ValueError:
            raise BadInput("Its path gives no possible time.") from None
        return SampleAndTime(sample, time)


def _check_fields(fields: list[str]) -> None:
    known = [*_TIME_FIELDS, *_OTHER_FIELDS]
    for field in fields:
        if field not in known:
            raise BadInput(f"The pattern has '{field}'. It may have {' '.join(known)}.")
    if fields.count("{sample}") > 1 or len(fields) > _MOST_FIELDS:
        raise BadInput(
            f"A pattern has {{sample}} at most once, and at most {_MOST_FIELDS} other fields."
        )
    has_time = any(field in _TIME_FIELDS for field in fields)
    has_year = "%Y" in fields or "%y" in fields
    has_day = "%j" in fields or ("%m" in fields and "%d" in fields)
    if has_time and not (has_year and has_day):
        raise BadInput("A pattern with a time needs the year, the month and the day.")


def _regex_of(parts: list[str]) -> re.Pattern[str]:
    """Compile a pattern's parts. Its time fields become the groups time0, time1 and so on."""
    regex = "(?:.*/)?"
    time_groups = 0
    for part in parts:
        if part in _TIME_FIELDS:
            regex += f"(?P<time{time_groups}>{_TIME_FIELDS[part]})"
            time_groups += 1
        elif part in _OTHER_FIELDS:
            regex += _OTHER_FIELDS[part]
        else:
            regex += re.escape(part)
    return re.compile(regex, re.IGNORECASE)


def exif_time(data: bytes) -> datetime | None:
    """Read when the image was taken, with an offset if the camera wrote one."""
    import PIL.Image

    try:
        with PIL.Image.open(io.BytesIO(data)) as picture:
            directory = picture.getexif().get_ifd(_EXIF_DIRECTORY)
        tags = {tag: str(text).strip("\0 ") for tag, text in directory.items()}
        date_and_clock = tags[_DATE_TIME_ORIGINAL].replace(":", "-", 2)  # EXIF has 2027:03:31.
        fraction = tags.get(_SUBSEC_TIME_ORIGINAL) or "0"
        offset = tags.get(_OFFSET_TIME_ORIGINAL, "").strip(" :")
        return datetime.fromisoformat(f"{date_and_clock}.{fraction}{offset}")
    except (OSError, ValueError, KeyError, SyntaxError):
        return None
