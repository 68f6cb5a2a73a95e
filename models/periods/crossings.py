"""Lorry crossings: the runs of instants in which the deck carries a load."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.field.batch import Batch
from models.field.estimator import Estimator
from models.periods.envelope import Envelope
from models.plate.places import survey
from models.plate.quantities import Quantity

LIGHTEST = 30e3
"""N. Cars weigh less."""
PAUSE = 1_000_000
"""µs. A lorry is hard to see while it is over a pier, so a shorter lull does not end a crossing."""
CLEAR = 5
"""Standard deviations that its deflection must reach: noise alone can look like 30 kN."""
AT_ONCE = 1024


@dataclass(frozen=True)
class Events:
    start: Array
    end: Array
    samples: Array
    peaks: Array
    """[event, peak, (value, std, point)], for each of `Crossings.peaks`."""
    times: Array
    """[event, peak]."""


def _ranked(values: Array, starts: Array, *, plateau: bool) -> Array:
    """The index of each run's largest value, or the upper quartile of those above half of it.

    The estimate of a load wavers as the lorry passes the gauges, so its peak is too high,
    and its median too low by the time that some axles spend near a support.
    """
    runs = np.arange(len(starts)).repeat(np.diff(starts, append=len(values)))
    order = np.lexsort((-values, runs))
    high = np.add.reduceat(values > values[order[starts]][runs] / 2, starts) if plateau else 1
    return np.asarray(order[starts + (high - 1) // 4])


class Crossings:
    kind = Events

    def __init__(self, estimator: Estimator) -> None:
        moment: Quantity = "girder_moment" if estimator.plate.girders else "moment_x"
        named: dict[str, tuple[Quantity, int]] = {
            "total_load": ("total_load", 1),
            "deflection": ("deflection", 1),
            "sagging": (moment, 1),
            "hogging": (moment, -1),
        }
        self.peaks = {
            name: (Envelope(estimator, quantity, survey(estimator.plate, quantity)), sign)
            for name, (quantity, sign) in named.items()
        }
        self.key = f"crossings of {self.peaks['sagging'][0].key}"

    def of(self, batch: Batch) -> Events:
        loaded = np.flatnonzero(batch.values(self.peaks["total_load"][0].influence)[0] > LIGHTEST)
        times = batch.times[loaded]
        starts = np.flatnonzero(np.diff(times, prepend=times[:1] - 2 * PAUSE) > PAUSE)
        peaks = np.empty((len(starts), len(self.peaks), 3))
        when = np.empty(peaks.shape[:2], np.int64)
        for k, (envelope, sign) in enumerate(self.peaks.values() if len(loaded) else ()):
            influence = envelope.influence
            coefficients = sign * batch.coefficients(influence)[:, loaded]
            parts = np.split(coefficients, range(AT_ONCE, len(loaded), AT_ONCE), axis=1)
            largest = np.concatenate([influence.values(part).max(axis=0) for part in parts])
            best = _ranked(largest, starts, plateau=envelope.quantity == "total_load")
            parts = np.split(coefficients[:, best], range(AT_ONCE, len(best), AT_ONCE), axis=1)
            points = np.concatenate([influence.values(part).argmax(axis=0) for part in parts])
            peaks[:, k] = np.transpose([*batch.estimates(influence, points, loaded[best]), points])
            when[:, k] = times[best]
        samples = np.diff(starts, append=len(loaded))
        every = times[starts], times[starts + samples - 1], samples, peaks, when
        is_clear = abs(peaks[:, 1, 0]) > CLEAR * peaks[:, 1, 1]
        return Events(*(part[is_clear] for part in every))

    def merge(self, earlier: Events, later: Events) -> Events:
        start, end, samples, peaks, times = map(
            np.concatenate, zip(vars(earlier).values(), vars(later).values(), strict=True)
        )
        k, kept = len(earlier.start), np.ones(len(start), bool)
        if 0 < k < len(start) and start[k] - end[k - 1] <= PAUSE:
            signs = [sign for _, sign in self.peaks.values()]
            beyond = (peaks[k, :, 0] - peaks[k - 1, :, 0]) * signs > 0
            peaks[k - 1, beyond], times[k - 1, beyond] = peaks[k, beyond], times[k, beyond]
            end[k - 1], samples[k - 1], kept[k] = end[k], samples[k - 1] + samples[k], False
        return Events(start[kept], end[kept], samples[kept], peaks[kept], times[kept])
