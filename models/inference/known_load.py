"""Explain one instant by a known load on an imperfect structure.

The state is linearised in the parameters θ, `q ≈ q₀ + Σ θₖ·∂q/∂θₖ` with `K·∂q/∂θₖ = −∂K/∂θₖ·q₀`,
and the readings update θ. The overall stiffness is exact instead: the load's own coefficient is the
compliance.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from models.arrays import Array
from models.cache import Cache
from models.description.loads import Load
from models.description.quantities import CUT_FORCES, Quantity, is_force
from models.inference.load_model import SHARED_GAIN, GradientError, LoadModel
from models.inference.model import FieldModel
from models.inference.observations import Gauges, Observations
from models.inference.posterior import Posterior, squared_norms
from models.inference.temperature import Temperature
from models.inference.update import ALL, GaussianUpdate, Residuals
from models.mechanics.parameters import STIFFNESS
from models.mechanics.patches import load_before, overhang_caveats
from models.mechanics.statics import GRADIENT

# By judgement: heavier tails follow an unusual structure sooner, and a faulty gauge too.
PRIOR_SCALES = np.array([1.0, 2, 4, 8])
PRIOR_ODDS = np.array([0.85, 0.1, 0.04, 0.01])
"""Now and then the drawings are much further out than usual..."""
SURPRISES = [(1, 1), (4, 1), (1, 8)]
SURPRISE_ODDS = np.array([0.8, 0.1, 0.1])
"""...or in one respect alone: factors on the priors of stiffness and of support movement."""
UNEXPECTED, LEAST_CHANGE = 3, 1.15
"""A response warns from this many standard deviations of the usual priors, and from this ratio."""


class _Response(NamedTuple):
    ratio: float
    """Of the readings to those expected."""
    std: float
    """By the noise and the gradient."""
    prior_std: float
    """By the usual priors, as a fraction."""

    @property
    def is_far(self) -> bool:
        limit = max(math.exp(min(UNEXPECTED * self.prior_std, 50)), LEAST_CHANGE)
        margin = UNEXPECTED * self.std
        return not 1 / limit - margin < self.ratio < limit + margin


@dataclass(frozen=True)
class _Mixture:
    """`Coefficients` of one instant, averaged over the `SURPRISES` by their evidence."""

    readings: Array
    residuals: Residuals
    """By whichever surprise fits best."""
    noise_factor: Array
    centre: Array
    root: Array
    """The mean, with the measured gradient in it, and a root of the covariance."""
    measured: float
    mean_square_scale = np.full(1, np.nan)

    @cached_property
    def of_forces(self) -> Self:
        """The load's own moments do not depend on the compliance; all others fall as it rises."""
        compliance = max(self.centre[1], 0.1)
        centre = self.centre / compliance
        centre[1] = 1
        root = (self.root - np.outer(centre, self.root[1])) / compliance
        return replace(self, centre=centre, root=root.astype(np.float32))

    def __getitem__(self, instants: Array) -> Self:
        return self

    def mean(self, rows: Array) -> Array:
        return np.asarray(rows @ self.centre - rows[:, 0] * self.measured)[:, None]

    def variance(self, rows: Array, remainder: Array) -> Array:
        return np.asarray(squared_norms(rows, self.root) + remainder)

    def leave_one_out(self, instants: Array | slice, gauges: Array | slice = ALL) -> Residuals:
        return Residuals(*np.array(np.broadcast_arrays(*self.residuals))[:, gauges])

    def fault_odds(self) -> tuple[Array, Array]:
        return np.zeros(1, int), self.residuals.log_fault_odds[None]


def _secants(forces: Array, changes: Array, state: Array, sizes: Array) -> Array:
    """Give the secants over the tangents. A bearing can do no more than lock: a spring `θ·k` at a
    flexibility `f` has `1/(1 + θ·k·f)` of its first-order effect, taken at the edge of the band."""
    work = -state[:, 0] @ forces
    stiffness = np.einsum("nk,nk->k", forces, changes) / np.where(work > 0, work, np.inf)
    return np.asarray(1 / (1 + UNEXPECTED * sizes * stiffness.clip(0)))


