"""The lowest solutions of `K·φ = ω²·M·φ`.

One structure's come from shift-and-invert Lanczos iteration. Those of its warmed or damaged states
come from block Davidson iteration, which starts from its modes and is preconditioned by its `K⁻¹`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from models.arrays import Array
from models.sparse import Sparse, factorise

type Solve = Callable[[Array], Array]

# Modes to start from, for each one wanted. By judgement: fewer corrections against a longer start.
START = 3
# Of the last correction, in the energy norm. By trial: shapes are then within about 1e-4.
TOLERANCE = 2e-3


def lowest(
    stiffness: Sparse, mass: Sparse, count: int, solve: Solve | None = None
) -> tuple[Array, Array]:
    """Give angular frequencies, and shapes [unknown, mode] of unit mass."""
    inverse = LinearOperator(stiffness.shape, solve or factorise(stiffness))
    start = np.random.default_rng(0).normal(size=stiffness.shape[0])
    squares, vectors = eigsh(stiffness, count, mass, sigma=0, OPinv=inverse, v0=start, tol=1e-9)
    return np.sqrt(squares), vectors


@dataclass(frozen=True)
class Reanalysis:
    """Finds a structure's modes after a change of stiffness, with no new factorisation."""

    mass: Sparse
    solve: Solve
    vectors: Array
    count: int

    @classmethod
    def of(cls, stiffness: Sparse, mass: Sparse, count: int) -> Self:
        solve, known = factorise(stiffness), min(START * count, mass.shape[0] - 1)
        return cls(mass, solve, lowest(stiffness, mass, known, solve)[1], count)

    def _beyond(self, basis: Array, steps: Array) -> Array:
        """Give what these add to the basis, orthonormal in the mass."""
        momenta = self.mass @ steps
        steps = (steps - basis @ (basis.T @ momenta)) / np.sqrt((steps * momenta).sum(axis=0))
        squares, mixes = eigh(steps.T @ (self.mass @ steps))
        is_new = squares > 1e-10
        return np.asarray(steps @ (mixes[:, is_new] / np.sqrt(squares[is_new])))

    def lowest(self, stiffness: Sparse) -> tuple[Array, Array]:
        """Give what the function `lowest` would."""
        basis = self.vectors
        projected = basis.T @ (stiffness @ basis)
        settled = np.empty((0, 0))
        while True:
            squares, mixes = eigh(projected, subset_by_index=(0, self.count - 1))
            # Modes change places as they converge, so the settled ones are known by their shapes.
            moving = ((settled.T @ mixes[: len(settled)]) ** 2).sum(axis=0) < 1 - TOLERANCE
            if not moving.any():
                return np.sqrt(squares), basis @ mixes
            vectors = basis @ mixes[:, moving]
            residuals = stiffness @ vectors - self.mass @ vectors * squares[moving]
            steps = self.solve(residuals)
            sizes = np.sqrt(abs((steps * residuals).sum(axis=0)) / squares[moving])
            new = self._beyond(basis, steps[:, sizes > 1e-8])  # Less than that is rounding.
            basis = np.hstack([basis, new])
            border = basis.T @ (stiffness @ new)
            projected = np.vstack([np.hstack([projected, border[: len(projected)]]), border.T])
            settled = np.delete(mixes, np.flatnonzero(moving)[sizes > TOLERANCE], axis=1)
