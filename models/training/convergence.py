"""Measure a network's error against a much finer one, and refine it until that is small."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import tensorflow.experimental.numpy as tnp

from models.arrays import Array
from models.errors import NotConvergedError
from models.loads import Load, Patch
from models.network.network import Network
from models.plate.description import Plate
from models.plate.quantities import MOMENTS, Probes, probes

FIRST_DENSITY = 27
GROWTH = 1.5
MAX_WEIGHTS_PER_SPAN = 40_000
MAX_WEIGHTS = 200_000
MAX_ASPECT = 300
TOLERANCES = {
    "pressure_deflection": 2e-4,
    "pressure_moments": 2e-3,
    "wheel_deflection": 4e-4,
    "wheel_moments": 8e-3,
    "thermal_deflection": 2e-3,
}
"""Relative L2 errors. Moments count together, as one tensor."""

Density = tuple[float, float]


def wheel_size(plate: Plate) -> float:
    """A wheel as it reaches the middle of a deck: 1 m, or less on a small plate."""
    return min(1.0, max(min(plate.spans), plate.width) / 5, min(*plate.spans, plate.width) / 2)


def _fields(network: Network) -> tuple[Array, Array]:
    """Deflections and moments [point, load] under a pressure, a thermal gradient and wheels.

    The points keep clear of the edges, where the exact moments can be infinite.
    """
    plate = network.plate
    margin = 0.04 * min(*plate.spans, plate.width)
    u = np.concatenate(
        [
            np.linspace(start + margin, start + span - margin, 47)
            for start, span in zip(plate.u_lines, plate.spans, strict=False)
        ]
    )
    points = plate.to_xy(u, np.linspace(margin, plate.width - margin, 31))
    longest = int(np.argmax(plate.spans))
    along = plate.u_lines[longest] + plate.spans[longest] * np.array([0.27, 0.56])
    wheels = plate.to_xy(along, plate.width * np.array([0.24, 0.58]))
    loads = [Load(pressure=1), Load(temperature_difference=1)] + [
        Load(patches=(Patch(x=x, y=y, size=wheel_size(plate), force=1),)) for x, y in wheels
    ]
    weights = network.respond(np.stack([network.forces(load) for load in loads], axis=1), xp=tnp)
    moments = Probes.join([probes(plate, quantity, points) for quantity in MOMENTS])
    deflections = probes(plate, "deflection", points)
    return network.measure(deflections, weights), network.measure(moments, weights)


@dataclass(frozen=True)
class Reference:
    """The fields of a finer network, which stand in for the exact ones."""

    deflections: Array
    moments: Array

    @classmethod
    def of(cls, network: Network) -> Self:
        return cls(*_fields(network))

    def errors(self, network: Network) -> dict[str, float]:
        plate, (deflections, moments) = network.plate, _fields(network)
        sizes = np.linalg.norm(self.deflections, axis=0)
        # A plate clamped all round stays flat when heated, so compare with a free one.
        bow = plate.thermal_curvature(1) * min(*plate.spans, plate.width) ** 2 / 16
        sizes[1] = max(sizes[1], bow * len(deflections) ** 0.5, np.finfo(float).tiny)
        w = np.linalg.norm(deflections - self.deflections, axis=0) / sizes
        m = np.linalg.norm(moments - self.moments, axis=0)
        m /= np.linalg.norm(self.moments, axis=0).clip(np.finfo(float).tiny)
        measured = w[0], m[0], w[2:].max(), m[2:].max(), w[1]
        return dict(zip(TOLERANCES, map(float, measured), strict=True))

    def shortfall(self, network: Network) -> float:
        """The worst error as a multiple of its tolerance."""
        return max(error / TOLERANCES[name] for name, error in self.errors(network).items())


def _too_large(network: Network) -> bool:
    limit = min(MAX_WEIGHTS, MAX_WEIGHTS_PER_SPAN * len(network.plate.spans))
    return network.shape[0] * network.shape[1] > limit


def refinements(plate: Plate) -> Iterator[tuple[Density, Network, Reference]]:
    """Ever finer networks, each with its reference. Each step refines the direction that needs it.

    Raises `NotConvergedError` when the next would be too large.
    """
    if max(max(plate.spans) / plate.width, plate.width / min(plate.spans)) > MAX_ASPECT:
        raise NotConvergedError(f"a span is too slender: its sides differ over {MAX_ASPECT} times")
    density: Density = (FIRST_DENSITY, FIRST_DENSITY)
    network, reason = Network.initial(plate, density), "even the coarsest is too large"
    while not _too_large(network):
        along, across = density
        reference = Reference.of(Network.initial(plate, (along * GROWTH, across * GROWTH)))
        yield density, network, reference
        reason = "; ".join(
            f"the {name.replace('_', ' ')} error is {error:.2g}, above {TOLERANCES[name]:g}"
            for name, error in reference.errors(network).items()
            if error > TOLERANCES[name]
        )
        finer = {
            d: Network.initial(plate, d)
            for d in [(along * GROWTH, across), (along, across * GROWTH)]
        }
        density, network = min(finer.items(), key=lambda item: reference.shortfall(item[1]))
    raise NotConvergedError(
        f"the network did not converge at the largest size allowed: {reason}. Strong skew at "
        "clamped edges and very slender bays need the most; check the geometry and the supports"
    )
