"""What is wrong with a deck's description is named."""

import asyncio
import json
import threading
import time

import numpy as np
import pytest
from pydantic import ValidationError

from app.access import documents
from models.mechanics.deck.locating import locate
from models.mechanics.deck.section import section_at
from models.structure import Structure
from tests.decks import beam, deck, plate_girder, twin
from tests.references import plate
from tests.servers import limit_of
from tests.streams import FACTORS

PAIR = [beam("A", 1.5), beam("B", 4.5)]
GAUGE = {"id": "E1", "quantity": "strain", "unit": "microstrain", "x": 10, "y": 1}
CHECK = {"capacity": 1e6, "permanent": 0, "factors": FACTORS}
SECTION = {"area": 0.38, "second_moment": 0.0286, "centroid": 0.475, "torsion_constant": 0.015}
SOFT = [{"line": 1, "y": 5, "size": 0.4, "vertical_stiffness": 2000}]
AASHTO = {"area": 0.509, "second_moment": 0.1085, "centroid": 0.628, "torsion_constant": 0.0137}
THERMOMETER = GAUGE | {"quantity": "temperature", "unit": "K"}


def on(*places):
    return [{"line": line, "y": y, "size": 0.4} for line, y in places]


def wavy(shift):
    return {"u": [k / 40 + shift / 100 for k in range(800)], "value": [1, 1.1] * 400}


