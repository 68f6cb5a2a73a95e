"""Questions about a field, and their answers."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.features.movement.schemas import Moved
from app.problems import Invalid
from app.web import MAX_NUMBER
from models.description.base import Description, Point
from models.description.checks import Depth
from models.description.loads import Load
from models.description.quantities import Quantity
from models.times import Time

MAX_POINTS = 50_000


def require_strain(depth: float | None, quantities: list[Quantity]) -> None:
    if depth is not None and not any(each.startswith("strain") for each in quantities):
        raise Invalid("depth: it is for strain_x and strain_y, and neither is asked for")


class Question(Description):
    points: list[Point] = Field(min_length=1, max_length=MAX_POINTS, fail_fast=True)
    """`[x, y]`, or on a deck `[x, y, z]`. Without `z` a point is on the underside."""
    quantities: list[Quantity] = Field(
        default=["deflection", "moment_x", "moment_y", "moment_xy"], min_length=1, max_length=50
    )
    time: Time | None = None
    """Use the stored readings and load of this time. Absent: the latest measured."""
    readings: dict[str, float | None] | None = None
    """Used in place of stored readings, and not stored."""
    load: Load | None = None
    """The known load. Alone, it asks what this load would do."""
    model: int | None = Field(default=None, ge=1, le=MAX_NUMBER)
    """A version to use in place of the live one, as when reproducing a past answer."""
    depth: Depth | None = None
    """Of strains in a plate, below the neutral plane, m. Absent: the soffit."""


class Values(BaseModel):
    unit: str
    value: list[float]
    std: list[float]


class Temperature(BaseModel):
    mean: float
    difference: float
    """Top minus bottom, K."""


class MovedField(Moved):
    in_fields: float = 0
    """m: the part of the size that the model has not learnt, and so takes for load."""

    def warning(self) -> str:
        part = (
            f"the fields take {1e3 * self.in_fields:.1f} mm of it for load"
            if abs(self.in_fields) > 0.05 * abs(self.size.value)
            else "the fields leave that out"
        )
        return f"the structure has moved {self.in_words()}; {part}"


class Answer(BaseModel):
    time: datetime | None
    """The instant described: the one measured nearest to the time asked for."""
    model: int
    fields: dict[Quantity, Values]
    load: Literal["given", "stored", "unknown"]
    used: list[str]
    unused: dict[str, str]
    """Why each other sensor was left out."""
    suspects: list[str]
    """The unused sensors that disagreed with the others."""
    temperature: Temperature
    movement: MovedField | None
    """Lasting movement of the structure by that time, if any was found."""
    warnings: list[str]


class GridAnswer(Answer):
    shape: tuple[int, int]
    """Points along and across. In `points` and the fields, `y` varies fastest."""
    points: list[Point]
