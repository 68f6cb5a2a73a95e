"""How the deep network is to be trained."""

from typing import Literal

import numpy as np
from pydantic import Field

from models.description.base import Description
from models.errors import ModelError
from models.mechanics.geometry import Superstructure
from models.mechanics.plate.description import Plate

Term = Literal["data", "deflection", "moment", "equation", "linearity"]
Scenario = Literal["SN1", "SN2", "SN3", "SN4", "SN5"]
_TERMS: dict[Scenario, tuple[Term, ...]] = {
    "SN1": ("data",),
    "SN2": ("data", "deflection"),
    "SN3": ("data", "moment"),
    "SN4": ("data", "deflection", "moment"),
    "SN5": ("data", "deflection", "moment", "equation"),
}


class Recipe(Description):
    scenario: Scenario = "SN5"
    """The loss: SN1 the readings; SN2 and the edges' deflection; SN3 the readings and the edges'
    moment; SN4 all three; SN5 and the plate's equation."""
    load_as_input: bool | None = None
    """Absent: if the stored load test has several pressures."""
    steps: int = Field(default=3000, ge=1, le=200_000)
    interior_points: int = Field(default=800, ge=10, le=10_000)
    edge_points: int = Field(default=100, ge=2, le=2000)
    """On each edge."""
    seed: int = Field(default=0, ge=0, lt=2**32)

    @property
    def terms(self) -> tuple[Term, ...]:
        return _TERMS[self.scenario]


def require_slab(deck: Superstructure) -> Plate:
    if (
        not isinstance(deck, Plate)
        or len(deck.spans) > 1
        or deck.skew
        or deck.girders
        or not np.isinf([*deck.u_supports[:, 0], *deck.y_supports[:, 0]]).all()
    ):
        raise ModelError(
            "the strong_form method is for one rectangular span without girders, "
            "on a rigid support along all four edges"
        )
    return deck
