"""Train the network's response to every load that the structure is expected to carry."""

from dataclasses import replace
from itertools import chain, count

import numpy as np
import tensorflow.experimental.numpy as tnp

from models.arrays import Array
from models.field.doubts import stiffness_sizes, support_doubts
from models.field.model import FieldModel
from models.loads import ExpectedLoad, Load, TrafficLoad, UniformLoad
from models.network.network import Network
from models.plate.quantities import Probes
from models.plate.traffic import TRACK
from models.structure import Structure, sensor_probes

SAMPLES = 96
"""Random loads that stand in for all those no sensor can see; as many again for the supports."""
SUPPORT_SHARE = 0.5
"""Of the doubts about supports. In full they would be mistaken for the loads near the supports."""
PRINCIPAL, MOST_PRINCIPAL = 100, 1500
TOLERANCE = 1e-6


def _correlation(positions: Array, length: float) -> Array:
    return np.asarray(np.exp(-0.5 * ((positions[:, None] - positions) / length) ** 2))


def _anywhere(positions: Array, bay: float) -> Array:
    """Loads from concentrated to spread out, each scale with a like effect on the structure."""
    scales = np.array([1, 4, 16])
    return np.average([_correlation(positions, bay / n) for n in scales], axis=0, weights=scales)


def _traffic(u: Array, y: Array, lanes: tuple[float, ...]) -> tuple[Array, Array]:
    """Axles and whole vehicles along the deck; across it, wheel pairs that wander in their lane."""
    along = 0.9 * _correlation(u, 0.6) + 0.1 * _correlation(u, 4)
    wander = np.linspace(-2, 2, 9)
    centres = np.add.outer(lanes, 0.3 * wander).reshape(-1, 1, 1)
    wheels = np.exp(-0.5 * ((y - centres - [[-TRACK / 2], [TRACK / 2]]) / 0.35) ** 2).sum(axis=1)
    across = wheels.T * np.tile(np.exp(-0.5 * wander**2), len(lanes)) @ wheels
    # Footways, overtaking and uneven wheel loads.
    return along, across / across.max() + 0.01 * _correlation(y, 1.0)


def _kernels(network: Network, expected: ExpectedLoad | None) -> tuple[Array, Array]:
    """The covariance of a load of about 1 Pa at the quadrature points, along and across."""
    plate, (u, y) = network.plate, (table.points for table in network.tables)
    match expected:
        case UniformLoad():
            return np.ones((len(u), len(u))), np.ones((len(y), len(y)))
        case TrafficLoad(lanes=lanes):
            return _traffic(u, y, lanes)
    return _anywhere(u, float(np.mean(plate.spans))), _anywhere(y, plate.width)


def _load_factors(network: Network, expected: ExpectedLoad | None) -> list[Array]:
    """`F` along and across, such that `F_u·Z·F_yᵀ` for white `Z` is such a random load."""
    factors = []
    for table, kernel in zip(network.tables, _kernels(network, expected), strict=True):
        work = table.features[0].T * table.weights
        covariance = work @ kernel @ work.T
        scale = np.linalg.norm(work, axis=1)
        sizes, directions = np.linalg.eigh(covariance / np.outer(scale, scale))
        kept = sizes > 1e-12 * sizes[-1]
        factors.append(scale[:, None] * directions[:, kept] * np.sqrt(sizes[kept]))
    return factors


def _seen_directions(readings: Array, *, complete: bool = False) -> Array:
    """Orthonormal rows that span those of `readings` [sensor, direction], and then the rest."""
    return np.asarray(np.linalg.qr(readings.T, "complete" if complete else "reduced")[0].T)


def _load_responses(
    network: Network, expected: ExpectedLoad | None, sensors: Probes, rng: np.random.Generator
) -> Array:
    """Exact in every direction that a sensor sees, by reciprocity, and sampled in the others."""
    along, across = _load_factors(network, expected)
    size = along.shape[1] * across.shape[1]
    if size <= len(sensors.u) + SAMPLES:
        loads = np.eye(size)
    else:
        influence = network.respond(network.work(sensors), tolerance=TOLERANCE, xp=tnp)
        readings = (np.tensordot(along.T, influence, 1) @ across).swapaxes(0, 1)
        seen = _seen_directions(readings.reshape(-1, size))
        unseen = rng.standard_normal((SAMPLES, size)) / np.sqrt(SAMPLES)
        loads = np.vstack([seen, unseen - unseen @ seen.T @ seen])
    white = loads.reshape(len(loads), along.shape[1], -1).swapaxes(0, 1)
    return network.respond(np.tensordot(along, white, 1) @ across.T, tolerance=TOLERANCE, xp=tnp)


def _support_responses(model: FieldModel, responses: Array, rng: np.random.Generator) -> Array:
    """What random departures of the supports from the model do under random loads."""
    network = model.coarse
    shapes = rng.standard_normal((SAMPLES, responses.shape[1])) @ responses
    springs = model.doubts[len(stiffness_sizes(network.plate)) :]
    sizes = chain(
        springs @ rng.standard_normal((springs.shape[1], SAMPLES)),
        (rng.standard_normal(SAMPLES) for _ in count()),
    )
    forces, imposed = np.zeros((2, *shapes.shape))
    for doubt, size in zip(support_doubts(network, shapes), sizes, strict=False):
        forces += size[:, None] * doubt.forces
        imposed += size[:, None] * doubt.imposed
    responses = network.respond(forces, imposed=imposed, tolerance=TOLERANCE, xp=tnp)
    return np.asarray(responses * SUPPORT_SHARE / np.sqrt(SAMPLES))


def principal_shapes(network: Network, expected: ExpectedLoad | None) -> Array:
    """The same prior for any sensors at all: the responses to the load's largest components."""
    factors, sizes = [], []
    for factor, table in zip(_load_factors(network, expected), network.tables, strict=True):
        # In the features' own metric, so that the components are those of the load itself.
        mass, scale = table.products[0, 0], np.diag(table.products[0, 0])[:, None] ** -0.5
        inner = (scale * factor).T @ np.linalg.solve(scale * mass * scale.T, scale * factor)
        size, directions = np.linalg.eigh(inner)
        factors.append(factor @ directions)
        sizes.append(size)
    products = np.outer(*sizes)
    most = min(PRINCIPAL * (len(network.plate.spans) + 3), MOST_PRINCIPAL)
    largest = np.argsort(-products, axis=None)[
        : min(most, (products > 1e-6 * products.max()).sum())
    ]
    rows, columns = np.unravel_index(largest, products.shape)
    forces = factors[0][:, rows, None] * factors[1][:, columns].T
    responses = network.respond(forces, tolerance=1e-3, xp=tnp)
    model, rng = FieldModel(network, network, np.empty(0), {}), np.random.default_rng(1)
    return np.concatenate(
        [responses, _support_responses(model, responses, rng)], 1, dtype=np.float32
    )


def with_prior(model: FieldModel, structure: Structure) -> FieldModel:
    """With shapes whose sum, with white coefficients, is a random deflection.

    The sensors see only the first shapes, at most one for each sensor.
    """
    network, rng = model.coarse, np.random.default_rng(1)
    sensors = sensor_probes(network.plate, structure.gauges)
    responses = _load_responses(network, structure.load, sensors, rng)
    shapes = np.concatenate([responses, _support_responses(model, responses, rng)], axis=1)
    shapes = _seen_directions(network.measure(sensors, shapes), complete=True) @ shapes
    thermal = network.respond(network.forces(Load(temperature_difference=1))[:, None], xp=tnp)
    return replace(model, shapes=np.concatenate([thermal, shapes], axis=1).astype(np.float32))
