"""A column of times, as gateways and loggers write them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from app.features.ingest import dates, summer_time
from app.features.ingest.dates import DateOrder, Zone
from models import times
from models.arrays import Array
from models.times import DAY, EARLIEST, LATEST, SECOND, to_micros

Faults = dict[int, str]
"""What is wrong with some of a column's cells, by their index."""
_NUMBER = re.compile(r"[+-]?(\d{1,19}([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?", re.ASCII)
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S", 17: "%Y%m%d%H%M%S%f"}
_DOUBTFUL = {
    10: ("%Y%m%d%H", "%y%m%d%H%M"),
    12: ("%y%m%d%H%M%S", "%d%m%Y%H%M"),
    14: ("%d%m%Y%H%M%S",),
}
"""Dates without separators, by their length. The doubtful ones are also times since 1970."""
_GERMAN = {"MEZ": "CET", "MESZ": "CEST"}
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_QUARTER = 900 * SECOND  # Clocks change at whole quarters of an hour.


def _iso(cell: object) -> datetime | None:
    """Read the usual spelling quickly. Python would take `12:45.5` for half a second."""
    if isinstance(cell, str) and cell[4:14:9] == "-:" and cell[16:17] in ("", ":", "Z", "+", "-"):
        try:
            return datetime.fromisoformat(cell)
        except ValueError:
            return None
    return None


def _written(digits: str, form: str) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.strptime(digits, form)
        if moment.strftime(form).startswith(digits) and 1970 <= moment.year < 2100:
            return moment
    return None


def _from_epoch(number: float) -> int:
    """Read it as s, ms, µs or ns: only one of them gives a date from 1973 to 5138."""
    for per_second in (1, 10**3, 10**6, 10**9):
        if 1e8 <= number / per_second < 1e11:
            whole, part = divmod(number, per_second)
            return int(whole) * 10**6 + round(part * 10**6 / per_second)
    raise ValueError(
        f"{number} is not a date and time, nor a time since 1970; "
        "if it counts from a start, give start; "
        "if it is a spreadsheet's day, format it as a date"
    )


def _meant(short: str) -> set[str | None]:
    """`CET/CEST` is either of two, and so is `ET`."""
    seasons = [f"{short[0]}ST", f"{short[0]}DT"] if len(short) == 2 else short.split("/")
    return {_GERMAN.get(each, each) for each in seasons}


def _decimal_hours(cells: Sequence[object], faults: Faults) -> Faults:
    """Beside `12.5` and `12.75`, which are no times of day, `12.25` is none either."""
    dotted = [k for k, cell in enumerate(cells) if re.search(r"\s\d\d?\.\d+$", str(cell)[:40])]
    if sum(k in faults for k in dotted) <= max(len(dotted) / 10, 1):
        return {}
    return dict.fromkeys(dotted, "the hours may be decimal; write them as 12:45")


def _changing(time: object) -> str:
    return (
        f"the time '{time}' is repeated or skipped when the clocks change; "
        "give its offset, or use a timezone with no summer time"
    )


