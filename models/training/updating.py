"""Train the network's stiffness and springs on measurements: the data loss beside the physics.

The physics holds exactly at every step, because the output weights are always those of least
energy. Gauss-Newton then moves the doubts of `models.field.doubts` to fit the data.
"""

from dataclasses import dataclass, replace

import numpy as np
import tensorflow.experimental.numpy as tnp
from scipy.optimize import lsq_linear

from models.arrays import Array
from models.calibration.frequencies import Frequencies
from models.field import doubts
from models.loads import Load
from models.network.network import Network
from models.plate.quantities import Probes
from models.progress import Progress

EXPANSION = 0.1
WEIGHING = 0.015
MASS = 0.08
"""Standard deviations of the thermal expansion, the test loads' weights and the deck's mass."""
FREQUENCY_ERROR = 0.015
OUTLIER = 2.5
"""Standard deviations beyond which a measurement, or a prior, loses its say."""
MAX_STEPS = 25


@dataclass(frozen=True)
class Measurements:
    gauges: Probes
    gain_doubts: Array
    loads: list[Load]
    readings: Array
    """[gauge, case] at the reference temperature: 1 K of gradient, then each load, or NaN."""
    errors: Array
    frequencies: Frequencies | None

    @property
    def is_empty(self) -> bool:
        return self.frequencies is None and not np.isfinite(self.readings).any()


@dataclass(frozen=True)
class Update:
    """Doubts are in their prior standard deviations: stiffness shapes, then springs."""

    doubts: Array
    root: Array
    """Of their posterior covariance."""
    expansion: float
    expansion_std: float
    gains: Array
    gain_errors: Array
    loss: dict[str, float]
    """Mean squared standardised residual of each term."""


def updated(drawn: Network, values: Array, expansion: float) -> Network:
    plate, sizes = drawn.plate, doubts.stiffness_sizes(drawn.plate)
    supports = [plate.u_supports, plate.y_supports]
    for value, change in zip(values[len(sizes) :], doubts.spring_changes(plate), strict=True):
        supports = [each + value * step for each, step in zip(supports, change, strict=True)]
    material = plate.material.model_copy(
        update={"thermal_expansion": plate.material.thermal_expansion * expansion}
    )
    built = plate.with_supports(*supports).model_copy(update={"material": material})
    return replace(drawn, plate=built, profile=sizes * values[: len(sizes)])