def of(material="concrete", **fields):
    return [{"material": material} | fields]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"girders": [beam("A", 1, material="oak")]}, "girder A: 'oak' is not among the materials"),
        ({"girders": [beam("A", 1), beam("A", 4)]}, "two girders are called 'A'"),
        (
            {"girders": [beam("A", 2.9), beam("B", 3.2)]},
            "web of girder A and the web of girder B overlap",
        ),
        (
            {"girders": [plate_girder("A", 2.8), plate_girder("B", 3.2)]},
            "bottom flange of girder A and .* overlap",
        ),
        (
            {"girders": [beam("A", 1.5, inclination=45, depth=4), beam("B", 4.5, depth=4)]},
            "overlap",
        ),
        ({"girders": [beam("A", 0.1), beam("B", 4)]}, "web of girder A sticks out"),
        (
            {"girders": [beam("A", 1, depth=0.2), beam("B", 4)]},
            "web of girder A has no height left",
        ),
        ({"girders": [beam("A", 1, web=None)]}, "girder A needs the thickness of its web"),
        (
            {"girders": [plate_girder("A", 1, web=0.4), beam("B", 4)]},
            "top flange of girder A is narrower",
        ),
        ({"girders": [beam("A", 1, depth={"u": [5, 2], "value": [1, 2]})]}, "must ascend"),
        ({"girders": [beam("A", 1, depth={"u": [2, 5], "value": [1]})]}, "2 stations but 1 values"),
        (
            {"girders": [beam("A", 1, web=None, section=SECTION | {"second_moment": 286})]},
            "girder A: no I-section",
        ),
        (
            {"girders": [beam("A", 1, web=None, section=SECTION | {"torsion_constant": 0.2})]},
            "girder A: .* torsion",
        ),
        ({"girders": [beam("A", 3)]}, "from u = 0 to 20 can tip"),
        ({"bearings": on((0, 0.5), (0, 2), (1, 0.5), (1, 2))}, "can tip"),
        (
            {"spans": [9, 9], "joints": [1], "bearings": on((0, 1), (0, 5), (1, 1), (1, 5))},
            "from u = 9 to 18 can tip",
        ),
        ({"bearings": []}, "can tip"),
        (
            {"girders": PAIR, "bearings": on((0, 1.5), (0, 3), (1, 1.5))},
            "y = 3 on line 0 is under no girder",
        ),
        ({"bearings": on((0, 1), (0, 1.2))}, "y = 1 and 1.2 on line 0 overlap"),
        ({"bearings": on((2, 1))}, "numbered from 0 to 1"),
        (
            {"girders": [beam(k, y, depth=wavy(y)) for k, y in (("A", 1), ("B", 4))]},
            "the limit is 1000",
        ),
        (
            {"spans": [20] * 30, "width": 12, "girders": [beam(f"{y}", y) for y in range(1, 12)]},
            "spans × girders is 330; the limit is 300",
        ),
        ({"spans": [20] * 30, "width": 70}, "spans × width is 2100; the limit is 2000"),
        (
            {"girders": [beam("A", 1, depth={"u": [5000, 9000], "value": [1, 2]})]},
            "girder A: .* from u = 5000 to 9000, but the deck runs from 0 to 20",
        ),
        ({"slab": of(thickness={"y": [0, 600], "value": [0.2, 0.4]})[0]}, "the slab: .* y = 0 to"),
        (
            {"edge_beams": of(y=[0, 1], height={"u": [21, 25], "value": [0.2, 0.4]})},
            r"edge_beams\[0\]: a profile",
        ),
        ({"girders": [beam("A", 1, depth={"y": [0, 5], "value": [1, 2]})]}, "A is at one y"),
        ({"spans": [40, 40], "radius": 11}, "417°, so it laps itself"),
        (
            {"bearings": [*on((0, 1), (0, 5), (1, 1)), *SOFT]},
            "y = 5 on line 1 would sink 90.1 m .* N/m",
        ),
        ({"girders": PAIR, "slab": of(thickness=25)[0]}, "the slab is 25 m .* sizes are in m"),
        ({"girders": PAIR, "edge_beams": of(y=[0, 0.5], height=25)}, "edge beam .* is 25 m"),
        (
            {"girders": [plate_girder("A", 1, bottom_flange={"width": 0.5, "thickness": 30})]},
            "bottom flange of girder A is 30 m",
        ),
        (
            {"girders": [plate_girder("A", 1, bottom_flange={"width": 0.5, "thickness": 3})]},
            "depth of 1.4 .* the slab takes 0.25, .* bottom flange of girder A takes 3; sizes are",
        ),
        ({"girders": [beam("A", 1, web=14)]}, "web of girder A is 14 m wide"),
        ({"girders": PAIR, "cross_beams": of(u=[10], thickness=12)}, "u = 10 is over 8 m thick"),
        ({"joints": [1]}, "line 1 is not a pier"),
        ({"skew": [10, 20, 30]}, "a list of 2, not of 3"),
        ({"spans": [5], "skew": [40, -40]}, "support lines 0 and 1 cross"),
        ({"radius": 0}, "leave it out if straight"),
        ({"girders": PAIR, "bottom_slabs": of(between=["A", "C"], thickness=0.2)}, "no girder 'C'"),
        (
            {"girders": PAIR, "bottom_slabs": of(between=["A", "B"], thickness=1)},
            "the slab and the bottom slab between A and B overlap",
        ),
        (
            {"girders": PAIR, "cross_beams": of(u=[5, 5.2], thickness=0.3)},
            "u = 5 and .* u = 5.2 overlap",
        ),
        (
            {
                "girders": [
                    plate_girder("A", 2, inclination=40, depth=3),
                    plate_girder("B", 3.3, depth=3),
                ]
            },
            "the web of girder A and the web of girder B cross",
        ),
        (
            {"girders": [plate_girder("A", 0.4, inclination=-30, depth=2), plate_girder("B", 5)]},
            "bottom flange of girder A lies outside the slab's width",
        ),
        (
            {"girders": PAIR, "cross_beams": of(u=[10], thickness=25)},
            "u = 10 is thicker than its length of deck",
        ),
        (
            {
                "girders": PAIR,
                "slab": of(thickness={"y": [2, 3, 4], "value": [0.2, 1.5, 0.2]})[0],
                "cross_beams": of(u=[10], thickness=0.3),
            },
            "cross beam at u = 10 has no height left",
        ),
        ({"girders": PAIR, "cross_beams": of(u=[25], area=0.01)}, "u = 25 is beyond"),
        ({"cross_beams": of(u=[5], thickness=0.3)}, "needs two girders"),
        ({"edge_beams": of(y=[5.8, 6.3], height=0.2)}, "edge beam at y = 5.8 sticks out"),
    ],
)
def test_a_mistake_in_the_model_is_named(changes, message):
    with pytest.raises(ValidationError, match=message):
        Structure(model=deck(**changes))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"sensors": [GAUGE | {"y": 1.1, "z": 0.8}]}, "sensor E1: .* thin air: .* web of girder A"),
        (
            {"sensors": [GAUGE | {"z": 1.45}]},
            "thin air: .* bottom flange of girder A, .* z = 1.400",
        ),
        ({"sensors": [THERMOMETER | {"z": -25}]}, "sensor E1: z = -25 is above the deck"),
        (
            {"damage": {"zones": {"mid": {"x": [9, 12], "y": [2.5, 3.5], "girder": "A"}}}},
            "zone mid: its y misses girder A",
        ),
        ({"sensors": [GAUGE | {"depth": 0.9}]}, "sensor E1: .* give z"),
        ({"sensors": [GAUGE | {"x": 1, "gauge_length": 3}]}, "reaches over the deck's end"),
        ({"sensors": [GAUGE | {"quantity": "temperature", "unit": "K", "z": 2}]}, "below the deck"),
        (
            {"sensors": [GAUGE | {"quantity": "deflection", "unit": "mm", "across_bearing": True}]},
            r"on no bearing.* \(0.000, 1.000\)",
        ),
        (
            {"damage": {"zones": {"mid": {"x": [9, 12], "girder": "C"}}}},
            "zone mid: there is no girder 'C'",
        ),
        (
            {"checks": {"sag": CHECK | {"quantity": "girder_moment", "girder": "C"}}},
            "check sag: there is no girder",
        ),
        (
            {"checks": {"lift": CHECK | {"quantity": "bearing_reaction", "x": [5, 9]}}},
            "holds no support",
        ),
        (
            {"virtual_sensors": {"M": {"quantity": "girder_moment", "x": 9, "y": 2}}},
            "not on a girder",
        ),
        (
            {"model": plate(), "sensors": [GAUGE | {"x": 1, "z": 0.1}]},
            'z needs a model of kind "deck"',
        ),
        (
            {"model": plate(), "virtual_sensors": {"S": {"quantity": "stress_x", "x": 1, "y": 1}}},
            "stress_x needs",
        ),
        (
            {"model": plate(), "damage": {"zones": {"a": {"x": [1, 2], "girder": "A"}}}},
            "a girder needs",
        ),
    ],
)
def test_what_cannot_be_where_it_is_said_to_be_is_named(parts, message):
    with pytest.raises(ValidationError, match=message):
        Structure(**{"model": twin()} | parts)


