"""The prior on an unknown load: a Gaussian pressure whose covariance is separable.

Cov[p(u, y), p(u′, y′)] = along(u, u′)·across(y, y′)
"""

import numpy as np

from models.arrays import Array
from models.description.loads import ExpectedLoad, TrafficLoad, UniformLoad
from models.mechanics.statics import LinearStructure
from models.traffic.vehicles import TRACK


def _correlation(positions: Array, length: float) -> Array:
    return np.asarray(np.exp(-0.5 * ((positions[:, None] - positions) / length) ** 2))


def _anywhere(positions: Array, bay: float) -> Array:
    """Mix loads from concentrated to spread out, each scale with a like effect on the structure."""
    scales = np.array([1, 4, 16])
    return np.average([_correlation(positions, bay / n) for n in scales], axis=0, weights=scales)


def _traffic(u: Array, y: Array, lanes: tuple[float, ...]) -> tuple[Array, Array]:
    """Mix axles and whole vehicles along the deck, and wheel pairs wandering in lane across it."""
    along = 0.9 * _correlation(u, 0.6) + 0.1 * _correlation(u, 4)
    wander = np.linspace(-2, 2, 9)
    centres = np.add.outer(lanes, 0.3 * wander).reshape(-1, 1, 1)
    wheels = np.exp(-0.5 * ((y - centres - [[-TRACK / 2], [TRACK / 2]]) / 0.35) ** 2).sum(axis=1)
    across = wheels.T * np.tile(np.exp(-0.5 * wander**2), len(lanes)) @ wheels
    # Footways, overtaking and uneven wheel loads.
    return along, across / across.max() + 0.01 * _correlation(y, 1.0)


def _kernels(mechanics: LinearStructure, expected: ExpectedLoad | None) -> tuple[Array, Array]:
    """Give the covariance of a load of about 1 Pa at the quadrature points, along and across."""
    deck, (u, y) = mechanics.deck, (basis.points for basis in mechanics.roadway)
    match expected:
        case UniformLoad():
            return np.ones((len(u), len(u))), np.ones((len(y), len(y)))
        case TrafficLoad(lanes=lanes):
            return _traffic(u, y, lanes)
    return _anywhere(u, float(np.mean(deck.spans))), _anywhere(y, deck.width)


def load_factors(mechanics: LinearStructure, expected: ExpectedLoad | None) -> list[Array]:
    """Give `F` along and across, so that `F_u·Z·F_yᵀ` for white `Z` is its work on the roadway."""
    factors = []
    for basis, kernel in zip(mechanics.roadway, _kernels(mechanics, expected), strict=True):
        work = basis.work
        covariance = work @ kernel @ work.T
        scale = np.linalg.norm(work, axis=1)
        sizes, directions = np.linalg.eigh(covariance / np.outer(scale, scale))
        kept = sizes > 1e-12 * sizes[-1]
        factors.append(scale[:, None] * directions[:, kept] * np.sqrt(sizes[kept]))
    return factors
