"""The mechanics of decks, against beam theory, statics, independent solids and the shared cases."""

import json
from dataclasses import replace

import numpy as np
import pytest

from models.description.checks import Check
from models.description.damage import Zone
from models.description.loads import Load, Patch
from models.description.sensors import Sensor
from models.errors import ModelError
from models.mechanics.deck.convergence import converged
from models.mechanics.deck.description import Deck
from models.mechanics.deck.statics import SolidDeck
from models.mechanics.dynamics import Instruments
from models.mechanics.parameters import stiffness_sizes
from models.mechanics.patches import load_before
from tests import decks
from tests.decks import CONCRETE, STEEL, beam, deck, plate_girder, twin
from tests.references import case, relative_error

FORCE = 1e5
EC, ES = CONCRETE["youngs_modulus"], STEEL["youngs_modulus"]


def solid(model, order=2, density=1):
    return SolidDeck.of(Deck(**model), density, order)


def wheel(x, y, force=FORCE):
    return Load(patches=(Patch(x=x, y=y, size=0.5, force=force),))


def seen(mechanics, state, quantity, *points):
    return mechanics.observe(quantity, np.array(points, float), state)[:, 0]


def gauge(**fields):
    return Sensor(id="E", **{"quantity": "strain", "unit": "m/m"} | fields)


@pytest.fixture(scope="module")
def composite():
    return solid(twin())


@pytest.fixture(scope="module")
def awkward():
    """Curved, haunched and of two skews, with unlike girders and a joint."""
    haunch = {"u": [8, 14, 20], "value": [1.0, 1.6, 1.0]}
    girders = [plate_girder("A", 1.2, depth=haunch), beam("B", 4.8, depth=haunch, inclination=-10)]
    walls = [{"u": [0, 14, 30, 40], "thickness": 0.3, "material": "concrete"}]
    model = deck(spans=[14, 16, 10], skew=[25, 10, -15, 0], radius=120, overhang=0.4, joints=[2])
    return solid(model | {"girders": girders, "cross_beams": walls})


def test_a_composite_span_bends_as_beam_theory_says(composite):
    axis, rigidity = decks.bending(decks.TWIN)
    state, line = composite.respond([Load(pressure=1e3)]), 4e3
    moment = line * (30**2 / 8 - 0.3**2 / 2)
    shear = line * 30**2 / 8 / (ES / 2.6 * 2 * 0.014 * 1.275)
    [sag] = seen(composite, state, "deflection", (15, 1))
    assert sag == pytest.approx(5 * line * 30**4 / 384 / rigidity + shear, rel=0.015)
    levels = np.array([0.6, 1.0, 1.4])
    points, strains = [(15, 1, z) for z in levels], moment * (levels - axis) / rigidity
    assert seen(composite, state, "strain_x", *points) == pytest.approx(strains, rel=0.015)
    assert seen(composite, state, "stress_x", *points) == pytest.approx(ES * strains, rel=0.015)
    [top] = seen(composite, state, "stress_x", (15, 2, 0))
    assert top == pytest.approx(-EC * moment * axis / rigidity, rel=0.03)
    girders = seen(composite, state, "girder_moment", (15, 1), (15, 3))
    assert girders == pytest.approx(moment / 2, rel=0.01)
    assert seen(composite, state, "girder_shear", (6, 1)) == pytest.approx(line * 9 / 2, rel=0.005)
    feet = seen(composite, state, "bearing_movement_x", (0, 1), (30, 1))
    turn = line * 30**3 / 24 / rigidity
    assert feet[1] - feet[0] == pytest.approx(2 * turn * (1.4 - axis), rel=0.03)


def test_a_slab_across_girders_has_the_moments_of_a_strip():
    """Less the little that it carries along the span."""
    fine = solid(deck(width=6, overhang=0.3, girders=[beam("A", 1.5), beam("B", 4.5)]), 3)
    state = fine.respond([Load(pressure=1e3)])
    assert seen(fine, state, "moment_y", (10, 0.9)) == pytest.approx(-1e3 * 0.9**2 / 2, rel=0.1)
    assert seen(fine, state, "shear_y", (10, 0.9), (10, 2.3)) == pytest.approx([-900, 700], rel=0.1)


