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

    def leave_one_out(self, instants: Array | slice, gauges: Array | slice = ALL) -> Residuals:
        """For every gauge of one instant, or for one of `gauges` at each of the `instants`."""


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
        """Roughly, of the algebra for one set of gauges."""
        count = len(self.gauges.inputs)
        return 32 * count * (count + 300)

    @abstractmethod
    def infer(
        self, gauges: tuple[int, ...], noise: Array, gradient: GradientError, readings: Array
    ) -> Coefficients:
        """From readings [gauge, instant] without the measured gradient's share."""

    def force_error(self, mean_std: Tensor) -> Tensor:
        """Of every force, as a fraction, when the mean temperature is this uncertain."""
        return SHARED_GAIN

    def warnings(self, observed: Observations, used: Array) -> list[str]:
        """About one instant, which these gauges have explained."""
        return []
