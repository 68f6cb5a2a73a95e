"""Natural frequencies from stored recordings, and what a calibrated plate predicts for them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from models.arrays import Array
from models.damage.baseline import Baseline
from models.damage.features import ModeSet
from models.damage.recording import HEALTHY, Recording
from models.errors import ModelError
from models.field import doubts
from models.network.network import Network
from models.plate.profile import modulus
from models.simulation.deck import deck_elements, deck_model
from models.simulation.system import FullOrder
from models.structure import Structure

MODES = 3
"""The lowest only: higher ones are hard to tell apart, and thin-plate theory fits them worse."""


def _mode_set(mesh: FullOrder, angular: Array, vectors: Array) -> ModeSet:
    shapes = (mesh.sensors @ vectors).T
    return ModeSet(
        angular / (2 * np.pi), shapes / np.linalg.norm(shapes, axis=1, keepdims=True).clip(1e-300)
    )


@dataclass(frozen=True)
class Frequencies:
    mesh: FullOrder
    measured: ModeSet
    """At the reference temperature."""

    @classmethod
    def of(cls, structure: Structure, recordings: list[Recording]) -> Self | None:
        """Whatever their labels: this is about the structure as it is now."""
        if not recordings or not structure.channels:
            return None
        baseline, plate = (
            Baseline.of(replace(each, label=HEALTHY) for each in recordings),
            structure.plate,
        )
        if not baseline.healthy or baseline.sound.sum() < 2:
            return None
        mesh = replace(deck_model(plate, structure.channels, [], None), count=MODES + 3)
        try:
            real, indices = baseline.identify(_mode_set(mesh, *mesh.vectors()), baseline.duration)
        except ModelError:
            return None
        known = [each.temperature for each in baseline.healthy if each.temperature is not None]
        softening = plate.material.softening(np.median(known)) if known else 1
        lowest = indices < MODES
        return cls(mesh, ModeSet(real.frequencies[lowest] / softening**0.5, real.shapes[lowest]))

    def predict(
        self, network: Network, spring_changes: list[tuple[Array, Array]]
    ) -> tuple[Array, Array]:
        """Logarithms of the matching frequencies, and their slopes [mode, doubt]."""
        plate, elements = network.plate, deck_elements(network.plate)
        u = self.mesh.places[:, 0] - self.mesh.places[:, 1] * plate.tan_skew
        factor = modulus(plate, network.profile, u)
        mesh = replace(
            self.mesh, modulus=factor, springs=elements.springs(plate.u_supports, plate.y_supports)
        )
        angular, vectors = mesh.vectors()
        own = _mode_set(mesh, angular, vectors)
        distance = np.log(own.frequencies / self.measured.frequencies[:, None])
        match = ((self.measured.shapes @ own.shapes.T) ** 2 - distance**2).argmax(axis=1)
        # By Rayleigh's quotient, a mode's ω² changes as its strain energy does.
        shapes = vectors[:, match] / angular[match]
        energies = [*(doubts.stiffness_shapes(plate, u) * factor @ (mesh.strains @ shapes) ** 2)]
        energies += [
            (shapes * (elements.springs(*each) @ shapes)).sum(axis=0) for each in spring_changes
        ]
        return np.log(own.frequencies[match]), np.transpose(energies) / 2
