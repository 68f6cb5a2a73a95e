"""Which of a table's headings are times, and what they say of zone, unit and order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from app.ingest import dates
from app.ingest.clock import Clock
from app.ingest.dates import DateOrder, Zone
from app.ingest.upload import Context
from app.times import DAY, HOUR, SECOND

_UNITS = {
    "s|secs?|seconds?|sek": SECOND,
    "ms|msec|milliseconds?": SECOND / 1e3,
    "[uµμ]s": 1,
    "min|minutes?": 60 * SECOND,
    "h|hrs?|hours?": HOUR,
    "d|days?": DAY,
}
_TIME = re.compile(
    r"[#_ ]*(?P<before>(?:utc|gmt|local|elapsed|relative|unix|epoch)[ _]?)?"
    r"(?:(?P<whole>(?:date|datum)[ _/&-]*(?:and |und )?(?:time|(?:uhr)?zeit)|time[ _]?stamp|ts"
    r"|zeitstempel)|(?P<clock>time|(?:uhr)?zeit)|(?P<date>date|datum)"
    r"|(?P<weak>t|elapsed|seconds|epoch|utc|created[ _]at))"
    r"(?:\s*[(\[](?P<note>.*)[)\]]|(?:[ _,/]+(?:in )?|(?=utc))(?P<after>\S.*))?",
    re.I,
)
WORDS = re.compile(r"time|zeit|dat[eu]|\bts?(?![a-z])|elapsed|seconds|epoch|utc|created", re.I)
"""One of these is in every heading of times."""
_AFTER = re.compile(rf"local|iso|unix|epoch|{'|'.join(_UNITS)}", re.I)
_ZONE_COLUMN = re.compile(r"time[ _]?zone|zeitzone|tz|utc[ _]?offset", re.I)
_FORMAT = re.compile(r"\b(?:(?P<dmy>[dt]+\Wm+)|m+\Wd+)\W[yj]+", re.I)


@dataclass(frozen=True)
class Timing:
    columns: list[int]
    """Whose cells make a time together: perhaps a date, a time of day and a zone."""
    zone: Zone = None
    unit: float | None = None
    """Of times that count from a start, µs."""
    order: DateOrder | None = None

    def clock(self, context: Context) -> Clock:
        return context.clock(self.order, self.zone, self.unit or SECOND)

    def noting(self, note: str) -> "Timing":
        """With what a heading's brackets, or a row of units, add."""
        note = note.strip(" _[]()")
        starts = (m.start() for m in re.finditer(r"(?<![\w:-])(?:[A-Za-z]|[+−-]\d)", note))
        named = next(filter(None, (dates.ZONE.match(note, start) for start in starts)), None)
        form = _FORMAT.search(note)
        unit = next((size for k, size in _UNITS.items() if re.fullmatch(k, note, re.I)), None)
        return replace(
            self,
            zone=dates.zone_of(named) if named else self.zone,
            unit=unit or self.unit,
            order=("dmy" if form["dmy"] else "mdy") if form else self.order,
        )


class _Heading(NamedTuple):
    kind: str
    text: str
    timing: Timing


@lru_cache(1024)
def _heading(column: int, cell: str) -> _Heading | None:
    match = _TIME.fullmatch(cell)
    after = match and match["after"]
    if not match or (after and not (_AFTER.fullmatch(after) or dates.ZONE.fullmatch(after))):
        return None
    kind = next(name for name in ("whole", "clock", "date", "weak") if match[name])
    timing = Timing([column])
    for note in filter(None, match.group("before", "weak", "note", "after")):
        timing = timing.noting(note) if note not in ("T", "t") else timing
    return _Heading(kind, cell.casefold(), timing)


def is_time(cell: str) -> bool:
    """Whether a heading is no sensor's, however many there are of its kind."""
    found = len(cell) < 80 and _heading(0, cell)
    return bool(found and found.kind != "weak") or bool(_ZONE_COLUMN.fullmatch(cell))


def timings(cells: Sequence[str]) -> list[Timing]:
    """The surest of the time columns. Several, if each group of sensors has its own."""
    found = [each for k, cell in enumerate(cells) if len(cell) < 80 and (each := _heading(k, cell))]
    if not found:
        return []
    days = [each for each in found if each.kind == "date"]

    def rank(each: _Heading) -> tuple[bool, ...]:
        timing = each.timing
        is_counted, is_local = timing.unit is not None and len(found) > 1, timing.zone is None
        return each.kind == "weak", is_counted, each.kind == "date", is_local, each.kind != "whole"

    best = min(found, key=rank)
    chosen = [each.timing for each in found if each.text == best.text]
    zones = [k for k, cell in enumerate(cells) if _ZONE_COLUMN.fullmatch(cell)][:1]
    if best.kind == "clock" and days:
        days = sorted(days, key=lambda day: day.timing.zone != best.timing.zone)
        return [
            Timing(day.columns + own.columns + zones, own.zone or day.zone, order=day.order)
            for day, own in zip((each.timing for each in days), chosen, strict=False)
        ]
    return [replace(each, columns=each.columns + zones) for each in chosen]
