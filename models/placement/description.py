"""What a `placement` job is asked."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from models.description.base import Description
from models.description.quantities import CUT_FORCES, Quantity
from models.errors import ModelError
from models.structure import Structure

Kind = Literal["strain", "deflection", "tilt", "acceleration"]
MOST_SENSORS = 400  # By judgement: it bounds a job's time.


class Placement(Description):
    budget: dict[Kind, Annotated[int, Field(ge=0, le=MOST_SENSORS)]]
    """Accelerometers are placed to separate the damage classes, and gauges for the fields."""
    keep_existing: bool = False
    """The budget is then in addition to the structure's sensors."""
    noise: dict[Kind, Annotated[float, Field(gt=0, le=1e3)]] = Field(default={})
    """In SI. Absent: that of the existing sensors of the kind, or a typical one."""
    quantities: tuple[Quantity, ...] | None = Field(default=None, min_length=1, max_length=10)
    """Whose error counts. Absent: the three moments, and the girders'."""

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        kinds = {kind for kind, count in self.budget.items() if count}
        if not 0 < sum(self.budget.values()) <= MOST_SENSORS:
            raise ValueError(f"the budget must come to 1 to {MOST_SENSORS} sensors")
        if "acceleration" in kinds and len(kinds) > 1:
            raise ValueError("place accelerometers and gauges in separate jobs: their goals differ")
        return self

    @property
    def goal(self) -> Literal["fields", "damage"]:
        return "damage" if self.budget.get("acceleration") else "fields"

    def require_possible(self, structure: Structure) -> None:
        if self.goal == "fields":
            deck = structure.deck
            for quantity in self.quantities or ():
                deck.require_kind(quantity)
                if quantity not in deck.quantities:
                    raise ModelError(f"quantities: the structure has no {quantity}")
                if quantity in CUT_FORCES and quantity != "bearing_reaction":
                    raise ModelError(f"quantities: {quantity} is not a field")
        elif structure.model is None or not structure.zones:
            raise ModelError("placing accelerometers needs a model and damage zones")
