"""The quantities that can be asked for, their units, and where they exist."""

from typing import Literal, get_args

BAND = 1.96  # Standard deviations that hold 95% of a normal distribution.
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

type Place = Literal["point", "slab", "girder", "section", "support line", "bearing", "whole"]
"""What a quantity belongs to. Only one at a point differs through the depth."""

# By the start of the name. Each quantity matches exactly one row.
_FAMILIES: dict[str, tuple[str, Place]] = {
    "deflection": ("m", "point"),
    "tilt": ("rad", "point"),
    "strain": ("m/m", "point"),
    "stress": ("Pa", "point"),
    "moment": ("N·m/m", "slab"),
    "wood_armer": ("N·m/m", "slab"),
    "shear": ("N/m", "slab"),
    "girder_moment": ("N·m", "girder"),
    "girder_shear": ("N", "girder"),
    "section_moment": ("N·m", "section"),
    "section_torque": ("N·m", "section"),
    "section_shear": ("N", "section"),
    "reaction": ("N", "support line"),
    "bearing_reaction": ("N", "bearing"),
    "bearing_movement": ("m", "bearing"),
    "total_load": ("N", "whole"),
}
_ROWS = {q: row for q in get_args(Quantity) for k, row in _FAMILIES.items() if q.startswith(k)}


def unit_of(quantity: Quantity) -> str:
    return _ROWS[quantity][0]


def place_of(quantity: Quantity) -> Place:
    return _ROWS[quantity][1]


def is_force(quantity: Quantity) -> bool:
    """Moments and forces scale with the modulus; the other quantities are pure geometry."""
    return unit_of(quantity) not in ("m", "m/m", "rad")


def is_local_force(quantity: Quantity) -> bool:
    """A stress, or a force of the slab alone: a profile of temperature causes it in a free span."""
    return is_force(quantity) and place_of(quantity) in ("point", "slab")


def is_shear(quantity: Quantity) -> bool:
    """Its sign is only a direction: what resists it does so both ways."""
    return "shear" in quantity or quantity in ("stress_xz", "stress_xy", "section_torque")


def needs_a_solid(quantity: Quantity) -> bool:
    """A plate does not have it."""
    return quantity.startswith(
        ("strain_z", "stress", "section_moment", "section_torque", "bearing")
    )