def test_a_rosette_on_a_web_reads_its_shear(composite):
    axis, rigidity = decks.bending(decks.TWIN)
    state = composite.respond([Load(pressure=1e3)])
    first = ES * (0.45 * 0.03 * (1.385 - axis) + 0.014 * 0.57 * (1.085 - axis))
    expected = 4e3 * 9 / 2 * first / (rigidity / 2) / 0.014
    place = {"x": 6, "y": 1, "z": 0.8}
    down, up = composite.read([gauge(**place, angle=a) for a in (45, -45)], state)[:, 0]
    assert (down - up) * ES / 2.6 == pytest.approx(expected, rel=0.03)
    assert seen(composite, state, "stress_xz", (6, 1, 0.8)) == pytest.approx(expected, rel=0.03)


def check(quantity, **fields):
    factors = {"permanent": 1, "variable": 1, "resistance": 1}
    return Check(quantity=quantity, capacity=30e6, permanent=0, factors=factors, **fields)


@pytest.mark.parametrize("quantity", ["stress_xz", "stress_xy", "section_torque"])
def test_one_capacity_for_a_shear_stress_or_a_torque_holds_both_ways(quantity):
    assert check(quantity).capacities.tolist() == [-30e6, 30e6]
    assert check("stress_x").capacities.tolist() == [30e6]


@pytest.mark.parametrize("part", [{"girder": "A"}, {}, {"y": (0, 2), "z": 0.6}])
def test_a_check_of_web_shear_finds_that_of_beam_theory(composite, part):
    axis, rigidity = decks.bending(decks.TWIN)
    first = ES * (0.45 * 0.03 * (1.385 - axis) + 0.014 * (1.37 - axis) ** 2 / 2)
    expected = -4e3 * 12 / 2 * first / (rigidity / 2) / 0.014
    points = composite.deck.checked(check("stress_xz", x=(20, 27), **part))
    values = seen(composite, composite.respond([Load(pressure=1e3)]), "stress_xz", *points)
    assert values.min() == pytest.approx(expected, rel=0.04)
    assert composite.deck.survey("stress_xz")[:, 2] == pytest.approx(axis, abs=0.025)
    assert "about zero" in composite.deck.peak_caveats("stress_xz", np.array([6, 1]), None)[0]


def test_a_level_follows_an_inclined_web_and_keeps_to_a_haunch(awkward):
    bridge = awkward.deck
    _, y, _ = bridge.checked(check("stress_xz", girder="B", z=0.7)).T
    assert y == pytest.approx(4.8 - 0.45 * np.tan(np.radians(10)))
    for points in (
        bridge.checked(check("stress_x", girder="A", z=1.3)),
        bridge.grid(["stress_x"], 81, 2, 1.3)[:, 0],
    ):
        assert abs(bridge.u_of(points) - 14).max() == pytest.approx(3, abs=0.5)
    with pytest.raises(ModelError, match="thin air"):
        bridge.checked(check("stress_x", girder="A", z=1.7))
    with pytest.raises(ModelError, match="no web"):
        bridge.checked(check("stress_xz", y=(2, 3)))


def test_a_slabs_shear_stress_is_looked_at_halfway_through():
    slab = Deck(**deck(slab={"thickness": 0.4, "material": "concrete"}))
    for points in (slab.survey("stress_xz"), slab.checked(check("stress_xz"))):
        assert points[:, 2] == pytest.approx(0.2)


def test_both_sides_of_a_joint_are_watched_for_movement(awkward):
    bridge, state = awkward.deck, awkward.respond([wheel(21, 2)])
    points = bridge.checked(check("bearing_movement_x", x=(27, 32)))
    sides = bridge.u_of(points) < 30 - 1e-3
    assert sides.sum() == (~sides).sum() == 2
    near = seen(awkward, state, "bearing_movement_x", *points[sides] - [0.02, 0])
    assert abs(near).min() > 0
    assert seen(awkward, state, "bearing_movement_x", *points[sides]) == pytest.approx(near)