class _Problem:
    """The unknowns are the doubts, then expansion, weighing and mass, then each gauge's gain."""

    def __init__(self, drawn: Network, data: Measurements, progress: Progress) -> None:
        self._drawn, self._data, self._progress, self._steps = drawn, data, progress, 0
        self.changes = list(doubts.spring_changes(drawn.plate))
        self.count = len(doubts.stiffness_sizes(drawn.plate)) + len(self.changes)
        self.size = self.count + 3 + len(data.gain_doubts)
        self._work = drawn.work(data.gauges)
        self._forces = [drawn.forces(load) for load in data.loads]

    def _static(self, network: Network, x: Array) -> tuple[Array, Array]:
        """Standardised residuals [gauge, case] and their slopes."""
        data, curvature = self._data, network.plate.thermal_curvature(1)
        forces = np.stack([network.forces(Load(temperature_difference=1)), *self._forces], axis=1)
        solved = network.respond(
            np.concatenate([forces, self._work], axis=1), tolerance=1e-7, xp=tnp
        )
        shapes, influence = np.split(solved, [forces.shape[1]], axis=1)
        predicted = np.einsum("igj,icj->gc", self._work, shapes)
        predicted[:, 0] += data.gauges.thermal * curvature
        slopes = np.zeros((*predicted.shape, self.size))
        springs = np.stack([-network.springs(*change)(shapes) for change in self.changes], axis=2)
        for case in range(predicted.shape[1]):
            waves = doubts.stiffness_forces(network, shapes[:, case], curvature * (case == 0))
            unbalanced = np.concatenate([waves, springs[:, case]], axis=1)
            slopes[:, case, : self.count] = np.tensordot(influence, unbalanced, ([0, 2], [0, 2]))
        slopes[:, 0, self.count] = EXPANSION * predicted[:, 0]
        slopes[:, 1:, self.count + 1] = WEIGHING * predicted[:, 1:]
        own = np.arange(len(predicted))
        slopes[own, :, self.count + 3 + own] = data.gain_doubts[:, None] * predicted
        weighing = np.exp(WEIGHING * x[self.count + 1] * (np.arange(predicted.shape[1]) > 0))
        factor = np.outer(np.exp(data.gain_doubts * x[self.count + 3 :]), weighing)
        return (factor * predicted - data.readings) / data.errors, slopes * (factor / data.errors)[
            ..., None
        ]

    def terms(self, x: Array) -> dict[str, tuple[Array, Array]]:
        self._progress(
            min(self._steps / MAX_STEPS, 1), "fitting stiffness and supports to the data"
        )
        self._steps += 1
        network = updated(self._drawn, x[: self.count], np.exp(EXPANSION * x[self.count]))
        residuals, slopes = self._static(network, x)
        known, is_test = np.isfinite(residuals), np.arange(residuals.shape[1]) > 0
        terms = {
            "load_test": (residuals[known & is_test], slopes[known & is_test]),
            "thermal_gradient": (residuals[known & ~is_test], slopes[known & ~is_test]),
            "prior": (x, np.eye(self.size)),
        }
        if (frequencies := self._data.frequencies) is not None:
            logs, by_doubt = frequencies.predict(network, self.changes)
            slopes = np.zeros((len(logs), self.size))
            slopes[:, : self.count], slopes[:, self.count + 2] = by_doubt, -MASS / 2
            misfit = logs - MASS / 2 * x[self.count + 2] - np.log(frequencies.measured.frequencies)
            terms["frequencies"] = misfit / FREQUENCY_ERROR, slopes / FREQUENCY_ERROR
        return terms

    def lower_bounds(self) -> Array:
        """No spring goes below zero, even with the common doubt and its own both at their least."""
        plate, lower = self._drawn.plate, np.full(self.size, -12.0)
        drawn = np.vstack([plate.u_supports, plate.y_supports])
        for index, change in enumerate(
            map(np.vstack, self.changes), self.count - len(self.changes)
        ):
            lower[index] = -0.45 * (drawn[change > 0] / change[change > 0]).min(initial=12)
        return lower


def _solve(problem: _Problem) -> Array:
    """Gauss-Newton within the bounds, reweighted so that outliers count in proportion to their
    size and not to its square."""

    def cost(x: Array) -> tuple[float, Array, Array]:
        residuals, slopes = map(np.concatenate, zip(*problem.terms(x).values(), strict=True))
        roots = np.hypot(1, residuals / OUTLIER)
        return (
            OUTLIER**2 * float((roots - 1).sum()),
            residuals / roots**0.5,
            slopes / roots[:, None] ** 0.5,
        )

    lower, x = problem.lower_bounds(), np.zeros(problem.size)
    least, residuals, slopes = cost(x)
    reach = 4.0
    for _ in range(MAX_STEPS):
        step = lsq_linear(slopes, -residuals, (np.maximum(lower - x, -reach), reach), "bvls").x
        trial, *linearised = cost(x + step)
        if abs(least - trial) < 0.02:
            break
        if trial < least:
            x, least, (residuals, slopes) = x + step, trial, linearised
        else:
            reach = abs(step).max() / 3
    return x


def update(drawn: Network, data: Measurements, progress: Progress) -> Update:
    problem = _Problem(drawn, data, progress)
    x, count = _solve(problem), problem.count
    terms = {name: term for name, term in problem.terms(x).items() if len(term[0])}
    # Data that fit worse than their errors allow count for that much less.
    loss = {name: float(np.mean(residuals**2)) for name, (residuals, _) in terms.items()}
    information = sum(slopes.T @ slopes / max(loss[name], 1) for name, (_, slopes) in terms.items())
    covariance = np.linalg.inv(information)
    std = np.sqrt(covariance.diagonal())
    return Update(
        x[:count],
        np.linalg.cholesky(covariance[:count, :count]),
        float(np.exp(EXPANSION * x[count])),
        float(EXPANSION * std[count]),
        np.exp(data.gain_doubts * x[count + 3 :]),
        data.gain_doubts * std[count + 3 :],
        loss,
    )