@lru_cache(1024)
def _offsets(zone: tzinfo, quarter: int) -> tuple[int, int, set[str | None]]:
    """Give the shifts from local time to UTC on the first and second pass, and the zone's names."""
    local = times.to_datetime(quarter * _QUARTER)
    both = [local.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
    first, second = (to_micros(each) - quarter * _QUARTER for each in both)
    return first, second, {each.tzname() for each in both}


class Clock:
    """Reads the times of one table or body, part after part."""

    def __init__(
        self,
        home: tzinfo | None,
        order: DateOrder | None,
        zone: Zone,
        start: int | None,
        unit: float,
    ) -> None:
        """`home` is the structure's zone, `zone` a heading's. Small numbers count from `start`."""
        self._home, self._zone, self._start, self._unit = home, zone, start, unit
        self._given, self._order, self._shown = order, order, Counter[str]()
        self._before: tuple[Array, Array, Callable[[], Sequence[Hashable]]] | None = None
        self.counted = False
        """Whether any time was counted from `start`."""

    def _learn_order(self, cells: Sequence[object]) -> None:
        """Follow most of the dates that show it, so that one slip does not turn the rest round."""
        shown = dates.shown_orders(cell for cell in cells if isinstance(cell, str))
        self._shown.update(shown)
        counts = self._shown.copy()
        for order in ("dmy", "mdy"):
            # A file may begin or end a day beyond the twelfth. Dots are seldom month first.
            is_at_end = order in shown[:1] + shown[-1:] and not (order == "mdy" and counts["."])
            if counts[order] == 1 and counts.total() > 3 and not is_at_end:
                counts[order] = 0
        dmy, mdy = counts["dmy"], counts["mdy"]
        self._order = "dmy" if dmy > 2 * mdy else "mdy" if mdy > 2 * dmy else None

    def _local(self, moment: datetime, zone: Zone = None) -> tuple[int, int]:
        """Give the time, and how much later it is if it belongs to the second pass of an hour."""
        zone, shown = zone or self._zone, (moment - _EPOCH) // _MICROSECOND
        short, region = (zone, self._home) if isinstance(zone, str) else (None, zone or self._home)
        if region is None and short is None:
            raise ValueError(
                f"the time {moment} names no zone; add Z or an offset, "
                "or set the structure's timezone"
            )
        first, second, names = _offsets(region or UTC, shown // _QUARTER)
        meant = _meant(short) if short else set()
        if short and not meant & names:
            raise ValueError(f"the zone {short} is ambiguous here; give an offset such as +02:00")
        if second < first:
            raise ValueError(_changing(moment))
        if second > first and len(meant & names) == 1:
            return shown + (first if moment.replace(tzinfo=region).tzname() in meant else second), 0
        return shown + first, second - first

    def _number(self, text: str) -> tuple[int, int]:
        number = int(text) if text.isdigit() else float(text.replace(",", "."))
        may_be_day = self._unit == SECOND and len(text) == 8 and text.isdigit()
        is_day = may_be_day and _written(text, "%Y%m%d")
        if self._start is not None and abs(number) * self._unit < 1e8 * SECOND and not is_day:
            self.counted = True
            return self._start + round(number * self._unit), 0
        digits, _, part = text.partition(".")
        if digits.startswith(("19", "20")):
            moment = len(digits) in _COMPACT and _written(digits, _COMPACT[len(digits)])
            if moment and (len(digits) == 14 or not part.strip("0")):
                return self._local(moment + timedelta(seconds=float(f"0.{part}")))
        stamp = _from_epoch(number)
        is_odd = not 10**15 <= stamp < times.now() + DAY  # Before 2001, or yet to come.
        if is_odd and any(_written(digits, form) for form in _DOUBTFUL.get(len(digits), ())):
            raise ValueError(f"{text} may be a date or a time since 1970; write it with separators")
        return stamp, 0

    def _one(self, cell: object) -> tuple[int, int]:
        if isinstance(cell, int | float) and not isinstance(cell, bool):
            if 1e9 <= cell < 1.9e9 or 1e12 <= cell < 1.9e12:  # Until 2030, like no date at all.
                return _from_epoch(cell), 0
            cell = str(cell)
        if not isinstance(cell, str):
            raise ValueError("the time is missing, or is neither text nor a number")
        if _NUMBER.fullmatch(cell):
            return self._number(cell)
        return self._local(*dates.parse(cell, self._order))

    def _passes(
        self, stamps: Array, shifts: Array, is_read: Array, series: Sequence[Hashable]
    ) -> Array:
        """Apply `summer_time.passes` within each series, after its last row of the part before."""
        last, rows = {}, defaultdict(list)
        if self._before:
            earlier, was_read, whose = self._before
            last = dict(compress(zip(whose(), earlier.tolist(), strict=True), was_read))
        for index, name in compress(enumerate(series), is_read):
            rows[name].append(index)
        found = np.zeros(len(stamps), int)
        for name, own in rows.items():
            lead = [last[name]] if name in last else []
            both = [*lead, *stamps[own]], [0] * len(lead) + [*shifts[own]]
            found[own] = summer_time.passes(*map(np.array, both))[len(lead) :]
        return found

    def read(
        self, cells: Sequence[object], series: Callable[[], Sequence[Hashable]] | None = None
    ) -> tuple[NDArray[np.int64], Faults]:
        """Give microseconds since 1970. `series` tells whose each row is, if there are several."""
        stamps, faults, shifts = [], Faults(), np.zeros(len(cells), np.int64)
        is_learnt = self._given is not None
        for index, cell in enumerate(cells):
            try:
                if moment := _iso(cell):
                    stamp, shift = (to_micros(moment), 0) if moment.tzinfo else self._local(moment)
                else:
                    if not is_learnt:
                        self._learn_order(cells)
                        is_learnt = True
                    stamp, shift = self._one(cell)
                if not EARLIEST <= stamp < LATEST:
                    raise OverflowError
            except ValueError as error:
                stamp, shift, faults[index] = 0, 0, str(error)
            except OverflowError:
                stamp, shift = 0, 0
                faults[index] = f"the time {str(cell)[:40]} is not between the years 1900 and 2200"
            stamps.append(stamp)
            if shift:
                shifts[index] = shift
        if len(faults) > 1:
            faults |= _decimal_hours(cells, faults)
        found, whose = np.array(stamps, np.int64), series or (lambda: [None] * len(stamps))
        is_read = np.ones(len(found), bool)
        is_read[list(faults)] = False
        if shifts.any():
            passes = self._passes(found, shifts, is_read, whose())
            found += shifts * (passes > 0)
            is_read &= passes >= 0
            faults |= {k: _changing(cells[k]) for k in np.flatnonzero(passes < 0).tolist()}
        self._before = found, is_read, whose
        return found, faults

    def read_one(self, cell: object) -> int:
        [stamp], faults = self.read([cell])
        if faults:
            raise ValueError(faults[0])
        return int(stamp)