@pytest.mark.parametrize("order", [2, 3])
def test_at_a_support_the_girders_shear_is_that_just_clear_of_it(order):
    walls = [{"u": [0, 15, 30], "thickness": 0.4, "material": "concrete"}]
    own = solid(twin() | {"spans": [15, 15], "cross_beams": walls}, order)
    state, u = own.respond([Load(pressure=1e3)]), np.array([0, 14.998, 15, 30])
    whole = seen(own, state, "section_shear", *own.deck.to_xy(u, np.array([2])))
    parts = seen(own, state, "girder_shear", *own.deck.to_xy(u, np.array([1, 3])))
    assert parts == pytest.approx(whole.repeat(2) / 2, abs=2e3 * 0.3)
    points = own.deck.checked(check("girder_shear", girder="A"))
    worst = abs(seen(own, state, "girder_shear", *points)).max()
    assert worst == pytest.approx(whole[2] / 2, rel=0.03)
    state = own.respond([wheel(7, 0.5)])
    at, clear = seen(own, state, "section_torque", (0, 2), (3, 2))
    assert at == pytest.approx(clear, rel=0.02)


def test_a_shear_warns_wherever_its_cut_was_moved():
    """The cross beam is far thicker than the bearings are long."""
    walls = [{"u": [15], "thickness": 2, "material": "concrete"}]
    own = solid(twin() | {"spans": [15, 15], "cross_beams": walls}, 2)
    points = np.array([[7, 1], [14.1, 1], [14.5, 1], [15.9, 1], [22, 1]])
    shears = seen(own, own.respond([Load(pressure=1e3)]), "girder_shear", *points)
    assert shears[1] == shears[2]
    warned = [bool(own.peak_caveats("girder_shear", point, None)) for point in points]
    assert warned == [False, True, True, True, False]


@pytest.mark.parametrize("length", [0.1, 0.5])
def test_a_short_zone_has_elements_of_its_own(composite, length):
    zone = composite.deck.narrowed(Zone(x=(4.1, 4.1 + length), girder="A"))
    mesh = composite.deck.dynamics(Instruments([], zones=[zone]))
    x = mesh.places[mesh.inside(zone), 0]
    assert (x.min() + x.max()) / 2 == pytest.approx(4.1 + length / 2)


def test_a_long_gauge_reads_the_mean_over_its_length(composite):
    state = composite.respond([Load(pressure=1e3)])
    short, long = composite.read([gauge(x=15, y=1), gauge(x=15, y=1, gauge_length=20)], state)[:, 0]
    assert long / short == pytest.approx(1 - (20 / 30) ** 2 / 3, rel=0.01)


def test_a_girder_that_is_not_composite_bends_beside_the_slab():
    loose = solid(twin(composite=False))
    rigidity = decks.bending(decks.TWIN[:1])[1] + decks.bending(decks.TWIN[1:])[1]
    [sag] = seen(loose, loose.respond([Load(pressure=1e3)]), "deflection", (15, 1))
    assert sag == pytest.approx(5 * 4e3 * 30**4 / 384 / rigidity, rel=0.025)


def test_a_beam_given_by_its_properties_acts_as_that_beam():
    """Its real section is a stack of four rectangles, which no I-section matches exactly."""
    layers = [(0.25, 0.4, 0.4), (0.4, 0.95, 0.16), (0.95, 1.1, 0.45), (1.1, 1.25, 0.75)]
    layers = [(*each, CONCRETE) for each in layers]
    axis, rigidity = decks.bending(layers)
    area = sum((bottom - top) * width for top, bottom, width, _ in layers)
    section = {"area": area, "second_moment": rigidity / EC, "centroid": 1.25 - axis}
    own = {"web": None, "depth": 1.25, "section": section | {"torsion_constant": 0.0035}}
    girders = [beam(name, y, **own) for name, y in (("A", 0.75), ("B", 2.25))]
    precast = solid(deck(spans=[28], width=3, overhang=0.3, girders=girders))
    axis, rigidity = decks.bending([(0, 0.25, 1.5, CONCRETE), *layers])
    state = precast.respond([Load(pressure=1e3)])
    strain = 1.5e3 * 28**2 / 8 * (1.25 - axis) / rigidity
    assert seen(precast, state, "strain_x", (14, 0.75)) == pytest.approx(strain, rel=0.015)


def test_a_slab_with_no_bearings_given_stands_on_whole_lines():
    slab = solid(deck(spans=[10, 10], width=2, slab={"thickness": 0.4, "material": "concrete"}))
    state = slab.respond([Load(pressure=1e3)])
    reactions = seen(slab, state, "reaction", (0, 1), (10, 1), (20, 1))
    assert reactions == pytest.approx(2e4 * np.array([3, 10, 3]) / 8, rel=0.005)
    assert seen(slab, state, "moment_x", (4, 1)) == pytest.approx(7e3, rel=0.03)


