"""Forces through whole lines, by virtual work: reactions, and the shear across a section.

Lift everything on one side of a cut by one unit. The force through the cut is the work that the
supports do, `v·F − v·K·W` for that lift `v`. That balances as exactly as the energy was minimised,
where third derivatives would not.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array
from models.description.quantities import Quantity
from models.mechanics.plate.features import Axis, Table
from models.mechanics.plate.network import Network
from models.mechanics.plate.places import supports_at


def _lifts(axis: Axis, table: Table, on_lines: Array, until: Array | None = None) -> Array:
    """Give [lift, feature] with these values [lift, line], and otherwise as near as can be to 0.

    With `until`, as near as can be to a step that is 1 up to there.
    """
    lifts, mass = np.zeros((len(on_lines), axis.size)), table.products[0, 0]
    lifts[:, axis.line_features[:, 0]] = on_lines
    target = -lifts @ mass
    if until is not None:
        starts = np.cumsum(table.weights) - table.weights
        target += table.integrals(((until[:, None] - starts) / table.weights).clip(0, 1))
    inner = np.delete(np.arange(axis.size), axis.line_features)
    scale = np.diag(mass)[inner] ** -0.5
    scaled = mass[np.ix_(inner, inner)] * np.outer(scale, scale)
    lifts[:, inner] = scale * np.linalg.solve(scaled, (target[:, inner] * scale).T).T
    return lifts


@dataclass(frozen=True)
class Cuts:
    """The virtual deflection of cut `c` is `Σ along[t, c, i] · across[t, j]`."""

    network: Network
    along: Array
    across: Array

    @classmethod
    def of(cls, network: Network, quantity: Quantity, points: Array) -> Self:
        plate, axes, tables = network.plate, (network.along, network.across), network.tables
        u = plate.to_uy(points)[0]
        if quantity == "section_shear":
            lifted = np.arange(len(plate.u_lines)) <= axes[0].panel_of(u)[:, None]
            return cls(network, _lifts(axes[0], tables[0], lifted, u)[None], axes[1].rigid[:1])
        held, is_side = plate.support_lines, np.eye(len(plate.y_lines))[[0, -1]]
        on_lines, on_sides = supports_at(plate, quantity, points)
        # A corner's force counts for the end or the pier, and not for the side as well.
        between = axes[0].rigid[0] - _lifts(axes[0], tables[0], held[None])
        along = [_lifts(axes[0], tables[0], on_lines), *(on_sides.T[..., None] * between)]
        sides = _lifts(axes[1], tables[1], is_side)
        return cls(network, np.array(along), np.vstack([axes[1].rigid[0], sides]))

    def work(self, forces: Array) -> Array:
        """Give the work [cut, shape] of forces [i, shape, j]."""
        return np.asarray((self.along @ np.moveaxis(forces @ self.across.T, 2, 0)).sum(axis=0))

    def bending(self, shapes: Array) -> Array:
        """Give the work [cut, shape] of these shapes' bending, at the reference temperature."""
        stiffness, shapes = self.network.bending, shapes.astype(float)
        forces = sum(
            along @ np.moveaxis(shapes @ (self.across @ across).T, 2, 0)
            for along, across in zip(stiffness.along, stiffness.across, strict=True)
        )
        return np.asarray((self.along @ np.asarray(forces)).sum(axis=0))
