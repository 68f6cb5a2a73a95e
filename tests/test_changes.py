"""A change in a gauge's response is found whatever else has gone missing, or the report says so."""

import numpy as np
import pytest

from models.updating.changes import find_changes, unchecked
from models.updating.series import Series
from models.updating.unloaded import UnloadedPeriods, learn_gauges
from tests.histories import DAY, START, SimpleSpan, mill

DAYS = np.arange(28 * 144) / 144
WEEK = DAYS >= 21


def examine(thermometers, gains=(), spoil=None, seed=3, days=DAYS):
    span = SimpleSpan(mill(thermometers=thermometers), seed)
    table = span.rows(days)
    for gauge, day, factor in gains:
        zero = np.nanmedian(table[:, gauge])
        table[:, gauge] = zero + (table[:, gauge] - zero) * np.where(day <= days, factor, 1)
    if spoil:
        table[spoil] = np.nan
    gauges, series = span.structure.gauges, Series.of(span.structure, span.instants(days, table))
    units = np.array([sensor.gain for sensor in gauges])
    responses = (span.lorries(np.random.default_rng(0), 30) * units).T
    noise, thermal = np.array([sensor.si_noise for sensor in gauges]), span.bowed * units
    quiet = learn_gauges(series, noise, thermal, responses)
    changes = find_changes(
        gauges, series, quiet if isinstance(quiet, UnloadedPeriods) else None, thermal
    )
    found = {(c.sensor, round((c.time - START) / DAY)) for c in changes}
    return found, list(unchecked(series))


@pytest.mark.parametrize(
    ("thermometers", "spoil", "blind"),
    [
        (True, None, []),
        (True, (WEEK, 8), ["gradient"]),
        (True, (slice(None), 8), []),
        (True, (DAYS >= 23, 0), []),
        (False, None, []),
    ],
    ids=["all well", "a thermometer dies", "one never worked", "another gauge dies", "none"],
)
def test_a_response_that_rises_is_found(thermometers, spoil, blind):
    assert examine(thermometers, spoil=spoil) == (set(), blind)
    assert ("B9", 24) in examine(thermometers, [(3, 24, 1.4)], spoil)[0]


def test_sun_that_nothing_measures_is_no_change():
    assert examine(False, seed=0, days=np.arange(200 * 24) / 24) == (set(), [])


def test_an_old_change_does_not_hide_a_new_one():
    assert {("B9", 5), ("B9", 24)} <= examine(False, [(3, 5, 2), (3, 24, 1.3)])[0]


def test_two_gauges_cannot_check_each_other():
    assert examine(True, spoil=(WEEK, slice(5)))[1] == ["traffic"]
