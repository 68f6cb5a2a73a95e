"""The mean temperature, `(top + bottom)/2`, and the gradient, `top − bottom`, and their priors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Tensor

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
        """It is 0 if no thermometer reported, 2 if a face is missing, and otherwise 1."""
        return (self.mean_std == 0) * (1 + self.is_partial)

    @property
    def is_gradient_unknown(self) -> Tensor:
        return self.difference_std >= UNKNOWN_DIFFERENCE

    @property
    def is_blind(self) -> Tensor:
        """No thermometer even hints at the gradient."""
        return self.is_gradient_unknown & (self.difference == 0)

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
