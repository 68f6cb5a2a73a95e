"""What a reader is given, and what it makes of a file."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from app.features.ingest.clock import Clock
from app.features.ingest.dates import DateOrder, Zone
from app.features.ingest.tally import Tally
from app.problems import Invalid, TooLarge
from app.storage.readings.marks import NO_VALUE
from models.arrays import Array
from models.description.labels import Label
from models.structure import Structure
from models.times import Period

MAX_NAMES = 2000  # In one part. By judgement: twice the sensors that a description may have.
MAX_NAME = 100  # Characters. By judgement: room for a source's tags, in names that are stored.
# A file is read and stored in parts of about this size. By judgement: larger ones save commits,
# but take more memory and hold the structure's lock for longer.
PART_VALUES = 250_000
DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True)
class Hints:
    """Supplies what a file may leave unsaid."""

    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    start: int | None = None
    sample_rate: float | None = None


@dataclass(frozen=True)
class Context:
    structure: Structure
    hints: Hints
    tally: Tally
    """Readers count here what they reject. They pass on all the rest, gaps included."""
    assign: Callable[[Mapping[Label, Period]], dict[Label, Label | str]]
    """`names.assign`, for readers that must know whose a signal is before they cut it."""
    _started: dict[Label, str] = field(default_factory=dict)

    @contextmanager
    def within(self, name: str) -> Iterator[None]:
        """Name one of several files or sheets in whatever is reported while it is read."""
        outer = self.tally.part
        self.tally.part = f"{outer}{name[:200]}: "
        try:
            yield
        finally:
            self.tally.part = outer

    def clock(
        self, order: DateOrder | None = None, zone: Zone = None, unit: float | None = None
    ) -> Clock:
        """Make a clock from what a heading says. Times with a `unit` may count from `start`."""
        self.tally.used.add("date_order")
        order, start = self.hints.date_order or order, self.hints.start if unit else None
        return Clock(self.structure.timezone, order, zone, start, unit or 0)

    def count_from_start(self, labels: Sequence[Label]) -> None:
        """Two runs of the same sensors cannot both have begun at the one `start`."""
        self.tally.used.add("start")
        for label in labels:
            if (first := self._started.setdefault(label, self.tally.part)) != self.tally.part:
                raise Invalid(
                    f"{label.name} already counts from start in {first.rstrip(': ')}; "
                    "send each run with its own start"
                )

    def starting(self, start: int) -> Self:
        return replace(self, hints=replace(self.hints, start=start), _started={})


@dataclass(frozen=True)
class Upload:
    """Entry `k` says that `labels[sensors[k]]` read `numbers[k]` at `times[k]`. NaN is a gap."""

    labels: Sequence[Label]
    times: NDArray[np.int64]
    sensors: NDArray[Any]
    numbers: NDArray[np.float64]
    rows: NDArray[Any]
    """Where each stood."""
    marks: tuple[int, ...] = NO_VALUE

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, entries: Array) -> Self:
        if entries.dtype == bool and entries.all():
            return self
        columns = ("times", "sensors", "numbers", "rows")
        return replace(self, **{name: getattr(self, name)[entries] for name in columns})


def sourced(name: str, unit: str, source: str, device: tuple[tuple[str, str], ...] = ()) -> Label:
    """Make a label whose full name is short enough to be a sensor's channel."""
    if source and len(source + name) > MAX_NAME:
        digest = f"~{zlib.crc32(source.encode(errors='replace')):08x}{source[-1]}"
        source = source[: max(MAX_NAME - len(name) - len(digest), 0)] + digest
    return Label(name, unit, source, device)


def of_device(name: str, unit: str, device: str) -> Label:
    """Make a label for a format in which the device is part of the name."""
    return sourced(name, unit, device, (("device", device),))._replace(is_shown_in_full=True)


def most_names(structure: Structure) -> int:
    return MAX_NAMES + structure.fibre_points


def require_few(names: int, structure: Structure) -> None:
    if names > (most := most_names(structure)):
        raise TooLarge(f"it names {names} sensors at once; the limit is {most}")
