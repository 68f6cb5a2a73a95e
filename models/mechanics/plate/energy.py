"""The loss: the plate's potential energy, which is quadratic in the output weights.

The deflection is `w(u, y) = Σ W[i, j] · fᵢ(u) · gⱼ(y)`, so every term of the energy is a small
matrix along the plate times a small one across it. Batches of `W` are laid out [i, load, j].
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from models.arrays import Array, Namespace, Tensor
from models.mechanics.plate import terms
from models.mechanics.plate.description import Plate
from models.mechanics.plate.features import Axis, Table

_BAND = 20  # Rows multiplied together. Timed: fewer slow a single load, and more slow many.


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
        (_, slab), *girders = terms.bending_terms(plate)
        stiffness = xp.tensordot(xp.asarray(terms.quadratic(slab)), table.products, 2)
        integrals = xp.sum(table.features * table.weights[:, None], axis=1)
        thermal = xp.asarray(terms.thermal(slab)) @ integrals
        for y, own in girders:
            # The value and the slope on its line. No girder feels the curvature across it.
            line = np.searchsorted(across.lines, y or 0)
            motion = np.eye(across.size)[across.line_features[line]]
            stiffness += motion.T @ terms.quadratic(own)[..., :2, :2] @ motion
            thermal += terms.thermal(own)[:, :2] @ motion
        return cls(stiffness, thermal)

    def thermal_forces(self, along: Table, xp: Namespace = np) -> Tensor:
        """Give the forces [i, j] of a unit thermal curvature."""
        integrals = xp.sum(along.features * along.weights[:, None], axis=1)
        return xp.transpose(integrals) @ self.thermal


@dataclass(frozen=True)
class Stiffness:
    """`K = Σ along[t] ⊗ across[t]`, never formed."""

    along: Tensor
    across: Tensor

    @cached_property
    def _bands(self) -> list[tuple[slice, Tensor]]:
        """A span's features meet only its own, so a band of rows has few columns that are not 0."""
        bands, is_coupled = [], np.any(self.along, axis=0)
        for start in range(0, len(is_coupled), _BAND):
            used = np.nonzero(is_coupled[start : start + _BAND])[1]
            columns = slice(used.min(initial=start), used.max(initial=start) + 1)
            bands.append((columns, self.along[:, start : start + _BAND, columns]))
        return bands

    def __call__(self, weights: Tensor, xp: Namespace = np) -> Tensor:
        """Give the forces that hold the plate in these shapes."""
        flat, across = xp.reshape(weights, (len(weights), -1)), xp.swapaxes(self.across, 1, 2)
        forces, (_, loads, width) = [], weights.shape
        for columns, band in self._bands:
            terms, rows, used = band.shape
            along = xp.reshape(band, (terms * rows, used)) @ flat[columns]
            forces.append(xp.sum(xp.reshape(along, (terms, rows * loads, width)) @ across, axis=0))
        return xp.reshape(xp.concatenate(forces, 0), weights.shape)

    def plus(self, other: Stiffness, share: float = 1, xp: Namespace = np) -> Stiffness:
        """Add `share` of this stiffness to all of the other."""
        return Stiffness(
            xp.concatenate([self.along * share, other.along], 0),
            xp.concatenate([self.across, other.across], 0),
        )


def bending(plate: Plate, section: Section, along: Table, xp: Namespace = np) -> Stiffness:
    """Give the stiffness of slab and girders. Odd orders couple only under skew."""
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
    """Make line springs of this [line, (vertical, rotational)] stiffness along `u` and `y`."""
    sides: tuple[list[Tensor], list[Tensor]] = [], []
    for side, unit in enumerate(terms.spring_terms(plate)):
        for term, stiffness in zip(unit, np.nan_to_num(supports[side], posinf=0).T, strict=True):
            factors = terms.quadratic([term]) * stiffness.any()
            for a, b, c, d in np.argwhere(factors).tolist():
                on, off = ((a, b), (c, d))[:: -1 if side else 1]
                sides[side].append(xp.asarray(axes[side].on_lines(stiffness, *on)))
                sides[1 - side].append(tables[1 - side].products[off] * factors[a, b, c, d])
    along, across = sides
    if not along:
        return Stiffness(*(xp.asarray(np.empty((0, axis.size, axis.size))) for axis in axes))
    return Stiffness(xp.stack(along), xp.stack(across))
