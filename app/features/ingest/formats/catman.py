"""HBM catman's text export. Each channel has a start `T0`, by the computer's clock, and a `dt`."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from app.features.ingest.clock import Faults
from app.features.ingest.formats import tables
from app.features.ingest.formats.headings import Timing
from app.features.ingest.formats.layouts import HEADER_ROWS, Group, Layout
from app.features.ingest.formats.tables import Row, Series, Table
from app.features.ingest.numerals import Numerals
from app.features.ingest.upload import Context, Upload, require_few
from app.problems import Invalid
from models.description.labels import Label
from models.times import SECOND

_MARK = "HBM_CATMAN"
_STEP = re.compile(r"dt\s*=\s*([\d.,]+(?:e[+-]?\d)?)\s*(ms|s|[µμu]s)?", re.I)
_TIME = re.compile("zeit|time|temps|tempo|tiempo", re.I)
_SECONDS = re.compile(r"-?\d{1,9}(?:[.,](\d*))?(?:[eE]([+-]?\d\d?))?")
# Rows that settle a new count, and that show one row to have slipped from the old. By judgement:
# more are surer, and cost more at each row that does not fit.
_LOOK_AHEAD, _WITNESSES = 1000, 20
_Shown = tuple[float, float] | None


def separator(head: list[str]) -> str | None:
    """Give none if these are not the first lines of a catman file."""
    if not any(line.lstrip('"').startswith(_MARK) for line in head[:1]):
        return None
    stated = (re.match(r"SEPARATOR:\s*(\d{1,3})", line) for line in head)
    return next((chr(int(match[1])) for match in stated if match), "\t")


def _step(cell: str) -> float | None:
    """Read `dt` in seconds. A rate such as 300 Hz has no exact one in decimals."""
    match = _STEP.fullmatch(cell)
    unit = match and {"ms": 1e-3, "s": 1, "": 1}.get((match[2] or "").lower(), 1e-6)
    step = match and unit and float(match[1].replace(",", ".")) * unit
    if not step:
        return None
    rate = round(1 / step)
    return 1 / rate if abs(rate * step - 1) < 2e-4 else step


def _shown(cell: str) -> _Shown:
    """Give the least and the most that a rounded time can stand for."""
    match = _SECONDS.fullmatch(cell.strip())
    if not match or abs(time := float(match[0].replace(",", "."))) > 1e9:
        return None
    half = 0.500001 * 10.0 ** (int(match[2] or 0) - len(match[1] or ""))
    return time - half, time + half


@dataclass
class _Sampling:
    """A row's time is its count of steps, wherever the rounded time column agrees with that."""

    origin: int
    step: float | None
    column: int | None
    zero: float
    """The line at which the time is, or would be, 0."""
    blanks: list[int]
    """The numbers of the empty lines, which do not count."""

    def _fits(self, line: int, shown: _Shown) -> bool:
        return bool(self.step and shown and shown[0] <= (line - self.zero) * self.step <= shown[1])

    def _goes_on(self, rows: list[tuple[int, _Shown]]) -> bool:
        return sum(self._fits(*each) for each in rows) >= max(len(rows) - 1, 1)

    def _recount(self, rows: list[tuple[int, _Shown]]) -> None:
        """After rows went missing, take the count that the most of the next rows agree with."""
        assert self.step is not None
        low, high = -math.inf, math.inf
        for line, shown in rows:
            if shown:
                least, most = line - shown[1] / self.step, line - shown[0] / self.step
                if math.ceil(max(low, least)) > min(high, most):
                    break
                low, high = max(low, least), min(high, most)
        if math.isfinite(high):
            self.zero = math.floor(high)

    def __call__(self, rows: list[Row], series: Series) -> tuple[NDArray[np.int64], Faults]:
        faults, step = Faults(), self.step or 0
        lines = np.array([line for line, _ in rows])
        lines -= np.searchsorted(self.blanks, lines)
        seconds, timed = (lines - self.zero) * step, []
        if self.column is not None:
            shown_times = (_shown(row[self.column]) for _, row in rows)
            timed = list(zip(lines.tolist(), shown_times, strict=True))
        for index, (line, shown) in enumerate(timed):
            fits = self._fits(line, shown)
            is_slip = not fits and self._goes_on(timed[index + 1 : index + _WITNESSES])
            if shown is None or is_slip:
                faults[index] = f"{rows[index][1][self.column or 0][:40]!r} is not this row's time"
                continue
            if step and not fits:
                self._recount(timed[index : index + _LOOK_AHEAD])
                fits = self._fits(line, shown)
            seconds[index] = (line - self.zero) * step if fits else sum(shown) / 2
        return self.origin + np.round(seconds * SECOND).astype(np.int64), faults


