"""When a gauge has been rejected as an outlier for so long that it is no spike."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from models.alarms.faults import STUCK, verdict
from models.arrays import Array
from models.inference.instants import Instants
from models.inference.unknown_load import UnknownLoad

DISAGREES = "keeps disagreeing with the other gauges: sensor fault or local damage"
# By judgement: fewer votes name a fault sooner, and raise and clear it more often by chance.
OVERRULED = 9, 0
"""Of the last twelve instants, at how many a faulty gauge is overruled, and a mended one."""
WAVERING = 0.4
"""The share that decides, if neither has happened."""


def without(instants: Instants, sensors: Collection[str], when: Array | bool = True) -> Instants:
    is_lost = np.outer(when, [name in sensors for name in instants.sensors])
    return replace(instants, readings=np.where(is_lost, np.nan, instants.readings))


def _rejected(model: UnknownLoad, instants: Instants) -> Array:
    rejected = np.zeros((len(model.gauges.sensors), len(instants)), bool)
    for batch in model.batches(instants):
        rejected[:, instants.times.searchsorted(batch.times)] = batch.rejected
    return rejected


def votes(model: UnknownLoad, instants: Instants, is_weather_sure: Array) -> Array:
    """Give [gauge, instant]: 1 where the others overrule it, 0 where not, and NaN if absent.

    It is 2 where it has also stayed the same since the last instant, though most have changed.
    Where a thermometer is in doubt, a gauge must also be overruled with the weather unknown.
    """
    names = [sensor.id for sensor in model.gauges.sensors]
    rejected = _rejected(model, instants)
    again = ~is_weather_sure & rejected.any(axis=0)
    thermometers = model.gauges.inputs[len(names) :]
    rejected[:, again] &= _rejected(model, without(instants[again], thermometers))
    readings = instants.columns(names)
    changes = abs(np.diff(readings, prepend=np.nan))
    is_lively = 2 * np.sum(changes > 0, axis=0) > np.isfinite(changes).sum(axis=0)
    return np.where(np.isfinite(readings), rejected * (1 + (changes == 0) * is_lively), np.nan)


def is_decided(table: Array) -> bool:
    """Tell whether earlier `votes` could change nothing."""
    return all(verdict(row[np.isfinite(row)] > 0, *OVERRULED) is not None for row in table)


def fault(row: Array) -> str | None:
    """Name one gauge's fault, from its `votes` at instants that are a minute or more apart."""
    own, (begins, _) = row[np.isfinite(row)], OVERRULED
    against, is_faulty = own[own > 0], verdict(own > 0, *OVERRULED)
    if is_faulty is None:
        is_faulty = len(against) >= max(WAVERING * len(own), begins)
    if not is_faulty:
        return None
    return STUCK if np.median(against[-begins:]) == 2 else DISAGREES
