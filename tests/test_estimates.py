"""Inference and its uncertainty, against finite elements."""

import json
import re
from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np
import pytest

from models.assessment.crossings import Crossings
from models.description.loads import Load, Patch
from models.errors import ModelError
from models.inference import temperature
from models.inference.batch import Batch
from models.inference.estimator import Estimator
from models.inference.instants import Instants
from models.inference.model import SensorCalibration
from models.inference.posterior import Posterior
from models.inference.update import NOISE_FACTORS, NOISE_ODDS, GaussianUpdate
from models.inference.validation import Validation
from models.structure import Structure
from models.traffic.vehicles import LORRIES, random_lorries, random_traffic
from models.training.calibration import calibrate
from models.training.field import as_drawn
from models.updating.history import History
from tests import histories
from tests.elements import FiniteElements
from tests.plates import SLAB_BRIDGE, influence_lines, simulate_readings
from tests.references import CONCRETE, FIELDS, grid, relative_error, slab

PRESSURE = Load(pressure=9000)


def trained(description):
    structure = Structure(**description)
    return structure, as_drawn(structure, lambda *_: None)[0]


@pytest.fixture(scope="module")
def deck():
    description = json.loads(SLAB_BRIDGE.read_text())
    description["sensors"][3]["compensated"] = True
    description["sensors"][4] |= {"scale": -2, "zero": 40, "noise": 0.15, "depth": 0.2}
    description["sensors"].append({"id": "R", "quantity": "tilt", "x": 2, "y": 5, "unit": "mrad"})
    return trained(description)


@pytest.fixture(scope="module")
def floor():
    return trained(slab(material=CONCRETE | {"thermal_softening": 0.004}))


@pytest.fixture(scope="module")
def mill():
    return trained(histories.mill())


def changed(structure, **changes):
    return Structure(**structure.model_dump() | changes)


def as_instants(rows, loads=()):
    table, times = np.array([list(row.values()) for row in rows]), np.arange(len(rows)) * 100_000
    known = {time: load for time, load in zip(times.tolist(), loads, strict=False) if load}
    return Instants(list(rows[0]), times, table, known)


def observe(description, load, seed=0):
    structure = Structure(**description) if isinstance(description, dict) else description
    solution = FiniteElements(structure.deck, 0.3).solve(load)
    readings = simulate_readings(structure, solution, np.random.default_rng(seed))
    return readings, solution.fields(grid(structure.deck))


@pytest.mark.parametrize("gradient", [0, 8])
def test_traffic_is_recovered_with_honest_bands(deck, gradient):
    structure, model = deck
    estimator, plate, rng = Estimator(model, structure), structure.deck, np.random.default_rng(5)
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
    estimator, points = Estimator(model, structure), grid(structure.deck)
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
    estimator, points = Estimator(model, structure), grid(structure.deck)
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
    fields = Estimator(model, structure).estimate(grid(structure.deck), names, {}, PRESSURE).fields
    mx, my, mxy, low, high = (fields[name][0] for name in names)
    exact = np.linalg.eigvalsh(np.array([[mx, mxy], [mxy, my]]).T)
    assert np.column_stack([low, high]) == pytest.approx(exact, abs=1e-6)
    centre = len(mx) // 2  # where there is no twist, and the short way carries more
    assert fields["moment_max"][1][centre] == pytest.approx(fields["moment_y"][1][centre], rel=1e-3)


def test_readings_that_fit_no_load_are_flagged(floor):
    structure, model = floor
    estimator, points = Estimator(model, structure), grid(structure.deck)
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
    description = slab(material=floor[0].deck.material)
    description["sensors"][0]["x"] += 0.5
    estimator, centre = Estimator(floor[1], Structure(**description)), np.array([[2.5, 2.0]])
    estimate = estimator.estimate(centre, FIELDS, {"D1": 0.3, "D2": -1e6, "D5": 0.6, "T1": -7999})
    assert estimate.used == ["D5"]
    assert "train again" in estimate.unused["D1"]
    assert "not physically possible" in estimate.unused["D2"]
    with pytest.raises(ModelError, match="cannot tell"):
        estimator.estimate(centre, FIELDS, {"D1": 0.3, "T1": 20})


