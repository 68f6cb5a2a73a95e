"""The estimator, for many instants at once. One instant is a batch of one.

Instants that have the same gauges and weather share their algebra, which is then matrix products.
Outliers are rejected one at a time: the gauge with the highest odds of a fault goes, while these
are over 1, and the instant is explained again without it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.arrays import Array, slices
from models.description.quantities import Quantity, is_force, is_local_force
from models.inference.influence import Influence
from models.inference.instants import Instants
from models.inference.load_model import SHARED_GAIN, Coefficients, GradientError, LoadModel
from models.inference.observations import Observations
from models.inference.posterior import CHECKED
from models.inference.temperature import MEASURED_MEAN, PROFILE_ERROR
from models.inference.update import ALL
from models.mechanics.combinations import combine, unclipped

PIECE = 4096
"""Instants weighed together, which keeps their hypotheses in the processor's cache."""
ALGEBRA_BYTES = 100 * 2**20  # By judgement, like PIECE: memory against the number of passes.
# By judgement: rejecting more freely masks more faults, and takes more lorries for faults.
MIN_OTHERS = 5
"""A gauge is rejected only against at least this many others."""
MOST_REJECTED = 0.15
"""The share of the gauges that may be rejected at once. Beyond it the readings just fit badly."""
POOR_FIT = 3.0
"""The noise factor from which the answer warns: between the hypotheses of 2 and of 4."""


@dataclass(frozen=True)
class _Piece:
    instants: Array
    gauges: tuple[int, ...]
    posterior: Coefficients


def _alike(observed: Observations) -> list[Array]:
    """Give the instants that have the same gauges, noise and uncertainty of the gradient.

    Each group runs from quiet to loud, so that a piece of it has few likely hypotheses.
    """
    if observed.values.shape[1] == 1:
        return [np.zeros(1, int)]
    usable = np.isfinite(observed.values)
    fraction, exponent = np.frexp(observed.heat.correctable_std)
    gaps = np.packbits(usable[~usable.all(axis=1)].T, axis=1).T
    keys = np.vstack([*gaps, observed.regimes, fraction > 0, exponent.astype(np.uint8)])
    loudness = np.zeros(usable.shape[1])
    for values, noise in zip(observed.values, observed.noise[:, 0], strict=True):
        np.fmax(loudness, abs(values) / noise, out=loudness)
    order = np.lexsort([np.frexp(loudness.clip(8))[1].astype(np.uint8), *keys])
    changes = np.diff(keys.take(order, axis=1)).any(axis=0)
    return np.split(order, np.flatnonzero(changes) + 1)


def _outliers(posterior: Coefficients, rejected: int) -> Iterator[tuple[int, Array]]:
    """Give each gauge that is the likeliest fault at some instants, and those instants."""
    remaining = len(posterior.readings)
    if remaining > MIN_OTHERS and rejected < max(int(MOST_REJECTED * (remaining + rejected)), 1):
        odd, odds = posterior.fault_odds()
        worst = np.where(odds.max(axis=1) > 0, odds.argmax(axis=1), -1)
        for gauge in np.unique(worst[worst >= 0]).tolist():
            yield gauge, odd[worst == gauge]


