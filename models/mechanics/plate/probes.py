"""The local quantities, as combinations of derivatives of the deflection, by Kirchhoff's theory.

m_x = −D·(w_xx + ν·w_yy − (1 + ν)·κ),   m_xy = −D·(1 − ν)·w_xy,   v_x = ∂m_x/∂x + ∂m_xy/∂y
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from models.arrays import Array
from models.description.base import EDGE_TOLERANCE
from models.description.quantities import Quantity
from models.description.sensors import Sensor
from models.errors import ModelError

if TYPE_CHECKING:
    from models.mechanics.plate.description import Plate

_SHEARS: tuple[Quantity, ...] = ("shear_x", "shear_y", "girder_shear")


def derivatives(plate: Plate) -> dict[str, Array]:
    """Give derivatives in `x` and `y` as weights [a, b] of ∂ᵃ/∂uᵃ ∂ᵇ/∂yᵇ in skew coordinates."""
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
    lever: Probes | None = None
    """For a shear: the moment that adds to it where the modulus slopes along `u`."""

    @classmethod
    def join(cls, parts: list[Probes]) -> Probes:
        empty = cls(np.empty(0), np.empty(0), np.empty((0, 3, 3)), np.empty(0))
        u, y, weights, thermal = (
            np.concatenate([getattr(part, name) for part in [empty, *parts]])
            for name in ("u", "y", "weights", "thermal")
        )
        return cls(u, y, weights, thermal)


def probes(
    plate: Plate,
    quantity: Quantity,
    points: Array,
    *,
    depth: float | None = None,
    compensated: bool = False,
) -> Probes:
    """Measure a quantity at points. Strains are `depth` below the neutral plane (the soffit)."""
    if quantity in _SHEARS:
        return _shear(plate, quantity, points)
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


def _divergence(plate: Plate, by_x: Array, by_y: Array) -> Array:
    """Give ∂/∂x of the first weights plus ∂/∂y of the second."""
    along = np.pad(by_x - plate.tan_skew * by_y, [(0, 0), (1, 0), (0, 1)])
    return np.asarray(along + np.pad(by_y, [(0, 0), (0, 1), (1, 0)]))


def _shear(plate: Plate, quantity: Quantity, points: Array) -> Probes:
    """Give the divergence of the moments."""
    if quantity == "girder_shear":
        by_x = probes(plate, "girder_moment", points)
        by_y = Probes(by_x.u, by_x.y, 0 * by_x.weights, 0 * by_x.thermal)
    else:
        by_x = probes(plate, "moment_x" if quantity == "shear_x" else "moment_xy", points)
        by_y = probes(plate, "moment_xy" if quantity == "shear_x" else "moment_y", points)
    t = plate.tan_skew
    lever = Probes(by_x.u, by_x.y, by_x.weights - t * by_y.weights, by_x.thermal - t * by_y.thermal)
    weights = _divergence(plate, by_x.weights, by_y.weights)
    return Probes(lever.u, lever.y, weights, np.zeros(len(points)), lever)


def _girder_stiffness(plate: Plate, points: Array) -> Array:
    on = abs(points[:, 1:] - [girder.y for girder in plate.girders]) <= EDGE_TOLERANCE
    for x, y in points[~on.any(axis=1)][:1]:
        raise ModelError(f"point ({x:g}, {y:g}) is not on a girder, as a girder's forces need")
    return np.asarray(on @ [girder.bending_stiffness for girder in plate.girders])


def equilibrium(plate: Plate, points: Array) -> Probes:
    """Give the pressure that the slab's shear balances: the plate's equation in strong form."""
    by_x, by_y = (probes(plate, quantity, points) for quantity in _SHEARS[:2])
    return Probes(by_x.u, by_x.y, -_divergence(plate, by_x.weights, by_y.weights), by_x.thermal)


def sensor_probes(plate: Plate, sensors: Sequence[Sensor]) -> Probes:
    return Probes.join(
        [probes(plate, s.reads, s.point, depth=s.depth, compensated=s.compensated) for s in sensors]
    )
