"""The mean temperature, `(top + bottom)/2`, and the gradient, `top − bottom`, from thermometers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Array, Tensor
from models.description.loads import UniformLoad
from models.structure import Structure

# By judgement: wider priors cover more weather, and take more of a lorry for it.
UNKNOWN_DIFFERENCE, UNKNOWN_MEAN = 8.0, 10.0
"""Standard deviations, K, of a gradient and of a mean temperature that were not measured."""
MEASURED_MEAN, PROFILE_ERROR = 0.5, 0.1
"""Those of a deck's measured mean temperature, K, and of its measured profile, as a fraction."""


class GradientPrior(NamedTuple):
    std: float
    odds: float = 1
    widening: float = 1
    """Of the answer's standard deviation."""


UNKNOWN_GRADIENT = [GradientPrior(0, 0.2), GradientPrior(UNKNOWN_DIFFERENCE, 0.8, 1.4)]
"""Next to none, as under cloud or soon after zeroing: a wide prior alone would take a part of every
lorry for weather. Or any size: then sunshine can hide a part of a lorry, which passes for a lighter
and therefore better known one, so that answer is widened."""


def gradient_priors(correctable_std: float) -> list[GradientPrior]:
    is_unknown = correctable_std >= UNKNOWN_DIFFERENCE
    return UNKNOWN_GRADIENT if is_unknown else [GradientPrior(correctable_std)]


class Measured(NamedTuple):
    """What thermometers tell. NaN marks a missing reading, and what cannot be told."""

    degrees: Array
    """[instant, thermometer], °C."""
    mean: Array
    difference: Array
    counts: Array
    """[instant, (top, bottom, any)]: so many reported."""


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
        self._deck, self._shapes = deck, deck.warm_shapes
        has_depths = any(each.z is not None for each in sensors)
        self._depths = np.array([*map(deck.level_of, sensors)]) if has_depths else None

    def measured(self, degrees: Array) -> Measured:
        reported = np.isfinite(degrees)
        counts = reported @ self._faces
        with np.errstate(invalid="ignore"):
            top, bottom, overall = (np.where(reported, degrees, 0) @ self._faces / counts).T
        difference = top - bottom
        mean = np.where(np.isnan(difference), overall, (top + bottom) / 2)
        return Measured(degrees, mean, difference, counts)

    def temperature(self, measured: Measured, gradient_error: float) -> Temperature:
        """With priors for what was not measured."""
        degrees, mean, difference, counts = measured
        counts, no_mean, no_difference = counts[:, :2], np.isnan(mean), np.isnan(difference)
        noise = (np.isfinite(degrees) @ self._variances / np.maximum(counts, 1) ** 2) @ np.ones(2)
        std = np.sqrt(noise + (gradient_error * difference) ** 2)
        if self._sheltered is None:
            is_exposed = counts.any(axis=1) | (not self._is_uniform)
        else:
            is_exposed = np.full(len(mean), not self._sheltered)
        return Temperature(
            np.where(no_mean, self.reference, mean),
            np.where(no_difference, 0, difference),
            np.where(no_difference, UNKNOWN_DIFFERENCE * is_exposed, std),
            UNKNOWN_MEAN * no_mean,
            no_difference & ~no_mean & self._has_both_faces & is_exposed,
        )

    def profile(self, measured: Measured) -> Array:
        """[warm shape, instant], K: the mean above the reference, then at each of `thermal_levels`
        what the gradient leaves. It is linear between thermometers, and constant beyond them.
        """
        (degrees, mean, difference, _), depths = measured, self._depths
        profile = np.zeros((self._shapes, len(degrees)))
        if not len(profile):
            return profile
        profile[0] = np.where(np.isnan(mean), 0, mean - self.reference)
        if depths is None:
            return profile
        levels, height = self._deck.thermal_levels, self._deck.height
        usable = np.isfinite(degrees + depths + difference[:, None])
        patterns, which = np.unique(usable, axis=0, return_inverse=True)
        for number, used in ((k, each) for k, each in enumerate(patterns) if each.any()):
            known, instants = np.unique(depths[used]), which == number
            weights = np.array([np.interp(levels, known, known == z) for z in depths[used]])
            weights /= (depths[used] == depths[used, None]).sum(axis=1, keepdims=True)
            linear = mean[instants] + np.outer(0.5 - levels / height, difference[instants])
            profile[1:, instants] = (degrees[instants][:, used] @ weights).T - linear
        return profile


@dataclass(frozen=True)
class Temperature:
    """Of one instant, or with arrays of many."""

    mean: Tensor
    difference: Tensor
    """Top minus bottom, K."""
    difference_std: Tensor
    mean_std: Tensor
    is_partial: Tensor
    """Thermometers reported, but not those of both faces, although both have some."""

    def __getitem__(self, instants: Tensor) -> Temperature:
        return Temperature(*(part[instants] for part in vars(self).values()))

    @property
    def knowledge(self) -> Tensor:
        """0 if no thermometer reported, 2 if a face is missing, and otherwise 1."""
        return (self.mean_std == 0) * (1 + self.is_partial)

    @property
    def is_gradient_unknown(self) -> Tensor:
        return self.difference_std >= UNKNOWN_DIFFERENCE

    @property
    def correctable_std(self) -> Tensor:
        """The part of `difference_std` that the other sensors may correct.

        A correction that was not needed costs about as much as one that was missed, and declared
        noise is usually an upper bound, so this is half. It is rounded to a power of two so that
        nearby instants share their algebra. An unknown gradient is all for them to tell.
        """
        with np.errstate(divide="ignore"):
            half = np.exp2(np.round(np.log2(self.difference_std / 2)))
        return np.where(self.is_gradient_unknown, UNKNOWN_DIFFERENCE, half)[()]

    @property
    def remaining_std(self) -> Tensor:
        return np.sqrt(self.difference_std**2 - self.correctable_std**2)
