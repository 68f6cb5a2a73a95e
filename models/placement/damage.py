"""How well a layout of accelerometers tells the classes of damage apart by their modes.

Two classes whose modes are `d` scatters apart are confused with the probability `Φ(−d/2)`.
"""

import numpy as np
from scipy.special import ndtr

from models.arrays import Array
from models.damage.spectra import USABLE
from models.description.sensors import Sensor
from models.mechanics.dynamics import Condition
from models.progress import Progress
from models.simulation.study import Study
from models.structure import Structure

# Between recordings: of a frequency, and of a shape as a share of its largest value. These are
# assumed, not measured, so the index only ranks layouts.
FREQUENCY_SCATTER, SHAPE_SCATTER = 0.005, 0.01
# Of that, under earthquakes: one input moves every sensor, so their ratios are steady.
SHAKEN = 0.2
MOST_MODES = 30  # By judgement: it bounds the search's time.


def _signatures(
    structure: Structure, sensors: list[Sensor], progress: Progress
) -> tuple[Array, Array, Array]:
    """Give shapes [sensor, mode], and what the least damage in each zone does to them and to the
    frequencies, as [sensor, mode, zone] and [mode, zone]; all in units of their scatter."""
    described = {name: getattr(structure, name) for name in ("model", "load", "damage")}
    study = Study.of(Structure.model_construct(**described, sensors=tuple(sensors)))
    heard = study.full.vectors()[0] < 2 * np.pi * USABLE * study.sample_rate
    count = int(np.clip(heard.sum(), 1, MOST_MODES))
    full, found = study.full, min(count + 3, study.full.count)
    weather = np.full(full.heat.sources.shape[1], full.material.reference_temperature)
    angular, vectors = (each[..., :count] for each in full.vectors(count=found))
    shapes, changes, shifts = full.sensors @ vectors, [], []
    for zone in range(len(structure.zones)):
        progress(zone / len(structure.zones), "simulating each zone's damage")
        softer, moved = full.vectors(Condition(weather, zone, study.damage.severity[0]), found)
        overlap = vectors.T @ (full.mass @ moved)
        same = abs(overlap).argmax(axis=1)
        signs = np.sign(overlap[range(count), same])
        changes.append(full.sensors @ moved[:, same] * signs - shapes)
        shifts.append(softer[same] / angular - 1)
    share = SHAKEN if study.source.kind == "earthquake" else 1
    scatter = share * SHAPE_SCATTER * abs(shapes).max(axis=0).clip(1e-300)
    return (
        shapes / scatter,
        np.stack(changes, 2) / scatter[:, None],
        np.transpose(shifts) / FREQUENCY_SCATTER,
    )


class DamageDesign:
    """A shape is known only up to its size, so the part of a change that scales it says nothing."""

    measure = "index of confusion between the classes"

    def __init__(self, structure: Structure, sensors: list[Sensor], progress: Progress) -> None:
        self._shapes, self._changes, shifts = _signatures(structure, sensors, progress)
        self._products = shifts.T @ shifts
        self._own = self._changes.swapaxes(1, 2) @ self._changes
        self._along, self._sizes = np.zeros(shifts.shape), np.full(len(shifts), 1e-9)

    def _errors(self, rows: list[int] | slice, sign: int) -> Array:
        shapes, changes = self._shapes[rows], self._changes[rows]
        along = self._along + sign * shapes[..., None] * changes
        scaling = along / np.sqrt((self._sizes + sign * shapes**2).clip(1e-9))[..., None]
        products = self._products + sign * self._own[rows] - scaling.swapaxes(1, 2) @ scaling
        strengths = np.diagonal(products, axis1=1, axis2=2).clip(1e-12)
        # Each zone against every severity of each other zone, and against the healthy state.
        squares = strengths[..., None] - products.clip(0) ** 2 / strengths[:, None]
        zones = np.arange(strengths.shape[1])
        squares[:, zones, zones] = strengths
        confusions = ndtr(-np.sqrt(squares.clip(0)) / 2).sum(axis=2)
        return np.asarray((confusions / (1 + confusions)).mean(axis=1).clip(1e-300))

    def error(self) -> float:
        return float(self._errors([0], 0)[0])

    def errors_with(self) -> Array:
        return self._errors(slice(None), 1)

    def errors_without(self, chosen: list[int]) -> Array:
        return self._errors(chosen, -1)

    def change(self, candidate: int, sign: int) -> None:
        self._products += sign * self._own[candidate]
        self._along += sign * self._shapes[candidate, :, None] * self._changes[candidate]
        self._sizes += sign * self._shapes[candidate] ** 2