def test_a_stored_load_that_is_off_the_deck_is_left_out_of_the_validation(floor):
    structure, model = floor
    loads = [PRESSURE, Load(patches=[Patch(x=90, y=2, size=1, force=1e4)]), None]
    rows = [observe(structure, PRESSURE)[0]] * 3
    errors = Validation.of(Estimator(model, structure), [as_instants(rows, loads)]).errors
    assert np.isfinite(errors).all(axis=1).tolist() == [True, False, True]


@pytest.mark.parametrize("size", [1e-12, 1e12])
def test_the_smallest_and_largest_loads_give_finite_answers(floor, size):
    structure, model = floor
    load = Load(pressure=size, patches=[Patch(x=2, y=2, size=1, force=size)] * 100)
    for readings in ({}, observe(structure, PRESSURE)[0]):
        found = Estimator(model, structure).estimate(grid(structure.deck), FIELDS, readings, load)
        assert np.isfinite([*found.fields.values()]).all()


@pytest.mark.parametrize("gradient", [10, 0, -6])
def test_an_unmeasured_gradient_is_unknown_and_not_zero(mill, gradient):
    structure, model = mill
    estimator, elements = Estimator(model, structure), FiniteElements(structure.deck, 0.5)
    points, rng, rows, results = np.array([[9, 1.25], [11, 1.25]]), np.random.default_rng(0), [], []
    for front in range(4, 28, 2):
        wheels = [
            Patch(x=front - behind, y=y, size=0.8, force=weight / 490e3 * 200e3)
            for behind, weight in LORRIES[2]
            for y in (1.3, 3.3)
            if 0 < front - behind < 18
        ]
        solution = elements.solve(Load(patches=wheels, temperature_difference=gradient))
        rows.append(simulate_readings(structure, solution, rng))
        estimate = estimator.estimate(points, ["girder_moment"], rows[-1])
        truth = -4.2e9 * (solution.derivative("xx", points) - solution.curvature)
        results.append([truth, *estimate.fields["girder_moment"]])
        assert "gradient was not measured" in estimate.warnings[0]
        assert (
            abs(estimate.temperature.difference - gradient)
            < 2 * estimate.temperature.difference_std
        )
    truth, value, std = np.transpose(results, (1, 2, 0))
    assert (abs(value - truth) < 1.96 * std).all()
    assert np.linalg.norm(std) < 4 * np.linalg.norm(value - truth)
    batch = Batch(estimator, as_instants(rows))
    together = batch.estimates(estimator.influence("girder_moment", points), 1)
    assert np.array(together) == pytest.approx(np.array([value[1], std[1]]), rel=2e-3, abs=100)


def test_gauges_that_can_tell_the_gradient_lose_nothing_with_dead_thermometers(deck):
    structure, model = deck
    estimator, points = Estimator(model, structure), grid(structure.deck)
    wheels = [{"x": 20, "y": y, "size": 0.8, "force": 9e4} for y in (2, 4)]
    for gradient in (0, 9):
        readings, truth = observe(structure, Load(patches=wheels, temperature_difference=gradient))
        errors = []
        for dead in ([], ["T1"], ["T1", "T2"]):
            kept = {name: value for name, value in readings.items() if name not in dead}
            estimate = estimator.estimate(points, ["moment_x"], kept)
            value, std = estimate.fields["moment_x"]
            errors.append(np.linalg.norm(value - truth["moment_x"]))
            assert np.mean(abs(value - truth["moment_x"]) < 1.96 * std) > 0.9
            assert estimate.temperature.difference == pytest.approx(gradient, abs=0.3)
            assert bool(estimate.warnings) == bool(dead)
        assert max(errors) < (3 if gradient else 1.1) * errors[0]


def test_shelter_a_stated_gradient_and_a_load_alone_add_no_doubt(mill):
    structure, model = mill
    sheltered, point = changed(structure, sheltered=True), np.array([[9, 4.0]])
    assert sheltered.fingerprint("field") == structure.fingerprint("field")
    level = Load(pressure=5e3, temperature_difference=0)
    readings = observe(structure, level)[0]

    def ask(of, *question):
        estimate = Estimator(model, of).estimate(point, ["deflection"], *question)
        return *np.ravel(estimate.fields["deflection"]), estimate.warnings

    assert ask(structure, {}, Load(pressure=5e3)) == ask(structure, {}, level)
    assert ask(structure, readings, level) == ask(sheltered, readings, Load(pressure=5e3))
    assert ask(sheltered, readings)[2] == ask(structure, readings, level)[2] == []
    sunny, truth = observe(structure, Load(pressure=5e3, temperature_difference=10))
    estimate = Estimator(model, structure).estimate(
        grid(structure.deck), ["moment_x"], sunny, Load(pressure=5e3)
    )
    value, std = estimate.fields["moment_x"]
    assert np.mean(abs(value - truth["moment_x"]) < 1.96 * std) > 0.9
    assert len(estimate.warnings) == 1


