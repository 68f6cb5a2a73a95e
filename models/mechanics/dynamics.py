"""A structure as a linear dynamic system, at full order or reduced.

Its modes solve `K·φ = ω²·M·φ`, where temperature and damage take their shares out of `K`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from models.arrays import Array
from models.description.base import Material, Rectangle
from models.description.damage import Zone
from models.description.sensors import Sensor
from models.mechanics.eigenmodes import Reanalysis, lowest
from models.sparse import Sparse, factorise

UPRIGHT = 0.25  # The vertical share of a mode's kinetic energy from which it counts. By judgement.


class Instruments(NamedTuple):
    """What a dynamic model is to be read by and shaken at, and where it may be damaged."""

    channels: Sequence[Sensor]
    thermometers: Sequence[Sensor] = ()
    stations: Array | None = None
    """Its inputs are forces at these points, or without them the ground's acceleration."""
    zones: Sequence[Rectangle] = ()


@dataclass(frozen=True)
class Condition:
    """The state of the structure during one recording."""

    boundary: Array
    """Temperatures at the thermal model's control points, °C."""
    region: int | None = None
    """Which of the model's regions is damaged."""
    severity: float = 0


@dataclass(frozen=True)
class Modes:
    """Normalised to unit mass."""

    angular: Array
    shapes: Array
    """[channel, mode]."""
    loads: Array
    """[mode, input]."""
    temperatures: Array
    """What the thermometers read."""
    offsets: Array
    """Each channel's displacement by thermal expansion."""
    residual: Array
    """[channel, input]: the static response of the modes that are left out."""


class Dynamics(Protocol):
    """What full-order and reduced models have in common."""

    def modes(self, condition: Condition) -> Modes: ...


@dataclass(frozen=True)
class Heat:
    """Steady conduction, `conduction · T = sources · boundary`."""

    conduction: Sparse
    sources: Array
    at_strains: Sparse
    """From the unknowns to the temperature at each row of `FullOrder.strains`."""
    at_thermometers: Sparse
    expansion: Sparse
    """From the unknowns, less the reference temperature, to the free thermal strains."""

    @cached_property
    def influence(self) -> Array:
        return np.asarray(factorise(self.conduction)(self.sources))


@dataclass(frozen=True)
class FullOrder:
    """The stiffness is `strainsᵀ · diag(modulus) · strains + springs`."""

    material: Material
    strains: Sparse
    places: Array
    """[row of `strains`, (x, y)]."""
    springs: Sparse
    mass: Sparse
    sensors: Array
    """[channel, unknown]."""
    inputs: Sparse
    """[unknown, input]: the forces of a unit of each excitation."""
    heat: Heat
    regions: tuple[Rectangle, ...] = ()
    count: int = 12
    """Modes in a response."""
    modulus: Array | float = 1.0
    """As built over as drawn, for each row of `strains`."""
    spring_slopes: Callable[[], list[Sparse]] = list
    """Of `springs`, by each of the structure's spring parameters."""
    thermal_softening: Array | None = None
    """For each row of `strains`, where that is not the `material`'s."""
    girders: Mapping[str, Array] = field(default_factory=dict)
    """By id: whether each row of `strains` is in it."""
    is_vertical: Array | None = None
    """Of each unknown, in a deck that can sway too."""

    @property
    def softening_rates(self) -> Array:
        """A column."""
        rates = self.thermal_softening
        return np.reshape(self.material.thermal_softening if rates is None else rates, (-1, 1))

    def inside(self, region: Rectangle) -> Array:
        is_own = self.girders[region.girder] if isinstance(region, Zone) and region.girder else True
        return np.flatnonzero(region.contains(*self.places.T) & is_own)

    def _part(self, weights: Array) -> Sparse:
        rows = np.flatnonzero(weights)
        strains = self.strains[rows]
        return strains.T @ sparse.diags_array(weights[rows]) @ strains

    @cached_property
    def _undamaged(self) -> Sparse:
        return self._part(np.ones(len(self.places)) * self.modulus)

    @cached_property
    def _losses(self) -> Array:
        """The share of the modulus that each kelvin takes, as [row of `strains`, control point]."""
        return np.asarray(self.softening_rates * (self.heat.at_strains @ self.heat.influence))

    @cached_property
    def _warming(self) -> list[Sparse]:
        return [self._part(each * self.modulus) for each in self._losses.T]

    def stiffness(self, condition: Condition | None = None) -> Sparse:
        """Give `K`. Without a condition, it is healthy and at the reference temperature."""
        if condition is None:
            return sparse.csc_array(self._undamaged + self.springs)
        warmer = condition.boundary - self.material.reference_temperature
        lost = sum(warmer[k] * self._warming[k] for k in np.flatnonzero(warmer))
        if condition.region is not None:
            left, inside = 1 - self._losses @ warmer, np.zeros(len(self.places))
            inside[self.inside(self.regions[condition.region])] = condition.severity
            lost += self._part(inside * left * self.modulus)
        return sparse.csc_array(self._undamaged + self.springs - lost)

    @cached_property
    def _healthy(self) -> Reanalysis:
        return Reanalysis.of(self.stiffness(), self.mass, self.count)

    def vectors(
        self, condition: Condition | None = None, count: int | None = None
    ) -> tuple[Array, Array]:
        """Give angular frequencies and mode shapes [unknown, mode]."""
        if condition and not count:  # A study asks for hundreds of these.
            return self._healthy.lowest(self.stiffness(condition))
        return lowest(self.stiffness(condition), self.mass, count or self.count)

    def are_upright(self, vectors: Array) -> Array:
        """Tell which of these modes are no sway."""
        if self.is_vertical is None:
            return np.ones(vectors.shape[1], bool)
        return np.asarray(self.is_vertical @ (vectors * (self.mass @ vectors)) > UPRIGHT)

    def upright_vectors(self) -> tuple[Array, Array]:
        """Give the `vectors` of the lowest modes that are no sway."""
        count = self.count + 6 * (self.is_vertical is not None)
        while True:
            angular, vectors = self.vectors(count=count)
            if len(kept := np.flatnonzero(self.are_upright(vectors))[: self.count]) == self.count:
                return angular[kept], vectors[:, kept]
            count *= 2

    @cached_property
    def _influence(self) -> Array:
        """Each channel's static response to a unit force, by reciprocity: [unknown, channel]."""
        return np.asarray(self._healthy.solve(self.sensors.T))

    @cached_property
    def thermal_offsets(self) -> Array:
        """The healthy structure's offsets, as [channel, thermal unknown]."""
        stresses = self.strains @ self._influence * np.reshape(self.modulus, (-1, 1))
        return np.asarray(self.heat.expansion.T @ stresses).T

    @cached_property
    def residual(self) -> Array:
        """The static response that the healthy modes miss. It is small; damage barely moves it."""
        angular, vectors = self._healthy.lowest(self.stiffness())
        modal = self.sensors @ vectors / angular**2 @ vectors.T
        return np.asarray((self._influence.T - modal) @ self.inputs)

    def modes(self, condition: Condition) -> Modes:
        angular, vectors = self.vectors(condition)
        heat = self.heat.influence @ condition.boundary
        return Modes(
            angular,
            self.sensors @ vectors,
            vectors.T @ self.inputs,
            self.heat.at_thermometers @ heat,
            self.thermal_offsets @ (heat - self.material.reference_temperature),
            self.residual,
        )