class Batch:
    """Instants that have no usable gauge are left out, unless the load is known."""

    def __init__(
        self, model: LoadModel, instants: Instants, observed: Observations | None = None
    ) -> None:
        observed = observed or model.gauges.observe(instants)
        if model.needs_gauges and not (kept := np.isfinite(observed.values).any(axis=0)).all():
            instants, observed = instants[kept], observed[kept]
        self.model, self.instants, self.times, heat = model, instants, instants.times, observed.heat
        self._pieces: list[_Piece] = []
        softening = model.material.softening(heat.mean)
        weather = softening, heat.difference, heat.remaining_std, heat.mean_std
        self._weather = np.array([*weather, heat.is_gradient_unknown], np.float32)
        self._profile, self._uncertain = observed.profile.astype(np.float32), len(model.readings.T)
        self._unmeasured, self.mistaken = observed.unmeasured, observed.mistaken
        self._means: dict[bool, Array] = {}
        self.gauges_used = np.zeros(len(instants), int)
        self.rejected = np.zeros(observed.values.shape, bool)
        """[gauge, instant]: whether it was an outlier."""
        thermal = model.readings[:, :1] * heat.difference
        observed = replace(observed, values=np.subtract(observed.values, thermal, out=thermal))
        for group in _alike(observed) if len(instants) else ():
            self._explain(observed, group)

    def _explain(self, observed: Observations, group: Array) -> None:
        present = np.flatnonzero(np.isfinite(observed.values[:, group[0]]))
        noise = observed.noise[:, observed.regimes[group[0]]]
        thermal_std = observed.heat[group[0]].correctable_std
        waiting = {tuple(present.tolist()): [group]}
        while waiting:
            again: dict[tuple[int, ...], list[Array]] = defaultdict(list)
            for gauges, parts in waiting.items():
                members = np.concatenate(parts)
                rows = [*gauges] if len(gauges) < len(noise) else ALL
                for chosen in (members[part] for part in slices(len(members), PIECE)):
                    readings = observed.values.take(chosen, axis=1)[rows]
                    gradient = GradientError(thermal_std, self._weather[2, chosen])
                    posterior = self.model.infer(gauges, noise[rows], gradient, readings)
                    self._pieces.append(_Piece(chosen, gauges, posterior))
                    self.gauges_used[chosen] = len(gauges)
                    for gauge, instants in _outliers(posterior, len(present) - len(gauges)):
                        self.rejected[gauges[gauge], chosen[instants]] = True
                        again[gauges[:gauge] + gauges[gauge + 1 :]].append(chosen[instants])
            waiting = again

    def __len__(self) -> int:
        return len(self.times)

    @property
    def is_gradient_unknown(self) -> Array:
        return np.asarray(self._weather[4] > 0)

    @cached_property
    def _warmth_errors(self) -> tuple[Array, Array]:
        """The errors [(mean, profile, unmeasured profile), warm shape, instant], K; and the
        gradient that the gauges take the last for, if that is left to them."""
        _, _, _, mean_std, is_unknown = self._weather
        errors = np.zeros((3, *self._profile.shape), np.float32)
        errors[0, 0] = np.where(mean_std, mean_std * is_unknown, MEASURED_MEAN)
        errors[1], errors[2, 1:] = PROFILE_ERROR * self._profile, self._unmeasured
        gradient, curved = self.model.readings[:, 0], self.model.gauges.warmth[:, 1:]
        seen = gradient @ curved / (gradient @ gradient or 1)
        return errors, (seen @ self._unmeasured * is_unknown).astype(np.float32)

    def _of_warmth(
        self, quantity: Quantity, gradient: Array, warm: Array, at: Array | slice
    ) -> Array:
        """Give the variance [case] of a deck's quantity, from its rows for these shapes."""
        (errors, seen), is_local = self._warmth_errors, is_local_force(quantity)
        errors = errors[: 2 + is_local, :, at]
        if len(self) == 1:
            effects = errors[..., 0] @ warm.T
        else:
            effects = np.einsum("nk,ckn->cn", warm, errors)
        effects[2:] -= gradient * seen[at]
        return np.asarray(np.square(effects).sum(axis=0))

    def _gathered(self, of: Callable[[Coefficients], Array], *shape: int) -> Array:
        """Gather the pieces' values as […, instant]. A later piece overrules an earlier one."""
        gathered = np.empty((*shape, len(self)), np.float32)
        for piece in self._pieces:
            gathered[..., piece.instants] = of(piece.posterior)
        return gathered

    @cached_property
    def noise_factors(self) -> Array:
        return self._gathered(lambda posterior: posterior.noise_factor)

    @property
    def fits_no_load(self) -> Array:
        return self.noise_factors >= POOR_FIT

    @property
    def load_scales(self) -> Array:
        """The likely size of the unknown load, Pa."""
        return np.sqrt(self._gathered(lambda posterior: posterior.mean_square_scale))

    def _sums(self, rows: Array, for_forces: bool) -> Array:
        """Give `rows·coefficients` as [row, instant]."""
        rows, warm = rows[:, : self._uncertain], rows[:, self._uncertain :]
        sums = self._gathered(lambda p: (p.of_forces if for_forces else p).mean(rows), len(rows))
        sums += rows[:, :1].astype(np.float32) * self._weather[1]
        if warm.size:
            sums += warm.astype(np.float32) @ self._profile
        return sums * self._weather[0] if for_forces else sums

    def coefficients(self, influence: Influence) -> Array:
        """Give the coefficients [shape, instant] that `influence.values` takes."""
        if (for_forces := is_force(influence.quantity)) not in self._means:
            self._means[for_forces] = self._sums(np.eye(influence.shapes.shape[2]), for_forces)
        return self._means[for_forces]

    def values(self, influence: Influence) -> Array:
        """Give the influence's quantity as [point, instant]."""
        return influence.values(self.coefficients(influence))

    def estimates(
        self, influence: Influence, points: Array | slice | int, instants: Array | None = None
    ) -> tuple[Array, Array]:
        """Give the value and std of pairs of a point and an instant.

        In a batch of one, its instant goes with every point. Without `instants`, there is one point
        and it is taken at every instant.
        """
        points = np.array([points]) if isinstance(points, int) else points
        shapes, for_forces = influence.shapes[:, points], is_force(influence.quantity)
        if instants is None:
            parts = self._sums(shapes[:, 0], for_forces)
        elif len(self) == 1:
            parts = shapes @ self.coefficients(influence)[:, 0]
        else:
            parts = np.einsum("qns,sn->qn", shapes, self.coefficients(influence)[:, instants])
        rows, remainder = influence.linearised(parts, points)
        rows, warm = rows[:, : self._uncertain], rows[:, self._uncertain :]
        at = ALL if instants is None else instants
        softening, _, _, mean_std, _ = self._weather[:, at]
        variance = np.empty(parts.shape[1])
        for cases, _, posterior in self._by_piece(instants):
            own = cases if len(rows) > 1 else ALL
            posterior = posterior.of_forces if for_forces else posterior
            variance[cases] = posterior.variance(rows[own], remainder[own])
        if warm.size:
            variance += self._of_warmth(influence.quantity, rows[:, 0], warm, at)
        if for_forces:
            variance *= softening**2
        shared = self.model.force_error(mean_std) if for_forces else SHARED_GAIN
        shared = np.hypot(shared, self.mistaken[at] / 2**0.5)  # As likely as not.
        variance += (shared * unclipped(influence.quantity, parts)) ** 2
        return combine(influence.quantity, parts.astype(float)), np.sqrt(variance)

    def gradient(self, instant: int) -> tuple[float, float]:
        """Give the gradient that the thermometers and the gauges imply, and its std."""
        [(_, _, posterior)] = self._by_piece(np.array([instant]))
        row = np.eye(1, self.model.readings.shape[1])
        mean = float(posterior.mean(row)[0, 0] + self._weather[1, instant])
        variance = posterior.variance(row, np.zeros(1))
        return mean, float(np.sqrt(variance[0] + (SHARED_GAIN * mean) ** 2))

    def residuals(self) -> Array:
        """Compare each gauge with the others: [(error, std, signal), gauge, instant], or NaN.

        A rejected gauge keeps those by which it was rejected.
        """
        found = np.full((3, *self.rejected.shape), np.nan)
        for piece in (piece for piece in self._pieces if len(piece.gauges) > 1):
            for k, instant in enumerate(piece.instants.tolist()):
                own = piece.posterior.leave_one_out(slice(k, k + 1))
                signals = piece.posterior.readings[:, k] - own.errors
                found[:, piece.gauges, instant] = own.errors, own.stds, signals
        return found

    def residuals_of(self, gauge: int, instants: Array) -> Array:
        """Give one gauge's [(error, std, signal), instant], or NaN."""
        found = np.full((3, len(instants)), np.nan)
        for cases, gauges, posterior in self._by_piece(instants):
            places = np.arange(len(instants))[cases]
            for part in slices(len(places), CHECKED) if gauge in gauges else ():
                row = gauges.index(gauge)
                own = posterior.leave_one_out(part, np.full(len(places[part]), row))
                signals = posterior.readings[row, part] - own.errors
                found[:, places[part]] = own.errors, own.stds, signals
        return found

    def _by_piece(
        self, instants: Array | None
    ) -> Iterator[tuple[Array | slice, tuple[int, ...], Coefficients]]:
        """Give places in `instants`, with their gauges and posterior. Later ones overrule."""
        if instants is None:
            yield from ((piece.instants, piece.gauges, piece.posterior) for piece in self._pieces)
        elif len(self) == len(instants) == 1:
            yield ALL, self._pieces[-1].gauges, self._pieces[-1].posterior
        else:
            pieces, places = np.zeros((2, len(self)), int)
            for number, piece in enumerate(self._pieces):
                pieces[piece.instants] = number
                places[piece.instants] = np.arange(len(piece.instants))
            for number in np.unique(pieces[instants]):
                cases, piece = np.flatnonzero(pieces[instants] == number), self._pieces[number]
                yield cases, piece.gauges, piece.posterior[places[instants[cases]]]


def batches(model: LoadModel, instants: Instants) -> Iterator[Batch]:
    """Yield batches in order of time, none empty. Each set of gauges that occurs needs its own
    algebra, so readings with scattered gaps come in several."""
    absent = np.isnan(instants.columns(model.gauges.inputs))
    gappy = absent[absent.any(axis=1)]
    changes = np.flatnonzero(np.diff(gappy).any(axis=0))
    sets = len(np.unique(np.packbits(gappy[:, changes], axis=0), axis=1).T) if len(changes) else 0
    if sets * model.update_bytes > ALGEBRA_BYTES and sets > 1:
        for half in np.array_split(np.arange(len(instants)), 2):
            yield from batches(model, instants[half])
    elif len(instants) and len(batch := Batch(model, instants)):
        yield batch
