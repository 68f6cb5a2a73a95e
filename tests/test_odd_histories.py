"""Whatever was stored, calibration ends with a sound model and a report that is valid JSON."""

import json

import numpy as np
import pytest

from models.description.loads import Load
from models.inference.estimator import Estimator
from models.inference.instants import Instants
from models.inference.validation import Validation
from models.structure import Structure
from models.times import DAY
from models.training.calibration import calibrate
from models.training.field import as_drawn
from models.updating.history import History
from tests.references import FIELDS, slab

STRUCTURE = Structure(**slab())
IDS = [sensor.id for sensor in STRUCTURE.sensors]
SHAPE = np.array([0.36, 0.5, 0.36, 0.49, 0.67, 0.49, 0.36, 0.5, 0.36, 0, 0])
WEATHER = np.array([0] * 9 + [15, 15])


def only(columns, value):
    def spoil(table, _):
        table[:, columns] = value

    return spoil


def sparse(table, rng):
    table[rng.random(table.shape) < 0.8] = np.nan


def late_start(table, _):
    table[:-3, 0] = table[:-3, 9:] = np.nan


def wild(table, rng):
    table[rng.random(table.shape) < 0.02] = 9000


def noiseless(table, _):
    table[:] = np.outer(table[:, 4] > 0.1, SHAPE) + WEATHER


ODDITIES = {
    "constant": only(slice(9), 0),
    "one gauge dead": only(3, np.nan),
    "one gauge stuck": only(3, 0.2),
    "one gauge alone": only(slice(1, None), np.nan),
    "one face only": only(10, np.nan),
    "thermometers broken": only(slice(9, None), -7999),
    "sparse": sparse,
    "late start": late_start,
    "wild": wild,
    "noiseless": noiseless,
}


@pytest.fixture(scope="module")
def drawn():
    return as_drawn(STRUCTURE, lambda *_: None)[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("oddity", ODDITIES)
def test_an_odd_history_still_gives_the_right_field(drawn, oddity):
    rng, count = np.random.default_rng(0), 600
    pressures = rng.uniform(0.2, 1, count) * (rng.random(count) < 0.4)
    table = rng.normal(np.outer(pressures, SHAPE) + WEATHER, 0.003)
    ODDITIES[oddity](table, rng)
    times = np.linspace(0, 3 * DAY, count).astype(int)
    traffic = Instants(IDS, times, table)
    tests = Instants(
        IDS, times[-1:] + 1, (SHAPE + WEATHER)[None], {int(times[-1]) + 1: Load(pressure=1e4)}
    )
    model, report = calibrate(drawn, STRUCTURE, History(traffic, tests), lambda *_: None)
    estimator = Estimator(model, STRUCTURE)
    json.dumps(
        [report, Validation.of(estimator, [traffic.spread(40)]).by_sensor()], allow_nan=False
    )
    readings = dict(zip(IDS, SHAPE + WEATHER, strict=True))
    value, std = estimator.estimate(np.array([[2.5, 2]]), FIELDS, readings).fields["deflection"]
    assert value == pytest.approx(0.67e-3, rel=0.03)
    assert 0 < std < 0.1 * value
