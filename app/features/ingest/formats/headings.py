"""Which of a table's headings are times, and what they say of zone, unit and order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple, cast

from app.features.ingest import dates
from app.features.ingest.clock import Clock
from app.features.ingest.dates import DateOrder, Zone
from app.features.ingest.upload import Context
from models.description import units
from models.times import DAY, HOUR, SECOND

_UNITS = {
    "s|secs?|seconds?|sek": SECOND,
    "ms|msec|milliseconds?": SECOND / 1e3,
    "[uµμ]s": 1,
    "min|minutes?": 60 * SECOND,
    "h|hrs?|hours?": HOUR,
    "d|days?": DAY,
}
_TIME = re.compile(
    r"[#_@ ]*(?P<before>(?:utc|gmt|local|elapsed|relative|unix|epoch)[ _]?)?"
    r"(?:(?P<whole>(?:date|datum)[ _/&-]*(?:and |und )?(?:time|(?:uhr)?zeit)|time[ _]?stamp"
    r"|zeitstempel)|(?P<clock>time|(?:uhr)?zeit)|(?P<date>date|datum)"
    r"|(?P<weak>ts?|index_level_0__|elapsed|seconds|epoch|utc|created[ _]at))"
    r"(?:\s*[(\[](?P<note>.*)[)\]]|(?:[ _,/]+(?:in )?|(?=utc))(?P<after>\S.*))?",
    re.I,
)
WORDS = re.compile(
    r"time|zeit|dat[eu]|\bts?(?![a-z])|elapsed|seconds|epoch|utc|created|__ind", re.I
)
"""One of these is in every heading of times."""
_AFTER = re.compile(rf"local|iso|unix|epoch|of day|[hms:]{{5,}}|{'|'.join(_UNITS)}", re.I)
_ZONE_COLUMN = re.compile(r"(?i:time[ _]?zone|zeitzone|utc[ _]?offset)|tz")
_WHOLE = re.compile(r"[\d./-]{8,}[ T]\d+:|\d{10}")
_OWN_ZONE = re.compile(r"(Z|UTC|GMT|:\d\d(\.\d+)? ?[+-]\d\d(:?\d\d)?|^[\d.]+)$")
_FORMAT = re.compile(
    r"\b(?:(?P<dmy>[dt]+\Wm+\W[yj]+)|(?P<mdy>m+\Wd+\Wy+)|(?P<ymd>[yj]+\Wm+\W[dt]+))", re.I
)
_LOWER_CASE = re.compile(r"\b([cew]es?t|mes?z|[ecmp][sd]t)\b")
_SPELT_OUT = re.compile(r"(?:[A-Z][a-z]+ ){1,3}Time")


def _zone_in(note: str) -> Zone:
    """An offset comes before a zone's name."""
    note = _LOWER_CASE.sub(lambda match: match[0].upper(), note.replace("Local Time", ""))
    note = _SPELT_OUT.sub(lambda match: "".join(word[0] for word in match[0].split()), note)
    starts = (m.start() for m in re.finditer(r"(?<![\w:-])(?:[A-Za-z]|[+−–-]\d)", note))
    named = [m for at in starts if (m := dates.ZONE.match(note, at)) and m[0] not in ("LT", "TT")]
    if named:
        return dates.zone_of(max(named, key=lambda match: bool(match["sign"])))
    return "standard time" if re.search("winter|normalzeit|standard", note, re.I) else None