def test_sections_balance_the_load_on_a_skew_span():
    skewed = solid(twin() | {"skew": 35}, 3)
    [[x, _]] = skewed.deck.to_xy(np.array([12.0]), np.array([3.2]))
    state = skewed.respond([wheel(x, 3.2)])
    points = skewed.deck.to_xy(np.array([6.0, 21]), np.array([2.0]))
    moments = seen(skewed, state, "section_moment", *points)
    assert moments == pytest.approx(FORCE * np.array([0.6 * 6, 0.4 * 9]), rel=0.002)
    reactions = seen(skewed, state, "bearing_reaction", *skewed.deck.survey("bearing_reaction"))
    torque = reactions[:2] @ [-1, 1]
    assert seen(skewed, state, "section_torque", points[0]) == pytest.approx(torque, rel=0.01)


def test_an_awkward_deck_is_in_equilibrium_and_its_joint_holds_nothing(awkward):
    bridge, load = awkward.deck, wheel(21, 2)
    forces = awkward.forces(load)[:, None]
    state, bearings = awkward.solve(forces), bridge.survey("bearing_reaction")
    reactions = seen(awkward, state, "bearing_reaction", *bearings)
    assert reactions.sum() == pytest.approx(FORCE, rel=1e-6)
    centre = reactions @ bridge.on_ground(bearings) / FORCE
    assert centre == pytest.approx(bridge.on_ground(np.array([21.0, 2])), abs=0.005)
    sags = seen(awkward, state, "deflection", (21, 2), (35, 2))
    assert abs(sags[1]) < 1e-4 * sags[0]
    points = bridge.to_xy(np.array([5.0, 17, 26]), np.array([3.0]))
    shears = seen(awkward, state, "section_shear", *points)
    shears += awkward.direct("section_shear", points, forces)[:, 0] - load_before(
        bridge, load, points
    )
    girders = bridge.to_xy(np.array([5.0, 17, 26]), np.array([1.2, 4.8]))
    for kind, whole in (
        ("shear", shears),
        ("moment", seen(awkward, state, "section_moment", *points)),
    ):
        parts = seen(awkward, state, f"girder_{kind}", *girders).reshape(3, 2)
        assert parts.sum(axis=1) == pytest.approx(whole, rel=0.01)


def test_a_pressure_loads_the_whole_plan(awkward):
    state, middle = awkward.respond([Load(pressure=1e3)]), awkward.deck.ends_at(3)
    [total] = seen(awkward, state, "total_load", (5, 3))
    assert total == pytest.approx(6e3 * (middle[1] - middle[0]), rel=0.003)


def test_slopes_by_the_parameters_are_those_of_differences(awkward):
    gauges = [
        gauge(x=22, y=1.2),
        gauge(x=8, y=4.8, z=0.3),
        gauge(x=21, y=3, quantity="deflection", unit="m"),
    ]
    load = wheel(21, 2).model_copy(update={"temperature_difference": 3})
    state, adjoints = awkward.respond([load]), awkward.solve(awkward.adjoint_forces(gauges))
    slopes = adjoints.T @ awkward.stiffness_forces(state[:, 0])
    step = 1e-4 * np.random.default_rng(0).uniform(0.5, 1, slopes.shape[1])
    built = awkward.as_built(np.append(step, 0 * awkward.springs.slopes[0]), 1)
    changes = built.read(gauges, built.respond([load])) - awkward.read(gauges, state)
    assert changes[:, 0] == pytest.approx(slopes @ step, rel=0.002)


def test_bearings_that_stick_do_about_what_their_slopes_say(composite):
    """Although the deck slides freely as drawn, and the load is near one end."""
    state, zeros = composite.respond([wheel(6, 1)]), 0 * stiffness_sizes(composite.deck)
    slopes = composite.solve(next(composite.spring_forces(state)))
    built = composite.as_built(np.append(zeros, np.eye(composite.springs.slopes.shape[1])[0]), 1)
    change = built.respond([wheel(6, 1)]) - state
    for quantity, points in [("strain_x", [(15, 1)]), ("bearing_movement_x", [(0, 1), (30, 1)])]:
        actual, said = (seen(composite, each, quantity, *points) for each in (change, slopes))
        assert relative_error(said, actual) < 0.5


