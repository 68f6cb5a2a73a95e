"""A deck through the running service, its command line and its page."""

import csv
import io
import json
import re
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from app.cli.local import local_service
from app.command import commands
from models.description.loads import Load, Patch
from models.mechanics.deck.statics import SolidDeck
from models.structure import Structure
from models.times import SECOND, now, to_text
from tests import decks
from tests.browsing import browser, chromium
from tests.conftest import Bridge, require
from tests.servers import eventually
from tests.streams import FACTORS

STRAIN = {"quantity": "strain", "unit": "microstrain", "noise": 0.3}
SLIDE = {"quantity": "deflection", "unit": "mm", "direction": "x", "across_bearing": True}
DESCRIPTION = {
    "model": decks.twin(),
    "load": {"kind": "traffic", "lanes": [2]},
    "sensors": [
        *({"id": f"E{x}-{y}", "x": x, "y": y} | STRAIN for x in (6, 12, 18, 24) for y in (1, 3)),
        {"id": "web", "x": 3, "y": 1, "z": 0.8, "angle": 45} | STRAIN,
        {"id": "slide", "x": 30, "y": 1} | SLIDE,
        *decks.THERMOMETERS,
    ],
    "virtual_sensors": {
        "weld": {"quantity": "stress_x", "x": 15, "y": 1, "z": 1.37, "fatigue": {"strength": 80e6}}
    },
    "checks": {
        name: check | {"factors": FACTORS}
        for name, check in {
            "flange": {"quantity": "stress_x", "girder": "A", "capacity": 355e6, "permanent": 1e8},
            "bearings": {"quantity": "bearing_reaction", "capacity": 1e6, "permanent": 2e5},
        }.items()
    },
    "limits": {"overstress": {"sensor": "weld", "warning": 30e6}},
}
AXLE = 3e5


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    with local_service(tmp_path_factory.mktemp("deck")) as service:
        bridge = Bridge(service, DESCRIPTION)
        bridge.train()
        yield bridge


