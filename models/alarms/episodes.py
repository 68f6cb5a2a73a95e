"""From a run of values with their uncertainty to the episodes in which a limit was passed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.alarms.description import Limit
from models.arrays import Array, Tensor

SURE = 1.645
"""Standard deviations beyond a limit at which one sample can be enough: 95%."""
MOST_EPISODES = 5
"""In one trace. Further ones join the last, so that an old archive does not flood anybody."""
WARNING, CRITICAL = 1, 2


@dataclass(frozen=True)
class Trace:
    times: Array
    values: Array
    stds: Array
    borne_out: Callable[[Array], Array]
    """Whether other gauges confirm each of these samples."""


@dataclass(frozen=True)
class Episode:
    level: int
    """0 for a stretch that stays near the limit: it opens no alarm, but keeps one open."""
    start: int
    last: int
    """The last time at which it was beyond the limit or near it."""
    cleared: int | None
    peak: float
    std: float
    peak_time: int


def severity(limit: Limit, values: Tensor) -> Tensor:
    """The values, turned so that more is worse."""
    return (
        abs(values)
        if limit.direction == "either"
        else values * (-1) ** (limit.direction == "below")
    )


def _levels(limit: Limit, trace: Trace, worse: Array) -> Array:
    """[sample]: the level that it confirms."""
    levels, count = np.zeros(len(worse), int), limit.samples
    for level, value in ((WARNING, limit.warning), (CRITICAL, limit.critical)):
        if value is None:
            continue
        excess = worse - severity(limit, value)
        beyond = np.cumsum(np.append(0, excess > 0))
        lasting = np.zeros(len(worse), bool)
        lasting[count - 1 :] = beyond[count:] - beyond[:-count] == count
        levels[lasting] = level
        if limit.persistence is None:
            lone = np.flatnonzero((excess > SURE * trace.stds) & ~lasting & ~np.roll(lasting, -1))
            lone = lone[np.argsort(-excess[lone])]
            levels[lone[trace.borne_out(lone)]] = level
    return levels


def episodes(limit: Limit, trace: Trace, open_since: int | None = None) -> list[Episode]:
    """`open_since` is the `last` of an alarm that was open before the trace begins."""
    times, worse = trace.times, severity(limit, trace.values)
    first = float(severity(limit, limit.critical if limit.warning is None else limit.warning))
    margin = (
        np.maximum(abs(first) / 10, 2 * trace.stds)
        if limit.hysteresis is None
        else limit.hysteresis
    )
    near = np.flatnonzero(worse > first - margin)
    if open_since is None and not len(near):
        return []
    lasts, levels = times[near], _levels(limit, trace, worse)
    if open_since is not None and len(times) and open_since < times[0]:
        near, lasts = np.append(-1, near), np.append(open_since, lasts)
    # It clears at the first sample that ends a long enough run of quiet ones.
    clears = np.maximum(
        np.searchsorted(times, lasts + round(limit.hold * 1e6)), near + limit.samples
    )
    ends = np.flatnonzero(clears < np.append(near[1:], len(times)))
    if len(near):
        ends = np.union1d(ends, [len(near) - 1]).astype(int)
    starts = np.append(0, ends[:-1] + 1)[: len(ends)]
    reached = np.maximum.reduceat(np.append(levels, 0)[near], starts) if len(ends) else ends
    found: list[Episode] = []
    wanted = (reached > 0) | (lasts[starts] <= (-np.inf if open_since is None else open_since))
    starts, ends = starts[wanted][:MOST_EPISODES], ends[wanted]
    for start, end in zip(starts, [*ends[: len(starts) - 1], *ends[-1:]], strict=True):
        members = near[start : end + 1]
        members = members[members >= 0] if members[-1] >= 0 else np.zeros(1, int)
        level = int(levels[members].max()) if near[end] >= 0 else 0
        # A spike that nothing confirmed is not the peak.
        counted = members[(levels[members] > 0) | (np.append(levels, 0)[members + 1] > 0)]
        counted = counted if level else members
        peak = counted[worse[counted].argmax()]
        found.append(
            Episode(
                level,
                int(times[counted[0]] if level else lasts[start]),
                int(lasts[end]),
                int(times[clears[end]]) if clears[end] < len(times) else None,
                float(trace.values[peak]),
                float(trace.stds[peak]),
                int(times[peak]),
            )
        )
    return found
