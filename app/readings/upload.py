"""What a parser makes of a body: the good values, and what was wrong with the rest."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, TypeAdapter, ValidationError

from app.problems import Invalid
from app.readings.values import Values
from models.schema import Name
from models.structure import Structure

MAX_NAMES = 2000
MAX_LISTED = 1000
_NAME = TypeAdapter(Name)


class Rejection(BaseModel):
    row: int
    """From 1: the place in a JSON list, or the line of a file."""
    sensor: str | None
    """Absent when the whole row is at fault."""
    reason: str


@dataclass
class Rejections:
    listed: list[Rejection] = field(default_factory=list)
    count: int = 0
    """In values, listed or not."""

    def add(self, row: int, sensor: str | None, reason: str, values: int = 1) -> None:
        self.count += values
        if len(self.listed) < MAX_LISTED:
            self.listed.append(Rejection(row=row, sensor=sensor, reason=reason))


@dataclass(frozen=True)
class Upload:
    values: Values
    rows: NDArray[np.intp]
    """Where each value stood."""
    rejections: Rejections

    @classmethod
    def of(
        cls, structure: Structure, values: Values, rows: NDArray[np.intp], rejections: Rejections
    ) -> Self:
        """Sensors go by their ids. What is not finite is a gap."""
        for name in values.names:
            try:
                _NAME.validate_python(name)
            except ValidationError:
                raise Invalid(f"{name[:100]!r} cannot be a sensor's name") from None
        present = np.isfinite(values.numbers)
        if rejections.listed and not present.any():
            first = rejections.listed[0]
            place = f"row {first.row}" + (f", sensor {first.sensor}" if first.sensor else "")
            raise Invalid(f"nothing could be stored; {place}: {first.reason}")
        return cls(Values.join([values[present]], structure.id_of), rows[present], rejections)


def require_few(names: int) -> None:
    if names > MAX_NAMES:
        raise Invalid(f"the body names {names} sensors; the limit is {MAX_NAMES}")