def _origin(cell: str, context: Context) -> int:
    try:
        return context.clock().read_one(cell.partition("=")[2].strip())
    except ValueError as error:
        if context.hints.start is None:
            raise Invalid(f"T0: {error}; or give start") from None
        context.tally.used.add("start")
        return context.hints.start


def read(runs: Iterator[list[Row]], context: Context) -> Iterator[Upload]:
    """Read the file's header, the channels' header and the data, which empty rows divide."""
    rows = tables.head_of(runs, [], HEADER_ROWS)
    head = [[cell.strip() for cell in row] for _, row in rows[:HEADER_ROWS]]
    texts = ["".join(row) for row in head]
    try:
        counts = next(k for k, text in enumerate(texts) if re.match("CHANNELS|SEPARATOR", text))
        zeros = next(k for k, text in enumerate(texts) if re.match(r"T0\s*=", text))
        first, data = texts.index("", counts) + 1, texts.index("", zeros) + 1
    except StopIteration, ValueError:
        raise Invalid("a catman file needs its full header, with T0") from None
    names, stated = head[first : first + 2]
    require_few(len(names), context.structure)
    steps = next((head[k] for k, text in enumerate(texts) if re.match(r"dt\s*=", text)), [])
    stated, starts, steps = (row + [""] * len(names) for row in (stated, head[zeros], steps))
    clocks = [k for k, name in enumerate(names) if stated[k] == "s" and _TIME.match(name)]
    groups: dict[tuple[int | None, str, str], dict[int, Label]] = {}
    for column, name in enumerate(names):
        if name and column not in clocks:
            # Its time channel has its rate, and stands on the side where the file has them.
            alike = [k for k in clocks if steps[k] == steps[column]]
            alike.sort(key=lambda k: ((k < column) != (clocks[0] == 0), abs(k - column)))
            clock = alike[0] if alike else None
            if clock is None and not _step(steps[column]):
                raise Invalid(f"the catman channel {name!r} has neither a time channel nor a dt")
            key = clock, starts[column if clock is None else clock], steps[column]
            groups.setdefault(key, {})[column] = Label(name, stated[column])
    zero, blanks = rows[data][0] if len(rows) > data else 0, list[int]()
    timers = [_Sampling(_origin(t0, context), _step(dt), k, zero, blanks) for k, t0, dt in groups]
    own = [Group(Timing([] if key[0] is None else [key[0]]), each) for key, each in groups.items()]
    numerals = Numerals(None, ungrouped=True)
    table = Table(Layout(data, names, own), context, numerals, timers)
    for run in chain([rows[data:]], runs):
        joined = next((k for k, (_, row) in enumerate(run) if row and _MARK in row[-1]), len(run))
        blanks += [line for line, row in run if row == [""]]
        yield from table.read(run[:joined])
        if joined < len(run):  # Another file follows, perhaps on the last line of this one.
            line, row = run[joined]
            yield from table.read([(line, [*row[:-1], row[-1].partition(_MARK)[0]])])
            yield from read(chain([run[joined:]], runs), context)
