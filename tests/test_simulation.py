"""The dynamic models against closed forms, time stepping and the published ground motion."""

from dataclasses import replace

import numpy as np
import pytest

from models.description.damage import Earthquake
from models.errors import ModelError, NotConvergedError
from models.mechanics import reduction
from models.mechanics.dynamics import Condition
from models.simulation.excitation import ground_motion
from models.simulation.study import Study
from models.structure import Structure
from models.traffic.vehicles import LORRIES
from tests import as_built
from tests.references import CONCRETE, plate, relative_error

SOFTENING = CONCRETE | {"thermal_softening": 0.004}


def study_of(model, x, y, direction, **damage):
    sensor = {
        "id": "S",
        "quantity": "deflection",
        "unit": "m",
        "x": x,
        "y": y,
        "direction": direction,
    }
    zones = {"all": {"x": [0, 50], "y": [0, 50]}}
    return Study.of(Structure(model=model, sensors=[sensor], damage={"zones": zones} | damage))


def column(*more):
    members = [{"x": [0, 0.2], "y": [0, 6]}, *more]
    model = {"kind": "plane_stress", "members": members, "thickness": 0.3, "material": SOFTENING}
    return model | {"supports": [{"y": 0}]}


def test_a_column_sways_softens_and_expands_as_a_beam():
    full = study_of(column(), 0.1, 6, "y").full
    controls = full.heat.sources.shape[1]
    cool, warm = (full.modes(Condition(np.full(controls, degrees))) for degrees in (15.0, 40.0))
    exact = 1.875104**2 / 6**2 * np.sqrt(33e9 * 0.2**2 / 12 / 2500)
    assert cool.angular[0] == pytest.approx(exact, rel=2e-3)
    assert warm.angular == pytest.approx(cool.angular * 0.9**0.5)
    assert warm.offsets == pytest.approx([1e-5 * 25 * 6], rel=5e-3)
    damaged = full.modes(Condition(np.full(controls, 15.0), 0, 0.36))
    assert damaged.angular == pytest.approx(0.8 * cool.angular)


def test_a_slab_has_the_frequencies_of_the_sine_series():
    study = study_of(plate(sides="simple"), 1, 1, "z")
    waves = np.sort(np.add.outer((np.arange(1, 5) / 5) ** 2, (np.arange(1, 5) / 4) ** 2).ravel())
    exact = np.pi**2 * waves[:6] * np.sqrt(study.model.rigidity / (2500 * 0.2))
    assert study.full.vectors()[0][:6] == pytest.approx(exact, rel=1e-5)


def test_girders_add_their_stiffness_and_mass():
    girders = [{"y": y, "bending_stiffness": 4e9, "mass": 900, "height": 1} for y in (0.5, 1.5)]
    study = study_of(plate(spans=[24], width=2, girders=girders), 12, 1, "z")
    stiffness, mass = 8e9 + 33e9 * 2 * 0.2**3 / 12, 1800 + 2500 * 2 * 0.2
    assert study.full.vectors()[0][0] == pytest.approx(
        (np.pi / 24) ** 2 * (stiffness / mass) ** 0.5, rel=1e-3
    )


def test_a_member_in_mid_air_is_named():
    with pytest.raises(ModelError, match=r"member near \(3.* is not joined"):
        study_of(column({"x": [3, 3.5], "y": [2, 3]}), 0.1, 6, "x").mesh()


def test_ground_motions_have_the_published_energy_and_timing():
    quake, times = (
        Earthquake(kind="earthquake", magnitude=(5, 6), distance_km=(20, 50)),
        np.arange(8000) / 100,
    )
    rng = np.random.default_rng(0)
    motions = np.array([ground_motion(quake, np.zeros(3), times, rng) for _ in range(300)])
    energies = np.log10(((100 * motions) ** 2).sum(axis=1) / 100)
    assert energies.mean() == pytest.approx(
        0.729 + 0.911 * 5 - 1.818 * np.log10(np.hypot(20, 5.3)), abs=0.08
    )
    assert energies.std() == pytest.approx(0.397, abs=0.06)
    assert 20 / 7 < np.median(times[abs(motions).argmax(axis=1)]) < 20 / 7 + 3


def test_vehicles_weigh_what_lorries_do():
    study = Study.of(Structure(**as_built.deck()))
    forces = study.shake(study.scenarios(1, 2, seed=0)[0]).sum(axis=0)
    assert forces.min() == 0
    assert 1e5 < forces.max() < 3 * max(sum(weight for _, weight in lorry) for lorry in LORRIES)


@pytest.fixture(scope="module")
def frame():
    description = as_built.frame()
    description["damage"]["duration"] = 16
    study = Study.of(Structure(**description))
    coarse = replace(study.mesh(0.3), count=study.full.count, regions=study.full.regions)
    vars(study)["full"] = coarse
    return study


def test_the_reduced_model_matches_time_stepping(frame):
    reduced, report = frame.reduced(lambda *_: None)
    [scenario] = frame.scenarios(1, reduced.thermal.shape[1], seed=77)
    condition, inputs = Condition(scenario.boundary, 2, 0.23), frame.shake(scenario)
    truth, damping = as_built.time_stepped(frame, condition, inputs, 64)
    modes = reduced.modes(condition)
    assert (
        relative_error(frame.record(modes, inputs, damping(modes.angular)), truth, 1).max() < 0.01
    )
    assert modes.temperatures == pytest.approx(frame.full.modes(condition).temperatures, abs=0.2)
    assert report["mechanical"]["reduced"] < report["mechanical"]["full"] / 5


def test_a_reduction_that_misses_its_tolerance_says_so(frame, monkeypatch):
    monkeypatch.setattr(reduction, "SIGNAL_TOLERANCE", 1e-9)
    with pytest.raises(NotConvergedError, match="reduced model's signals"):
        frame.reduced(lambda *_: None)