def test_a_dead_thermometer_does_not_turn_the_gauges_own_warming_into_load(deck):
    structure, model = deck
    learnt = {
        s.id: [
            SensorCalibration(
                structure.calibrations_of(s)[0],
                s.si_noise,
                0.02,
                warming=(-1) ** k * 5 * s.si_noise,
            )
        ]
        for k, s in enumerate(structure.gauges)
    }
    estimator, points = Estimator(replace(model, learnt=learnt), structure), grid(structure.deck)
    readings, truth = observe(structure, Load(temperature_difference=12))
    rows = [readings | dict.fromkeys(each, np.nan) for each in ([], ["T1"], ["T1", "T2"])]
    estimate = estimator.estimate(points, ["moment_x"], rows[1])
    value, std = estimate.fields["moment_x"]
    assert np.mean(abs(value - truth["moment_x"]) < 1.96 * std) > 0.9
    assert (estimate.suspects, "cannot be corrected" in estimate.warnings[0]) == ([], True)
    singly = [estimator.estimate(points[200:201], ["moment_x"], row, time=0) for row in rows]
    together = Batch(estimator, as_instants(rows)).estimates(
        estimator.influence("moment_x", points), 200
    )
    expected = np.hstack([each.fields["moment_x"] for each in singly])
    assert np.array(together) == pytest.approx(expected, rel=2e-3)


def test_moments_are_less_sure_where_the_modulus_follows_an_unmeasured_temperature(floor):
    structure, model = floor
    estimator = Estimator(model, changed(structure, sensors=structure.gauges))
    readings = observe(structure, PRESSURE)[0]
    value, std = estimator.estimate(np.array([[2.5, 2]]), FIELDS, readings).fields["moment_x"]
    assert std / value > np.hypot(estimator.force_error(0), 0.004 * 10)


@pytest.mark.parametrize("sheltered", [True, False])
def test_a_response_far_from_the_expected_one_warns(floor, sheltered):
    structure, drawn = floor
    structure = changed(structure, sensors=structure.gauges, sheltered=sheltered)
    loads = [Load(pressure=pressure) for pressure in (3e3, 6e3, 9e3)]
    rows = [observe(structure, load, seed)[0] for seed, load in enumerate(loads)]
    tests = as_instants(rows, loads)
    calibrated = calibrate(drawn, structure, History(tests[:0], tests), lambda *_: None)[0]

    def said(model, ratio):
        readings = {name: ratio * value for name, value in rows[-1].items()}
        estimate = Estimator(model, structure).estimate(
            np.array([[2, 2]]), FIELDS, readings, PRESSURE
        )
        return " ".join(each for each in estimate.warnings if "responds" in each)

    for model in (drawn, calibrated):
        assert re.search(r"2\.[23]\d times .* far softer", said(model, 2.3))
        assert "far stiffer" in said(model, 0.3)
        assert said(model, 0.95) == said(model, 1.05) == ""
    assert (said(drawn, 1.3), said(drawn, 0.7)) == ("", "")
    assert "its calibration" in said(calibrated, 1.3)


def test_a_peak_that_the_theory_cannot_answer_for_warns(deck):
    structure, model = deck
    estimator, readings = Estimator(model, structure), observe(structure, PRESSURE)[0]

    def said(point, quantity, load=None, **patch):
        load = (
            Load(patches=[{"x": 20, "y": 5, "size": 0.8, "force": 1e5} | patch]) if patch else load
        )
        given = {} if load else readings
        return " ".join(estimator.estimate(np.array(point), [quantity], given, load).warnings)

    assert "obtuse corner" in said([[2.8, 9.9]], "moment_x", PRESSURE)
    assert "very small patch" in said([[20, 5.1]], "moment_x", size=0.05)
    assert "50 kN of the patches overhangs" in said([[20, 5]], "deflection", y=0)
    assert "beside a support" in said([[13.5, 5]], "section_shear")
    assert not said([[0.1, 0.1]], "moment_x", PRESSURE)
    assert not said([[2.8, 9.9], [20, 5]], "moment_x", PRESSURE)
    assert not said([[20, 5]], "moment_x", size=0.8) + said([[20, 5]], "deflection", size=0.05)
    assert not said([[13.5, 5]], "section_shear", PRESSURE) + said([[18, 5]], "section_shear")


