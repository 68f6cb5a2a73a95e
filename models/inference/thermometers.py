"""From thermometers to the mean temperature, the gradient, and a deck's profile through its depth.

The profile is linear between the thermometers that report, and constant beyond them. What they
cannot show of the sun's, `exp(−z/SUN_DEPTH)`, is an uncertainty.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from models.arrays import Array
from models.description.loads import UniformLoad
from models.inference.temperature import UNKNOWN_DIFFERENCE, UNKNOWN_MEAN, Temperature
from models.structure import Structure

SUN_DEPTH = 0.12  # m. EN 1991-1-5's heating profiles fall to about 0.3 at 0.15 m.
CURVED = 0.6  # Of the gradient, as a std of that profile: the band then covers all of it.
# K beyond all others, for one between the faces. By judgement, from the same profiles.
IMPOSSIBLE = 20


class Measured(NamedTuple):
    """What thermometers tell. NaN marks a missing reading, and what cannot be told."""

    degrees: Array
    """[instant, thermometer], °C."""
    mean: Array
    difference: Array
    """Between the faces, if both report."""
    likely_difference: Array
    """Otherwise by those that do, or 0."""
    counts: Array
    """[instant, (top, bottom, any)]: so many reported."""
    curved: Array
    """[(measured, missed), thermal level, instant], K, about a straight line between the faces:
    the profile, and what is not shown of a sunny one of 1 K."""


class Thermometers:
    """A structure's, with what is the same at every instant."""

    def __init__(self, structure: Structure) -> None:
        deck, sensors = structure.deck, structure.thermometers
        self.reference = deck.material.reference_temperature
        faces = [[s.face == "top", s.face == "bottom", True] for s in sensors]
        self._faces = np.array(faces, float).reshape(-1, 3)
        self._variances = (self._faces[:, :2].T * [s.si_noise**2 for s in sensors]).T
        self._has_both_faces = self._faces[:, :2].any(axis=0).all()
        self._sheltered = structure.sheltered
        self._is_uniform = isinstance(structure.load, UniformLoad)
        self._shapes, self._has_depths = deck.warm_shapes, any(s.z is not None for s in sensors)
        self._depths = np.array([*map(deck.level_of, sensors)])
        self._inner = np.flatnonzero((self._depths > 0) & ~self._faces[:, :2].any(axis=1))
        self._levels = np.array([0, *deck.thermal_levels, deck.height])
        self._linear = 0.5 - self._levels[1:-1, None] / deck.height
        self._interpolation = lru_cache(64)(self._interpolate)

    def _interpolate(self, reported: bytes) -> tuple[Array, Array]:
        """Give weights [level, thermometer] from face to face, and the sun's profile they miss."""
        used, levels = np.frombuffer(reported, bool) & np.isfinite(self._depths), self._levels
        depths, weights = self._depths[used], np.zeros((len(levels), len(used)))
        known = np.unique(depths)
        for k, z in zip(np.flatnonzero(used), depths, strict=True):
            weights[:, k] = np.interp(levels, known, known == z) / (depths == z).sum()
        missed = np.exp(-levels / SUN_DEPTH) - weights[:, used] @ np.exp(-depths / SUN_DEPTH)
        return weights, missed[1:-1] - np.interp(levels[1:-1], levels[[0, -1]], missed[[0, -1]])

    def _possible(self, degrees: Array) -> Array:
        kept = degrees.copy()
        for k in self._inner.tolist() if len(self._depths) > 2 else ():
            others = np.delete(degrees, k, axis=1)
            low, high = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
            is_far = np.maximum(low - degrees[:, k], degrees[:, k] - high) > IMPOSSIBLE
            kept[is_far & (np.isfinite(others).sum(axis=1) > 1), k] = np.nan
        return kept

    def measured(self, degrees: Array) -> Measured:
        degrees = self._possible(degrees) if len(self._inner) else degrees
        reported = np.isfinite(degrees)
        counts, read = reported @ self._faces, np.where(reported, degrees, 0)
        with np.errstate(invalid="ignore"):
            top, bottom, overall = (read @ self._faces / counts).T
        lacks = np.isnan(difference := top - bottom)
        mean, likely = np.where(lacks, overall, (top + bottom) / 2), np.where(lacks, 0, difference)
        curved = np.zeros((2, len(self._linear), len(degrees)))
        for pattern, own in _patterns(reported) if self._shapes else ():
            weights, missed = self._interpolation(pattern.tobytes())
            curved[1][:, own] = missed[:, None]
            if self._has_depths and weights.any():
                through = weights @ read[own].T
                if lacks[own][0]:
                    mean[own], likely[own] = through[[0, -1]].mean(axis=0), through[0] - through[-1]
                curved[0][:, own] = through[1:-1] - mean[own] - self._linear * likely[own]
        return Measured(degrees, mean, difference, likely, counts, curved)

    def temperature(self, measured: Measured, gradient_error: float) -> Temperature:
        """Give the temperature, with priors for what was not measured."""
        degrees, mean, difference, likely, counts, _ = measured
        counts, no_mean, no_difference = counts[:, :2], np.isnan(mean), np.isnan(difference)
        noise = (np.isfinite(degrees) @ self._variances / np.maximum(counts, 1) ** 2) @ np.ones(2)
        std = np.sqrt(noise + (gradient_error * difference) ** 2)
        if self._sheltered is None:
            is_exposed = counts.any(axis=1) | (not self._is_uniform)
        else:
            is_exposed = np.full(len(mean), not self._sheltered)
        return Temperature(
            np.where(no_mean, self.reference, mean),
            likely,
            np.where(no_difference, UNKNOWN_DIFFERENCE * is_exposed, std),
            UNKNOWN_MEAN * no_mean,
            no_difference & ~no_mean & self._has_both_faces & is_exposed,
        )

    def profile(self, measured: Measured) -> Array:
        """Give [warm shape, instant], K: the mean above the reference, then the `curved` part."""
        warmer = np.where(np.isnan(measured.mean), 0, measured.mean - self.reference)
        return np.vstack([warmer, measured.curved[0]])[: self._shapes]


def unmeasured(measured: Measured, heat: Temperature) -> Array:
    """Give one std of the sun's profile that no thermometer shows: [thermal level, instant], K."""
    return np.asarray(measured.curved[1] * np.hypot(CURVED * heat.difference, heat.difference_std))


def _patterns(reported: Array) -> list[tuple[Array, Array | slice]]:
    """Give each set of thermometers that reported, and its instants."""
    if (reported == reported[:1]).all():
        return [(each, slice(None)) for each in reported[:1]]
    patterns, which = np.unique(reported, axis=0, return_inverse=True)
    return [(each, which == k) for k, each in enumerate(patterns)]
