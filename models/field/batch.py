"""Many instants at once, under an unknown load. The answers are those of `Estimator.estimate`.

Instants that have the same gauges and weather share their algebra, which is then matrix products.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.calibration.history import Instants
from models.field.estimator import Estimator, may_overrule
from models.field.explanations import SHARED_GAIN
from models.field.gauging import Samples
from models.field.influence import Influence
from models.field.posterior import Weighed
from models.plate.combinations import combine
from models.plate.quantities import is_force

PIECE = 2048
"""Instants weighed together, which keeps their hypotheses in the processor's cache."""


@dataclass(frozen=True)
class _Piece:
    instants: Array
    weighed: Weighed


def _alike(samples: Samples) -> Iterator[Array]:
    """The instants that have the same gauges, noise and doubt about the gradient."""
    usable = np.packbits(np.isfinite(samples.values), axis=0)
    keys = np.vstack([usable, samples.thermometers.any(axis=0), samples.heat.correctable_std])
    order = np.lexsort(keys)
    changes = np.diff(keys[:, order]).any(axis=0)
    return iter(np.split(order, np.flatnonzero(changes) + 1))


class Batch:
    """Instants with no usable gauge are left out."""

    def __init__(self, estimator: Estimator, instants: Instants) -> None:
        self.estimator, self.instants, gauges = estimator, instants, estimator.gauges
        readings, count = instants.columns(gauges.inputs), len(instants)
        self._pieces: list[_Piece] = []
        self._softening, self._remaining_std = np.zeros((2, count), np.float32)
        self._mean = np.zeros((estimator.unknown.readings.shape[1], count), np.float32)
        self.witnesses = np.zeros(count, int)
        """[instant]: how many gauges were used."""
        for stretch in gauges.stretches(instants.times):
            samples = gauges.samples(instants.times[stretch], readings[:, stretch])
            self._softening[stretch] = estimator.plate.material.softening(samples.heat.mean)
            self._remaining_std[stretch] = samples.heat.remaining_std
            samples.values[:] -= estimator.unknown.readings[:, :1] * samples.heat.difference
            for group in _alike(samples):
                self._explain(samples, group, stretch.start)
            self._mean[0, stretch] += samples.heat.difference
        if not self.witnesses.all():
            self._keep(self.witnesses > 0)
        self.times = self.instants.times

    def _keep(self, kept: Array) -> None:
        places = np.cumsum(kept) - 1
        self._pieces = [_Piece(places[piece.instants], piece.weighed) for piece in self._pieces]
        self.instants, self._mean = self.instants[kept], self._mean[:, kept]
        self.witnesses, self._softening = self.witnesses[kept], self._softening[kept]
        self._remaining_std = self._remaining_std[kept]

    def _explain(self, samples: Samples, group: Array, offset: int) -> None:
        """An instant at which a gauge is overruled goes round again without it."""
        present = np.flatnonzero(np.isfinite(samples.values[:, group[0]]))
        noise = samples.corrections.noise[:, int(samples.thermometers[:, group[0]].any())]
        thermal_std = samples.heat[group[0]].correctable_std
        waiting = {tuple(present.tolist()): [group]} if len(present) else {}
        while waiting:
            again: dict[tuple[int, ...], list[Array]] = defaultdict(list)
            for indices, parts in waiting.items():
                rows, members = list(indices), np.concatenate(parts)
                conditioner = self.estimator.unknown.conditioner(
                    indices, tuple(noise[rows].tolist()), thermal_std
                )
                may = may_overrule(len(rows), len(present) - len(rows))
                for chosen in np.split(members, range(PIECE, len(members), PIECE)):
                    weighed = conditioner.weigh(samples.values.take(chosen, axis=1)[rows])
                    self._pieces.append(_Piece(offset + chosen, weighed))
                    self._mean[:, offset + chosen] = weighed.mean()
                    self.witnesses[offset + chosen] = len(rows)
                    for gauge, instants in _overruled(weighed) if may else ():
                        again[indices[:gauge] + indices[gauge + 1 :]].append(chosen[instants])
            waiting = again

    def __len__(self) -> int:
        return len(self.times)

    def coefficients(self, influence: Influence) -> Array:
        """[shape, instant], for `influence.values`."""
        return self._mean * self._softening if is_force(influence.quantity) else self._mean

    def values(self, influence: Influence) -> Array:
        """[point, instant]."""
        return influence.values(self.coefficients(influence))

    def estimates(
        self, influence: Influence, points: Array | int, instants: Array | None = None
    ) -> tuple[Array, Array]:
        """Value and std of pairs of a point and an instant, or of one point at every instant."""
        chosen = slice(None) if instants is None else instants
        mean, scale = self._mean[:, chosen], np.ones(1, np.float32)
        doubt, points = SHARED_GAIN, np.atleast_1d(points)
        if is_force(influence.quantity):
            scale, doubt = self._softening[chosen], self.estimator.unknown.stiffness_doubt
        shapes = influence.shapes[:, points].astype(np.float32)
        parts = shapes[:, 0] @ mean if len(points) == 1 else np.einsum("qns,sn->qn", shapes, mean)
        rows, remainder = influence.linearised(parts, points)
        variance = np.empty(parts.shape[1])
        for cases, weighed, at in self._by_piece(instants):
            own = cases if len(rows) > 1 else slice(None)
            variance[cases] = weighed.variance(rows[own], remainder[own], self._remaining_std[at])
        linear = parts[0] if len(parts) == 1 else np.einsum("ns,sn->n", rows, mean)
        value = combine(influence.quantity, parts) * scale
        return value.astype(float), np.sqrt(variance + (doubt * linear) ** 2) * scale

    def _by_piece(self, instants: Array | None) -> Iterator[tuple[Array, Weighed, Array]]:
        """Places in `instants`, with their weighing and themselves. Later pieces overrule."""
        if instants is None:
            yield from ((each.instants, each.weighed, each.instants) for each in self._pieces)
            return
        pieces, places = np.zeros((2, len(self)), int)
        for number, piece in enumerate(self._pieces):
            pieces[piece.instants], places[piece.instants] = number, np.arange(len(piece.instants))
        for number in np.unique(pieces[instants]):
            cases = np.flatnonzero(pieces[instants] == number)
            yield cases, self._pieces[number].weighed[places[instants[cases]]], instants[cases]


def _overruled(weighed: Weighed) -> Iterator[tuple[int, Array]]:
    """Each gauge that is the likeliest fault at some instants, and those instants."""
    odd, odds = weighed.fault_odds()
    worst = np.where(odds.max(axis=1) > 0, odds.argmax(axis=1), -1)
    for gauge in np.unique(worst[worst >= 0]).tolist():
        yield gauge, odd[worst == gauge]
