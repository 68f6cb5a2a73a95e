"""The plate's network as a `LinearStructure`: `K·W = F + κ·F_thermal`, by conjugate gradients."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from models.arrays import Array, Namespace
from models.description.loads import Load
from models.description.quantities import CUT_FORCES, Quantity, is_force
from models.description.sensors import Sensor
from models.mechanics.parameters import (
    SETTLEMENT,
    SpringParameters,
    modulus,
    profile_shapes,
    stiffness_shapes,
    stiffness_sizes,
)
from models.mechanics.plate.cuts import Cuts
from models.mechanics.plate.description import Plate
from models.mechanics.plate.features import Axis, Table
from models.mechanics.plate.network import Network
from models.mechanics.plate.probes import Probes, probes, sensor_probes
from models.mechanics.plate.supports import spring_changes, spring_parameters
from models.mechanics.statics import ROCKING, Basis, LinearStructure


def _basis(axis: Axis, table: Table) -> Basis:
    return Basis(table.points, table.weights, lambda positions: axis.features(positions)[0])


class RitzPlate(Network, LinearStructure):
    """A state is the network's output weights, and then the gradient."""

    @property
    def deck(self) -> Plate:
        return self.plate

    @property
    def size(self) -> int:
        return self.along.size * self.across.size + 1

    @cached_property
    def roadway(self) -> tuple[Basis, Basis]:
        return _basis(self.along, self.tables[0]), _basis(self.across, self.tables[1])

    def _weights(self, states: Array) -> Array:
        """Give a view [i, j, case]."""
        return states[:-1].reshape(*self.shape, -1)

    def _batch(self, states: Array) -> Array:
        """Give the states' weights as [i, case, j], as the energy takes them."""
        return np.ascontiguousarray(self._weights(states).swapaxes(1, 2))

    def _flat(self, batch: Array, gradients: Array | float = 0) -> Array:
        states = np.empty((self.size, batch.shape[1]))
        self._weights(states)[:], states[-1] = batch.swapaxes(1, 2), gradients
        return states

    def forces(self, load: Load) -> Array:
        forces = load.pressure * np.outer(*(t.weights @ t.features[0] for t in self.tables))
        for patch in load.patches:
            forces += self.patch_forces(patch)
        return np.append(forces, load.temperature_difference or 0)

    def solve(
        self,
        forces: Array,
        *,
        imposed: Array | None = None,
        softening: float = 1,
        tolerance: float = 1e-9,
        xp: Namespace = np,
    ) -> Array:
        batch, gradients = self._batch(forces), forces[-1]
        if gradients.any():
            batch = batch + softening * gradients[:, None] * self.thermal_forces[:, None]
        if imposed is not None:
            batch = batch - self.stiffness(softening)(self._batch(imposed))
        states = self._flat(self.minimise(batch, softening, tolerance, xp), gradients)
        return states if imposed is None else states + imposed

    def _probed(self, where: Probes, states: Array) -> Array:
        values, warm = self.measure(where, self._weights(states)), np.flatnonzero(states[-1])
        curvatures = self.plate.thermal_curvature(1) * states[-1, warm]
        values[:, warm] += np.outer(where.thermal, curvatures)
        return values

    def observe(
        self, quantity: Quantity, points: Array, states: Array, depth: float | None = None
    ) -> Array:
        self.plate.require_kind(quantity)
        if quantity in CUT_FORCES:
            cuts = Cuts.of(self, quantity, points)
            thermal = cuts.work(self.thermal_forces[:, None]) * states[-1]
            return np.asarray(thermal - cuts.bending(self._batch(states)))
        where = probes(self.plate, quantity, points, depth=depth)
        values = self._probed(where, states)
        if self.profile is None or not is_force(quantity):
            return values
        if where.lever is not None:
            slope = self.profile @ profile_shapes(self.plate, where.u, slope=True)
            values = values + slope[:, None] * self._probed(where.lever, states)
        return np.asarray(values * modulus(self.plate, self.profile, where.u)[:, None])

    def direct(self, quantity: Quantity, points: Array, forces: Array) -> Array:
        return Cuts.of(self, quantity, points).work(self._batch(forces))

    def read(self, sensors: Sequence[Sensor], states: Array) -> Array:
        return self._probed(sensor_probes(self.plate, sensors), states)

    def adjoint_forces(self, sensors: Sequence[Sensor]) -> Array:
        where = sensor_probes(self.plate, sensors)
        along, across = self.along.features(where.u), self.across.features(where.y)
        # Σ ∂ᵃfᵢ·weights[a, b]·∂ᵇgⱼ, for each probe.
        work = np.einsum("api,pab,bpj->ipj", along, where.weights, across, optimize=True)
        return self._flat(work)

    def stiffness_forces(self, state: Array) -> Array:
        along, section, shape = self.elastic, self.section, state[:-1].reshape(self.shape)
        # The section's resultants, Σ stiffness[a, b]·v_b − κ·thermal[a], at each point along it.
        profiles = along.features @ shape
        resultants = np.einsum("abjk,bqk->aqj", section.stiffness, profiles, optimize=True)
        resultants -= self.plate.thermal_curvature(state[-1]) * section.thermal[:, None]
        features, forces = along.features.reshape(-1, self.along.size), []
        for wave in stiffness_shapes(self.plate, along.points) * along.weights:
            inside = np.tile(wave != 0, 3)
            weighted = (wave[:, None] * resultants).reshape(len(features), -1)
            forces.append(-features[inside].T @ weighted[inside])
        return self._flat(np.stack(forces, axis=1))

    def stiffness_effects(
        self, quantity: Quantity, points: Array, state: Array, values: Array
    ) -> Array:
        where = probes(self.plate, quantity, points)
        effects = stiffness_shapes(self.plate, where.u) * values
        if where.lever is not None:
            lever = self._probed(where.lever, state[:, None])[:, 0]
            lever *= modulus(self.plate, self.profile, where.u)
            effects += stiffness_shapes(self.plate, where.u, slope=True) * lever
        return np.asarray(effects.T)

    @cached_property
    def springs(self) -> SpringParameters:
        return spring_parameters(self.plate)

    def spring_forces(self, states: Array) -> Iterator[Array]:
        against = -self._batch(states)
        for change in spring_changes(self.plate):
            yield self._flat(self.line_springs(*change)(against))

    def support_movements(self, states: Array) -> Iterator[Array]:
        """Rigid supports sink and rock, and clamped ones let go a little."""
        axes, weights = (self.along, self.across), self._weights(states)
        along, across = (table.features[0][::3] for table in self.tables)
        largest = abs(across @ np.tensordot(along, weights, 1)).max(axis=(0, 1))
        for side, supports in enumerate((self.plate.u_supports, self.plate.y_supports)):
            axis, other = axes[side], axes[1 - side]
            for line, motion in np.argwhere(np.isinf(supports)):
                if motion == 0:
                    profiles = [SETTLEMENT * np.outer(each, largest) for each in other.rigid]
                else:
                    neighbours = axis.lines[np.clip([line - 1, line + 1], 0, len(axis.lines) - 1)]
                    quarters = (3 * axis.lines[line] + neighbours) / 4
                    chord = np.diff(axis.features(quarters)[0], axis=0)[0] / np.diff(quarters)
                    profiles = [np.tensordot(chord, weights.swapaxes(0, side), 1)]
                feature = axis.line_features[line, motion]
                for profile in profiles:
                    imposed = np.zeros(states.shape)
                    self._weights(imposed).swapaxes(0, side)[feature] = profile
                    yield imposed

    def settlement(self, line: int) -> Array:
        ground = np.zeros((self.along.size, 2, self.across.size))
        ground[self.along.line_features[line, 0]] = self.across.rigid * [[1], [ROCKING]]
        vertical = np.where([1, 0], self.plate.u_supports, 0)
        pushed = self.line_springs(vertical, np.zeros_like(self.plate.y_supports))(ground)
        return self.solve(self._flat(pushed), imposed=self._flat(ground), tolerance=1e-6)

    def as_built(self, parameters: Array, expansion: float) -> Self:
        plate, sizes = self.plate, stiffness_sizes(self.plate)
        supports = [plate.u_supports, plate.y_supports]
        for value, change in zip(parameters[len(sizes) :], spring_changes(plate), strict=True):
            supports = [each + value * step for each, step in zip(supports, change, strict=True)]
        material = plate.material.model_copy(
            update={"thermal_expansion": plate.material.thermal_expansion * expansion}
        )
        built = plate.with_supports(*supports).model_copy(update={"material": material})
        return replace(self, plate=built, profile=sizes * parameters[: len(sizes)])
