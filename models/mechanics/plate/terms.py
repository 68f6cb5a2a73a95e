"""The plate's potential energy by Kirchhoff's theory, which every discretisation assembles.

U = ½ ∫ D/2·[(1 + ν)·(w_xx + w_yy − 2κ)² + (1 − ν)·(w_xx − w_yy)² + 4(1 − ν)·w_xy²] dA
  + ½ Σ girders ∫ [EI·(w_xx − κ)² + GJ·w_xy²] du
  + ½ Σ supports ∫ [k·w² + c·w_n²] ds
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from models.arrays import Array
from models.mechanics.plate.probes import derivatives

if TYPE_CHECKING:
    from models.mechanics.plate.description import Plate


class Term(NamedTuple):
    """`½·stiffness·(strain − free·κ)²`. The strain is weights [a, c] of ∂ᵃ/∂uᵃ ∂ᶜ/∂yᶜ."""

    strain: Array
    stiffness: float
    free: float = 0


def bending_terms(plate: Plate) -> list[tuple[float | None, list[Term]]]:
    """Give the slab's terms, and then each girder's with its `y`."""
    w, d, nu = derivatives(plate), plate.rigidity, plate.material.poisson_ratio
    slab = [
        Term(w["xx"] + w["yy"], d * (1 + nu) / 2, free=2),
        Term(w["xx"] - w["yy"], d * (1 - nu) / 2),
        Term(w["xy"], 2 * d * (1 - nu)),
    ]
    girders = (
        (g.y, [Term(w["xx"], g.bending_stiffness, free=1), Term(w["xy"], g.torsional_stiffness)])
        for g in plate.girders
    )
    return [(None, slab), *girders]


def spring_terms(plate: Plate) -> tuple[list[Term], list[Term]]:
    """Give unit (vertical, rotational) springs' terms on lines of constant `u`, and of `y`."""
    w, angle = derivatives(plate), np.radians(plate.skew)
    normal, length = np.cos(angle) * w["x"] - np.sin(angle) * w["y"], 1 / np.cos(angle)
    return [Term(w[""], length), Term(normal, length)], [Term(w[""], 1), Term(w["y"], 1)]


def quadratic(terms: list[Term]) -> Array:
    """Give [a, b, c, d]: the factor of ∂ᵃ/∂uᵃ ∂ᶜ/∂yᶜ w · ∂ᵇ/∂uᵇ ∂ᵈ/∂yᵈ w in twice their energy."""
    products = (t.stiffness * np.multiply.outer(t.strain, t.strain) for t in terms)
    return sum(products, np.zeros((3,) * 4)).swapaxes(1, 2)


def thermal(terms: list[Term]) -> Array:
    """Give [a, c]: the factor of each derivative in the work of a unit κ."""
    return sum((t.stiffness * t.free * t.strain for t in terms), np.zeros((3, 3)))
