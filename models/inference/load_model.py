"""How readings are explained: by a load that is known, or by loads that nobody knows.

Either way the fields are a sum of shapes with uncertain coefficients. The first shape is always
that of a gradient of 1 K, and its coefficient is what the thermometers did not tell. A deck's last
shapes are its `warmth`, whose coefficients they do tell.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol, Self

from models.arrays import Array, Tensor
from models.description.base import Material
from models.inference.observations import Gauges, Observations
from models.inference.update import ALL, Residuals
from models.mechanics.geometry import Superstructure

SHARED_GAIN = 0.015
"""Error common to all sensors, such as the section's depth. By judgement: it widens each band."""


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
        """The readings that were explained, as [gauge, instant]."""

    @property
    def noise_factor(self) -> Array:
        """The factor [instant] by which the gauges seem noisier than declared."""

    @property
    def mean_square_scale(self) -> Array:
        """The unknown load's mean square scale [instant], Pa². It is NaN for a known load."""

    @property
    def of_forces(self) -> Self:
        """The coefficients for moments and forces, which depend on the modulus too."""

    def __getitem__(self, instants: Array) -> Coefficients: ...

    def mean(self, rows: Array) -> Array:
        """Give the mean of `rows·coefficients` as [row, instant]."""

    def variance(self, rows: Array, remainder: Array) -> Array:
        """Give the variance [case]. `remainder` is that of the omitted shapes, at unit scale."""

    def fault_odds(self) -> tuple[Array, Array]:
        """Give the instants when a gauge stands out, and their log fault odds [instant, gauge]."""

    def leave_one_out(self, instants: Array | slice, gauges: Array | slice = ALL) -> Residuals:
        """Check every gauge of one instant, or one of `gauges` at each of the `instants`."""


class LoadModel(ABC):
    deck: Superstructure
    material: Material
    """The deck's, which a solid one works out each time that it is asked."""
    gauges: Gauges
    readings: Array
    """[gauge, shape], without the `warmth`."""
    needs_gauges: bool

    @property
    def update_bytes(self) -> int:
        """The rough size of the algebra for one set of gauges."""
        count = len(self.gauges.inputs)
        return 32 * count * (count + 300)

    @abstractmethod
    def infer(
        self, gauges: tuple[int, ...], noise: Array, gradient: GradientError, readings: Array
    ) -> Coefficients:
        """Infer the coefficients from readings [gauge, instant], less the measured gradient's."""

    def force_error(self, mean_std: Tensor) -> Tensor:
        """Give every force's fractional error when the mean temperature is this uncertain."""
        return SHARED_GAIN

    def warnings(self, observed: Observations, used: Array) -> list[str]:
        """List the warnings about one instant, which these gauges have explained."""
        return []
