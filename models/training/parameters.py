"""Fit the structure's parameters by Gauss–Newton on the robust misfit `Σ √(1 + (r / OUTLIER)²)`.

The physics holds exactly at every step, and the slopes come from the adjoint: with `K·λ = c` for a
gauge that reads `c·q`, its slope by a parameter is `−λ·∂K/∂θ·q`. Each step is a solve, so it stops
at a fixed change in that misfit, which SciPy's `least_squares` has no setting for.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow.experimental.numpy as tnp
from scipy.optimize import lsq_linear

from models.arrays import Array
from models.description.loads import Load
from models.description.sensors import Sensor
from models.mechanics.parameters import stiffness_sizes
from models.mechanics.statics import GRADIENT, LinearStructure
from models.progress import Progress
from models.updating.frequencies import Frequencies

# Relative standard deviations, by judgement: what they do not explain goes into the stiffness.
EXPANSION = 0.1  # Of the thermal expansion.
WEIGHING = 0.015  # Of the test loads' weights.
MASS = 0.08
FREQUENCY_ERROR = 0.015
OUTLIER = 2.5  # Standard deviations, by judgement, beyond which a datum or a prior loses its say.
MAX_STEPS = 25  # By judgement: it bounds the job's time.


@dataclass(frozen=True)
class Measurements:
    gauges: list[Sensor]
    gain_stds: Array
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
    parameters: Array
    root: Array
    """Of their posterior covariance."""
    expansion: float
    expansion_std: float
    gains: Array
    gain_errors: Array
    loss: dict[str, float]
    """Mean squared standardised residual of each term."""


class _Problem:
    """The unknowns are the parameters; expansion, weighing and mass; and each gauge's gain."""

    def __init__(self, drawn: LinearStructure, data: Measurements, progress: Progress) -> None:
        self._drawn, self._data, self._progress, self._steps = drawn, data, progress, 0
        self.count = len(stiffness_sizes(drawn.deck)) + drawn.springs.slopes.shape[1]
        self.size = self.count + 3 + len(data.gain_stds)
        loads = [drawn.forces(load) for load in (GRADIENT, *data.loads)]
        self._forces = np.column_stack([*loads, drawn.adjoint_forces(data.gauges)])

    def _static(self, built: LinearStructure, x: Array) -> tuple[Array, Array]:
        """Give the standardised residuals [gauge, case] and their slopes."""
        data, solved = self._data, built.solve(self._forces, tolerance=1e-7, xp=tnp)
        states, adjoints = np.hsplit(solved, [1 + len(data.loads)])
        predicted = built.read(data.gauges, states)
        slopes = np.zeros((*predicted.shape, self.size))
        stiffness = np.stack([adjoints.T @ built.stiffness_forces(state) for state in states.T], 1)
        springs = [adjoints.T @ forces for forces in self._drawn.spring_forces(states)]
        slopes[..., : self.count] = np.dstack([stiffness, *springs])
        slopes[:, 0, self.count] = EXPANSION * predicted[:, 0]
        slopes[:, 1:, self.count + 1] = WEIGHING * predicted[:, 1:]
        own = np.arange(len(predicted))
        slopes[own, :, self.count + 3 + own] = data.gain_stds[:, None] * predicted
        weighing = np.exp(WEIGHING * x[self.count + 1] * (np.arange(predicted.shape[1]) > 0))
        factor = np.outer(np.exp(data.gain_stds * x[self.count + 3 :]), weighing)
        residuals = (factor * predicted - data.readings) / data.errors
        return residuals, slopes * (factor / data.errors)[..., None]

    def terms(self, x: Array) -> dict[str, tuple[Array, Array]]:
        done = min(self._steps / MAX_STEPS, 1)
        self._progress(done, "fitting stiffness and supports to the data")
        self._steps += 1
        built = self._drawn.as_built(x[: self.count], np.exp(EXPANSION * x[self.count]))
        residuals, slopes = self._static(built, x)
        known, is_test = np.isfinite(residuals), np.arange(residuals.shape[1]) > 0
        terms = {
            "load_test": (residuals[known & is_test], slopes[known & is_test]),
            "thermal_gradient": (residuals[known & ~is_test], slopes[known & ~is_test]),
            "prior": (x, np.eye(self.size)),
        }
        if (frequencies := self._data.frequencies) is not None:
            logs, by_parameter = frequencies.predict(x[: self.count])
            slopes = np.zeros((len(logs), self.size))
            slopes[:, : self.count], slopes[:, self.count + 2] = by_parameter, -MASS / 2
            misfit = logs - MASS / 2 * x[self.count + 2] - np.log(frequencies.measured.frequencies)
            terms["frequencies"] = misfit / FREQUENCY_ERROR, slopes / FREQUENCY_ERROR
        return terms

    def lower_bounds(self) -> Array:
        """No spring goes below zero, even with the shared parameter and its own at their least."""
        springs, lower = self._drawn.springs, np.full(self.size, -12.0)
        for index, slopes in enumerate(springs.slopes.T, self.count - springs.slopes.shape[1]):
            lower[index] = -0.45 * (springs.values[slopes > 0] / slopes[slopes > 0]).min(initial=12)
        return lower


def _solve(problem: _Problem) -> Array:
    """Solve within the bounds, reweighted so that an outlier counts by its size, not its square."""

    def cost(x: Array) -> tuple[float, Array, Array]:
        residuals, slopes = map(np.concatenate, zip(*problem.terms(x).values(), strict=True))
        roots = np.hypot(1, residuals / OUTLIER)
        total = OUTLIER**2 * float((roots - 1).sum())
        return total, residuals / roots**0.5, slopes / roots[:, None] ** 0.5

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


def update(drawn: LinearStructure, data: Measurements, progress: Progress) -> Update:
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
        np.exp(data.gain_stds * x[count + 3 :]),
        data.gain_stds * std[count + 3 :],
        loss,
    )
