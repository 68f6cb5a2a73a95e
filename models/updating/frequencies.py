"""Natural frequencies from stored recordings, and what a calibrated model predicts for them.

Their slopes are Rayleigh's: `∂ω²/∂θ = φᵀ·∂K/∂θ·φ` for a mode of unit mass.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from models.arrays import Array
from models.damage.baseline import Baseline
from models.damage.features import ModeSet
from models.damage.recording import HEALTHY, Recording
from models.errors import ModelError
from models.mechanics.dynamics import FullOrder, Instruments
from models.mechanics.geometry import Superstructure
from models.mechanics.parameters import stiffness_shapes
from models.sparse import Sparse
from models.structure import Structure

MODES = 3
"""The lowest, by judgement: higher ones are hard to tell apart, and fit thin-plate theory worse."""


def _mode_set(mesh: FullOrder, angular: Array, vectors: Array) -> ModeSet:
    shapes = (mesh.sensors @ vectors).T
    lengths = np.linalg.norm(shapes, axis=1, keepdims=True).clip(1e-300)
    return ModeSet(angular / (2 * np.pi), shapes / lengths)


@dataclass(frozen=True)
class Frequencies:
    deck: Superstructure
    mesh: FullOrder
    measured: ModeSet
    """At the reference temperature."""

    @classmethod
    def of(cls, structure: Structure, recordings: list[Recording]) -> Self | None:
        """Use recordings whatever their labels: this is about the structure as it is now."""
        if not recordings or not structure.channels:
            return None
        baseline = Baseline.of(replace(each, label=HEALTHY) for each in recordings)
        deck = structure.deck
        if not baseline.healthy or baseline.sound.sum() < 2:
            return None
        mesh = replace(deck.dynamics(Instruments(structure.channels)), count=MODES + 3)
        try:
            real, indices = baseline.identify(
                _mode_set(mesh, *mesh.upright_vectors()), baseline.duration
            )
        except ModelError:
            return None
        known = [each.temperature for each in baseline.healthy if each.temperature is not None]
        softening = deck.material.softening(np.median(known)) if known else 1
        lowest = indices < MODES
        measured = ModeSet(real.frequencies[lowest] / softening**0.5, real.shapes[lowest])
        return cls(deck, mesh, measured)

    @cached_property
    def _spring_slopes(self) -> list[Sparse]:
        return self.mesh.spring_slopes()

    def predict(self, parameters: Array) -> tuple[Array, Array]:
        """Give logarithms of the matching frequencies, and their slopes [mode, parameter]."""
        waves = stiffness_shapes(self.deck, self.deck.u_of(self.mesh.places))
        factor = np.exp(parameters[: len(waves)] @ waves)
        changes = zip(parameters[len(waves) :], self._spring_slopes, strict=True)
        springs = sum((value * slope for value, slope in changes), self.mesh.springs)
        mesh = replace(self.mesh, modulus=factor, springs=springs)
        angular, vectors = mesh.upright_vectors()
        own = _mode_set(mesh, angular, vectors)
        distance = np.log(own.frequencies / self.measured.frequencies[:, None])
        match = ((self.measured.shapes @ own.shapes.T) ** 2 - distance**2).argmax(axis=1)
        # By Rayleigh's quotient, a mode's ω² changes as its strain energy does.
        shapes = vectors[:, match] / angular[match]
        energies = [*(waves * factor @ (mesh.strains @ shapes) ** 2)]
        energies += [(shapes * (slope @ shapes)).sum(axis=0) for slope in self._spring_slopes]
        return np.log(own.frequencies[match]), np.transpose(energies) / 2
