"""The posterior of many instants under one `GaussianUpdate`, without forming covariances.

The coefficients are the gradient's correction in K, and then one for each column of the prior.
A field is `rows·coefficients`, and its variance is that within the hypotheses plus that among them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from models.arrays import Array, slices
from models.inference.update import ALL, NEGLIGIBLE, GaussianUpdate, Residuals

# By judgement: lower limits find smaller faults, and cross-check more readings. Before CROWD came
# in, sound gauges on ten spans looked faulty in a third of the loaded instants.
ODD, LONELY = 10, 0.3
"""A gauge stands out by the square of its misfit, or by its share of a poor fit."""
CROWD = 40
"""With more gauges than this a wheel is always beside one, so the limit grows in proportion."""
CHECKED = 256  # By judgement.
"""Readings cross-checked together, which keeps their hypotheses in the processor's cache."""


def squared_norms(rows: Array, root: Array) -> Array:
    spread = rows.astype(np.float32, copy=False) @ root
    return np.asarray(np.einsum("pc,pc->p", spread, spread))


@dataclass(frozen=True)
class Posterior:
    update: GaussianUpdate
    readings: Array
    """[sensor, instant]."""
    other_thermal_std: Array
    """[instant]: a further error of the gradient, which only widens the answer."""
    projected: Array
    likely: Array
    """The hypotheses that matter to some instant."""
    weights: Array
    """[likely hypothesis, instant]."""

    @classmethod
    def of(cls, update: GaussianUpdate, readings: Array, other_thermal_std: Array) -> Self:
        projected = (update.project @ readings).astype(np.float32)
        squares = np.ones((len(projected) + 1, projected.shape[1]), np.float32)
        np.square(projected, out=squares[1:])
        # A misfit only lowers the evidence, so the declared noise alone rules out most of the rest.
        least = (update.evidence[update.factor == 1][::2] @ squares).max(axis=0).min()
        possible = np.flatnonzero(update.log_odds > least - NEGLIGIBLE)
        evidence = update.evidence[possible] @ squares
        evidence -= evidence.max(axis=0)
        likely = evidence.max(axis=1) > -NEGLIGIBLE
        weights = evidence[likely]
        np.exp(weights.clip(-40, 0, out=weights), out=weights)
        weights *= 1 / (np.ones(len(weights), np.float32) @ weights)
        return cls(update, readings, other_thermal_std, projected, possible[likely], weights)

    def _table(self, table: Array) -> Array:
        return np.asarray(table[self.likely], np.float32)

    def _average(self, table: Array) -> Array:
        return np.asarray(self._table(table).T @ self.weights)

    def __getitem__(self, instants: Array) -> Posterior:
        parts = self.readings, self.other_thermal_std, self.projected, self.weights
        readings, other, projected, weights = (each.take(instants, axis=-1) for each in parts)
        return Posterior(self.update, readings, other, projected, self.likely, weights)

    @cached_property
    def mean_square_scale(self) -> Array:
        return self._average(self.update.scale2)

    @property
    def noise_factor(self) -> Array:
        return np.asarray(np.exp(self._average(np.log(self.update.factor))))

    @property
    def of_forces(self) -> Self:
        return self

    def leave_one_out(self, instants: Array | slice, gauges: Array | slice = ALL) -> Residuals:
        return self.update.leave_one_out(self.readings[:, instants], gauges)

    def _local_load(self) -> Array:
        """Give [sensor, instant]: how loud its neighbours are beside all the sensors, squared.

        The scale is one for the whole deck, but a lorry is in one place. There a gauge may read
        far more than the others imply, and it is the last one that should be overruled.
        """
        update = self.update
        usual = np.outer(update.signals, self.mean_square_scale) + update.noise[:, None] ** 2
        energy = self.readings**2 / usual
        return np.asarray(update.neighbours @ energy / energy.mean(axis=0))

    def fault_odds(self) -> tuple[Array, Array]:
        """Give the instants when a sensor stands out, and their log fault odds [instant, sensor].

        Only the sensors that stand out are checked, which spares nearly all of the work.
        """
        project = self.update.project.astype(np.float32)
        precisions = self._average(self.update.precisions)
        pulls = precisions * self.projected
        own_pulls, own_precisions = project.T @ pulls, (project**2).T @ precisions
        squares = own_pulls**2 / own_precisions
        is_poor = self._average(self.update.factor > 1) > 0.2
        share = LONELY * np.einsum("kn,kn->n", pulls, self.projected)
        usual = ODD * max(len(self.readings) / CROWD, 1)
        limit = np.where(is_poor, share.clip(max=usual), usual)
        odd = np.flatnonzero(squares.max(axis=0) > limit)
        odds = np.full((len(odd), len(self.readings)), -np.inf)
        if not len(odd):
            return odd, odds
        errors = own_pulls[:, odd] / own_precisions[:, odd]
        is_larger = errors * (self.readings[:, odd] - errors) > 0
        squares = squares[:, odd] / (is_larger * self[odd]._local_load()).clip(1)
        rows, sensors = np.nonzero((squares > np.maximum(limit[odd], squares.max(axis=0) / 2)).T)
        for part in slices(len(rows), CHECKED):
            row, sensor = rows[part], sensors[part]
            odds[row, sensor] = self.leave_one_out(odd[row], sensor).log_fault_odds
        return odd, odds

    @cached_property
    def _gain(self) -> Array:
        return self._average(self.update.gains)

    def mean(self, rows: Array) -> Array:
        """Give the mean of `rows · coefficients` as [row, instant]."""
        return np.asarray(
            (rows @ self.update.seen).astype(np.float32) @ (self._gain * self.projected)
        )

    def _deviations(self, rows: Array) -> tuple[Array, Array, Array]:
        """Give the share of rows [case, coefficient] in each seen direction, each hypothesis's
        distance from the mean, and the gradient's further error. Each is […, case]."""
        update = self.update
        seen, gains = (update.seen.T @ rows.T).astype(np.float32), self._table(update.gains)
        thermal = (update.project @ update.thermal).astype(np.float32)
        if len(rows) == 1:  # The same products, in the order that is quicker.
            among, corrected = gains * seen.T @ self.projected, seen[:, 0] * thermal @ self._gain
        else:
            among, corrected = gains @ (seen * self.projected), thermal @ (seen * self._gain)
        among -= np.einsum("hn,hn->n", self.weights, among)
        return seen, among, (rows[:, 0] - corrected) * self.other_thermal_std

    @cached_property
    def root(self) -> Array:
        """A root [coefficient, cause] of the covariance of a single instant."""
        update = self.update
        seen, among, heat = self._deviations(np.eye(len(update.seen)))
        within = seen * np.sqrt(self._average(update.variances))
        missed = update.missed.T * np.sqrt(update.hidden_scale2(self.mean_square_scale))
        causes = np.vstack([within, among * np.sqrt(self.weights), missed, heat])
        return np.asarray(np.linalg.qr(causes, "r").T, np.float32)

    def variance(self, rows: Array, remainder: Array) -> Array:
        """Give it for rows [case, coefficient], each at its own instant or all at a single one."""
        update, scale2 = self.update, self.mean_square_scale
        if len(scale2) == 1 < len(rows):
            return np.asarray(squared_norms(rows, self.root) + remainder * scale2)
        seen, among, heat = self._deviations(rows)
        np.square(among, out=among)
        among += self._table(update.variances) @ seen**2
        missed = ((rows @ update.missed) ** 2).sum(axis=1) * update.hidden_scale2(scale2)
        return np.asarray(
            np.einsum("hn,hn->n", self.weights, among) + missed + heat**2 + remainder * scale2
        )
