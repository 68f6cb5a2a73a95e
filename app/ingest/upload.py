"""What a parser makes of a body: the good values, and what was wrong with the rest."""

import re
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from app.problems import TooLarge
from app.readings.values import Values

MAX_NAMES = 2000
MAX_LISTED = 1000
_NAME = re.compile(r"[^\x00-\x1f\ud800-\udfff]{1,100}")


class Rejection(BaseModel):
    row: int
    """From 1: the place in a JSON list, or the line of a file."""
    sensor: str | None
    """Absent when the whole row is at fault."""
    reason: str

    def __str__(self) -> str:
        return f"row {self.row}{f', sensor {self.sensor}' if self.sensor else ''}: {self.reason}"


@dataclass
class Rejections:
    listed: list[Rejection] = field(default_factory=list)
    count: int = 0
    """In values, listed or not."""

    def add(self, row: int, sensor: str | None, reason: str, values: int = 1) -> None:
        self.count += values
        if len(self.listed) < MAX_LISTED:
            self.listed.append(Rejection(row=row, sensor=sensor, reason=reason))

    def extend(self, others: "Rejections") -> None:
        self.listed += others.listed[: MAX_LISTED - len(self.listed)]
        self.count += others.count


@dataclass(frozen=True)
class Upload:
    values: Values
    rows: NDArray[np.intp]
    """Where each value stood."""
    rejections: Rejections

    @classmethod
    def of(cls, values: Values, rows: NDArray[np.intp], rejections: Rejections) -> Self:
        """What is not finite is a gap."""
        present = np.isfinite(values.numbers)
        for index, name in enumerate(values.names):
            if not _NAME.fullmatch(name):
                unnamed = present & (values.sensors == index)
                present &= ~unnamed
                for row in rows[unnamed][:1]:
                    reason = "a sensor's name must have 1 to 100 printable characters"
                    rejections.add(row, ascii(name[:100]), reason, int(unnamed.sum()))
        return cls(values[present], rows[present], rejections)


def require_few(names: int) -> None:
    if names > MAX_NAMES:
        raise TooLarge(f"the body names {names} sensors; the limit is {MAX_NAMES}")