@pytest.fixture(scope="module")
def crossing(bridge):
    """One axle at 10 m/s, from a finer mesh than the service's. Gives the time at midspan."""
    structure, start = Structure(**DESCRIPTION), now() // SECOND * SECOND - 60 * SECOND
    truth, gauges = SolidDeck.of(structure.deck, 1.4, 3), structure.gauges
    loads = [
        Load(patches=[Patch(x=x, y=y, size=0.6, force=AXLE / 2) for y in (1, 3) if 0 < x < 30])
        for x in range(-20, 50)
    ]
    table = truth.read(gauges, truth.respond(loads)).T / [each.gain for each in gauges]
    rows = [
        {
            "time": to_text(start + k * SECOND // 10),
            "values": {s.id: value for s, value in zip(gauges, row, strict=True)}
            | decks.read([15] * 5),
        }
        for k, row in enumerate(table.tolist())
    ]
    bridge.call("POST", "/readings", json=rows)
    return rows[35]["time"]


def ask(bridge, quantity, *points, **question):
    answer = bridge.call(
        "POST", "/field", json={"points": points, "quantities": [quantity]} | question
    )
    return answer["fields"][quantity] | {"warnings": answer["warnings"]}


@pytest.mark.parametrize("degrees", decks.PROFILES)
def test_a_temperature_profile_bends_a_composite_span_as_the_closed_form_says(bridge, degrees):
    question = {"load": {}, "readings": decks.read(degrees)}
    for quantity, (points, expected) in decks.warmed(degrees).items():
        found = ask(bridge, quantity, *points, **question)["value"]
        assert found == pytest.approx(expected, abs=0.03 * abs(expected).max())
    ends = ask(bridge, "bearing_movement_x", [0, 1], [30, 1], **question)["value"]
    strain, curvature = decks.expansion(degrees)
    parts = 30 * np.array([strain, curvature * (1.4 - decks.bending(decks.TWIN)[0])])
    assert ends[1] - ends[0] == pytest.approx(parts.sum(), abs=0.03 * abs(parts).max())


def test_an_axle_that_nobody_weighed_is_followed_through_its_crossing(bridge, crossing):
    moment, (axis, rigidity) = AXLE * 30 / 4, decks.bending(decks.TWIN)
    found = ask(bridge, "section_moment", [15, 2], time=crossing)
    assert abs(found["value"][0] - moment) < 2 * found["std"][0] < 0.5 * moment
    stress = 205e9 * moment * (1.4 - axis) / rigidity
    period = {"start": "2020-01-01T00:00:00Z"}
    checks = bridge.call("GET", "/utilisation", params=period)["checks"]
    assert checks["flange"]["measured"]["value"] == pytest.approx(stress, rel=0.15)
    assert checks["bearings"]["measured"]["x"] in (0, 30)
    cycles = bridge.call("GET", "/fatigue", params={"sensor": "weld"})["cycles"]
    assert max(each["range"] for each in cycles) == pytest.approx(stress, rel=0.15)
    [lorry] = bridge.call("GET", "/crossings")["crossings"]
    assert lorry["total_load"]["value"] == pytest.approx(AXLE, rel=0.25)
    eventually(lambda: any("weld" in each["message"] for each in bridge.call("GET", "/alarms")))
    effects = bridge.call("GET", "/report", params={"month": crossing[:7]})["effects"]
    assert effects["fields"]["bearing_reaction"]["max"]["unit"] == "N"


def test_a_bearing_that_would_lift_is_named(bridge):
    def under(force):
        load = {"patches": [{"x": 1, "y": 0.2, "size": 0.3, "force": force}]}
        return ask(bridge, "bearing_reaction", [0, 3], load=load)

    light, heavy = under(1e5), under(1e6)
    assert light["value"][0] < -2e4
    assert not any("uplift" in each for each in light["warnings"])
    [warning] = [each for each in heavy["warnings"] if "uplift" in each]
    weight = 9.81 * 30.6 / 4 * sum((b - t) * w * m["density"] for t, b, w, m in decks.TWIN)
    assert float(re.search(r"weight there is (\d+)", warning)[1]) == pytest.approx(
        weight / 1e3, rel=0.02
    )


def test_questions_that_a_deck_cannot_answer_say_why(bridge):
    def why(**question):
        return bridge.refusal("POST", "/field", json={"load": {"pressure": 1}} | question)[1]

    assert "thin air" in bridge.refusal("GET", "/field?pressure=1&z=3")[1]
    assert "thin air" in why(points=[[9, 2, 0.8]], quantities=["strain_x"])
    assert "give z" in why(points=[[9, 1]], quantities=["strain_x"], depth=0.5)
    assert "the nearest is at (30.000, 3.000)" in why(
        points=[[29, 3]], quantities=["bearing_reaction"]
    )
    wrong = DESCRIPTION | {"model": decks.twin(depth={"u": [1], "value": [-1]})}
    assert "model.girders.0.depth.value.0" in bridge.refusal("PUT", json=wrong)[1].replace(
        "[", "."
    ).replace("]", "")


@pytest.mark.parametrize("quantity", ["moment_y", "girder_moment", "stress_x", "bearing_reaction"])
def test_fields_come_as_tables_and_pictures(bridge, quantity):
    query, http = {"quantities": quantity, "pressure": 1e3}, bridge.service.http
    rows = [*csv.DictReader(io.StringIO(http.get(f"{bridge.path}/field.csv", params=query).text))]
    assert ({float(row["y"]) for row in rows} == {1, 3}) == (quantity != "moment_y")
    assert http.get(f"{bridge.path}/field.png", params=query).content.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("query", "across"),
    [
        ({"quantities": "stress_xz"}, {1, 3}),
        ({"quantities": "stress_x", "z": 0.7}, {1, 3}),
        ({"quantities": "stress_x", "z": 0.1, "ny": 3}, {0, 2, 4}),
        ({"quantities": "reaction"}, {2}),
        ({"quantities": "stress_x,bearing_reaction"}, {1, 3}),
    ],
)
def test_a_grid_keeps_to_where_its_quantities_exist(bridge, query, across):
    query, http = query | {"pressure": 1e3}, bridge.service.http
    rows = [*csv.DictReader(io.StringIO(http.get(f"{bridge.path}/field.csv", params=query).text))]
    counts = Counter(round(float(row["y"]), 6) for row in rows)  # A cross beam adds a few.
    assert {y for y, count in counts.items() if count > max(counts.values()) / 2} == across
    assert http.get(f"{bridge.path}/field.png", params=query).content.startswith(b"\x89PNG")


