"""The structure's response to every load that it is expected to carry, as a sum of shapes.

For forces `F·z` with white `z`, the state is `K⁻¹·F·z`. The shapes are a low-rank root of its
covariance: exact where sensors see it, and sampled elsewhere.
"""

from dataclasses import replace

import numpy as np
import tensorflow.experimental.numpy as tnp

from models.arrays import Array
from models.description.loads import ExpectedLoad
from models.description.sensors import Sensor
from models.inference.model import FieldModel
from models.mechanics.statics import GRADIENT, LinearStructure
from models.structure import Structure
from models.traffic.prior import load_factors

# Random loads that stand in for all those no sensor can see; as many again for the supports. By
# judgement: the sampling error of a std is about 1/√(2·96), or 7%, and each costs a solve.
SAMPLES = 96
# Of the supports' priors, by judgement. In full they would be mistaken for the loads near them.
SUPPORT_SHARE = 0.5
# About so many a span, and in all. By judgement: detail against time.
PRINCIPAL, MOST_PRINCIPAL = 100, 1500
TOLERANCE = 1e-6  # Of the solves. By judgement: near the single precision that shapes are kept in.


def _load_responses(
    mechanics: LinearStructure,
    expected: ExpectedLoad | None,
    sensors: list[Sensor],
    rng: np.random.Generator,
) -> Array:
    """Solve exactly in each direction that a sensor sees, by reciprocity, and sample the rest."""
    along, across = load_factors(mechanics, expected)
    size = along.shape[1] * across.shape[1]
    if size <= len(sensors) + SAMPLES:
        loads = np.eye(size)
    else:
        influence = mechanics.solve(mechanics.adjoint_forces(sensors), tolerance=TOLERANCE, xp=tnp)
        surfaces = influence[: len(along) * len(across)].reshape(len(along), len(across), -1)
        readings = (across.T @ np.tensordot(along.T, surfaces, 1)).reshape(size, -1)
        seen = np.linalg.qr(readings).Q.T
        unseen = rng.standard_normal((SAMPLES, size)) / np.sqrt(SAMPLES)
        loads = np.vstack([seen, unseen - unseen @ seen.T @ seen])
    work = across @ np.tensordot(along, loads.T.reshape(along.shape[1], across.shape[1], -1), 1)
    return mechanics.solve(mechanics.on_road(work), tolerance=TOLERANCE, xp=tnp)


def _support_responses(model: FieldModel, responses: Array, rng: np.random.Generator) -> Array:
    """Give what random departures of the supports from the model do under random loads."""
    mechanics = model.coarse
    states = responses @ rng.standard_normal((SAMPLES, responses.shape[1])).T
    root = model.parameter_root[-mechanics.springs.slopes.shape[1] :]
    forces, imposed = np.zeros((2, *states.shape))
    sizes = root @ rng.standard_normal((root.shape[1], SAMPLES))
    for size, each in zip(sizes, mechanics.spring_forces(states), strict=True):
        forces += size * each
    for each in mechanics.support_movements(states):
        imposed += rng.standard_normal(SAMPLES) * each
    responses = mechanics.solve(forces, imposed=imposed, tolerance=TOLERANCE, xp=tnp)
    return np.asarray(responses * SUPPORT_SHARE / np.sqrt(SAMPLES))


def principal_shapes(mechanics: LinearStructure, expected: ExpectedLoad | None) -> Array:
    """Give the same prior for any sensors: the responses to the load's largest components."""
    factors, sizes = [], []
    for factor, basis in zip(load_factors(mechanics, expected), mechanics.roadway, strict=True):
        # In the shape functions' own metric, so that the components are those of the load itself.
        mass = basis.work @ basis.at(basis.points)
        scale = np.diag(mass)[:, None] ** -0.5
        inner = (scale * factor).T @ np.linalg.solve(scale * mass * scale.T, scale * factor)
        size, directions = np.linalg.eigh(inner)
        factors.append(factor @ directions)
        sizes.append(size)
    products = np.outer(*sizes)
    most = min(PRINCIPAL * (len(mechanics.deck.spans) + 3), MOST_PRINCIPAL)
    count = min(most, (products > 1e-6 * products.max()).sum())
    rows, columns = np.unravel_index(np.argsort(-products, axis=None)[:count], products.shape)
    forces = mechanics.on_road(factors[0][:, None, rows] * factors[1][:, columns])
    responses = mechanics.solve(forces, tolerance=1e-3, xp=tnp)
    model, rng = FieldModel(mechanics, mechanics, np.empty(0), {}), np.random.default_rng(1)
    return np.hstack([responses, _support_responses(model, responses, rng)], dtype=np.float32)


def with_prior(model: FieldModel, structure: Structure) -> FieldModel:
    """Give the model shapes whose sum, with white coefficients, is a random deflection.

    The sensors see only the first shapes, at most one for each sensor.
    """
    mechanics, rng = model.coarse, np.random.default_rng(1)
    responses = _load_responses(mechanics, structure.load, structure.gauges, rng)
    shapes = np.hstack([responses, _support_responses(model, responses, rng)])
    shapes = shapes @ np.linalg.qr(mechanics.read(structure.gauges, shapes).T, "complete").Q
    thermal = mechanics.respond([GRADIENT], xp=tnp)
    warmth = model.warmth if model.shapes.size else mechanics.warmth()
    return replace(model, shapes=np.hstack([thermal, shapes, warmth], dtype=np.float32))
