"""The mean temperature, `(top + bottom)/2`, and the gradient, `top − bottom`, from thermometers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from models.arrays import Array, Tensor
from models.description.loads import UniformLoad
from models.description.sensors import Sensor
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


def _faces(thermometers: Sequence[Sensor]) -> Array:
    """[thermometer, (top, bottom, any)]."""
    faces = [[s.face == "top", s.face == "bottom", True] for s in thermometers]
    return np.array(faces, float).reshape(-1, 3)


def mean_and_difference(thermometers: Sequence[Sensor], degrees: Array) -> tuple[Array, Array]:
    """From readings [instant, thermometer]. NaN marks a missing one, and what cannot be told."""
    faces, reported = _faces(thermometers), np.isfinite(degrees)
    with np.errstate(invalid="ignore"):
        top, bottom, overall = (np.where(reported, degrees, 0) @ faces / (reported @ faces)).T
    return np.where(np.isnan(top - bottom), overall, (top + bottom) / 2), top - bottom


def profile_of(structure: Structure, degrees: Array) -> Array:
    """[warm shape, instant], K: the mean above the reference, then at each of `thermal_levels` what
    the gradient leaves. Between thermometers the temperature is linear, and beyond them constant.
    """
    deck, thermometers = structure.deck, structure.thermometers
    profile = np.zeros((deck.warm_shapes, len(degrees)))
    if not len(profile):
        return profile
    mean, difference = mean_and_difference(thermometers, degrees)
    profile[0] = np.nan_to_num(mean - deck.material.reference_temperature)
    if all(each.z is None for each in thermometers):
        return profile
    levels, depths = deck.thermal_levels, np.array([*map(deck.level_of, thermometers)])
    usable = np.isfinite(degrees + depths + difference[:, None])
    patterns, which = np.unique(usable, axis=0, return_inverse=True)
    for number, used in ((k, each) for k, each in enumerate(patterns) if each.any()):
        known, instants = np.unique(depths[used]), which == number
        weights = np.array([np.interp(levels, known, known == z) for z in depths[used]])
        weights /= (depths[used] == depths[used, None]).sum(axis=1, keepdims=True)
        linear = mean[instants] + np.outer(0.5 - levels / deck.height, difference[instants])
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

    @classmethod
    def of(cls, structure: Structure, degrees: Array, gradient_error: float) -> Self:
        """From readings [instant, thermometer] in °C, with NaN for the missing ones."""
        thermometers = structure.thermometers
        mean, difference = mean_and_difference(thermometers, degrees)
        faces, reported = _faces(thermometers)[:, :2], np.isfinite(degrees)
        counts = reported @ faces
        squares = reported @ (faces.T * [sensor.si_noise**2 for sensor in thermometers]).T
        noise = (squares / counts.clip(1) ** 2) @ np.ones(2)
        std = np.sqrt(noise + (gradient_error * difference) ** 2)
        is_exposed = counts.any(axis=1) | (not isinstance(structure.load, UniformLoad))
        if structure.sheltered is not None:
            is_exposed = np.full(len(mean), not structure.sheltered)
        return cls(
            np.where(np.isnan(mean), structure.deck.material.reference_temperature, mean),
            np.where(np.isnan(difference), 0, difference),
            np.where(np.isnan(std), UNKNOWN_DIFFERENCE * is_exposed, std),
            UNKNOWN_MEAN * np.isnan(mean),
            np.isnan(difference) & np.isfinite(mean) & faces.any(axis=0).all() & is_exposed,
        )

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
