"""Lorry crossings: the runs of instants in which the deck carries a load.

A run is the instants whose total load is over `LIGHTEST`, with no lull longer than `PAUSE`. It
counts if the `n` gauges at its peak differ from those half a `PAUSE` before and after the run:
`Σ (Δreading / noise)² > (√n + CLEAR)²`. Where readings are too sparse, a deflection of `CLEAR` stds
is enough. Its load is the upper quartile of the estimates above half of their peak.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array
from models.assessment.coverage import SAMPLES_PER_SPAN, Coverage
from models.assessment.envelope import Envelope
from models.description.quantities import Quantity
from models.inference.batch import Batch
from models.inference.estimator import Estimator
from models.inference.instants import evenly

# By judgement: lower limits find lighter and closer lorries, and more that are not there.
LIGHTEST = 30e3
"""N. Cars weigh less."""
PAUSE = 1_000_000
"""µs. A lorry is hard to see while it is over a pier, so a shorter lull does not end a crossing."""
CLEAR = 5
"""Standard deviations by which it must stand out: noise alone can look like 30 kN."""
LONGEST = 300_000_000
"""µs. Even at a walking pace a lorry is over sooner."""
MIN_UNLOADED = 20
"""Unloaded instants that are enough to judge the gauges' real noise by."""
AT_ONCE = 1024  # Instants, by judgement: memory against the number of passes.


@dataclass(frozen=True)
class Events:
    start: Array
    end: Array
    samples: Array
    peaks: Array
    """[event, peak, (value, std, point)], for each of `Crossings.peaks`."""
    times: Array
    """[event, peak]."""
    misfits: Array | None = None
    """Samples whose readings fit no load."""
    coverage: Coverage | None = None

    @property
    def columns(self) -> list[Array]:
        misfits = 0 * self.samples if self.misfits is None else self.misfits
        return [self.start, self.end, self.samples, self.peaks, self.times, misfits]

    @classmethod
    def among(cls, columns: Sequence[Array], kept: Array, coverage: Coverage | None) -> Self:
        start, end, samples, peaks, times, misfits = (column[kept] for column in columns)
        return cls(start, end, samples, peaks, times, misfits, coverage)

    def doubts(self, index: int) -> list[str]:
        start, end, samples, peaks, _, misfits = (each[index] for each in self.columns)
        load, std, _ = peaks[0]
        reasons = {
            "its load cannot be told: few gauges see it, or the model needs calibrating": (
                load < 2 * std
            ),
            "its readings fit no load": misfits > samples / 10,
            "with so few samples its peaks were probably missed": samples < SAMPLES_PER_SPAN,
            "it is too long for one lorry: a queue, a standing load, or zeros that moved": (
                end - start > LONGEST
            ),
        }
        return [reason for reason, holds in reasons.items() if holds]


def _ranked(values: Array, starts: Array, *, plateau: bool) -> Array:
    """Give the index of each run's largest value, or the upper quartile of those above half of it.

    The estimate of a load wavers as the lorry passes the gauges, so its peak is too high,
    and its median too low by the time that some axles spend near a support.
    """
    runs = np.arange(len(starts)).repeat(np.diff(starts, append=len(values)))
    order = np.lexsort((-values, runs))
    high = np.add.reduceat(values > values[order[starts]][runs] / 2, starts) if plateau else 1
    return np.asarray(order[starts + (high - 1) // 4])


def _stand_out(batch: Batch, loaded: Array, first: Array, peak: Array, last: Array) -> Array:
    """Tell whether the gauges at each run's peak clearly differ from those on both sides of it.

    This needs no model, so it holds where a poor one is unsure of everything, and it is not misled
    by the deflection of a warm deck.
    """
    if not len(loaded):
        return np.zeros(0, bool)
    sensors = batch.model.gauges.sensors
    readings = batch.instants.columns([sensor.id for sensor in sensors])
    noise = np.array([2**0.5 * sensor.si_noise / abs(sensor.gain) for sensor in sensors])
    unloaded = np.setdiff1d(evenly(len(batch), 50 * MIN_UNLOADED), loaded, assume_unique=True)
    if len(unloaded) > MIN_UNLOADED:
        steps = abs(readings[:, unloaded[1:]] - readings[:, unloaded[1:] - 1])
        read = np.isfinite(steps).any(axis=1)
        noise[read] = np.maximum(noise[read], 1.48 * np.nanmedian(steps[read], axis=1))
    before, after = batch.times[first] - PAUSE // 2, batch.times[last] + PAUSE // 2
    sides = np.array([batch.times.searchsorted(before) - 1, batch.times.searchsorted(after)])
    changes = readings[:, None, peak] - readings.take(sides, axis=1, mode="clip")
    squares = np.nan_to_num(changes / noise[:, None, None]) ** 2
    spike = (first == last) * (len(sensors) > 1) * squares.max(axis=0)
    differs = squares.sum(axis=0) - spike > (len(sensors) ** 0.5 + CLEAR) ** 2
    is_outside = (sides < 0) | (sides == len(batch))
    return np.asarray((differs | (is_outside & (first < last))).all(axis=0))


class Crossings:
    kind = Events

    def __init__(self, estimator: Estimator) -> None:
        quantities: list[Quantity] = ["total_load", "deflection", estimator.deck.main_moment]
        load, deflection, bending = (
            Envelope(estimator, each, estimator.deck.survey(each)) for each in quantities
        )
        self.peaks = {
            "total_load": (load, 1),
            "deflection": (deflection, 1),
            "sagging": (bending, 1),
            "hogging": (bending, -1),
        }
        self.key = f"crossings of {bending.key}"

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
        first, last = loaded[starts], loaded[starts + samples - 1]
        misfits = np.add.reduceat(batch.fits_no_load[loaded], starts, dtype=int)
        every = batch.times[first], batch.times[last], samples, peaks, when, misfits
        # With no instant close on both sides to compare it with, a clear deflection is enough.
        steps = np.diff(batch.times, prepend=-(2**62), append=2**62)
        is_alone = np.maximum(steps[first], steps[last + 1]) > PAUSE
        is_real = is_alone & (abs(peaks[:, 1, 0]) > CLEAR * peaks[:, 1, 1])
        is_real |= _stand_out(batch, loaded, first, batch.times.searchsorted(when[:, 0]), last)
        return Events.among(every, is_real, Coverage.of(batch))

    def merge(self, earlier: Events, later: Events) -> Events:
        every = [*map(np.concatenate, zip(earlier.columns, later.columns, strict=True))]
        start, end, samples, peaks, times, misfits = every
        k, kept = len(earlier.start), np.ones(len(start), bool)
        if 0 < k < len(start) and start[k] - end[k - 1] <= PAUSE:
            signs = [sign for _, sign in self.peaks.values()]
            beyond = (peaks[k, :, 0] - peaks[k - 1, :, 0]) * signs > 0
            peaks[k - 1, beyond], times[k - 1, beyond] = peaks[k, beyond], times[k, beyond]
            end[k - 1], kept[k] = end[k], False
            samples[k - 1] += samples[k]
            misfits[k - 1] += misfits[k]
        return Events.among(every, kept, Coverage.merge(earlier.coverage, later.coverage))
