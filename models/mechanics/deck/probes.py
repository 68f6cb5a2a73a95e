"""The local quantities, as rows that act on a deck's displacements and temperatures.

    ε = sym ∇d,    σ = C : (ε − α·T·I),    m = ∫σ·(z − z_middle) dz,    v = ∫σ_z· dz

Directions follow a sloping underside or web. Strains leave out the free expansion at the mean
temperature.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss

from models.arrays import Array
from models.description.quantities import Quantity
from models.description.segments import Segment
from models.description.sensors import Sensor
from models.mechanics.deck.elasticity import LAYERS, hooke, temperatures
from models.mechanics.deck.locating import INSIDE, REACH, Spots, locate, on_plan
from models.mechanics.deck.mesh import GRADIENT, Mesh, Sample, components, gathered, rows_of
from models.mechanics.deck.parts import Part
from models.sparse import Sparse

SPACING, MOST_POINTS = 0.2, 50  # Along a gauge's length, m. By judgement: well within an element.
AXES = dict(zip("xyz", np.eye(3), strict=True))


class Probes(NamedTuple):
    displacements: Sparse
    """[point, unknown]."""
    heat: Array
    """[point, thermal shape]."""

    def summed(self, weights: Array) -> Probes:
        """Sum each run of points by `weights` [run, point]."""
        sums = rows_of(np.arange(weights.size), weights, weights.size)
        return Probes(sums @ self.displacements, sums @ self.heat)


type Weights = Callable[[Part, Spots, Sample], tuple[Array, Array]]
"""Of the displacement's gradient [point, 3, 3], and of `α·T` [point, thermal shape]."""


def _probed(mesh: Mesh, spots: Spots, weights: Weights) -> Probes:
    deck, rows = mesh.deck, []
    heat = np.zeros((len(spots), deck.warm_shapes + 1))
    for index, own in spots.by_part():
        part = mesh.blocks[index].part
        sample = mesh.sample(index, spots[own])
        of_gradient, of_heat = weights(part, spots[own], sample)
        entries = sample.slopes @ np.tensordot(of_gradient, GRADIENT).mT
        rows.append(rows_of(components(sample.nodes), entries, 3 * mesh.nodes))
        free = deck.materials[part.material].thermal_expansion
        heat[own] = of_heat * free * temperatures(deck, sample.places[:, 2])
    return Probes(gathered(spots, rows, 3 * mesh.nodes) @ mesh.spread, heat)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _is_underneath(spots: Spots, sample: Sample) -> Array:
    return np.asarray((1 - spots.t) * abs(sample.jacobian[:, 2, 2]) <= REACH)


def _normal(part: Part, spots: Spots, sample: Sample) -> Array:
    """Give the normal of the plate or the face that each spot is in."""
    own = sample.normals[:, {"wall": 0, "web": 1}.get(part.role, 2)]
    return _unit(np.where(_is_underneath(spots, sample)[:, None], sample.normals[:, 2], own))


def _direction(axis: str, part: Part, spots: Spots, sample: Sample) -> Array:
    direction, down = np.tile(AXES[axis], (len(spots), 1)), sample.normals[:, 2]
    if axis != "z":
        follows = _is_underneath(spots, sample) | (part.role in ("flange", "bottom slab"))
        direction[:, 2] = -(down @ AXES[axis]) / down[:, 2] * follows
    elif part.role == "web":
        normal = _unit(sample.normals[:, 1])
        direction -= normal * normal[:, 2:]
    return _unit(direction)


def _gauge_direction(gauge: Sensor, part: Part, spots: Spots, sample: Sample) -> Array:
    """An `angle` turns it in its plate: towards +`y`, or in an upright one downwards."""
    if isinstance(gauge, Segment):
        chord = np.subtract(gauge.ends[1], gauge.ends[0])
        if gauge.z is None:  # It follows the underside.
            chord = np.tensordot(chord, [_direction(k, part, spots, sample) for k in "xy"], 1)
        return _unit(np.broadcast_to(chord, (len(spots), 3)))
    first = _direction(gauge.direction or "x", part, spots, sample)
    if not gauge.angle:
        return first
    normal = _normal(part, spots, sample)
    if part.role == "wall":
        first = _unit(np.cross(AXES["z"], sample.normals[:, 0]))
    second = _unit(np.cross(normal, first))
    is_upright = abs(normal[:, 2:]) < 0.5**0.5
    second *= np.where(np.where(is_upright, second[:, 2:], second[:, 1:2]) < 0, -1, 1)
    angle = math.radians(gauge.angle)
    return np.asarray(math.cos(angle) * first + math.sin(angle) * second)


def dyad(first: Array, second: Array) -> Array:
    return np.asarray(first[..., :, None] * second[..., None, :])


