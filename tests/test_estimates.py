"""Inference and its uncertainty, against finite elements."""

import json

import numpy as np
import pytest

from app.demo.tour import BRIDGE
from models.errors import ModelError
from models.field.estimator import Estimator
from models.field.posterior import NOISE_FACTORS, NOISE_ODDS, Conditioner
from models.loads import Load
from models.plate.elements import FiniteElements
from models.plate.simulation import simulate_readings
from models.plate.traffic import random_traffic
from models.structure import Structure
from models.training.field import train_field
from tests.references import CONCRETE, FIELDS, grid, relative_error, slab

PRESSURE = Load(pressure=9000)


def trained(description):
    structure = Structure(**description)
    return structure, train_field(structure, lambda *_: None)[0]


@pytest.fixture(scope="module")
def deck():
    description = json.loads(BRIDGE.read_text())
    description["sensors"][3]["compensated"] = True
    description["sensors"][4] |= {"scale": -2, "zero": 40, "noise": 0.15, "depth": 0.2}
    description["sensors"].append({"id": "R", "quantity": "tilt", "x": 2, "y": 5, "unit": "mrad"})
    return trained(description)


@pytest.fixture(scope="module")
def floor():
    return trained(slab(material=CONCRETE | {"thermal_softening": 0.004}))


def observe(description, load, seed=0):
    structure = Structure(**description) if isinstance(description, dict) else description
    solution = FiniteElements(structure.plate, 0.3).solve(load)
    readings = simulate_readings(structure, solution, np.random.default_rng(seed))
    return readings, solution.fields(grid(structure.plate))


@pytest.mark.parametrize("gradient", [0, 8])
def test_traffic_is_recovered_with_honest_bands(deck, gradient):
    structure, model = deck
    estimator, plate, rng = Estimator(model, structure), structure.plate, np.random.default_rng(5)
    elements, points, results = FiniteElements(plate, 0.5), grid(plate, 0.35), []
    for _ in range(25):
        patches = random_traffic(plate, structure.load.lanes, rng).patches
        solution = elements.solve(Load(patches=patches, temperature_difference=gradient))
        fields = estimator.estimate(
            points, FIELDS, simulate_readings(structure, solution, rng)
        ).fields
        truth = solution.fields(points)
        results.append([[truth[name], *fields[name]] for name in FIELDS])
    for (truth, value, std), limit in zip(
        np.transpose(results, (1, 2, 0, 3)), [0.06, 0.16, 0.3, 0.25], strict=True
    ):
        assert np.median(relative_error(value, truth, axis=1)) < limit
        assert np.mean(abs(value - truth) <= 1.96 * std) > 0.9
        assert gradient or np.linalg.norm(std) < 3 * np.linalg.norm(value - truth)


def test_missing_sensors_widen_the_band_and_it_still_holds(deck):
    structure, model = deck
    estimator, points = Estimator(model, structure), grid(structure.plate)
    wheels = [{"x": 7, "y": y, "size": 0.8, "force": 9e4} for y in (2, 4)]
    readings, truth = observe(structure, Load(patches=wheels))
    widths = []
    for beyond in (-1, 14, 30):
        kept = {s.id: readings[s.id] for s in structure.sensors if s.x > beyond and s.senses_load}
        estimate = estimator.estimate(points, ["deflection"], kept)
        value, std = estimate.fields["deflection"]
        assert estimate.used == list(kept)
        assert np.mean(abs(value - truth["deflection"]) <= 1.96 * std) > 0.85
        widths.append(std.mean())
    assert widths[1] > 2 * widths[0]
    assert widths[2] > widths[1]


@pytest.mark.parametrize(
    "as_built",
    [
        dict.fromkeys(["ends", "sides"], {"rotational_stiffness": 8e6}),  # noqa: RUF024
        {"material": CONCRETE | {"youngs_modulus": 25e9}},
    ],
)
def test_a_known_load_reveals_what_the_drawings_have_wrong(floor, as_built):
    structure, model = floor
    estimator, points = Estimator(model, structure), grid(structure.plate)
    readings, truth = observe(slab(**as_built), PRESSURE)
    readings = {name: value for name, value in readings.items() if name[0] == "D"}
    drawn, updated = (
        estimator.estimate(points, FIELDS, r, PRESSURE).fields for r in ({}, readings)
    )
    assert relative_error(drawn["deflection"][0], truth["deflection"]) > 0.2
    assert relative_error(updated["deflection"][0], truth["deflection"]) < 0.02
    assert relative_error(updated["moment_x"][0], truth["moment_x"]) < 0.08
    assert updated["deflection"][1].mean() < drawn["deflection"][1].mean() / 3