class KnownLoad(LoadModel):
    """Its shapes are the gradient's, the load's, each parameter's change, and the `warmth`."""

    needs_gauges = False

    def __init__(self, model: FieldModel, gauges: Gauges, load: Load, heat: Temperature) -> None:
        self._model, self.gauges, self.heat, self.deck = model, gauges, heat, model.fine.deck
        self._load = load.model_copy(update={"temperature_difference": 0})
        self.material = self.deck.material
        self._softening = softening = self.material.softening(heat.mean)
        coarse, self._both = model.coarse, np.array([[heat.difference], [1]])
        forces = np.column_stack([model.fine.forces(each) for each in (GRADIENT, self._load)])
        self._fine = model.fine.solve(forces, softening=softening)
        applied = coarse.forces(load.model_copy(update={"temperature_difference": heat.difference}))
        drawn = coarse.solve(applied[:, None], softening=softening)
        waves = softening * coarse.stiffness_forces(drawn[:, 0])[:, 1:]
        self._forces = forces[:, 1:], np.column_stack([applied, waves])
        forces = np.hstack([waves, *coarse.spring_forces(drawn)])
        moves = np.hstack([drawn[:, :0], *coarse.support_movements(drawn)])
        changes = coarse.solve(
            np.hstack([forces, 0 * moves]),
            imposed=np.hstack([0 * forces, moves]),
            softening=softening,
            tolerance=2e-3,  # These are first-order uncertainties, not values.
        )
        if model.fine.springs.can_lock:
            sizes = np.linalg.norm(model.parameter_root[1 + waves.shape[1] :], axis=1)
            springs = slice(waves.shape[1], forces.shape[1])
            changes[:, springs] *= _secants(forces[:, springs], changes[:, springs], drawn, sizes)
        self._rough = np.hstack([drawn, changes, model.warmth])
        self._fixity, self._is_hinged = 2 + waves.shape[1], model.fine.springs.is_hinged
        self.readings = np.hstack(
            [model.fine.read(gauges.sensors, self._fine), coarse.read(gauges.sensors, changes)]
        )
        self._spreads = [self._spread(*surprise) for surprise in SURPRISES]
        self._caveats = overhang_caveats(self.deck, load)
        self._updates = Cache[GaussianUpdate](2, lambda each: each.size)

    def effects(
        self, quantity: Quantity, points: Array, depth: float | None
    ) -> tuple[Array, Array]:
        """Give the effects [point, shape], and the coarse model's distance from the fine one."""
        model = self._model
        fine = model.fine.observe(quantity, points, self._fine, depth)
        rough = model.coarse.observe(quantity, points, self._rough, depth)
        if quantity in CUT_FORCES:
            held = load_before(self.deck, self._load, points) if quantity == "section_shear" else 0
            pairs = zip((model.fine, model.coarse), (fine[:, 1:], rough), self._forces, strict=True)
            for each, own, forces in pairs:
                own[:, : forces.shape[1]] += each.direct(quantity, points, forces) / self._softening
                own[:, 0] -= held / self._softening
        elif is_force(quantity):
            values = (fine @ self._both)[:, 0]
            waves = model.coarse.stiffness_effects(quantity, points, self._rough[:, 0], values)
            rough[:, 1 : self._fixity - 1] += waves[:, 1:]
        return np.hstack([fine, rough[:, 1:]]), fine @ self._both - rough[:, :1]

    def _spread(self, stiffness: int, movement: int) -> Array:
        """Give the matrix from white parameters to the shapes' coefficients."""
        spread, known = np.eye(self.readings.shape[1]), self._model.parameter_root
        spread[1 : 1 + len(known), 1 : 1 + len(known)] = known
        spread[1] *= -STIFFNESS * stiffness
        spread[1 + len(known) :] *= movement
        return spread

    def infer(
        self, gauges: tuple[int, ...], noise: Array, gradient: GradientError, readings: Array
    ) -> _Mixture:
        shapes, key = self.readings[[*gauges]], (gauges, noise.tobytes(), gradient.correctable)

        def rival(surprise: int) -> Posterior:
            update = self._updates.get(
                (surprise, key),
                lambda: GaussianUpdate(
                    columns=(shapes @ self._spreads[surprise])[:, 1:],
                    private=self.gauges.gain_error[[*gauges]] * abs(shapes[:, 1]),
                    noise=noise,
                    thermal=shapes[:, 0],
                    thermal_std=gradient.correctable,
                    scales=PRIOR_SCALES,
                    odds=PRIOR_ODDS,
                ),
            )
            return Posterior.of(update, readings - shapes[:, 1:2], gradient.remaining)

        rivals = [rival(surprise) for surprise in range(len(SURPRISES))]
        residuals = [each.leave_one_out(ALL) for each in rivals]
        weights = softmax(np.log(SURPRISE_ODDS) + [each.log_evidence[0] for each in residuals])
        moments = [*map(self._coefficients, rivals, self._spreads, strict=True)]
        mean = weights @ np.array([own for own, _ in moments])
        roots = (np.column_stack([root, own - mean]) for own, root in moments)
        root = np.hstack([*map(np.multiply, weights**0.5, roots, strict=True)])
        return _Mixture(
            readings,
            residuals[weights.argmax()],
            weights @ np.array([each.noise_factor for each in rivals]),
            mean,
            np.linalg.qr(root.T, "r").T.astype(np.float32),
            self.heat.difference,
        )

    def _coefficients(self, white: Posterior, spread: Array) -> tuple[Array, Array]:
        """Give the coefficients' mean, and a root of their covariance."""
        mean, root = white.mean(spread)[:, 0].astype(float), spread @ white.root
        if mean[self._fixity] < 0 and self._is_hinged:
            # A hinge cannot be looser than a hinge: explain the readings without that.
            covariance = root @ root[self._fixity]
            mean -= covariance * mean[self._fixity] / covariance[self._fixity]
        mean[:2] += self.heat.difference, 1
        return mean, root

    def _response(self, observed: Observations, rows: Array, gradient_std: float) -> _Response:
        thermal, loaded = self.readings[rows, :2].T
        noise = observed.noise[rows, observed.regimes[0]]
        readings = observed.values[rows, 0] - thermal * self.heat.difference
        covariance = np.diag(noise**2) + np.outer(thermal, thermal) * gradient_std**2
        weights = np.linalg.solve(covariance, loaded)
        information = weights @ loaded
        weights /= information
        ratio, effects = weights @ readings, weights @ self.readings[rows]
        if ratio > 1 and self._is_hinged:
            effects[self._fixity] = 0  # Restraint of a hinge can only stiffen.
        gains = weights * self.gauges.gain_error[rows] * loaded
        prior_std = np.linalg.norm([*(effects @ self._spreads[0])[1:], *gains, SHARED_GAIN])
        return _Response(float(ratio), information**-0.5, float(prior_std))

    def warnings(self, observed: Observations, used: Array) -> list[str]:
        """The answer follows these gauges however far, so it must say when that is very far."""
        if not self.readings[used, 1].any():
            return self._caveats
        judged = response = self._response(observed, used, self.heat.difference_std)
        if self.heat.is_gradient_unknown:
            # A gradient that the gauges do not clearly show must not explain it away in silence.
            level = self._response(observed, used, 0)
            if abs(level.ratio - judged.ratio) <= UNEXPECTED * judged.std:
                response = level
        if not response.is_far:
            return self._caveats
        ratio = response.ratio
        causes = "damage, changed supports, or a wrong load, zero or description"
        causes = causes if judged.is_far else f"a thermal gradient, {causes}"
        basis = "the drawings" if self._model.calibrated_root is None else "its calibration"
        return [
            f"the structure responds {ratio:.2f} times as much to this load as {basis} would have "
            f"it, and so is far {'softer' if ratio > 1 else 'stiffer'}: look for {causes}",
            *self._caveats,
        ]
