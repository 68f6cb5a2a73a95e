"""Every linear quantity as a combination of derivatives of the deflection."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from models.arrays import Array
from models.errors import ModelError
from models.plate.description import Plate
from models.schema import EDGE_TOLERANCE

Quantity: TypeAlias = Literal[
    "deflection",
    "moment_x",
    "moment_y",
    "moment_xy",
    "moment_max",
    "moment_min",
    "girder_moment",
    "strain_x",
    "strain_y",
    "tilt_x",
    "tilt_y",
]
MOMENTS: tuple[Quantity, ...] = ("moment_x", "moment_y", "moment_xy")
PRINCIPAL_MOMENTS: tuple[Quantity, ...] = ("moment_max", "moment_min")
_UNITS = {"deflection": "m", "moment": "N·m/m", "girder": "N·m", "strain": "m/m", "tilt": "rad"}


def unit_of(quantity: Quantity) -> str:
    return _UNITS[quantity.partition("_")[0]]


def is_moment(quantity: Quantity) -> bool:
    """Moments scale with the modulus; the other quantities are pure geometry."""
    return "moment" in quantity


def derivatives(plate: Plate) -> dict[str, Array]:
    """Derivatives in `x` and `y` as weights [a, b] of ∂ᵃ/∂uᵃ ∂ᵇ/∂yᵇ in the skew coordinates."""
    d, t = np.eye(9).reshape(3, 3, 3, 3), plate.tan_skew
    return {
        "": d[0, 0],
        "x": d[1, 0],
        "y": d[0, 1] - t * d[1, 0],
        "xx": d[2, 0],
        "xy": d[1, 1] - t * d[2, 0],
        "yy": d[0, 2] - 2 * t * d[1, 1] + t**2 * d[2, 0],
    }


@dataclass(frozen=True)
class Probes:
    """Linear measurements of the plate, one a row: `Σ weights·∂w + thermal·κ` at `u`, `y`."""

    u: Array
    y: Array
    weights: Array
    thermal: Array

    @classmethod
    def join(cls, parts: list["Probes"]) -> "Probes":
        empty = cls(np.empty(0), np.empty(0), np.empty((0, 3, 3)), np.empty(0))
        columns = zip(*(vars(part).values() for part in [empty, *parts]), strict=True)
        return cls(*map(np.concatenate, columns))


def probes(
    plate: Plate,
    quantity: Quantity,
    points: Array,
    *,
    depth: float | None = None,
    compensated: bool = False,
) -> Probes:
    """Measure a quantity at points. Strains are `depth` below the neutral plane (the soffit)."""
    u, y = plate.to_uy(points)
    w, nu = derivatives(plate), plate.material.poisson_ratio
    kind, _, direction = quantity.partition("_")
    factor, thermal = np.ones(len(points)), 0.0
    if kind == "strain":
        if depth is None and plate.girders:
            raise ModelError("with girders a strain needs its depth below the neutral plane")
        factor *= plate.thickness / 2 if depth is None else depth
        weights, thermal = -w[direction * 2], float(compensated)
    elif quantity == "girder_moment":
        factor *= _girder_stiffness(plate, points)
        weights, thermal = -w["xx"], 1.0
    elif quantity == "moment_xy":
        factor *= plate.rigidity
        weights = -(1 - nu) * w["xy"]
    elif kind == "moment":
        factor *= plate.rigidity
        along, across = {"x": ("xx", "yy"), "y": ("yy", "xx")}[direction]
        weights, thermal = -(w[along] + nu * w[across]), 1 + nu
    else:
        weights = w[direction]
    return Probes(u, y, factor[:, None, None] * weights, factor * thermal)


def _girder_stiffness(plate: Plate, points: Array) -> Array:
    on = abs(points[:, 1:] - [girder.y for girder in plate.girders]) <= EDGE_TOLERANCE
    for x, y in points[~on.any(axis=1)][:1]:
        raise ModelError(f"point ({x:g}, {y:g}) is not on a girder, so it has no girder_moment")
    return np.asarray(on @ [girder.bending_stiffness for girder in plate.girders])
