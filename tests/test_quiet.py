"""When a history can teach the gauges' zeros, and when the declared ones must stand."""

import numpy as np
import pytest

from models.times import DAY
from models.updating.series import Series
from models.updating.unloaded import learn_gauges

GAUGES, COUNT = 12, 3000
PLACES = np.linspace(0, 1, GAUGES + 2)[1:-1]
RESPONSES = np.sin(np.pi * np.outer(PLACES, np.arange(1, 9))) / np.arange(1, 9) ** 2
DAYS = np.linspace(0, 60, COUNT)


def learn(loaded, zeros):
    rng = np.random.default_rng(0)
    lorries = np.sin(np.pi * np.outer(rng.random(COUNT), np.arange(1, 9))) @ RESPONSES.T
    values = zeros + lorries * (rng.uniform(20, 80, COUNT) * (rng.random(COUNT) < loaded))[:, None]
    warmer = 5 * np.sin(2 * np.pi * DAYS)
    values = rng.normal(values + np.outer(warmer, np.linspace(-3, 3, GAUGES)))
    values[rng.random(values.shape) < 0.03] = np.nan
    series = Series(
        (DAYS * DAY).astype(int), values, np.zeros(values.shape, int), [], warmer, 0 * DAYS
    )
    return learn_gauges(series, np.ones(GAUGES), np.zeros(GAUGES), RESPONSES)


@pytest.mark.parametrize("loaded", [0, 0.4, 0.8])
def test_zeros_and_slow_drift_are_followed(loaded):
    start, drift = np.random.default_rng(1).normal(0, [[30], [10]], (2, GAUGES))
    fits = learn(loaded, start + np.outer(DAYS / 60, drift)).fits.values()
    assert np.array([fit.zeros[[0, -1]] for fit in fits]) == pytest.approx(
        np.column_stack([start, start + drift]), abs=1
    )
    assert [fit.noise for fit in fits] == pytest.approx(np.ones(GAUGES), abs=0.2)
    assert not any(fit.steps for fit in fits)


def test_a_structure_that_is_never_empty_teaches_no_zeros():
    assert "never to be empty" in learn(1, 0)


def test_a_standing_load_is_not_mistaken_for_zeros():
    assert "standing load" in learn(0.3, 60 * RESPONSES[:, 0])
