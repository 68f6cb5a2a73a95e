"""How much of a period its readings can speak for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.inference.batch import Batch
from models.mechanics.geometry import Superstructure

# By judgement, for a lorry at 90 km/h: stricter values would warn of more sound periods.
LORRY_SPEED, AXLE_GROUP, SAMPLES_PER_SPAN = 25, 5, 4
"""m/s, m and a count: to be caught, a lorry must be sampled this often on the shortest span."""
LARGE_GAPS = 0.05
"""Of the period."""


def longest_step(deck: Superstructure) -> int:
    """Give the longest step between readings that still catches a lorry, in µs."""
    return round(1e6 * (min(deck.spans) + AXLE_GROUP) / LORRY_SPEED / SAMPLES_PER_SPAN)


def too_slow(instants: int, fast_steps: int, step: int) -> str | None:
    if 2 * fast_steps >= instants:
        return None
    return (
        "the readings are too slow to catch a lorry: on these spans that needs "
        f"{1e6 / step:.2g} Hz or more"
    )


@dataclass(frozen=True)
class Coverage:
    """Times are µs. A summary that was stored without one has None, and so has any sum with it."""

    first: int
    last: int
    longest_step: int
    instants: int
    fast_steps: int
    covered: int
    """The sum of the fast steps."""
    unknown_gradients: int
    misfits: int
    """Instants whose readings fit no load."""
    warm: int = 0
    """Instants whose strains may be free expansion."""

    @classmethod
    def of(cls, batch: Batch) -> Self:
        times, longest = batch.times, longest_step(batch.model.deck)
        steps = np.diff(times)
        fast = steps[steps <= longest]
        doubts = batch.is_gradient_unknown, batch.fits_no_load, batch.mistaken > 0
        counts = len(times), len(fast), int(fast.sum()), *(int(each.sum()) for each in doubts)
        return cls(int(times[0]), int(times[-1]), longest, *counts)

    @classmethod
    def merge(cls, earlier: Self | None, later: Self | None) -> Self | None:
        if earlier is None or later is None:
            return None
        step = later.first - earlier.last
        is_fast = step <= later.longest_step
        return cls(
            earlier.first,
            later.last,
            later.longest_step,
            earlier.instants + later.instants,
            earlier.fast_steps + later.fast_steps + is_fast,
            earlier.covered + later.covered + is_fast * step,
            earlier.unknown_gradients + later.unknown_gradients,
            earlier.misfits + later.misfits,
            earlier.warm + later.warm,
        )


def missed(coverage: Coverage | None, start: int | None, end: int | None) -> str | None:
    """Say why a period's worst may not be in its readings. An absent bound is the readings' own."""
    if coverage is None:
        return (
            "a part of the period is known only from summaries that do not say how often it was "
            "read, so lorries may have been missed"
        )
    length = max(coverage.last, end or coverage.last) - (coverage.first if start is None else start)
    if length <= coverage.longest_step:
        return None
    if slow := too_slow(coverage.instants, coverage.fast_steps, coverage.longest_step):
        return f"{slow}; lorries between samples are missed"
    gaps = length - coverage.covered
    if gaps > max(LARGE_GAPS * length, 2 * coverage.longest_step):
        share = min(gaps / length, 0.99)
        return f"gaps in the readings take up {share:.0%} of the period; lorries in them are missed"
    return None