def test_a_settling_end_turns_a_simple_span_without_straining_it(composite):
    sinking = composite.settlement(1)[:, :1]
    assert seen(composite, sinking, "deflection", (15, 2), (30, 1)) == pytest.approx(
        [0.5, 1], rel=1e-3
    )
    assert abs(seen(composite, sinking, "strain_x", (15, 1))) < 1e-7


def test_the_lowest_mode_is_a_beams_and_a_girders_zone_holds_no_slab(composite):
    mesh = replace(composite.deck.dynamics(Instruments([])), count=1)
    mass = sum((b - t) * w * material["density"] for t, b, w, material in decks.TWIN)
    expected = (np.pi / 30) ** 2 * (decks.bending(decks.TWIN)[1] / mass) ** 0.5
    assert mesh.upright_vectors()[0] == pytest.approx(expected, rel=0.025)
    inside = mesh.inside(composite.deck.narrowed(Zone(x=(12, 18), girder="A")))
    assert abs(mesh.places[inside, 1] - 1).max() < 0.225
    assert 0 < len(inside) < len(mesh.inside(Zone(x=(12, 18), y=(0.775, 1.225))))


def test_the_mesh_of_a_stepped_girder_converges_and_its_corner_is_doubted():
    depth = {"u": [10, 10], "value": [1.0, 1.5]}
    stepped = Deck(**deck(girders=[beam("A", 1.5, depth=depth), beam("B", 4.5, depth=depth)]))
    fine = converged(stepped, lambda *_: None).fine
    state = fine.respond([Load(pressure=1e3)])
    for x, bottom in ((6, 1.0), (14, 1.5)):
        axis, rigidity = decks.bending([(0, 0.25, 3, CONCRETE), (0.25, bottom, 0.4, CONCRETE)])
        expected = 3e3 * 6 * 14 / 2 * (bottom - axis) / rigidity
        assert seen(fine, state, "strain_x", (x, 1.5)) == pytest.approx(expected, rel=0.03)
        assert not stepped.peak_caveats("strain_x", np.array([x, 1.5]), None)
    assert "at a step" in stepped.peak_caveats("strain_x", np.array([9.8, 1.5]), None)[0]


def test_jointed_t_beams_agree_with_an_independent_solid():
    model, _, truth, soffits = decks.jointed_t_beams(size=1.2, spans=(9, 11))
    own, patches = solid(model), [{"x": 16, "y": 3, "size": 0.8, "force": FORCE}]
    places = np.array([(u, y, z) for u in (4, 11.5, 13, 16.5, 18) for y, z in soffits])
    state, exact = (
        own.respond([Load(patches=patches)]),
        truth.solve(truth.forces([patches]).toarray()),
    )
    seats = [(truth.lines[line], y, z) for line, y, z, *_ in truth.bearings]
    for quantity, at, rows, limit in [
        ("deflection", places, truth.deflections(places), 0.03),
        ("strain_x", places, truth.strains(places), 0.04),
        ("bearing_reaction", seats, truth.reactions(), 0.03),
    ]:
        values = own.observe(quantity, truth.as_asked(at), state)
        assert relative_error(values, rows @ exact) < limit
    angular = replace(own.deck.dynamics(Instruments([])), count=3).upright_vectors()[0]
    assert angular / (2 * np.pi) == pytest.approx(truth.frequencies(), rel=0.03)


@pytest.mark.parametrize("name", ["composite", "box", "columns"])
def test_the_shared_decks_under_known_loads(cases, name):
    own = solid(case(f"decks/{name}")["model"], 3)
    known = json.loads((cases / "decks" / name / "known-loads.json").read_text())
    states = own.respond([Load(patches=each["patches"]) for each in known["cases"]])
    for quantity, limit in {"deflection": 0.03, "strain_x": 0.04, "bearing_reaction": 0.03}.items():
        values = own.observe(quantity, np.array(known["points"][quantity]), states)
        truth = [each["drawn"][quantity] for each in known["cases"]]
        assert relative_error(values.T, truth, axis=1).max() < limit