def test_warm_concrete_bends_further_under_the_same_moments(floor):
    structure, model = floor
    estimator, centre = Estimator(model, structure), np.array([[2.5, 2.0]])
    cool, warm = (
        estimator.estimate(centre, FIELDS, {"T1": degrees, "T2": degrees}, PRESSURE).fields
        for degrees in (15, 40)
    )
    assert warm["deflection"][0] == pytest.approx(cool["deflection"][0] / 0.9)
    assert warm["moment_x"][0] == pytest.approx(cool["moment_x"][0])


def test_principal_moments_are_the_tensors_eigenvalues(floor):
    structure, model = floor
    names = [*FIELDS[1:], "moment_min", "moment_max"]
    fields = Estimator(model, structure).estimate(grid(structure.plate), names, {}, PRESSURE).fields
    mx, my, mxy, low, high = (fields[name][0] for name in names)
    exact = np.linalg.eigvalsh(np.array([[mx, mxy], [mxy, my]]).T)
    assert np.column_stack([low, high]) == pytest.approx(exact, abs=1e-6)
    centre = len(mx) // 2  # where there is no twist, and the short way carries more
    assert fields["moment_max"][1][centre] == pytest.approx(fields["moment_y"][1][centre], rel=1e-3)


def test_readings_that_fit_no_load_are_flagged(floor):
    structure, model = floor
    estimator, points = Estimator(model, structure), grid(structure.plate)
    readings, _ = observe(structure, PRESSURE)
    sound = estimator.estimate(points, FIELDS, readings)
    spiked = estimator.estimate(points, FIELDS, readings | {"D5": -readings["D5"]})
    signs = {
        name: (-1) ** k * readings[name]
        for k, name in enumerate(["D1", "D2", "D3", "D4", "D6", "D8"])
    }
    garbled = estimator.estimate(points, FIELDS, readings | signs)
    assert (sound.warnings, sound.suspects, spiked.warnings, spiked.suspects) == (
        [],
        [],
        [],
        ["D5"],
    )
    assert spiked.fields["deflection"][0] == pytest.approx(
        sound.fields["deflection"][0], rel=0.02, abs=1e-6
    )
    assert "fit no load" in garbled.warnings[0]
    assert garbled.fields["deflection"][1].mean() > 3 * sound.fields["deflection"][1].mean()


def test_impossible_and_untrained_sensors_are_left_out(floor):
    description = slab(material=floor[0].plate.material)
    description["sensors"][0]["x"] += 0.5
    estimator, centre = Estimator(floor[1], Structure(**description)), np.array([[2.5, 2.0]])
    estimate = estimator.estimate(centre, FIELDS, {"D1": 0.3, "D2": -1e6, "D5": 0.6, "T1": -7999})
    assert estimate.used == ["D5"]
    assert "train again" in estimate.unused["D1"]
    assert "not physically possible" in estimate.unused["D2"]
    with pytest.raises(ModelError, match="cannot tell"):
        estimator.estimate(centre, FIELDS, {"D1": 0.3, "T1": 20})


def test_conditioning_matches_the_textbook_formulas():
    rng = np.random.default_rng(1)
    columns, thermal, readings = rng.normal(size=(4, 6)), rng.normal(size=4), rng.normal(size=4)
    private, noise, scales = rng.uniform(0, 0.3, 4), rng.uniform(0.1, 0.3, 4), np.array([0.5, 2])
    design, weights, means, squares = np.column_stack([thermal, columns]), [], [], []
    for scale in scales:
        for factor, odds in zip(NOISE_FACTORS, NOISE_ODDS, strict=True):
            prior = np.diag([(0.4 * factor) ** 2, *[scale**2] * 6])
            total = design @ prior @ design.T + np.diag(
                (scale * private) ** 2 + (factor * noise) ** 2
            )
            gain = prior @ design.T @ np.linalg.inv(total)
            misfit = readings @ np.linalg.solve(total, readings)
            weights.append(odds * np.exp(-misfit / 2) / np.linalg.det(total) ** 0.5)
            means.append(gain @ readings)
            squares.append(prior - gain @ design @ prior + np.outer(means[-1], means[-1]))
    mean, square = (np.average(each, axis=0, weights=weights) for each in (means, squares))
    result = Conditioner(
        columns=columns,
        private=private,
        noise=noise,
        thermal=thermal,
        thermal_std=0.4,
        scales=scales,
        odds=np.ones(2),
    )(readings, 0).coefficients
    assert result.mean == pytest.approx(mean)
    covariance = square - np.outer(mean, mean)
    assert result.root[1:] @ result.root.T == pytest.approx(covariance[1:], abs=1e-6)
