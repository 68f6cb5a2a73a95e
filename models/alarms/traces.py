"""What a limit is on, over time; and the few samples of it that decide its episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Array, Tensor
from models.description.limits import Limit

BORNE_OUT, OVERRULED = 1, -1
"""What the other gauges say of a sample. 0 where they cannot tell."""


class Sample(NamedTuple):
    time: int
    value: float | None = None
    """Absent for a quiet sample: one that is well inside the limit."""
    std: float = 0
    support: int = 0
    x: float | None = None
    y: float | None = None
    zone: str | None = None
    is_ahead: bool = False
    """It was dated in the future when it was judged."""


def severity(limit: Limit, values: Tensor) -> Tensor:
    """Give the values, turned so that more is worse."""
    if limit.direction == "either":
        return abs(values)
    return -values if limit.direction == "below" else values


def margin(limit: Limit, threshold: float, stds: Tensor) -> Tensor:
    """Tell how far inside a threshold a value must come back."""
    if limit.hysteresis is not None:
        return limit.hysteresis
    return np.maximum(abs(threshold) / 10, 2 * stds)


def is_near(limit: Limit, values: Array, stds: Array) -> Array:
    """Tell which values are beyond the limit's first threshold, or within its margin."""
    first = next(iter(limit.thresholds.values()))
    return np.asarray(severity(limit, values) > severity(limit, first) - margin(limit, first, stds))


@dataclass(frozen=True)
class Trace:
    times: Array
    values: Array
    stds: Array
    support: Array
    places: Array | None = None
    """[sample, (x, y)]."""
    zones: list[str | None] | None = None

    @classmethod
    def empty(cls) -> Trace:
        return cls(np.empty(0, np.int64), *np.empty((3, 0)))

    @classmethod
    def join(cls, parts: Sequence[Trace]) -> Trace:
        """Join consecutive traces, which all have a place or none, and no zones."""
        if len(parts) < 2:
            return parts[0] if parts else cls.empty()
        columns = zip(*((p.times, p.values, p.stds, p.support) for p in parts), strict=True)
        places = [p.places for p in parts if p.places is not None]
        times, values, stds, support = map(np.concatenate, columns)
        return cls(times, values, stds, support, np.concatenate(places) if places else None)

    def between(self, start: int, end: int) -> Trace:
        rows = slice(*self.times.searchsorted([start, end + 1]))
        columns = self.times[rows], self.values[rows], self.stds[rows], self.support[rows]
        places = None if self.places is None else self.places[rows]
        return Trace(*columns, places, self.zones and self.zones[rows])

    def samples(self, limit: Limit, horizon: int, last_near: int | None = None) -> list[Sample]:
        """Give the samples that matter: the near ones, and quiet ones that could end an episode.

        `last_near` is the time of the near sample before the trace, and `horizon` the latest time
        that a right clock can give.
        """
        if not len(self.times):
            return []
        times, near = self.times, is_near(limit, self.values, self.stds)
        rows = np.arange(len(times))
        before = np.maximum.accumulate(np.where(near, rows, -1))
        since = np.where(before >= 0, times[before], -(2**62) if last_near is None else last_near)
        due = since + limit.hold_micros
        ends_hold = (times >= due) & (np.roll(times, 1) < due)
        kept = np.flatnonzero((rows - before <= limit.samples) | ends_hold)
        columns = zip(
            times[kept].tolist(),
            near[kept].tolist(),
            self.values[kept].tolist(),
            self.stds[kept].tolist(),
            self.support[kept].tolist(),
            [(None, None)] * len(kept) if self.places is None else self.places[kept].tolist(),
            [self.zones[row] for row in kept] if self.zones else [None] * len(kept),
            strict=True,
        )
        return [
            Sample(time, value, std, support, x, y, zone, time > horizon)
            if is_kept_whole
            else Sample(time, is_ahead=time > horizon)
            for time, is_kept_whole, value, std, support, (x, y), zone in columns
        ]
