"""Where a fibre-optic line is bonded to the structure."""

import math
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from models.description.base import Description, Point

MAX_POINTS = 5000
# Between two runs' spacings. By judgement: above a curve's effect, and below a mistyped digit's.
UNEVEN = 1.25
Number = Annotated[int, Field(ge=1, le=MAX_POINTS)]


class Run(Description):
    """A bonded stretch that is straight in the deck's coordinates, and so follows its curve."""

    points: tuple[Number, Number]
    """Its first and its last, counted from 1 along the fibre."""
    start: Point
    end: Point
    """Where those two are. Without `z` the run follows the underside."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.points[0] >= self.points[1]:
            raise ValueError("a run's first point must come before its last")
        if len(self.start) != len(self.end):
            raise ValueError("give z at both ends of a run, or at neither")
        if not 0.01 <= self.length <= 20_000:
            raise ValueError(f"a run cannot be {self.length:g} m long")
        return self

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def spacing(self) -> float:
        return self.length / (self.points[1] - self.points[0])

    def place(self, point: float) -> tuple[float, ...]:
        share = (point - self.points[0]) / (self.points[1] - self.points[0])
        return tuple(a + share * (b - a) for a, b in zip(self.start, self.end, strict=True))


class Fibre(Description):
    points: Number
    """In one scan. Those in no run, as on leads and loops, are stored and not used."""
    runs: tuple[Run, ...] = Field(min_length=1, max_length=50)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ranges = sorted(run.points for run in self.runs)
        for (_, last), (first, _) in pairwise(ranges):
            if first <= last:
                raise ValueError(f"point {first} is in two runs")
        if ranges[-1][1] > self.points:
            raise ValueError(f"a run ends at point {ranges[-1][1]} of {self.points}")
        spacings = [run.spacing for run in self.runs]
        if max(spacings) > UNEVEN * min(spacings):
            close, far = (self.runs[spacings.index(pick(spacings))] for pick in (min, max))
            raise ValueError(
                f"the points from {close.points[0]} are {close.spacing:.3g} m apart, and those "
                f"from {far.points[0]} {far.spacing:.3g} m: check those runs' points and ends"
            )
        return self
