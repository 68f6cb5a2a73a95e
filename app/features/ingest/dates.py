"""One date and time, as people and loggers spell it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

from dateutil import parser

GivenOrder = Literal["dmy", "mdy"]
DateOrder = Literal[GivenOrder, "ymd"]
Zone = tzinfo | str | None
"""Text is an abbreviation such as `CET`, which only a known zone can give a meaning."""

_OFFSET = r"(?P<sign>[+−–-])\s?(?P<hours>\d\d?(?:\.[57]\d?)?)[:.]?(?P<minutes>\d\d)?"
_REGION = r"(?:Africa|America|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific|US)/[\w/+-]+"
ZONE = re.compile(
    rf"(?:(?i:UTC|GMT)\s?)?{_OFFSET}(?!\d)|(?P<region>{_REGION})|(?P<utc>(?i:UTC|GMT|Zulu|Z))(?![A-Za-z])"
    r"|(?P<short>[A-Z]{1,3}[TZ](?:/[A-Z]{1,3}[TZ])?)(?![A-Za-z])"
)
_CLOCK = re.compile(
    r"(?:(?<![\d:.])(?=\d\d?(?:[:h]\d|\s?[ap]\.?m))|(?<=[\d,]\s)(?=\d\d?\.\d\d(?:\.\d\d)?(?!\d))"
    r"|(?<=T)(?=\d\d\.\d\d\.))"
    r"(?P<hour>\d\d?)(?:(?P<mark>[:.h])(?P<minute>\d\d?)(?:(?P=mark)(?P<second>\d\d?)"
    r"(?:[.,:](?P<part>\d+))?)?)?"
    r"(?![\d.,:]?\d)\s?(?:(?P<half>[ap])\.?m\.?|Uhr)?\s*",
    re.I,
)
_USUAL = re.compile(r"([\d./-]{8,10}) ((?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?)", re.ASCII)
"""This spelling is spared the general search."""
_BASIC = re.compile(r"(\d{4}-\d\d-\d\d|\d{8})[T _-](\d\d|\d{4}|\d{6}([.,]\d+)?)(Z|[+-][\d:]+)?")
_WEEKDAY = r"(?:(?:Mo|Tu|We|Th|Fr|Sa|Su|Di|Mi|Do|So)[a-z]*\.?,?\s+)?"
_YEAR_FIRST = re.compile(rf"{_WEEKDAY}(\d{{4}})([./-]|)(\d\d?)\2(\d\d?)", re.I)
_YEAR_LAST = re.compile(rf"{_WEEKDAY}(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{{4}}|\d\d)(?![\d:]|\.\d)", re.I)
_FILLERS = datetime(2000, 1, 1), datetime(2004, 3, 3)


def zone_of(match: re.Match[str]) -> tzinfo | str:
    """Read a match of `ZONE`."""
    if match["sign"]:
        offset = timedelta(hours=float(match["hours"]), minutes=int(match["minutes"] or 0))
        return timezone(offset if match["sign"] == "+" else -offset)
    try:
        return ZoneInfo(match["region"]) if match["region"] else match["short"] or UTC
    except KeyError, OSError:
        raise ValueError(f"there is no zone {match['region']}") from None


def _may_begin_with_year(match: re.Match[str]) -> bool:
    """`26-05-16` is likelier this year's than 2016's."""
    first, last = int(match[1]), int(match[4])
    return match[2] != "." and len(match[4]) == 2 and 0 < last < first <= date.today().year % 100


def shown_orders(texts: Iterable[str]) -> list[str]:
    """For each date that ends in its year, give `dmy` or `mdy` if it shows that; else its mark."""

    def shown(match: re.Match[str]) -> str:
        is_day = int(match[1]) > 12, int(match[3]) > 12
        if is_day[0] == is_day[1] or _may_begin_with_year(match):
            return match[2]
        return "dmy" if is_day[0] else "mdy"

    return [shown(match) for match in map(_YEAR_LAST.match, texts) if match]


def _year_last(match: re.Match[str], order: DateOrder | None) -> date:
    first, second, last = int(match[1]), int(match[3]), int(match[4])
    is_doubtful = max(first, second) <= 12 and first != second and match[2] != "."
    if order is None and (is_doubtful or _may_begin_with_year(match)):
        raise ValueError(
            f"the date {match[0]!r} may be day first or month first, or begin with its year; "
            "add date_order=dmy or date_order=mdy, or write it as 2026-05-16"
        )
    order = order or ("mdy" if second > 12 and match[2] != "." else "dmy")
    parts = dict(zip(order, (first, second, last), strict=True))
    century = 0 if parts["y"] >= 100 else 2000 if parts["y"] < 70 else 1900
    try:
        return date(century + parts["y"], parts["m"], parts["d"])
    except ValueError:
        raise ValueError(f"{match[0]!r} is not a date in the order {order}") from None


@lru_cache(256)
def _day(text: str, order: DateOrder | None) -> date | None:
    if match := _YEAR_LAST.fullmatch(text):
        return _year_last(match, order)
    with suppress(ValueError, ArithmeticError):
        if (match := _YEAR_FIRST.fullmatch(text)) and (match[2] or len(text) == 8):
            return date(int(match[1]), int(match[3]), int(match[4]))
        if re.search("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text, re.I):
            # dateutil fills in what is missing, so a complete date is one that no filler changes.
            one, other = (parser.parse(text, default=each, ignoretz=True) for each in _FILLERS)
            return one.date() if one == other and not (one.hour or one.minute) else None
    return None


def _time_of_day(clock: re.Match[str]) -> timedelta | None:
    hour, minute, second = (int(clock[name] or 0) for name in ("hour", "minute", "second"))
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] in "pP")
    micros = int(f"{clock['part'] or '':0<6}"[:6])
    elapsed = timedelta(hours=hour, minutes=minute, seconds=second, microseconds=micros)
    return elapsed if minute < 60 and second < 60 and elapsed <= timedelta(1) else None


def parse(text: str, order: DateOrder | None) -> tuple[datetime, Zone]:
    """Give what the clock showed, and its zone if it says. A `ValueError` tells what is wrong."""
    text, zone, elapsed = text[:100], None, None
    if (usual := _USUAL.fullmatch(text)) and (day := _day(usual[1], order)):
        return datetime.combine(day, time.fromisoformat(usual[2])), None
    with suppress(ValueError):
        if _BASIC.fullmatch(text):
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=None), moment.tzinfo
    rest = text
    if clock := _CLOCK.search(text):
        after = text[clock.end() :]
        if named := ZONE.match(after):
            zone, after = zone_of(named), re.sub(r"^\s*[(\[].*[)\]]$", "", after[named.end() :])
        rest = re.sub(r"(?:\s+at|(?<=\d)T|[\s,_-])+$", "", text[: clock.start()]) + " " + after
        elapsed = _time_of_day(clock)
    day = _day(rest.strip(), order)
    if day is None or (clock and elapsed is None):
        raise ValueError(f"{text!r} is not a date and time such as 2026-05-16T12:00:00Z")
    return datetime(day.year, day.month, day.day) + (elapsed or timedelta()), zone
