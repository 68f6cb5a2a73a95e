"""What a deck's answers say when its thermometers, gauges or bearings leave something open."""

import numpy as np
import pytest

from models.description.loads import Load
from models.inference.estimator import Estimator
from models.structure import Structure
from models.training.field import as_drawn
from tests import decks

GAUGES = [
    {"id": f"E{x}-{y}", "quantity": "strain", "unit": "microstrain", "x": x, "y": y}
    for x in (6, 12, 18, 24)
    for y in (1, 3)
]
SUNNY = [28, 18.5, 16, 15, 15]
AXIS = decks.bending(decks.TWIN)[0]


def trained(**description):
    structure = Structure(**description)
    return Estimator(as_drawn(structure, lambda *_: None)[0], structure)


@pytest.fixture(scope="module")
def estimator():
    load = {"kind": "traffic", "lanes": [2]}
    return trained(model=decks.twin(), load=load, sensors=GAUGES + decks.THERMOMETERS)


def readings(degrees, free=False):
    """Of the unloaded deck. With `free`, the gauges show the mean expansion too."""
    strain, curvature = decks.expansion(degrees)
    mean = 1.2e-5 * ((degrees[0] + degrees[-1]) / 2 - 15) * (not free)
    soffit = 1e6 * (strain + curvature * (1.4 - AXIS) - mean)
    return decks.read(degrees) | {each["id"]: soffit for each in GAUGES}


def ask(estimator, quantity, point, given, load=None):
    found = estimator.estimate(np.array([point], float), [quantity], given, load)
    return *np.ravel(found.fields[quantity]), found


@pytest.mark.parametrize("load", [None, Load()])
@pytest.mark.parametrize("dead", [[], [0], [4], [1], [1, 2, 3], [0, 1], [0, 1, 2, 3, 4]])
def test_the_slab_s_stress_is_covered_whichever_thermometers_are_dead(estimator, dead, load):
    strain, curvature = decks.expansion(SUNNY)
    expected = 35e9 * (strain - curvature * AXIS - 1e-5 * 13)
    given = {
        k: v for k, v in readings(SUNNY).items() if k not in [f"T{decks.LEVELS[n]}" for n in dead]
    }
    value, std, _ = ask(estimator, "stress_x", [15, 2, 0], given, load)
    assert abs(value - expected) < 2 * std < (0.5 if dead in ([], [4]) else 2) * abs(expected)


def test_the_thermometers_that_are_left_bend_a_deck_without_gauges(estimator):
    given = decks.read(SUNNY)
    del given["T1.4"]
    value, std, found = ask(estimator, "deflection", [15, 1], given, Load())
    assert value == pytest.approx(decks.warmed(SUNNY)["deflection"][1][0], rel=0.1)
    assert std > 0.2 * abs(value)
    assert any("gradient was not measured" in each for each in found.warnings)


def test_a_thermometer_far_from_all_the_others_is_left_out(estimator):
    value, _, found = ask(estimator, "stress_x", [15, 2, 0.1], readings([15] * 5) | {"T0.1": 85})
    assert abs(value) < 1e4
    assert "85 degC is not physically possible" in found.unused["T0.1"]


@pytest.mark.parametrize("free", [False, True])
def test_warm_gauges_that_are_not_calibrated_do_not_pass_for_a_sure_load(estimator, free):
    value, std, found = ask(estimator, "section_moment", [15, 2], readings([35] * 5, free))
    assert abs(value) < 2 * std < (np.inf if free else 1e5)
    assert any("free expansion" in each for each in found.warnings) == free


def test_sticking_bearings_widen_a_known_load_s_band_no_further_than_locked_ones_would():
    def midspan(*locked):
        held = [{"longitudinal_stiffness": 1e12} if line in locked else {} for line in (0, 1)]
        bearings = [{"line": k, "y": y, "size": 0.3} | held[k] for k in (0, 1) for y in (1, 3)]
        estimator = trained(model=decks.twin() | {"bearings": bearings})
        return ask(estimator, "section_moment", [15, 2], {}, Load(pressure=5e3))[:2]

    (free, std), (stuck, _) = midspan(0), midspan(0, 1)
    assert free == pytest.approx(5e3 * 4 * 30**2 / 8, rel=0.01)
    assert 0.5 < 2 * std / (free - stuck) < 1.1