def _strain(
    mesh: Mesh, spots: Spots, direction: Callable[..., Array], *, compensated: bool = False
) -> Probes:
    def weights(part: Part, spots: Spots, sample: Sample) -> tuple[Array, Array]:
        along = direction(part, spots, sample)
        return dyad(along, along), -np.where(compensated, 1, np.eye(1, mesh.deck.warm_shapes + 1))

    return _probed(mesh, spots, weights)


def _by_hooke(mesh: Mesh, part: Part, of_stress: Array) -> tuple[Array, Array]:
    of_strain = np.tensordot(of_stress, hooke(mesh.deck.materials[part.material]))
    return of_strain, -np.trace(of_strain, axis1=1, axis2=2)[:, None]


def _stress(mesh: Mesh, spots: Spots, axes: str) -> Probes:
    """Probe a stress, less the Poisson effect of that through the plate: elements exaggerate it."""

    def weights(part: Part, spots: Spots, sample: Sample) -> tuple[Array, Array]:
        wanted = dyad(*(_direction(axis, part, spots, sample) for axis in (axes[0], axes[-1])))
        normal, nu = _normal(part, spots, sample), mesh.deck.materials[part.material].poisson_ratio
        through = dyad(normal, normal)
        in_plane = (wanted * (np.eye(3) - through)).sum(axis=(1, 2), keepdims=True)
        return _by_hooke(mesh, part, wanted - nu / (1 - nu) * in_plane * through)

    return _probed(mesh, spots, weights)


def _in_slab(mesh: Mesh, points: Array, kind: str, axes: str) -> Probes:
    deck, (u, y) = mesh.deck, on_plan(mesh.deck, points)
    wanted = dyad(AXES[axes[0]], AXES["z" if kind == "shear" else axes[-1]])[None]
    of_strain, of_heat = _by_hooke(mesh, mesh.blocks[0].part, wanted)
    thickness = deck.parts.soffit(u, y)[:, None]

    def rule(count: int) -> tuple[Array, Array]:
        xi, shares = leggauss(count)
        return (1 + xi) / 2, thickness / 2 * shares * (1 if kind == "shear" else thickness / 2 * xi)

    t, weights = rule(2)  # Enough for the strains, but not for a profile of temperature.
    spots = Spots.of(0, u[:, None], y[:, None] / deck.width, t)
    strained = _probed(mesh, spots, lambda *_: (of_strain, of_heat)).summed(weights)
    t, weights = rule(LAYERS)
    warmth = (weights[:, None] @ temperatures(deck, thickness * t))[:, 0]
    return strained._replace(
        heat=of_heat * deck.materials[deck.slab.material].thermal_expansion * warmth
    )


def probes(mesh: Mesh, quantity: Quantity, points: Array) -> Probes:
    kind, _, axes = quantity.partition("_")
    if kind in ("moment", "shear"):
        return _in_slab(mesh, points, kind, axes)
    spots = locate(mesh.deck, points)
    if kind == "strain":
        return _strain(mesh, spots, lambda *where: _direction(axes, *where))
    if kind == "stress":
        return _stress(mesh, spots, axes)
    if kind == "tilt":
        slope = dyad(AXES["z"], AXES[axes])[None]
        return _probed(mesh, spots, lambda *_: (slope, np.zeros(1)))
    return Probes(
        mesh.movement(spots, AXES["z"]), np.zeros((len(spots), mesh.deck.warm_shapes + 1))
    )


def _along_gauge(mesh: Mesh, gauge: Sensor) -> Spots:
    """Spread spots evenly over a gauge. All but a fibre's stay in the part at its middle."""
    length = gauge.gauge_length or 0
    count = min(int(length / SPACING) + 1 + 2 * bool(length), MOST_POINTS)
    if isinstance(gauge, Segment):
        return locate(mesh.deck, gauge.places(count))
    centre = locate(mesh.deck, gauge.point)
    index = int(centre.part[0])
    part, sample = mesh.blocks[index].part, mesh.sample(index, centre)
    rates = sample.normals[0] @ _gauge_direction(gauge, part, centre, sample)[0]
    u, s, t = np.outer(rates, length * ((np.arange(count) + 0.5) / count - 0.5))
    u = (centre.u + u).clip(part.extent[0] + INSIDE, part.extent[1] - INSIDE)
    return Spots.of(index, u, (centre.s + s).clip(0, 1), (centre.t + t).clip(0, 1))


def gauge_probe(mesh: Mesh, gauge: Sensor) -> Probes:
    """Give the probe of a strain gauge: the mean strain over its length."""
    spots = _along_gauge(mesh, gauge)
    each = _strain(
        mesh, spots, lambda *where: _gauge_direction(gauge, *where), compensated=gauge.compensated
    )
    return each.summed(np.full((1, len(spots)), 1 / len(spots)))