@pytest.mark.parametrize("gradient", [0, 10, -2])
def test_lorries_are_crossings_in_any_weather_and_noise_is_not(mill, gradient):
    structure, model = mill
    estimator, rng = Estimator(model, structure), np.random.default_rng(0)
    crossings, lines, times = Crossings(estimator), influence_lines(structure), np.arange(3000) / 10
    weather = observe(structure, Load(temperature_difference=gradient))[0]

    def found(table):
        rows = [dict(zip(weather, row, strict=True)) for row in np.add(table, [*weather.values()])]
        instants = as_instants(rows)
        parts = (instants[part] for part in np.array_split(np.arange(len(rows)), 2))
        return reduce(crossings.merge, (crossings.of(Batch(estimator, part)) for part in parts))

    lorries = random_lorries(295, 20, 2, rng)
    busy = lines.readings(times, lorries, rng)
    assert len(found(busy).start) == len(lorries)
    assert len(found(lines.readings(times, [], rng)).start) == 0
    miswired = found(busy * [1, 1, 3, 0.2, 1, 1, 1])
    assert all(miswired.doubts(k) for k in range(len(miswired.start)))
    assert len(miswired.start) == len(lorries) or miswired.coverage.misfits > 30


@pytest.mark.parametrize("thermal_std", [0.4, temperature.UNKNOWN_DIFFERENCE])
def test_conditioning_matches_the_textbook_formulas(thermal_std, monkeypatch):
    unknown = [each._replace(widening=1) for each in temperature.UNKNOWN_GRADIENT]
    monkeypatch.setattr(temperature, "UNKNOWN_GRADIENT", unknown)
    rng = np.random.default_rng(1)
    columns, thermal, readings = rng.normal(size=(4, 6)), rng.normal(size=4), rng.normal(size=4)
    private, noise, scales = rng.uniform(0, 0.3, 4), rng.uniform(0.1, 0.3, 4), np.array([0.5, 2])
    design, weights, means, squares = np.column_stack([thermal, columns]), [], [], []
    gradients = [(0.4, 1, 1)] if thermal_std == 0.4 else unknown
    for scale, (size, share, _) in product(scales, gradients):
        for factor, odds in zip(NOISE_FACTORS, NOISE_ODDS, strict=True):
            prior = np.diag([(size * factor) ** 2, *[scale**2] * 6])
            total = design @ prior @ design.T + np.diag(
                (scale * private) ** 2 + (factor * noise) ** 2
            )
            gain = prior @ design.T @ np.linalg.inv(total)
            misfit = readings @ np.linalg.solve(total, readings)
            weights.append(share * odds * np.exp(-misfit / 2) / np.linalg.det(total) ** 0.5)
            means.append(gain @ readings)
            squares.append(prior - gain @ design @ prior + np.outer(means[-1], means[-1]))
    mean, square = (np.average(each, axis=0, weights=weights) for each in (means, squares))
    update = GaussianUpdate(
        columns=columns,
        private=private,
        noise=noise,
        thermal=thermal,
        thermal_std=thermal_std,
        scales=scales,
        odds=np.ones(2),
    )
    posterior = Posterior.of(update, readings[:, None], np.zeros(1))
    assert posterior.mean(np.eye(7))[:, 0] == pytest.approx(mean, rel=1e-5, abs=1e-6)
    rows = np.random.default_rng(1).normal(size=(40, 7)) * [0, *[1] * 6]
    expected = np.einsum("ri,ij,rj->r", rows, square - np.outer(mean, mean), rows)
    for each in (posterior, posterior[np.zeros(len(rows), int)]):
        assert each.variance(rows, np.zeros(1)) == pytest.approx(expected, rel=1e-5)
