"""Train the deep network by Adam on `Σ λₖ·mean(rₖ²)`, and the terms' weights `λ` along with it."""

from dataclasses import fields
from itertools import pairwise
from typing import cast

import numpy as np
import tensorflow as tf
import tensorflow.experimental.numpy as tnp

from models.arrays import Array, Namespace, Tensor
from models.description.loads import Load
from models.description.quantities import MOMENTS, Quantity
from models.errors import ModelError
from models.inference.instants import Instants
from models.inference.model import FieldModel
from models.inference.observations import Gauges
from models.mechanics.plate.description import Plate
from models.mechanics.plate.probes import Probes, probes, sensor_probes
from models.progress import Progress
from models.reports import DeepTraining, StrongFormReport
from models.strong_form.description import Recipe, require_slab
from models.strong_form.estimator import StrongFormModel
from models.strong_form.losses import Readings, conditions
from models.strong_form.network import DEPTH, WIDTH, DeepNetwork, Scales, measure
from models.structure import Structure

RATE = 1e-3  # As in Al-Adly and Kripakaran's paper.
# Steps in a round; and rounds with no better loss until the rate halves, and until it stops. The
# paper has both rules; these numbers are by judgement.
ROUND, PLATEAU, PATIENCE = 50, 3, 20
# Bounds the logits of the terms' weights, by judgement to a ratio of e³ or 20. Unbounded, descent
# would keep only the easiest term.
LEEWAY = 1.5
USUAL_PRESSURE = 1e4  # Pa, where no load test gives one. It only sets the scale.
GROUP = 100  # Points on one tape: by judgement, what stays in the processor's cache.


def _sizes(inputs: int) -> list[tuple[int, int]]:
    return list(pairwise([inputs, *[WIDTH] * DEPTH, 1]))


def _layers(parameters: Tensor, inputs: int, xp: Namespace) -> tuple[tuple[Tensor, Tensor], ...]:
    """The parameters are each layer's kernel and bias, and last a logit for each term."""
    layers, start = [], 0
    for rows, columns in _sizes(inputs):
        block = xp.reshape(parameters[start : start + (rows + 1) * columns], (-1, columns))
        layers.append((block[:-1], block[-1]))
        start += (rows + 1) * columns
    return tuple(layers)


def _weights(parameters: Tensor, count: int) -> Tensor:
    return tf.nn.softmax(LEEWAY * tf.tanh(parameters[-count:]))


