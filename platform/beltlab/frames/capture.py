"""When a photo was taken, and of which sample, from its path or its EXIF data. Needs no Django."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from estimators.errors import BadInput

_CODES = {
    **{"%Y": r"\d{4}", "%f": r"\d{1,6}", "%j": r"\d{3}", "%z": r"Z|[-+]\d\d:?\d\d"},
    **dict.fromkeys(("%y", "%m", "%d", "%H", "%M", "%S"), r"\d\d"),
}
_WILD = {"**": ".*", "*": "[^/]*", "{sample}": "(?P<sample>[^/]+?)", "%%": "%"}
_EXIF, _TAKEN, _FRACTION, _OFFSET = 0x8769, 0x9003, 0x9291, 0x9011


class ClocksChanged(BadInput):
    """A local time that came twice, because the clocks went back."""


def in_utc(time: datetime, zone: tzinfo, fold: int | None = None) -> datetime:
    """A time without an offset is local. `fold` is 0 or 1 for the first or second time round."""
    if not 1990 <= time.year <= datetime.now(UTC).year + 1:
        raise BadInput(f"The time is in the year {time.year}. Check the clock.")
    if time.tzinfo is None:
        first, second = (time.replace(tzinfo=zone, fold=n).astimezone(UTC) for n in (0, 1))
        if first > second:
            raise BadInput(f"The clocks in {zone} changed, and skipped {time:%Y-%m-%d %H:%M}.")
        if first < second and fold is None:
            raise ClocksChanged(
                f"The clocks in {zone} changed, and showed {time:%Y-%m-%d %H:%M} twice. "
                "Give the time with its offset, such as +02:00."
            )
        return second if fold else first
    return time.astimezone(UTC)


@dataclass(frozen=True)
class Named:
    sample: str
    time: datetime | None


class PathPattern:
    """Such as `%Y/%m/%d/{sample}_%H%M%S*`: strftime's codes, `{sample}`, `*` and `**`.

    It is held against the end of a path, whose suffix it may leave out.
    """

    def __init__(self, pattern: str) -> None:
        parts = re.split(r"(%.|\*\*?|\{[^}]*\})", pattern.replace("\\", "/"))
        if unknown := [part for part in parts[1::2] if part not in _CODES | _WILD]:
            known = " ".join(_CODES | _WILD)
            raise BadInput(f"The pattern has '{unknown[0]}'. It may have {known}.")
        if parts.count("{sample}") > 1 or len(parts) > 60:
            raise BadInput("A pattern has {sample} at most once, and at most 29 other fields.")
        self._codes = [part for part in parts[1::2] if part in _CODES]
        codes = set(self._codes)
        if codes and not (codes & {"%Y", "%y"} and ("%j" in codes or codes >= {"%m", "%d"})):
            raise BadInput("A pattern with a time needs the year, the month and the day.")
        self.has_date, self.has_clock = bool(codes), codes >= {"%H", "%M"}
        numbers = iter(range(len(parts)))
        pieces = (
            f"(?P<t{next(numbers)}>{_CODES[p]})" if p in _CODES else _WILD.get(p) or re.escape(p)
            for p in parts
        )
        self._regex = re.compile(rf"(?:.*/)?{''.join(pieces)}", re.IGNORECASE)

    def read(self, path: str) -> Named:
        stem = re.sub(r"\.[A-Za-z]+$", "", path)
        if (found := self._regex.fullmatch(stem) or self._regex.fullmatch(path)) is None:
            raise BadInput("Its path does not fit the pattern.")
        given = {code: found[f"t{index}"] for index, code in enumerate(self._codes)}
        try:
            time = datetime.strptime(" ".join(given.values()), " ".join(given))  # noqa: DTZ007
        except ValueError:
            raise BadInput("Its path gives no possible time.") from None
        return Named(found.groupdict().get("sample") or "", time if given else None)


def exif_time(data: bytes) -> datetime | None:
    """With an offset, if the camera wrote one."""
    import PIL.Image

    with (
        suppress(OSError, ValueError, KeyError, SyntaxError),
        PIL.Image.open(io.BytesIO(data)) as picture,
    ):
        tags = {
            tag: str(text).strip("\0 ") for tag, text in picture.getexif().get_ifd(_EXIF).items()
        }
        fraction, offset = tags.get(_FRACTION) or "0", tags.get(_OFFSET, "").strip(" :")
        return datetime.fromisoformat(f"{tags[_TAKEN].replace(':', '-', 2)}.{fraction}{offset}")
    return None
