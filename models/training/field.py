"""The `field` job: from a structure's description to a model that is known to have converged."""

from typing import Any

import numpy as np
import tensorflow.experimental.numpy as tnp

from models.field.model import FieldModel, gauge_of
from models.loads import Load
from models.network.network import Network
from models.plate.description import Plate
from models.plate.quantities import Probes
from models.progress import Progress, within
from models.structure import Structure, sensor_probe
from models.training.convergence import GROWTH, TOLERANCES, Density, Reference, refinements
from models.training.hidden import train_hidden_layer
from models.training.prior import train_prior

WORTH_TRAINING = 1.3
"""Training the hidden layer cannot rescue a network that is further than this from its goal."""


def _converged(
    plate: Plate, rng: np.random.Generator, progress: Progress
) -> tuple[Density, Network, Reference]:
    levels = enumerate(refinements(plate))
    while True:
        level, (density, network, reference) = next(levels)
        step = within(progress, 0.7 - 0.65 * 0.7**level, 0.7 - 0.65 * 0.7 ** (level + 1))
        step(0, f"checking {network.neurons} neurons")
        if reference.shortfall(network) > WORTH_TRAINING:
            continue
        best = min(network, train_hidden_layer(network, rng, step), key=reference.shortfall)
        if reference.shortfall(best) <= 1:
            return density, best, reference


def train_field(structure: Structure, progress: Progress) -> tuple[FieldModel, dict[str, Any]]:
    """The model, and a report of its size and accuracy."""
    plate, rng = structure.plate, np.random.default_rng(0)
    density, network, reference = _converged(plate, rng, progress)
    progress(0.7, "training on the expected loads")
    coarse = Network.initial(plate, (density[0] / GROWTH, density[1] / GROWTH))
    sensors = [sensor for sensor in structure.sensors if sensor.senses_load]
    gauges = Probes.join([sensor_probe(plate, sensor) for sensor in sensors])
    prior = train_prior(coarse, structure.load, gauges, rng)
    progress(0.95, "training on the thermal gradient")
    thermal = coarse.respond(coarse.forces(Load(temperature_difference=1))[:, None], xp=tnp)
    shapes = np.concatenate([thermal, prior], axis=1).astype(np.float32)
    report = {
        "neurons": network.neurons,
        "output_weights": network.shape[0] * network.shape[1],
        "errors": reference.errors(network),
        "tolerances": TOLERANCES,
        "sensors": [sensor.id for sensor in sensors],
    }
    return FieldModel(network, coarse, shapes, tuple(map(gauge_of, sensors))), report
