"""When a sensor or a gateway has been reporting, and how long it may be silent.

Activity is a union of periods, so it is the same in whatever order the readings come.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from models.arrays import Array
from models.structure import Structure
from models.times import MINUTE, SECOND

type Spans = list[tuple[int, int]]
# By judgement: less patience tells of an outage sooner, and takes more pauses for one.
LEAST_PATIENCE = 60 * MINUTE
PAUSES = 3
"""Silence is this many usual pauses; and a pause is usual once it has come this often."""
LULL = LEAST_PATIENCE // PAUSES
"""A shorter pause could not lengthen the patience, and does not end a span."""
KEPT = 12  # Spans of each sensor, by judgement: memory against knowing its usual pause.


def united(spans: Iterable[tuple[int, int]], lull: int = LULL) -> Spans:
    joined: Spans = []
    for first, last in sorted(spans):
        if joined and first - joined[-1][1] <= lull:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def spans_of(times: Array, most: int) -> Spans:
    """Give the latest spans, from ascending times."""
    if not len(times) or times[-1] - times[0] <= LULL:
        return [(int(times[0]), int(times[-1]))] if len(times) else []
    starts = np.flatnonzero(np.diff(times, prepend=times[0] - LULL - 1) > LULL)[-most:]
    ends = np.append(starts[1:], len(times)) - 1
    return list(zip(times[starts].tolist(), times[ends].tolist(), strict=True))


def without(spans: Spans, start: int, end: int) -> Spans:
    parts = (part for a, b in spans for part in ((a, min(b, start - 1)), (max(a, end + 1), b)))
    return united(part for part in parts if part[0] <= part[1])


def usual_pause(spans: Spans) -> int:
    """An outage is not usual: it is rare, or short beside the service around it.

    A slow logger shows itself at once, by pauses between single reports.
    """
    around = [(c - b, max(b - a, d - c)) for (a, b), (c, d) in pairwise(spans)]
    regular = sorted(pause for pause, service in around if service <= PAUSES * pause)
    if len(regular) >= PAUSES:
        return regular[-PAUSES]
    return min((pause for pause, service in around if service <= MINUTE), default=0)


def patience_of(structure: Structure, spans: Spans) -> int:
    """Tell how long one with this activity may be silent, µs."""
    if chosen := structure.freshness.silent:
        return round(chosen * SECOND)
    return max(LEAST_PATIENCE, PAUSES * usual_pause(spans))


def longest_pause(spans: Spans, since: int) -> int:
    later = [(since, since), *(span for span in spans if span[1] >= since)]
    return max((c - b for (_, b), (c, _) in pairwise(later)), default=0)
