"""Times as gateways and loggers write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Literal

from dateutil import parser, tz

from app.problems import Invalid
from app.times import EARLIEST, HOUR, LATEST, to_micros

DateOrder = Literal["dmy", "mdy"]

_EPOCH_NUMBER = re.compile(r"\d{9,19}(\.\d+)?")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2}")
_END_OF_DAY = re.compile(r"(?<=[ T])24(?=:00(:00)?(\.0+)?(Z|[+-].*)?$)")
_ZONE_WITH_OFFSET = re.compile(r"(?:UTC|GMT)(?=[+-]\d)")
_FULL_DATE = re.compile(r"(\d\d)[./-](\d\d)[./-](\d{4})\b")
_FILLERS = datetime(2000, 1, 1), datetime(2004, 3, 3)


def _from_epoch(number: float) -> int:
    """In s, ms, µs or ns: only one of them gives a date from 1973 to 5138."""
    for per_second in (1, 10**3, 10**6, 10**9):
        if 1e8 <= number / per_second < 1e11:
            whole, part = divmod(number, per_second)
            return int(whole) * 10**6 + round(part * 10**6 / per_second)
    raise ValueError(f"{number} is not a time since 1970")


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name is not None:
        raise ValueError(f"the zone {name} is ambiguous; give an offset such as +02:00")
    return None if offset is None else tz.tzoffset(None, offset)


@dataclass
class Clock:
    """Reads the times of one body or file, in order."""

    zone: tzinfo | None
    order: DateOrder | None = None
    _previous: int | None = None

    def learn_order(self, texts: Iterable[str]) -> None:
        """Tell day from month by the first date that shows it. Dates with dots are day first."""
        doubtful = None
        for match in filter(None, map(_DAY_AND_MONTH.match, () if self.order else texts)):
            first, second = int(match[1]), int(match[3])
            if first > 12 or second > 12 or match[2] == ".":
                self.order = "mdy" if second > 12 else "dmy"
                return
            if first != second:
                doubtful = doubtful or match.string
        if doubtful:
            raise Invalid(
                f"the date in {doubtful!r} may be day first or month first; "
                "add date_order=dmy or date_order=mdy"
            )

    def read(self, time: object) -> int:
        """Microseconds since 1970, or a `ValueError` that says what is wrong."""
        if isinstance(time, str):
            micros = self._from_text(time)
        elif isinstance(time, int | float) and abs(time) < 1e21:
            micros = _from_epoch(time)
        else:
            raise ValueError("the time is missing, or is neither text nor a number")
        if not EARLIEST <= micros < LATEST:
            raise ValueError(f"the time {time} is not between the years 1900 and 2200")
        self._previous = micros
        return micros

    def _from_text(self, text: str) -> int:
        if number := _EPOCH_NUMBER.fullmatch(text):
            return _from_epoch(float(text) if number[1] else int(text))
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = self._from_other_spelling(text)
        return self._local(moment, text) if moment.tzinfo is None else to_micros(moment)

    def _local(self, moment: datetime, text: str) -> int:
        """In the hour that repeats in autumn, the row before tells which pass it is."""
        if self.zone is None:
            raise ValueError(
                f"the time {text!r} names no zone; add Z or an offset, "
                "or set the structure's timezone"
            )
        first, second = (to_micros(moment.replace(tzinfo=self.zone, fold=fold)) for fold in (0, 1))
        previous = self._previous
        if first == second:
            return first
        if first < second and previous is not None and first - HOUR <= previous < second:
            return first if previous < first else second
        raise ValueError(
            f"the time {text!r} is repeated or skipped when the clocks change in {self.zone}; "
            "give its offset, or use a timezone with no summer time"
        )

    def _from_other_spelling(self, text: str) -> datetime:
        if date := _FULL_DATE.match(text):  # Common enough to spare it the general parser.
            day, month = (date[1], date[2]) if self.order == "dmy" else (date[2], date[1])
            with suppress(ValueError):
                return datetime.fromisoformat(f"{date[3]}-{month}-{day}{text[date.end() :]}")
        plain, next_day = _END_OF_DAY.subn("00", _ZONE_WITH_OFFSET.sub("", text[:100]))
        day_first = self.order == "dmy" and _DAY_AND_MONTH.match(text) is not None
        with suppress(parser.ParserError, ArithmeticError):
            # dateutil fills in what is missing, so a complete date is one that no filler changes.
            one, other = (
                parser.parse(plain, default=filler, dayfirst=day_first, tzinfos=_zone)
                for filler in _FILLERS
            )
            if one == other:
                return one + timedelta(days=next_day)
        raise ValueError(f"{text[:100]!r} is not a date and time such as 2026-05-16T12:00:00Z")