def test_a_narrow_slab_stands_on_its_support_lines():
    assert Structure(model=deck(spans=[5], width=0.7)).deck.support_lines.all()


@pytest.mark.parametrize("z", [1.2, 1.2005])
def test_a_point_under_the_cross_beams_at_a_joint_is_on_the_one_beyond_it(z):
    model = deck(spans=[10, 10], joints=[1], girders=PAIR, cross_beams=of(u=[10], thickness=0.3))
    jointed = Structure(model=model).deck
    [index] = locate(jointed, np.array([[10, 3, z]])).part
    assert jointed.parts.every[index].extent == pytest.approx((10, 10.3))


def test_a_slab_that_tapers_only_across_has_no_steps():
    slab = of(thickness={"y": [0, 2, 4, 6], "value": [0.25, 0.7, 0.7, 0.25]})[0]
    assert not len(Structure(model=deck(slab=slab)).deck.parts.steps)


def test_the_largest_deck_is_read_quickly():
    girders = [plate_girder(f"G{k}", 1 + 2 * k) for k in range(30)]
    walls = of("steel", u=[*range(0, 301, 10)], thickness=0.012)
    model = deck(spans=[30] * 10, width=60, girders=girders, cross_beams=walls)
    sensors = [GAUGE | {"id": f"E{k}", "x": 0.3 * k, "y": 1 + 2 * (k % 30)} for k in range(1000)]
    checks = {f"c{k}": CHECK | {"quantity": "stress_x"} for k in range(100)}
    start = time.process_time()
    Structure(model=model, sensors=sensors, checks=checks)
    assert time.process_time() - start < 10  # It takes about 1 s.


