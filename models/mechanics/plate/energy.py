"""The loss: the plate's potential energy, which is quadratic in the output weights.

The deflection is `w(u, y) = Σ W[i, j] · fᵢ(u) · gⱼ(y)`, so every term of the energy is a small
matrix along the plate times a small one across it. Batches of `W` are laid out [i, load, j].
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array, Namespace, Tensor
from models.mechanics.plate.description import Plate
from models.mechanics.plate.features import Axis, Table
from models.mechanics.plate.probes import derivatives


@dataclass(frozen=True)
class Section:
    """The strain energy of slab and girders for each metre of `u`.

    With `vₐ` the a-th derivative of the deflection's profile across the plate, it is
    `½ Σ vₐ·stiffness[a, b]·v_b − κ Σ vₐ·thermal[a]`.
    """

    stiffness: Tensor
    thermal: Tensor

    @classmethod
    def of(cls, plate: Plate, across: Axis, table: Table, xp: Namespace = np) -> Self:
        w, nu = derivatives(plate), plate.material.poisson_ratio
        curvatures = np.stack([w["xx"], w["yy"], w["xy"]])
        hooke = plate.rigidity * np.array([[1, nu, 0], [nu, 1, 0], [0, 0, 2 * (1 - nu)]])
        slab = np.einsum("pac,pq,qbd->abcd", curvatures, hooke, curvatures)
        heating = plate.rigidity * (1 + nu) * (w["xx"] + w["yy"])
        stiffness = xp.tensordot(xp.asarray(slab), table.products, 2)
        thermal = xp.asarray(heating) @ xp.sum(table.features * table.weights[:, None], axis=1)
        for girder in plate.girders:
            line = across.line_features[np.searchsorted(across.lines, girder.y)]
            motion = np.eye(across.size)[line]
            bend, twist = w["xx"][:, :2] @ motion, w["xy"][:, :2] @ motion
            stiffness += girder.bending_stiffness * np.einsum("ai,bj->abij", bend, bend)
            stiffness += girder.torsional_stiffness * np.einsum("ai,bj->abij", twist, twist)
            thermal += girder.bending_stiffness * bend
        return cls(stiffness, thermal)

    def thermal_forces(self, along: Table, xp: Namespace = np) -> Tensor:
        """Forces [i, j] of a unit thermal curvature."""
        integrals = xp.sum(along.features * along.weights[:, None], axis=1)
        return xp.transpose(integrals) @ self.thermal


@dataclass(frozen=True)
class Stiffness:
    """`K = Σ along[t] ⊗ across[t]`, never formed."""

    along: Tensor
    across: Tensor

    def __call__(self, weights: Tensor, xp: Namespace = np) -> Tensor:
        """The forces that hold the plate in these shapes."""
        rows, _, columns = weights.shape
        flat = xp.reshape(weights, (-1, columns))
        forces = xp.zeros((rows, len(flat) // rows * columns), weights.dtype)
        for along, across in zip(self.along, self.across, strict=True):
            forces += along @ xp.reshape(flat @ xp.transpose(across), (rows, -1))
        return xp.reshape(forces, weights.shape)

    def plus(self, other: Stiffness, share: float = 1, xp: Namespace = np) -> Stiffness:
        """`share` of this stiffness, and all of the other."""
        return Stiffness(
            xp.concatenate([self.along * share, other.along], 0),
            xp.concatenate([self.across, other.across], 0),
        )


def bending(plate: Plate, section: Section, along: Table, xp: Namespace = np) -> Stiffness:
    """Slab and girders. Odd orders couple only under skew."""
    orders = [(a, b) for a in range(3) for b in range(3) if plate.skew or (a + b) % 2 == 0]
    return Stiffness(
        xp.stack([along.products[order] for order in orders]),
        xp.stack([section.stiffness[order] for order in orders]),
    )


def springs(
    plate: Plate,
    axes: tuple[Axis, Axis],
    tables: tuple[Table, Table],
    supports: tuple[Array, Array],
    xp: Namespace = np,
) -> Stiffness:
    """Line springs with the given [line, (vertical, rotational)] stiffness along `u` and `y`."""
    w, angle = derivatives(plate), np.radians(plate.skew)
    normal = np.cos(angle) * w["x"] - np.sin(angle) * w["y"]
    on_ends, on_sides = (np.nan_to_num(stiffness, posinf=0).T for stiffness in supports)
    along, across = [], []
    for motion, stiffness in zip((w[""], normal), on_ends / np.cos(angle), strict=True):
        for a, c, b, d in np.argwhere(np.multiply.outer(motion, motion) * stiffness.any()).tolist():
            along.append(xp.asarray(axes[0].on_lines(stiffness, a, b)))
            across.append(tables[1].products[c, d] * (motion[a, c] * motion[b, d]))
    for motion, stiffness in zip((w[""], w["y"]), on_sides, strict=True):
        for a, c, b, d in np.argwhere(np.multiply.outer(motion, motion) * stiffness.any()).tolist():
            along.append(tables[0].products[a, b] * (motion[a, c] * motion[b, d]))
            across.append(xp.asarray(axes[1].on_lines(stiffness, c, d)))
    if not along:
        return Stiffness(*(xp.asarray(np.empty((0, axis.size, axis.size))) for axis in axes))
    return Stiffness(xp.stack(along), xp.stack(across))
