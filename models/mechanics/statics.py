"""A structure as a linear system, `K(θ)·q = f`: all that is known of it above `mechanics`.

States `q` and forces `f` are flat vectors, and many are laid out [unknown, case]. The last unknown
is the thermal gradient in K, which a load prescribes. So every reading and every field is linear
in the state, its thermal term included.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from models.arrays import Array, Namespace
from models.description.loads import Load
from models.description.quantities import Quantity
from models.description.sensors import Sensor
from models.mechanics.geometry import Superstructure
from models.mechanics.parameters import SpringParameters
from models.reports import Convergence

GRADIENT = Load(temperature_difference=1)
ROCKING = 0.5  # Of a support line that settles, beside its sinking, by judgement.


@dataclass(frozen=True)
class Basis:
    """The shape functions of the road surface in one direction, with a quadrature rule."""

    points: Array
    weights: Array
    at: Callable[[Array], Array]
    """From positions to [position, function]."""

    @cached_property
    def work(self) -> Array:
        """The work [function, point] of a unit pressure around each point."""
        return np.asarray(self.at(self.points).T * self.weights)


class LinearStructure(ABC):
    profile: Array | None
    """The stiffness parameters times their priors, once it has been calibrated."""

    @property
    @abstractmethod
    def deck(self) -> Superstructure:
        """The description, with the springs and the thermal expansion that it has now."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The length of a state."""

    @property
    @abstractmethod
    def roadway(self) -> tuple[Basis, Basis]:
        """The first unknowns are the weights [i, j] of the road's deflection, `Σ fᵢ(u)·gⱼ(y)`."""

    @abstractmethod
    def forces(self, load: Load) -> Array: ...

    @abstractmethod
    def solve(
        self,
        forces: Array,
        *,
        imposed: Array | None = None,
        softening: float = 1,
        tolerance: float = 1e-9,
        xp: Namespace = np,
    ) -> Array:
        """Solve with rigid supports moved as in `imposed`, and the modulus times `softening`."""

    @abstractmethod
    def observe(
        self, quantity: Quantity, points: Array, states: Array, depth: float | None = None
    ) -> Array:
        """Give a linear quantity as [point, case], at the reference temperature."""

    def direct(self, quantity: Quantity, points: Array, forces: Array) -> Array:
        """Give what forces add to a cut force's `observe` without bending anything: [point, case].

        For `section_shear`, the two come to what the supports before the section bear."""
        return np.zeros((len(points), forces.shape[1]))

    @abstractmethod
    def read(self, sensors: Sequence[Sensor], states: Array) -> Array:
        """Give the readings [sensor, case], in SI."""

    @abstractmethod
    def adjoint_forces(self, sensors: Sequence[Sensor]) -> Array:
        """Give forces [unknown, sensor] whose states are, by reciprocity, influence surfaces."""

    @abstractmethod
    def stiffness_forces(self, state: Array) -> Array:
        """Give `−∂K/∂θ·q` as [unknown, stiffness parameter]."""

    @abstractmethod
    def stiffness_effects(
        self, quantity: Quantity, points: Array, state: Array, values: Array
    ) -> Array:
        """Give slopes [point, stiffness parameter] of a local force's `values` at a fixed state."""

    @property
    @abstractmethod
    def springs(self) -> SpringParameters: ...

    @abstractmethod
    def spring_forces(self, states: Array) -> Iterator[Array]:
        """Give `−∂K/∂θ·q` for each spring parameter."""

    @abstractmethod
    def support_movements(self, states: Array) -> Iterator[Array]:
        """Give one std of each way in which rigid supports give under these states."""

    @abstractmethod
    def settlement(self, line: int) -> Array:
        """Give the two states of the ground sinking, and `ROCKING`, under one of `u_lines`."""

    @abstractmethod
    def as_built(self, parameters: Array, expansion: float) -> Self:
        """Change the structure as drawn. `expansion` multiplies its thermal expansion."""

    def warmth(self) -> Array:
        """Give the states under 1 K of each of the deck's `warm_shapes`."""
        return np.empty((self.size, 0))

    def peak_caveats(self, quantity: Quantity, point: Array, load: Load | None) -> list[str]:
        """Give the deck's, and those of the way in which it was discretised."""
        return self.deck.peak_caveats(quantity, point, load)

    def uplift(self, points: Array, lowest: Array) -> list[str]:
        """Warn of the bearings at these points that such reactions would lift."""
        return []

    def respond(self, loads: Sequence[Load], tolerance: float = 1e-9, xp: Namespace = np) -> Array:
        forces = np.column_stack([self.forces(load) for load in loads])
        return self.solve(forces, tolerance=tolerance, xp=xp)

    def on_road(self, work: Array) -> Array:
        """Make forces from their work [i, j, case] on the `roadway`."""
        flat = work.reshape(-1, work.shape[-1])
        return np.pad(flat, [(0, self.size - len(flat)), (0, 0)])


class Discretisation(NamedTuple):
    fine: LinearStructure
    """It is known to have converged."""
    coarse: LinearStructure
    """It carries the uncertainty. Its distance from `fine` is the model's own error."""
    report: Convergence


def excesses(errors: dict[str, float], tolerances: dict[str, float], subject: str) -> str:
    """Give the errors that are too large, in words. `subject` has a `{}` for an error's name."""
    return "; ".join(
        f"{subject.format(name.replace('_', ' '))} is {error:.2g}, above {tolerances[name]:g}"
        for name, error in errors.items()
        if not error <= tolerances[name]
    )
