"""Preconditioned conjugate gradients for `K·W = F`, for many loads at once.

`K` is a sum of Kronecker products that is never formed, and each load has its own step lengths,
which is why SciPy's `cg` does not serve.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from models.arrays import Array, Namespace, Tensor
from models.errors import NotConvergedError
from models.mechanics.plate.energy import Stiffness

MAX_STEPS = 1000  # By judgement, far above the 15 or so that a solve of ten spans takes.


@dataclass(frozen=True)
class Preconditioner:
    """An approximate inverse of the stiffness that also keeps rigid supports where they are.

    It treats each vibration mode of a beam along the plate as uncoupled from the others and
    solves exactly across the plate.
    """

    modes: Tensor
    flexibilities: Tensor

    @classmethod
    def of(
        cls,
        stiffness: Stiffness,
        beam: tuple[Array, Array],
        movable: tuple[NDArray[np.intp], NDArray[np.intp]],
    ) -> Self:
        """`beam` is the mass and a positive definite stiffness along the plate."""
        rows, columns = movable
        modes = np.zeros((len(beam[0]), len(rows)))
        modes[rows] = eigh(*(matrix[np.ix_(rows, rows)] for matrix in beam))[1]
        shares = (modes * (stiffness.along @ modes)).sum(axis=1)
        blocks = np.tensordot(shares.T, stiffness.across, 1)
        flexibilities = np.zeros_like(blocks)
        free = np.ix_(np.arange(len(blocks)), columns, columns)
        scale = np.diagonal(blocks[free], axis1=1, axis2=2) ** -0.5
        scale = scale[:, :, None] * scale[:, None, :]
        flexibilities[free] = np.linalg.inv(blocks[free] * scale) * scale
        return cls(modes, flexibilities)

    def __call__(self, forces: Tensor, xp: Namespace = np) -> Tensor:
        rows, _, columns = forces.shape
        modal = xp.transpose(self.modes) @ xp.reshape(forces, (rows, -1))
        modal = xp.reshape(modal, (len(modal), -1, columns)) @ self.flexibilities
        return xp.reshape(self.modes @ xp.reshape(modal, (len(modal), -1)), forces.shape)


def conjugate_gradients(
    stiffness: Stiffness,
    precondition: Preconditioner,
    forces: Tensor,
    tolerance: float,
    xp: Namespace = np,
) -> Tensor:
    """Iterate until each load's gradient has fallen to `tolerance` of its first."""

    def dot(left: Tensor, right: Tensor) -> Tensor:
        return xp.sum(xp.sum(left * right, axis=0), axis=1, keepdims=True)

    weights, residual = xp.zeros_like(forces), forces
    direction = precondition(residual, xp)
    size = dot(residual, direction)
    goal, tiny = size * tolerance**2, 1e-300  # a load of zero stays at zero
    for _ in range(MAX_STEPS):
        if xp.all(size <= goal):
            return weights
        reaction = stiffness(direction, xp)
        step = size / (dot(direction, reaction) + tiny)
        weights, residual = weights + step * direction, residual - step * reaction
        gradient = precondition(residual, xp)
        size, previous = dot(residual, gradient), size
        direction = gradient + size / (previous + tiny) * direction
    raise NotConvergedError(
        f"the energy did not reach its minimum in {MAX_STEPS} steps: "
        "check that the supports hold the plate and that stiffnesses are in SI units"
    )
