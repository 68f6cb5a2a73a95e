"""The plate's network: one hidden layer of tanh features along it, and one across it.

    w(u, y) = Σ W[i, j]·fᵢ(u)·gⱼ(y)

The output weights `W` are those of least potential energy, which is the Ritz method.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from models.arrays import Array, Namespace
from models.description.loads import Patch
from models.mechanics.parameters import modulus
from models.mechanics.patches import patch_rule
from models.mechanics.plate.description import Plate
from models.mechanics.plate.energy import Section, Stiffness, bending, springs
from models.mechanics.plate.features import Axis, Panel, Table
from models.mechanics.plate.probes import Probes
from models.mechanics.plate.solver import Preconditioner, conjugate_gradients

# How much closer neurons stand at supports and edges, where moments can be singular. By judgement:
# accuracy at corners against size.
EDGE_REFINEMENT = 30
_BATCH = 256  # Points evaluated together: by judgement, what keeps their features in the cache.
_PATCH_POINTS = 2048  # Likewise, as a patch may cover the whole plate.


def _axis(lines: Array, lengths: Array, bays: Array, density: float, singular: Array) -> Axis:
    """`lengths` is the plate's extent this way, and `bays` its shorter side, for each panel."""
    panels = []
    for k, size in enumerate(np.diff(lines)):
        gap = min(np.sqrt(lengths[k] * bays[k]) / density / size, 1 / 4)
        at_edge = min(bays[k] / density / size, gap) / EDGE_REFINEMENT
        panels.append(Panel.graded(gap, *np.where(singular[k : k + 2], at_edge, gap / 3)))
    return Axis(lines, tuple(panels))


@dataclass(frozen=True)
class Network:
    plate: Plate
    along: Axis
    across: Axis
    profile: Array | None = None
    """Of the modulus along the plate, once it has been calibrated."""
    namespace: ClassVar[Namespace] = np
    """What its energy is assembled with."""

    @classmethod
    def initial(cls, plate: Plate, density: tuple[float, float]) -> Self:
        """Place about `density` neurons along and across a square bay, and more in an oblong."""
        spans, widths = np.array(plate.spans), np.full(len(plate.y_lines) - 1, plate.width)
        supported, is_side = np.ones(len(plate.u_lines)), np.isin(plate.y_lines, [0, plate.width])
        return cls(
            plate,
            _axis(plate.u_lines, spans, spans.clip(max=plate.width), density[0], supported),
            _axis(plate.y_lines, widths, widths.clip(max=spans.min()), density[1], is_side),
        )

    @property
    def neurons(self) -> int:
        return sum(len(panel.centres) for panel in self.along.panels + self.across.panels)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the output weights for one load."""
        return self.along.size, self.across.size

    @cached_property
    def tables(self) -> tuple[Table, Table]:
        return self.along.tabulate(self.namespace), self.across.tabulate(self.namespace)

    @cached_property
    def elastic(self) -> Table:
        """The table along the plate, weighted by the modulus."""
        along = self.tables[0]
        if self.profile is None:
            return along
        return along.weighted(modulus(self.plate, self.profile, along.points))

    @cached_property
    def section(self) -> Section:
        return Section.of(self.plate, self.across, self.tables[1], self.namespace)

    @cached_property
    def thermal_forces(self) -> Array:
        """The forces [i, j] of a gradient of 1 K."""
        forces: Array = self.section.thermal_forces(self.elastic)
        return self.plate.thermal_curvature(1) * forces

    @cached_property
    def bending(self) -> Stiffness:
        return bending(self.plate, self.section, self.elastic, self.namespace)

    def line_springs(self, u_supports: Array, y_supports: Array) -> Stiffness:
        axes = self.along, self.across
        return springs(self.plate, axes, self.tables, (u_supports, y_supports), self.namespace)

    def stiffness(self, softening: float = 1) -> Stiffness:
        supports = self.line_springs(self.plate.u_supports, self.plate.y_supports)
        return self.bending.plus(supports, softening, self.namespace)

    @cached_property
    def preconditioner(self) -> Preconditioner:
        plate, products = self.plate, self.tables[0].products
        vertical, rotational = (
            np.nan_to_num(plate.u_supports, posinf=0).T / plate.longitudinal_rigidity
        )
        beam = products[2, 2] + products[0, 0] / max(plate.spans) ** 4
        beam = beam + self.along.on_lines(vertical, 0, 0) + self.along.on_lines(rotational, 1, 1)
        movable = self.along.movable(plate.u_supports), self.across.movable(plate.y_supports)
        return Preconditioner.of(self.stiffness(), (products[0, 0], beam), movable)

    def minimise(
        self, forces: Array, softening: float = 1, tolerance: float = 1e-9, xp: Namespace = np
    ) -> Array:
        """Give the output weights [i, load, j] of least energy."""
        own, inverse = self.stiffness(softening), self.preconditioner
        stiffness = Stiffness(xp.asarray(own.along), xp.asarray(own.across))
        inverse = Preconditioner(xp.asarray(inverse.modes), xp.asarray(inverse.flexibilities))
        weights = conjugate_gradients(stiffness, inverse, xp.asarray(forces), tolerance, xp)
        return np.asarray(weights)

    def patch_forces(self, patch: Patch) -> Array:
        step = 6 * max(table.weights.max() for table in self.tables)
        y, u, force = patch_rule(self.plate, patch, step)
        along = []
        for strips in np.array_split(np.arange(len(y)), min(u.size // _PATCH_POINTS + 1, len(y))):
            features = self.along.features(u[strips].ravel())[0].reshape(*u[strips].shape, -1)
            along.append(np.einsum("sp,spi->is", force[strips], features))
        return np.asarray(np.hstack(along) @ self.across.features(y)[0])

    def measure(self, probes: Probes, weights: Array) -> Array:
        """Give [probe, load] of `weights` [i, j, load] in their precision, with no thermal term."""
        values = np.empty((len(probes.u), weights.shape[2]), weights.dtype)
        panels, orders = self.along.panel_of(probes.u), probes.weights.shape[1]
        for panel in np.unique(panels).tolist():
            local = weights[self.along.columns(panel)].reshape(-1, weights.shape[2])
            inside = np.flatnonzero(panels == panel)
            along = self.along.local_features(panel, probes.u[inside], orders).transpose(1, 2, 0)
            across = self.across.features(probes.y[inside], orders).swapaxes(0, 1)
            across = probes.weights[inside] @ across
            along, across = along.astype(weights.dtype, order="C"), across.astype(weights.dtype)
            for start in range(0, len(inside), _BATCH):
                batch = slice(start, start + _BATCH)
                features = (along[batch] @ across[batch]).reshape(-1, len(local))
                values[inside[batch]] = features @ local
        return values