@pytest.mark.parametrize(
    ("gauge", "longest", "part"),
    [
        ({"direction": "y"}, 0.45, "bottom flange of girder A"),
        ({"angle": 30}, 0.9, "bottom flange of girder A"),
        ({"y": 1.007, "z": 0.77, "angle": 90}, 1, "web of girder A"),
        ({"y": 1.007, "z": 0.77, "angle": -30}, 2, "web of girder A"),
        ({"y": 0.3, "direction": "y"}, 0.6, "the slab"),
        ({"x": 0, "y": 2, "z": 1.2, "angle": 90}, 0.4, "cross beam at u = 0"),
        ({"x": 0, "y": 1.507, "z": 0.8, "angle": 180}, 1, "cross beam at u = 0"),
        ({"x": 0, "y": 2, "z": 0.8}, 0.02, "cross beam at u = 0"),
        ({"x": 1, "angle": 180}, 2.6, "the deck's end"),
    ],
)
def test_a_gauge_is_as_long_as_its_part_allows_at_most(gauge, longest, part):
    Structure(model=twin(), sensors=[GAUGE | gauge | {"gauge_length": longest}])
    with pytest.raises(ValidationError, match=f"sensor E1: its gauge_length .*{part}"):
        Structure(model=twin(), sensors=[GAUGE | gauge | {"gauge_length": longest + 0.02}])


def test_a_gauge_follows_a_haunch_only_on_its_underside():
    model = twin(depth={"u": [0, 15], "value": [1.4, 2.9]})
    Structure(model=model, sensors=[GAUGE | {"gauge_length": 8}])
    with pytest.raises(ValidationError, match="out of the web of girder A"):
        Structure(model=model, sensors=[GAUGE | {"z": 2.2, "gauge_length": 8}])


def test_what_is_unusual_but_real_is_accepted():
    bearings = [b | {"transverse_stiffness": 2000} for b in on((0, 1), (0, 5), (1, 1), (1, 5))]
    slab = of(thickness={"u": [-10, 40], "value": [0.5, 0.9]})[0]
    model = deck(slab=slab, bearings=bearings, edge_beams=of(y=[0, 0.3], height=1.1))
    Structure(model=model, sensors=[THERMOMETER | {"y": 0.1, "z": -1}])


def precast(section, height, places=(1.5, 4.5)):
    own = {"web": None, "depth": 0.25 + height, "section": section}
    return deck(girders=[beam(name, y, **own) for name, y in zip("ABCDEF", places, strict=False)])


@pytest.mark.parametrize("second_moment", [0.0331, 0.0333, 0.0334])
def test_a_rectangle_may_be_given_by_rounded_properties(second_moment):
    section = {"area": 0.4, "centroid": 0.5, "torsion_constant": 0.016}
    given = Structure(model=precast(section | {"second_moment": second_moment}, 1)).deck
    drawn = Structure(model=deck(girders=[each | {"depth": 1.25} for each in PAIR])).deck
    rigidities = (section_at(each, np.array([10])).bending.sum() for each in (given, drawn))
    assert next(rigidities) == pytest.approx(next(rigidities), rel=0.003)


def test_precast_beams_may_lie_side_by_side():
    section = {"area": 0.355, "second_moment": 0.0358, "centroid": 0.357}
    Structure(model=precast(section | {"torsion_constant": 0.0047}, 0.96, np.arange(6) + 0.5))


@pytest.mark.parametrize("place", [{"y": 1.82}, {"y": 1.2}, {"y": 1.6015, "z": 0.9}])
def test_a_gauge_on_a_precast_beam_is_never_placed_by_guesswork(place):
    with pytest.raises(ValidationError, match=r"girder A is given by a section.* y = 1.5, with"):
        Structure(model=precast(AASHTO, 1.372), sensors=[GAUGE | place])


@pytest.mark.parametrize(
    ("place", "role"),
    [
        ({"y": 1.6}, "flange"),
        ({"y": 1.5, "z": 0.9}, "web"),
        ({"y": 1.82, "z": 0.25}, "slab"),
        ({"y": 3}, "slab"),
    ],
)
def test_a_gauge_whose_place_is_plain_may_be_at_a_precast_beam(place, role):
    structure = Structure(model=precast(AASHTO, 1.372), sensors=[GAUGE | place])
    [index] = locate(structure.deck, structure.sensors[0].point).part
    assert structure.deck.parts.every[index].role == role


def test_a_short_description_of_a_deck_is_validated_away_from_the_loop():
    threads = []

    async def app(*_):
        threads.append(threading.current_thread())

    async def receive():
        return {"type": "http.request", "body": json.dumps({"model": deck()}).encode()}

    limit = limit_of("PUT", "/v1/structures/any")
    asyncio.run(documents.answer(app, limit, {"type": "http", "method": "PUT"}, receive, None))
    [thread] = threads
    assert thread is not threading.current_thread()
