"""Rainflow counting by the four-point rule, which lets a history be counted in pieces.

Of four reversals in a row, the middle two close a cycle if `|c − b| ≤ min(|b − a|, |d − c|)`.
"""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.assessment.coverage import longest_step
from models.assessment.envelope import Envelope
from models.description.checks import VirtualSensor
from models.inference.batch import Batch
from models.inference.estimator import Estimator

BINS_PER_OCTAVE = 32  # Each is 2% wide, by judgement: a summary's size against its precision.


@dataclass(frozen=True)
class Cycles:
    bins: Array
    """[bin, (count, mean range, mean std of the range)], by rising range."""
    residue: Array
    """[reversal, (value, std)]: those that have closed no cycle yet."""
    runs: Array
    """[run, (first, last)]: the stretches that were sampled fast enough."""
    instants: int
    fast_steps: int

    def with_residue(self) -> Array:
        """Give the bins, with what is left counted as half cycles."""
        return _binned(np.vstack([self.bins, _ranges(self.residue[:-1], self.residue[1:], 0.5)]))


def _ranges(first: Array, second: Array, count: float) -> Array:
    size, std = abs(second[:, 0] - first[:, 0]), np.hypot(first[:, 1], second[:, 1])
    return np.column_stack([np.full(len(size), count), size, std])


def _binned(cycles: Array) -> Array:
    bins = np.unique(np.floor(BINS_PER_OCTAVE * np.log2(cycles[:, 1])), return_inverse=True)[1]
    counts = np.bincount(bins, cycles[:, 0])
    means = (np.bincount(bins, cycles[:, 0] * column) / counts for column in cycles.T[1:])
    return np.column_stack([counts, *means])


def _reversals(history: Array) -> Array:
    history = history[np.diff(history[:, 0], prepend=np.nan) != 0]
    turns = np.diff(np.sign(np.diff(history[:, 0])), prepend=0, append=0) != 0
    return np.asarray(history[turns] if len(history) > 1 else history)


def count(history: Array) -> tuple[Array, Array]:
    """Give the bins of closed cycles in a history [sample, (value, std)], and its residue."""
    reversals, closed = _reversals(history), [np.empty((0, 3))]
    while len(reversals) > 3:
        sizes = abs(np.diff(reversals[:, 0]))
        inner = (sizes[1:-1] <= sizes[:-2]) & (sizes[1:-1] <= sizes[2:])
        first = np.flatnonzero(inner) + 1
        if not len(first):
            break
        # Equal neighbouring ranges share a reversal, so only every other one closes at a time.
        run_start = np.maximum.accumulate(first * (np.diff(first, prepend=-1) > 1))
        first = first[(first - run_start) % 2 == 0]
        closed.append(_ranges(reversals[first], reversals[first + 1], 1))
        reversals = np.delete(reversals, np.concatenate([first, first + 1]), axis=0)
    return _binned(np.vstack(closed)), reversals


class Rainflow:
    kind = Cycles

    def __init__(self, estimator: Estimator, sensor: VirtualSensor) -> None:
        self._at = Envelope(estimator, sensor.quantity, sensor.point, sensor.depth)
        self.key = f"rainflow of {self._at.key}"
        self.longest_step = longest_step(estimator.deck)

    def of(self, batch: Batch) -> Cycles:
        bins, residue = count(np.transpose(batch.estimates(self._at.influence, 0)))
        fast = np.diff(batch.times) <= self.longest_step
        runs = batch.times[np.diff(fast, prepend=False, append=False)].reshape(-1, 2)
        return Cycles(bins, residue, runs, len(batch), int(fast.sum()))

    def merge(self, earlier: Cycles, later: Cycles) -> Cycles:
        bins, residue = count(np.vstack([earlier.residue, later.residue]))
        edges, k = np.append(earlier.runs, later.runs), earlier.runs.size
        if 0 < k < len(edges) and edges[k] - edges[k - 1] <= self.longest_step:
            edges = np.delete(edges, [k - 1, k])
        return Cycles(
            _binned(np.vstack([earlier.bins, later.bins, bins])),
            residue,
            edges.reshape(-1, 2),
            earlier.instants + later.instants,
            earlier.fast_steps + later.fast_steps,
        )
