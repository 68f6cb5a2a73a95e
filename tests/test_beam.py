"""All that lies above `mechanics` works for a structure that is no plate.

The truth is the closed form of two equal spans, by the equation of three moments.
"""

import numpy as np
import pytest

from models.assessment.envelope import Envelope
from models.description.loads import Load, Patch
from models.inference.batch import Batch
from models.inference.estimator import Estimator
from models.inference.instants import Instants
from models.placement.description import Placement
from models.training.field import as_drawn, train_field
from models.training.placement import place
from models.updating.deformations import Deformations
from models.updating.history import History
from tests.beam import BeamStructure
from tests.references import CONCRETE, relative_error

SPAN, WIDTH, DEPTH = 12, 3, 0.7
RIGIDITY = CONCRETE["youngs_modulus"] * WIDTH * DEPTH**3 / 12
GAUGED = np.array([2, 4, 6, 8, 10, 11.5, 14, 16, 18, 20, 22])
U = np.linspace(0, 2 * SPAN, 49)
POINTS = np.column_stack([U, 0 * U + 1.5])
BEAM = BeamStructure(
    model={"spans": [SPAN, SPAN], "width": WIDTH, "depth": DEPTH, "material": CONCRETE},
    load={"kind": "traffic", "lanes": [1.5]},
    sheltered=True,
    damage={"zones": {"left": {"x": [4, 7], "y": [0, 3]}, "right": {"x": [17, 20], "y": [0, 3]}}},
    sensors=[
        {"id": f"E{k}", "quantity": "strain", "x": x, "y": 1.5, "unit": "microstrain", "noise": 0.2}
        for k, x in enumerate(GAUGED)
    ],
)
IDS = [sensor.id for sensor in BEAM.sensors]


def quiet(*_):
    pass


def moments(place, u, force=1e5):
    """For each metre of width, under one axle."""
    if place > SPAN:
        return moments(2 * SPAN - place, 2 * SPAN - u, force)
    pier = -place * (SPAN**2 - place**2) / (4 * SPAN**2)
    free = np.minimum(u * (SPAN - place), place * (SPAN - u)).clip(0) / SPAN
    return force * (free + pier * (1 - abs(u - SPAN) / SPAN)) / WIDTH


def strains(place, rng, stiffness=1):
    exact = moments(place, GAUGED) * WIDTH * DEPTH / 2 / (stiffness * RIGIDITY)
    return rng.normal(1e6 * exact, 0.2)


def axle(place):
    return Load(patches=[Patch(x=place, y=1.5, size=0.05, force=1e5)])


@pytest.fixture(scope="module")
def model():
    return as_drawn(BEAM, quiet)[0]


def test_fields_under_a_known_load(model):
    fields = Estimator(model, BEAM).estimate(POINTS, ["moment_x"], {}, axle(5.2)).fields
    assert relative_error(fields["moment_x"][0], moments(5.2, U)) < 0.005


def test_fields_under_an_unknown_load_with_an_outlier(model):
    estimator, rng, errors, held = Estimator(model, BEAM), np.random.default_rng(0), [], []
    for at in rng.uniform(2, 10, 20):
        readings = dict(zip(IDS, strains(at, rng), strict=True)) | {"E9": 400}
        found = estimator.estimate(POINTS, ["moment_x"], readings)
        value, std = found.fields["moment_x"]
        assert found.suspects == ["E9"]
        errors.append(relative_error(value, moments(at, U)))
        held.append(abs(value - moments(at, U)) <= 1.96 * std + 1)
    assert np.median(errors) < 0.08
    assert np.mean(held) > 0.9


def test_the_envelope_of_a_crossing(model):
    estimator, rng, places = Estimator(model, BEAM), np.random.default_rng(1), U[1:-1]
    table = np.array([strains(at, rng) for at in places])
    batch = Batch(estimator, Instants(IDS, np.arange(len(table)), table))
    lowest, highest = Envelope(estimator, "moment_x", POINTS).of(batch).value
    truth = np.array([moments(at, U) for at in places])
    assert highest.max() == pytest.approx(truth.max(), rel=0.05)
    assert lowest.min() == pytest.approx(truth.min(), rel=0.05)


def test_a_load_test_finds_its_stiffness():
    rng, places = np.random.default_rng(2), [3, 6, 9, 15, 18, 21]
    table = np.array([strains(at, rng, stiffness=1.15) for at in places])
    tests = Instants(IDS, np.arange(len(places)), table, dict(enumerate(map(axle, places))))
    model, report = train_field(BEAM, quiet, History(tests[np.arange(0)], tests))
    assert report["stiffness"]["overall"]["value"] == pytest.approx(1.15, abs=0.03)
    names = [family.name for family in Deformations.of(model, BEAM).families]
    assert "settlement of the pier at u = 12" in names


def test_gauges_are_placed_in_both_spans():
    found = place(BEAM, Placement(budget={"strain": 6}), quiet)
    sides = [sensor["x"] < SPAN for sensor in found["sensors"]]
    assert 2 <= sum(sides) <= 4
    assert found["error"] < found["curve"][2]["error"] / 2


def test_accelerometers_are_placed_from_its_modes():
    found = place(BEAM, Placement(budget={"acceleration": 4}), quiet)
    assert len(found["sensors"]) == 4
    assert found["error"] < found["curve"][1]["error"]
