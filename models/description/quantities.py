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
    "strain_z",
    "stress_x",
    "stress_y",
    "stress_z",
    "stress_xy",
    "stress_xz",
    "section_moment",
    "section_torque",
    "bearing_reaction",
    "bearing_movement_x",
    "bearing_movement_y",
    "bearing_movement_z",
]
MOMENTS: tuple[Quantity, ...] = ("moment_x", "moment_y", "moment_xy")
CUT_FORCES: tuple[Quantity, ...] = ("section_shear", "reaction", "total_load", "bearing_reaction")
"""Forces through a line or a support, which come from equilibrium and not from strains."""
_GEOMETRY = {"deflection": "m", "bearing_movement": "m", "strain": "m/m", "tilt": "rad"}
_FORCES = {"shear": "N/m", "girder_shear": "N", "girder": "N·m", "section": "N·m", "stress": "Pa"}


def unit_of(quantity: Quantity) -> str:
    if quantity in CUT_FORCES:
        return "N"
    return next((v for k, v in (_GEOMETRY | _FORCES).items() if quantity.startswith(k)), "N·m/m")


def is_force(quantity: Quantity) -> bool:
    """Moments and forces scale with the modulus; the other quantities are pure geometry."""
    return not quantity.startswith(tuple(_GEOMETRY))


def is_at_a_point(quantity: Quantity) -> bool:
    """It differs through the depth."""
    return quantity.startswith(("deflection", "tilt", "strain", "stress"))


def is_at_a_support(quantity: Quantity) -> bool:
    return quantity.startswith(("reaction", "bearing"))


def needs_a_solid(quantity: Quantity) -> bool:
    """A plate does not have it."""
    return quantity.startswith(
        ("strain_z", "stress", "section_moment", "section_torque", "bearing")
    )
