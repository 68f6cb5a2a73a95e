"""The hour that repeats when summer time ends, told apart by the order of one sensor's rows."""

from itertools import pairwise

import numpy as np

from models.arrays import Array
from models.times import HOUR


def _directions(times: Array) -> list[int]:
    """Tell whether rows run oldest or newest first, or neither, allowing for a few out of place."""
    steps = np.sign(np.diff(times))
    allowed = max(int(np.count_nonzero(steps)) // 10, 2)
    return [
        way for way in (1, -1) if (steps == -way).sum() <= min(allowed, int((steps == way).sum()))
    ]


def _turns(run: Array, shift: int, before: int | None, after: int | None) -> list[int]:
    """Find the places at which the second pass could begin, in rows that run forward."""
    steps = np.diff(run)
    if (steps < 0).any():  # A small step back is a slip, and not the clocks' change.
        jumps = np.flatnonzero(steps <= -shift / 2)
        return [int(jumps[0]) + 1] if len(jumps) == 1 else []
    lead = None if before is None else run[0] - before
    tail = None if after is None else after - run[-1] - shift
    if len(run) == 2 and run[0] == run[1] and shift in (lead, tail):  # Hourly rows.
        return [1]
    if lead is not None and -shift < lead <= 0:  # The part before ended inside the hour.
        return [0]
    if tail is None and lead is not None and 0 < lead <= HOUR:
        return [len(run)]
    if lead is None and tail is not None and 0 < tail <= HOUR:
        return [0]
    return [0, len(run)] if (lead is None or lead > 0) and (tail is None or tail > 0) else []


def passes(times: Array, shifts: Array) -> Array:
    """Give each row 0, 1 if it is of the second pass, or −1 if that cannot be told.

    `times` are as if all were of the first pass, and `shifts` is what the second would add.
    """
    found, ways = np.zeros(len(times), int), _directions(times)
    edges = np.flatnonzero(np.diff(shifts > 0, prepend=False, append=False))
    for start, end in list(pairwise(edges))[::2]:
        candidates = []
        for way in ways:
            sides = [int(times[k]) if 0 <= k < len(times) else None for k in (start - 1, end)]
            for turn in _turns(times[start:end][::way], int(shifts[start]), *sides[::way]):
                candidates.append((np.arange(end - start) >= turn)[::way])
        is_clear = candidates and all((each == candidates[0]).all() for each in candidates)
        found[start:end] = candidates[0] if is_clear else -1
    return found
