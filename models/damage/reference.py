"""What healthy recordings look like, and what each kind of damage adds.

Healthy features are Gaussian about `mean + (T − centre)·slopes`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from models.arrays import Array
from models.damage.features import ModeSet, Observation

# By judgement, against missed damage. False alarms came to 1.3% at most (docs/performance.md).
FALSE_ALARM_RATE = 0.01
TAIL = 12
"""Degrees of freedom, at most, of the statistics' logarithms: their tails are heavy."""
UNKNOWN_TEMPERATURE = 10
"""Standard deviation, K, for a recording that comes without temperatures."""


@dataclass(frozen=True)
class Spread:
    """The logarithm of a statistic in healthy recordings that the reference was not fitted to."""

    mean: float = 0
    std: float = 1
    count: int = 1000

    def surprise(self, statistic: float) -> float:
        """Tell how often a healthy recording reaches this or more."""
        score = (np.log(statistic) - self.mean) / self.std / np.sqrt(1 + 1 / self.count)
        return float(stdtr(min(self.count - 1, TAIL), -score))


@dataclass(frozen=True)
class Reference:
    modes: ModeSet
    mean: Array
    centre: Array
    """The temperatures at which `mean` holds."""
    slopes: Array
    """[thermometer, feature]."""
    covariance: Array
    """Without the sensors' noise, which each recording brings."""
    spread: Spread = Spread()
    """Of the misfit."""
    alarms: tuple[Spread, ...] = ()
    """Of each of `Evidence.alarms`."""

    def warmer(self, temperatures: Array) -> Array:
        """A missing thermometer is taken to be as far from its usual value as the others."""
        warmer = temperatures - self.centre
        known = np.isfinite(warmer)
        return np.where(known, warmer, warmer[known].mean() if known.any() else 0)

    def expected(self, temperatures: Array) -> Array:
        return np.asarray(self.mean + self.warmer(temperatures) @ self.slopes)

    def frequencies_at(self, temperature: float) -> Array:
        logs = self.expected(np.full(len(self.centre), temperature))[self.modes.channel_of < 0]
        return np.asarray(self.modes.frequencies * np.exp(logs))

    def compare(self, observation: Observation, shortness: float = 1) -> tuple[Array, Array]:
        """Give the usable features' departure from healthy, and its covariance if they are healthy.

        `shortness` is how many times shorter than usual the recording is.
        """
        expected, usable = self.expected(observation.temperatures), observation.usable
        free = self.modes.scale_directions(expected)
        if not np.isfinite(observation.temperatures).any():
            free = np.vstack([free, UNKNOWN_TEMPERATURE * self.slopes.sum(axis=0)])
        covariance = shortness * self.covariance + np.diag(observation.noise) + free.T @ free
        if not usable.all():
            covariance = covariance[np.ix_(usable, usable)]
        return (observation.values - expected)[usable], covariance


@dataclass(frozen=True)
class Signatures:
    """Damage of size `x` in a region adds `x · linear + x² · quadratic` to the features.

    The first regions are the named classes. The rest lie elsewhere.
    """

    classes: tuple[str, ...]
    linear: Array
    quadratic: Array
    sizes: Array
    """The values of `x` to consider..."""
    odds: Array
    """...and their prior probabilities."""
    simulated: bool
    """Then `x = severity / (1 − severity)`. Otherwise 1 is what the labelled recordings showed."""

    def at(self, region: int, size: float) -> Array:
        return np.asarray(size * self.linear[region] + size**2 * self.quadratic[region])
