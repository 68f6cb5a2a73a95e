"""The loss terms: `D·∇⁴w − q` inside, `w` and the moment on the edges, and the readings' misfit.

Each is a linear measurement of the network at random points, with the value that it should have.
"""

from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Array
from models.mechanics.plate.description import Plate
from models.mechanics.plate.probes import Probes, equilibrium, probes
from models.strong_form.description import Recipe, Term
from models.strong_form.network import Scales


@dataclass(frozen=True)
class Readings:
    """One a row, in SI, each under its known pressure."""

    probes: Probes
    pressures: Array
    values: Array


def _edges(plate: Plate, count: int, rng: np.random.Generator) -> tuple[Probes, Probes]:
    """Give what must vanish on the edges: the deflection, and the moment less the spring's."""
    deflections, moments = [], []
    rotational = np.array([plate.u_supports[:, 1], plate.y_supports[:, 1]])
    for axis, end in np.ndindex(2, 2):
        points = rng.uniform(0, [plate.length, plate.width], (count, 2))
        points[:, axis] = end * (plate.length, plate.width)[axis]
        moment = probes(plate, "moment_y" if axis else "moment_x", points)
        slope = probes(plate, "tilt_y" if axis else "tilt_x", points).weights * (1 - 2 * end)
        own, spring = plate.rigidity / min(plate.length, plate.width) * 4, rotational[axis, end]
        hinged = own / (own + spring)
        weights = hinged * moment.weights + (1 - hinged) * own * slope
        moments.append(replace(moment, weights=weights))
        deflections.append(probes(plate, "deflection", points))
    return Probes.join(deflections), Probes.join(moments)


def conditions(
    scales: Scales, recipe: Recipe, readings: Readings, rng: np.random.Generator
) -> dict[Term, tuple[Array, ...]]:
    """Give for each term the arguments of `measure` and then its target, scaled to be about 1."""
    plate, side = scales.plate, min(scales.plate.length, scales.plate.width)
    interior = rng.uniform(0, [plate.length, plate.width], (recipe.interior_points, 2))
    deflection, moment = _edges(plate, recipe.edge_points, rng)

    def loads(where: Probes) -> Array:
        shares = rng.random(len(where.u)) if scales.load_as_input else np.ones(len(where.u))
        return scales.pressure * shares

    def term(
        where: Probes, pressures: Array, target: Array, size: Array | float
    ) -> tuple[Array, ...]:
        inputs, directions, plain, factors = scales.arguments(where, pressures, 3)
        return inputs, directions, plain / size, factors / size, target / size

    # Each derivative of a half wave is π/side times as large as the last.
    orders = np.add.outer(*[np.arange(3)] * 2)
    weighted = abs(readings.probes.weights) * (np.pi / side) ** orders
    signals = scales.deflection * weighted.sum(axis=(1, 2))
    balance, nothing = equilibrium(plate, interior), np.zeros(len(moment.u))
    pressures, bending = loads(balance), plate.rigidity * scales.deflection * (np.pi / side) ** 2
    every: dict[Term, tuple[Array, ...]] = {
        "data": term(readings.probes, readings.pressures, readings.values, signals),
        "deflection": term(deflection, loads(deflection), nothing, scales.deflection),
        "moment": term(moment, loads(moment), nothing, bending),
        "equation": term(balance, pressures, pressures, scales.pressure),
    }
    chosen = {name: every[name] for name in recipe.terms if len(every[name][0])}
    if scales.load_as_input:
        zero, along_load = np.zeros(len(interior)), np.array([[0, 0, 2.0]])
        second = np.array([[zero], [zero + 1]])
        chosen["linearity"] = every["equation"][0], along_load, zero, second, zero
    return chosen
