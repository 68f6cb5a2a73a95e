"""A check's utilisation at its worst point: over a period, and at each instant.

(γG·permanent + γQ·measured) / (capacity / γM)
"""

import numpy as np
from scipy.special import ndtr

from models.arrays import Array
from models.assessment.envelope import Extremes
from models.description.checks import Check
from models.inference.batch import Batch
from models.inference.influence import Influence

AT_ONCE = 512  # Instants, by judgement: memory against the number of passes.
CLEAR = 5  # By judgement: less would see a slighter reversal, and false ones.
"""Standard deviations, which the extreme of many noisy estimates does not reach."""


def _towards(check: Check, ends: Array) -> Array:
    """Pick from [(lowest, highest), …] the end that lies towards each capacity: [capacity, …]."""
    return np.asarray(ends[(check.capacities > 0).astype(int)])


def _utilisation(check: Check, measured: Array) -> Array:
    """Work it out from effects [capacity, case]. Traffic and weather are not trusted to relieve."""
    permanent, slope = check.lines
    return np.asarray(permanent[:, None] + (slope[:, None] * measured).clip(0))


def worst(check: Check, extremes: Extremes) -> tuple[float, float, tuple[int, int]]:
    """Give the utilisation, its std, and where it is among the extremes."""
    measured, slope = _towards(check, extremes.value), check.lines[1]
    points = (slope[:, None] * measured).argmax(axis=1)
    each = _utilisation(check, np.take_along_axis(measured, points[:, None], axis=1))[:, 0]
    side = int(each.argmax())
    at = int(slope[side] > 0), int(points[side])
    return float(each[side]), float(abs(slope[side]) * extremes.std[at]), at


def probability_over_one(check: Check, extremes: Extremes) -> float:
    """Give it at the likeliest point, which may be a lower but less certain one than the worst."""
    permanent, slope = (each[:, None] for each in check.lines)
    excess = permanent + slope * _towards(check, extremes.value) - 1
    std = abs(slope) * _towards(check, extremes.std)
    return 1 if permanent.max() > 1 else float(ndtr((excess / std.clip(1e-12)).max()))


def reversal(check: Check, extremes: Extremes) -> float | None:
    """Give the design effect, if measurements clearly turn it to a sign that has no capacity."""
    sign, factors = np.sign(check.capacities[0]), check.factors
    if len(check.capacities) > 1 or sign * check.permanent < 0:
        return None
    side = int(sign < 0)
    effect = factors.relieving * check.permanent + factors.variable * extremes.value[side]
    is_clear = -sign * effect > CLEAR * factors.variable * extremes.std[side]
    return float(-sign * abs(effect[is_clear]).max()) if is_clear.any() else None


def history(check: Check, influence: Influence, batch: Batch) -> tuple[Array, Array, Array]:
    """Give the utilisation, its std, and the index of the worst point, at each instant."""
    coefficients, chosen = batch.coefficients(influence), []
    for start in range(0, len(batch), AT_ONCE):
        effects = influence.values(coefficients[:, start : start + AT_ONCE])
        ends = _towards(check, np.array([effects.argmin(axis=0), effects.argmax(axis=0)]))
        side = _utilisation(check, np.take_along_axis(effects, ends, axis=0)).argmax(axis=0)
        chosen.append([side, ends[side, range(len(side))]])
    (sides, points), instants = np.hstack(chosen), np.arange(len(batch))
    value, std = batch.estimates(influence, points, instants)
    return _utilisation(check, value)[sides, instants], abs(check.lines[1])[sides] * std, points
