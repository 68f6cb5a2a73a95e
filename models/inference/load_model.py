"""How readings are explained: by a load that is known, or by loads that nobody knows.

Either way the fields are a sum of shapes with uncertain coefficients. The first shape is always
that of a gradient of 1 K, and its coefficient is what the thermometers did not tell.
"""

from typing import NamedTuple, Protocol, Self

from models.arrays import Array, Tensor
from models.inference.observations import Gauges
from models.inference.update import Residuals
from models.mechanics.geometry import Superstructure

SHARED_GAIN = 0.015
"""Error common to all sensors, such as that of the section's depth."""


class GradientError(NamedTuple):
    """Standard deviations, K."""

    correctable: float
    """The part that the gauges may correct."""
    remaining: Array
    """[instant]."""


class Coefficients(Protocol):
    """Their posterior at some instants that have the same gauges."""

    @property
    def readings(self) -> Array:
        """[gauge, instant]: what was explained."""

    @property
    def noise_factor(self) -> Array:
        """[instant]: how much noisier than declared the gauges seem."""

    @property
    def mean_square_scale(self) -> Array:
        """[instant]: of the unknown load, Pa². NaN for a known one."""

    @property
    def of_forces(self) -> Self:
        """Those for moments and forces, which depend on the modulus too."""

    def __getitem__(self, instants: Array) -> Coefficients: ...

    def mean(self, rows: Array) -> Array:
        """[row, instant] of `rows·coefficients`."""

    def variance(self, rows: Array, remainder: Array) -> Array:
        """[case]. `remainder` is that of the shapes left out of the sum, for a unit scale."""

    def fault_odds(self) -> tuple[Array, Array]:
        """The instants at which a gauge stands out, and their log fault odds [instant, gauge]."""

    def leave_one_out(self, instant: int) -> Residuals: ...


class LoadModel(Protocol):
    deck: Superstructure
    gauges: Gauges
    readings: Array
    """[gauge, shape]."""
    needs_gauges: bool

    def infer(
        self, gauges: tuple[int, ...], noise: Array, gradient: GradientError, readings: Array
    ) -> Coefficients:
        """From readings [gauge, instant] without the measured gradient's share."""

    def force_error(self, mean_std: Tensor) -> Tensor:
        """Of every force, as a fraction, when the mean temperature is this uncertain."""