def test_the_command_line_takes_points_with_and_without_z(bridge):
    words = [
        "field",
        bridge.id,
        "--at",
        "15,1",
        "--at",
        "15,1,0",
        "-q",
        "strain_x",
        "--pressure",
        "1e3",
    ]
    words += ["--url", bridge.service.url, "--key", bridge.service.key]
    below, above = json.loads(CliRunner().invoke(commands, [*words, "--format", "json"]).stdout)[
        "fields"
    ]["strain_x"]["value"]
    assert below > 0 > above
    table = CliRunner().invoke(commands, [*words, "--format", "csv"]).stdout.splitlines()
    assert [row.split(",")[2] for row in table] == ["z", "", "0.0"]


def test_placement_proposes_sensors_that_the_deck_accepts(bridge):
    job = bridge.service.train(bridge.id, "placement", options={"budget": {"strain": 6}})
    sensors = job["result"]["sensors"]
    assert len(Structure(model=decks.twin(), sensors=sensors).gauges) == 6
    assert job["result"]["curve"][-1]["error"] < job["result"]["curve"][0]["error"]


def test_placement_aims_at_bearings_and_refuses_at_once_what_it_cannot_use(bridge):
    options = {"budget": {"strain": 4}, "quantities": ["bearing_reaction"]}
    curve = bridge.service.train(bridge.id, "placement", options=options)["result"]["curve"]
    assert curve[-1]["error"] < curve[0]["error"]
    job = {"task": "placement", "options": options | {"quantities": ["reaction"]}}
    assert "is not a field" in bridge.refusal("POST", "/jobs", json=job)[1]


def test_the_page_draws_the_plan_the_section_and_the_bearings(bridge, crossing):
    require(chromium(), "Chromium")
    service = bridge.service
    curved = Bridge(
        service, {"model": decks.twin() | {"radius": 60, "bearings": None} | {"spans": [15, 15]}}
    )
    with browser() as page:
        page.goto(f"{service.url}/#/bridge/{bridge.id}?key={service.key}")
        expect(page.locator(".history .figure")).to_have_text(
            re.compile(r"± .* kN·m$"), timeout=60_000
        )
        expect(page.locator(".section .part")).to_have_count(7)
        expect(page.locator(".section .sensor")).to_have_count(len(decks.LEVELS))
        page.get_by_label("Quantity").select_option("bearing_reaction")
        expect(page.locator(".plan .bearing")).to_have_count(4)
        expect(page.locator(".history h2")).to_have_text(re.compile(r"Bearing reaction.* x 3?0\.0"))
        for quantity, name in (("stress_xz", "Shear stress"), ("section_torque", "Torque")):
            page.get_by_label("Quantity").select_option(quantity)
            expect(page.locator(".history h2")).to_contain_text(name)
            expect(page.locator(".plan image[href]")).to_have_count(1)
        expect(page.get_by_role("alert")).to_have_count(0)
        page.goto(f"{service.url}/#/bridge/{curved.id}?key={service.key}")
        expect(page.get_by_text("There is no field model yet")).to_be_visible()
        box = page.locator(".plan .deck").bounding_box()
        turn = 15.3 / 60
        assert box["width"] / box["height"] == pytest.approx(
            124 * np.sin(turn) / (62 - 58 * np.cos(turn)), rel=0.03
        )
