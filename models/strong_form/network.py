"""A deep tanh network whose derivatives travel forward with its values, in NumPy or TensorFlow.

Each layer passes on the derivatives along a few directions. Three directions give every second
derivative and the biharmonic, so the plate's equation costs 13 forward passes and no nested tapes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from models.arrays import Array, Namespace, Tensor, slices
from models.mechanics.plate.description import Plate
from models.mechanics.plate.probes import Probes

WIDTH, DEPTH = 64, 4  # As in Al-Adly and Kripakaran's paper.


def fan(count: int) -> Array:
    """Spread directions evenly round half a circle, as [direction, (x, y)]."""
    angles = np.pi * np.arange(count) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def along(directions: Array, weights: Array, order: int) -> Array:
    """Turn `weights` [probe, a, b] of ∂ᵃ∂ᵇ into directional ones, [order, direction, probe]."""
    weights = np.pad(weights, [(0, 0), (0, order + 1), (0, order + 1)])
    factors = []
    for n in range(1, order + 1):
        a = np.arange(n + 1)
        powers = [comb(n, k) for k in a] * directions[:, :1] ** a * directions[:, 1:] ** (n - a)
        factors.append(np.linalg.pinv(powers).T @ weights[:, a, n - a].T)
    return np.array(factors).reshape(order, len(directions), len(weights))


def _through_tanh(z: list[Tensor], xp: Namespace) -> list[Tensor]:
    """Apply Faà di Bruno's formula, for as many orders as `z` has."""
    t = xp.tanh(z[0])
    t1 = 1 - t * t
    t2 = -2 * t * t1
    t3 = -2 * (t1 * t1 + t * t2)
    rules = [
        lambda: t,
        lambda: t1 * z[1],
        lambda: t1 * z[2] + t2 * z[1] * z[1],
        lambda: t1 * z[3] + z[1] * (3 * t2 * z[2] + t3 * z[1] * z[1]),
        lambda: (
            t1 * z[4]
            + t2 * (4 * z[1] * z[3] + 3 * z[2] * z[2])
            + z[1] * z[1] * (6 * t3 * z[2] - 2 * (3 * t1 * t2 + t * t3) * z[1] * z[1])
        ),
    ]
    return [rule() for rule in rules[: len(z)]]  # type: ignore[no-untyped-call]


def measure(
    layers: Sequence[tuple[Tensor, Tensor]],
    inputs: Tensor,
    directions: Tensor,
    plain: Tensor,
    factors: Tensor,
    *,
    xp: Namespace = np,
) -> Tensor:
    """Give [point]: `plain` times the output, plus `factors` from `along` times its derivatives."""
    (kernel, bias), order = layers[0], factors.shape[0]
    z: list[Tensor] = [inputs @ kernel + bias, (directions @ kernel)[:, None], 0.0, 0.0, 0.0]
    del z[order + 1 :]
    for kernel, bias in layers[1:]:
        z = [
            xp.reshape(xp.reshape(each, (-1, WIDTH)) @ kernel, (*each.shape[:-1], kernel.shape[1]))
            for each in _through_tanh(z, xp)
        ]
        z[0] += bias
    return plain * z[0][:, 0] + sum(
        xp.sum(factors[n] * z[n + 1][..., 0], axis=0) for n in range(order)
    )


@dataclass(frozen=True)
class Scales:
    """The inputs run from −1 to 1, and the output is about 1 under `pressure`."""

    plate: Plate
    pressure: float
    load_as_input: bool

    @property
    def deflection(self) -> float:
        """The first term of Navier's series, whose factor is 16/π⁶, roughly."""
        short, long = sorted([self.plate.length, self.plate.width])
        return 0.016 * self.pressure / self.plate.rigidity / (short**-2 + long**-2) ** 2

    def arguments(self, probes: Probes, pressures: Array, count: int) -> tuple[Array, ...]:
        """Give what `measure` needs for the probes' values in SI, with this many directions."""
        sizes = np.array([self.plate.length, self.plate.width, self.pressure])
        inputs = 2 * np.column_stack([probes.u, probes.y, pressures]) / sizes - 1
        directions, kept = 2 * np.pad(fan(count), [(0, 0), (0, 1)]) / sizes, 2 + self.load_as_input
        order = np.argwhere(probes.weights.any(axis=0)).sum(axis=1).max(initial=0)
        weights = probes.weights * self.deflection
        if not self.load_as_input:
            weights = weights * (pressures / self.pressure)[:, None, None]
        factors = along(fan(count), weights, int(order))
        return inputs[:, :kept], directions[:, :kept], weights[:, 0, 0], factors


@dataclass(frozen=True)
class DeepNetwork:
    scales: Scales
    layers: tuple[tuple[Array, Array], ...]

    def __call__(self, probes: Probes, pressure: float) -> Array:
        pressures = np.full(len(probes.u), pressure)
        inputs, directions, plain, factors = self.scales.arguments(probes, pressures, 4)
        parts = slices(len(inputs), 1024)
        return np.concatenate(
            [measure(self.layers, inputs[p], directions, plain[p], factors[..., p]) for p in parts]
        )
