"""The quantities that can be asked for, and their units."""

from typing import Literal

Quantity = Literal[
    "deflection",
    "moment_x",
    "moment_y",
    "moment_xy",
    "moment_max",
    "moment_min",
    "wood_armer_x_bottom",
    "wood_armer_y_bottom",
    "wood_armer_x_top",
    "wood_armer_y_top",
    "girder_moment",
    "shear_x",
    "shear_y",
    "girder_shear",
    "section_shear",
    "reaction",
    "total_load",
    "strain_x",
    "strain_y",
    "tilt_x",
    "tilt_y",
]
MOMENTS: tuple[Quantity, ...] = ("moment_x", "moment_y", "moment_xy")
CUT_FORCES: tuple[Quantity, ...] = ("section_shear", "reaction", "total_load")
"""Forces through a whole line, which come from virtual work and not from derivatives."""
_GEOMETRY = {"deflection": "m", "strain": "m/m", "tilt": "rad"}
_FORCES = {"shear_x": "N/m", "shear_y": "N/m", "girder_shear": "N", "girder_moment": "N·m"}


def unit_of(quantity: Quantity) -> str:
    if not is_force(quantity):
        return _GEOMETRY[quantity.partition("_")[0]]
    return "N" if quantity in CUT_FORCES else _FORCES.get(quantity, "N·m/m")


def is_force(quantity: Quantity) -> bool:
    """Moments and forces scale with the modulus; the other quantities are pure geometry."""
    return quantity.partition("_")[0] not in _GEOMETRY