def _loss(parameters: Tensor, term: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
    """Give the loss and its gradient, a group of points at a time so that the tape stays cached."""
    inputs, directions, plain, factors, target = term

    def add(sums: tuple[Tensor, Tensor], k: Tensor) -> tuple[Tensor, Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            layers = _layers(parameters, inputs.shape[-1], tnp)
            values = measure(layers, inputs[k], directions, plain[k], factors[k], xp=tnp)
            loss = tf.reduce_sum((values - target[k]) ** 2)
        return sums[0] + loss, sums[1] + tape.gradient(loss, parameters)

    sums: tuple[Tensor, Tensor] = tf.foldl(
        add, tf.range(inputs.shape[0]), (0.0, tf.zeros_like(parameters))
    )
    return sums


def _grouped(term: tuple[Array, ...]) -> tuple[Tensor, ...]:
    """Make equal groups, filled with points that count for nothing, and scaled to give the mean."""
    inputs, directions, plain, factors, target = term
    count = len(inputs)
    groups = -(-count // GROUP)
    rows = np.arange(groups * -(-count // groups)).reshape(groups, -1)
    share, rows = (rows < count) / count**0.5, rows % count
    factors = np.moveaxis(factors[..., rows] * share, 2, 0)
    parts = inputs[rows], directions, plain[rows] * share, factors, target[rows] * share
    return tuple(tf.constant(part, "float32") for part in parts)


@tf.function(jit_compile=True, autograph=False)  # type: ignore[untyped-decorator]
def step(state: Tensor, rate: Tensor, terms: list[tuple[Tensor, ...]]) -> tuple[Tensor, Tensor]:
    """`state` is the parameters and Adam's two moments. Keras's optimiser would tie the compiled
    step to one network's variables, where this serves every seed."""
    parameters, first, second = tf.unstack(state)
    losses, gradients = map(
        tf.stack, zip(*(_loss(parameters, term) for term in terms), strict=True)
    )
    with tf.GradientTape() as tape:
        tape.watch(parameters)
        weights = _weights(parameters, len(terms))
        total = tf.reduce_sum(weights * losses)
        # This second part draws the weights to where every term contributes alike.
        objective = total - tf.stop_gradient(total) * tf.reduce_mean(tf.math.log(weights))
    gradient = tape.gradient(objective, parameters) + tf.tensordot(weights, gradients, 1)
    first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
    return tf.stack([parameters - rate * first / (tf.sqrt(second) + 1e-9), first, second]), losses


def start(
    scales: Scales, recipe: Recipe, readings: Readings
) -> tuple[Tensor, dict[str, tuple[Tensor, ...]]]:
    """Give the first state, after Glorot, and the terms by name."""
    rng, blocks = np.random.default_rng(recipe.seed), []
    terms = conditions(scales, recipe, readings, rng)
    if not terms:
        raise ModelError("SN1 learns from readings alone, and there are none")
    for rows, columns in _sizes(2 + scales.load_as_input):
        blocks += [rng.normal(0, (2 / (rows + columns)) ** 0.5, rows * columns), np.zeros(columns)]
    state = np.outer([1, 0, 0], np.concatenate([*blocks, np.zeros(len(terms))]))
    return tf.constant(state, "float32"), {name: _grouped(term) for name, term in terms.items()}


def scales_of(plate: Plate, recipe: Recipe, pressures: Array) -> Scales:
    is_input = len(set(pressures)) > 1 if recipe.load_as_input is None else recipe.load_as_input
    return Scales(plate, float(abs(pressures).max(initial=0)) or USUAL_PRESSURE, is_input)


def train_deep(
    scales: Scales, recipe: Recipe, readings: Readings, progress: Progress
) -> tuple[DeepNetwork, DeepTraining]:
    state, terms = start(scales, recipe, readings)
    rate, best, stale, curve = RATE, (np.inf, state), 0, []
    for done in range(1, recipe.steps + 1):
        unbiased = rate * (1 - 0.999**done) ** 0.5 / (1 - 0.9**done)
        before = state
        state, losses = step(state, tf.constant(unbiased, "float32"), list(terms.values()))
        if (loss := float(losses.numpy().sum())) < best[0]:
            best, stale = (loss, before), 0
        if done % ROUND == 0:
            progress(done / recipe.steps, f"training the deep network: loss {loss:.2g}")
            curve.append([done, *losses.numpy().tolist()])
            stale += 1
            rate /= 1 + (stale % PLATEAU == 0)
            if stale > PATIENCE:
                break
    parameters = best[1][0]
    layers = _layers(parameters.numpy().astype(float), 2 + scales.load_as_input, np)
    weights = dict(zip(terms, _weights(parameters, len(terms)).numpy().tolist(), strict=True))
    report = DeepTraining(steps=done, loss=best[0], weights=weights, losses=curve)
    return DeepNetwork(scales, layers), report


def _stored(plate: Plate, gauges: Gauges, tests: Instants) -> Readings:
    """Give the load test's readings under uniform pressures, with zeros and weather taken out."""
    loads = tests.known_loads.values()
    pressures = np.array([np.nan if load.patches else load.pressure for load in loads])
    values = gauges.observe(tests).values.T if len(tests) else np.empty((0, 0))
    rows, sensors = np.nonzero(np.isfinite(values + pressures[:, None]))
    where = sensor_probes(plate, [gauges.sensors[k] for k in sensors])
    return Readings(where, pressures[rows], values[rows, sensors])


def with_strong_form(
    model: FieldModel, structure: Structure, tests: Instants, recipe: Recipe, progress: Progress
) -> tuple[FieldModel, StrongFormReport]:
    """The report's errors are against the default method's network."""
    plate = require_slab(structure.deck)
    readings = _stored(plate, Gauges(model, structure), tests)
    if not len(readings.values) and recipe.scenario != "SN5":
        raise ModelError(
            f"{recipe.scenario} learns the load's effect from readings: store some under a known "
            "pressure, or use SN5"
        )
    scales = scales_of(plate, recipe, readings.pressures)
    deep, training = train_deep(scales, recipe, readings, progress)
    pressure, points = scales.pressure, plate.survey("deflection")
    state, errors = model.fine.respond([Load(pressure=pressure)]), {}
    compared: dict[str, tuple[Quantity, ...]] = {"deflection": ("deflection",), "moments": MOMENTS}
    for name, quantities in compared.items():
        where = Probes.join([probes(plate, quantity, points) for quantity in quantities])
        usual = np.vstack([model.fine.observe(each, points, state) for each in quantities])[:, 0]
        errors[name] = float(np.linalg.norm(deep(where, pressure) - usual) / np.linalg.norm(usual))
    report: StrongFormReport = {**training, "load_as_input": scales.load_as_input, "errors": errors}
    own = {each.name: getattr(model, each.name) for each in fields(model)}
    return StrongFormModel(**own, deep=deep), cast(StrongFormReport, recipe.model_dump() | report)