@dataclass(frozen=True)
class Timing:
    columns: list[int]
    """Of the time; or of the date and of the time of day."""
    zone_column: int | None = None
    zone: Zone = None
    usual: Zone = None
    """The zone that a title gives."""
    unit: float | None = None
    """Of times that count from a start, µs."""
    order: DateOrder | None = None

    @property
    def every(self) -> list[int]:
        return self.columns + ([] if self.zone_column is None else [self.zone_column])

    def joined(self, *cells: str) -> str | None:
        """Join the cells of `every` column. A date without its time of day is not midnight."""
        parts, zone = cells[: len(self.columns)], cells[len(self.columns) :]
        if not all(parts):
            return None
        time = parts[1] if parts[1:] and _WHOLE.match(parts[1]) else " ".join(parts)
        return f"{time} {zone[0]}".strip() if zone and not _OWN_ZONE.search(time) else time

    def clock(self, context: Context) -> Clock:
        return context.clock(self.order, self.zone or self.usual, self.unit or SECOND)

    def noting(self, note: str) -> Timing:
        """Add what a heading's brackets, or a row of units, say."""
        note, form = note.strip(" _[]()"), _FORMAT.search(note)
        unit = next((size for k, size in _UNITS.items() if re.fullmatch(k, note, re.I)), None)
        return replace(
            self,
            zone=_zone_in(_FORMAT.sub("", note)) or self.zone,
            unit=unit or self.unit,
            order=cast(DateOrder, form.lastgroup) if form else self.order,
        )


class _Heading(NamedTuple):
    kind: str
    timing: Timing


@lru_cache(1024)
def _heading(column: int, cell: str) -> _Heading | None:
    if not (match := _TIME.fullmatch(cell)):
        return None
    after, timing = match["after"], Timing([column])
    if after and not (_AFTER.fullmatch(after) or dates.ZONE.fullmatch(after)):
        return None
    for note in filter(None, match.group("before", "weak", "note", "after")):
        timing = timing.noting(note)
    if units.is_unit(match["note"] or "") and not timing.unit:  # `Ts [°C]` is a temperature.
        return None
    return _Heading(next(k for k in ("whole", "clock", "date", "weak") if match[k]), timing)


def of(cell: str) -> Timing | None:
    """Give what a heading says of its times, if it can be no sensor's."""
    found = _heading(0, cell) if len(cell) < 80 else None
    return found.timing if found and found.kind != "weak" else None


def is_time(cell: str) -> bool:
    return bool(of(cell) or _ZONE_COLUMN.fullmatch(cell))


def _surest(found: list[_Heading]) -> Timing:
    """A zoned time comes before a local one, and that before one that counts from a start."""
    days, clocks = ([e.timing for e in found if e.kind == kind] for kind in ("date", "clock"))
    options = [each for each in found if each.kind != "clock" or not days]
    for day in days:
        if clocks:  # A date goes with the time of day of its own zone.
            own = min(clocks, key=lambda clock: (clock.zone != day.zone, bool(clock.unit)))
            both = replace(day, columns=day.columns + own.columns, zone=own.zone or day.zone)
            options.append(_Heading("whole", both))

    def rank(each: _Heading) -> tuple[bool, ...]:
        is_counted, is_local = each.timing.unit is not None, each.timing.zone is None
        return each.kind == "weak", is_counted, each.kind == "date", is_local, each.kind != "whole"

    return min(options, key=rank).timing


def timings(cells: Sequence[str]) -> list[Timing]:
    """Find the surest of the time columns; or several, if each group of sensors has its own."""
    found = {k: e for k, cell in enumerate(cells) if len(cell) < 80 and (e := _heading(k, cell))}
    if not found:
        return []
    zone = next((k for k, cell in enumerate(cells) if _ZONE_COLUMN.fullmatch(cell)), None)
    strong = [k for k, each in found.items() if each.kind != "weak"]
    runs = [
        [found[k] for _, k in run] for _, run in groupby(enumerate(strong), lambda p: p[1] - p[0])
    ]
    kinds = [{each.kind for each in run} for run in runs]
    is_split = {"date"} in kinds and {"clock"} in kinds
    is_grouped = len(runs) > 1 and not is_split and not {0, len(cells) - 1} <= {*strong}
    chosen = map(_surest, runs if is_grouped else [list(found.values())])
    return [replace(each, zone_column=zone) for each in chosen]
