"""Fibre-optic lines: their description, their scans, and the fields from them."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from models.description.loads import Load
from models.mechanics.deck.statics import SolidDeck
from models.structure import Structure
from models.times import SECOND, now, to_text
from tests import decks
from tests.browsing import browser, chromium
from tests.conftest import Bridge, require
from tests.servers import eventually

POINTS, AXLE = 5000, 3e5
RUNS = [
    {"points": [101, 2401], "start": [3.5, 1], "end": [26.5, 1]},
    {"points": [2601, 4901], "start": [26.5, 3], "end": [3.5, 3]},
]
AXIS, RIGIDITY = decks.bending(decks.TWIN)
START = now() // SECOND * SECOND - 600 * SECOND


def fibre(runs=RUNS, points=POINTS, **changes):
    sensor = {"id": "F", "quantity": "strain", "unit": "microstrain", "noise": 10}
    return sensor | {"fibre": {"points": points, "runs": runs}} | changes


def described(*sensors, **changes):
    load = {"kind": "traffic", "lanes": [2]}
    own = {"model": decks.twin(), "load": load, "sheltered": True}
    return own | {"sensors": sensors or [fibre()]} | changes


def moment(x, at):
    return AXLE * np.minimum(x * (30 - at), at * (30 - x)) / 30


def scan(at, seed=0):
    """Under one axle, by beam theory. The leads read nonsense."""
    rng, strains = np.random.default_rng(seed), np.full(POINTS, 4000.0)
    for run in RUNS:
        (first, last), ends = run["points"], (run["start"][0], run["end"][0])
        x = np.linspace(*ends, last - first + 1)
        strains[first - 1 : last] = 1e6 * moment(x, at) * (1.4 - AXIS) / RIGIDITY
    return rng.normal(strains, 10).round(2)


def row(second, strains, name="F"):
    values = [None if np.isnan(each) else each for each in np.asarray(strains, float).tolist()]
    return {"time": to_text(START + second * SECOND), "values": {name: values}}


def midspan(bridge, second):
    question = {"points": [[15, 2]], "quantities": ["section_moment"]}
    answer = bridge.call("POST", "/field", json=question | {"time": row(second, [])["time"]})
    field = answer["fields"]["section_moment"]
    return field["value"][0], field["std"][0], answer


@pytest.mark.parametrize(
    ("description", "message"),
    [
        (described(fibre([RUNS[0] | {"points": [9, 5]}])), "first point must come before"),
        (described(fibre([RUNS[0], RUNS[1] | {"points": [2401, 4701]}])), "2401 is in two runs"),
        (described(fibre(points=4000)), "ends at point 4901 of 4000"),
        (described(fibre(points=5001)), "5000"),
        (described(fibre([RUNS[0], RUNS[1] | {"points": [2601, 2901]}])), "2601 0.0767 m"),
        (described(fibre([RUNS[0] | {"start": [3.5, 1, 1.4]}])), "z at both ends"),
        (described(fibre([RUNS[0] | {"end": [40, 1]}])), r"sensor F#\d+-\d+: .* off the structure"),
        (
            described(fibre([RUNS[0] | {"start": [5, 1, 0.8], "end": [25, 3, 0.8]}])),
            r"sensor F#101-\d+: .* thin air",
        ),
        (described(fibre(x=1, y=1)), "a fibre has runs, and no x"),
        (described(fibre(quantity="tilt", unit="mrad")), "a fibre measures strain"),
        (described(fibre(), {"id": "f#12", "quantity": "wind", "unit": ""}), "two sensors"),
        (described(*(fibre(id=k) for k in "ABCDE")), "20,000 points in all"),
        (described(limits={"crack": {"sensor": "F", "warning": 1}}), "F is a fibre"),
        (
            described(model=decks.twin() | {"spans": [15.2, 14.8], "joints": [1]}),
            "crosses the joint at u = 15.2",
        ),
    ],
)
def test_a_mistake_in_a_fibre_is_named(description, message):
    with pytest.raises(ValueError, match=message):
        Structure(**description)


@pytest.mark.parametrize(
    ("start", "end", "gauge"),
    [
        ([9.6, 1], [10.4, 1], {}),
        ([10, 2.4], [10, 1.6], {"direction": "y"}),
        ([9.7, 1.7], [10.3, 2.3], {"angle": 45}),
        ([9.7, 1, 1.1], [10.3, 1, 0.5], {"angle": -45}),
    ],
)
def test_a_segment_reads_what_a_long_gauge_in_its_place_does(start, end, gauge):
    middle = dict(zip("xyz", np.mean([start, end], axis=0).tolist(), strict=False))
    length = np.linalg.norm(np.subtract(end, start)) * 101 / 100
    long = {"id": "G", "quantity": "strain", "unit": "microstrain", "gauge_length": length}
    line = fibre([{"points": [1, 101], "start": start, "end": end}])
    structure = Structure(**described(line, long | middle | gauge))
    solid = SolidDeck.of(structure.deck, 0.5, 2)
    segment, expected = solid.read(structure.gauges, solid.respond([Load(pressure=1e4)]))[:, 0]
    assert abs(expected) > 1e-6
    assert segment == pytest.approx(expected, rel=1e-3)


def test_scans_are_kept_whole_however_they_come(service):
    bridge, strains = Bridge(service, described(fibre(channel="ch1"))), scan(10)
    strains[[7, 300]] = np.nan
    receipt = bridge.call("POST", "/readings", json=[row(0, strains, "CH1"), row(1, strains[1:])])
    assert (receipt["stored"], receipt["gaps"]) == (POINTS - 2, 2)
    assert receipt["undeclared"] == receipt["warnings"] == []
    assert "4999 values, and the fibre has 5000" in receipt["rejected"][0]["reason"]
    posted = {f"F#{k}": value for k, value in enumerate(strains.tolist(), 1) if value == value}
    assert bridge.stored()[0]["values"] == bridge.stored(sensors="F")[0]["values"] == posted

    table = bridge.service.http.get(f"{bridge.path}/export").content
    assert table.startswith(b"time,F#1,F#2,")
    fields = ",".join(f"{name}={value}" for name, value in posted.items())
    line = f"optics {fields} {START * 1000}"
    in_strain = row(0, strains / 1e6, "F [m/m]")
    assert bridge.post_csv(table)["duplicates"] == POINTS - 2
    assert bridge.call("POST", "/readings", json=in_strain)["duplicates"] == POINTS - 2
    other = Bridge(service, described())
    service.http.post(f"{service.url}/api/v2/write?bucket={other.id}", content=line)
    assert other.stored() == bridge.stored()

    for name, reason in (("F", "a list of 5000 values"), ("F#max", "computed from")):
        assert (
            reason
            in bridge.refusal("POST", "/readings", json=row(2, []) | {"values": {name: 1}})[1]
        )


def test_segments_and_extremes_follow_the_description_into_the_past(service):
    bridge, strains = Bridge(service, described()), np.arange(1.0, POINTS + 1)
    holed = np.where((strains >= 101) & (strains <= 130), np.nan, strains)
    bridge.call("POST", "/readings", json=[row(0, strains), row(1, holed)])
    whole, partial = bridge.stored(sensors="F#101-200,F#max,f#MIN,F#7")
    assert whole["values"] == {"F#101-200": 150.5, "F#max": 4901, "F#min": 101, "F#7": 7}
    assert partial["values"] == {"F#max": 4901, "F#min": 131, "F#7": 7}

    moved = fibre([RUNS[0] | {"points": [201, 2501]}], id="G", formerly=["F"])
    bridge.call("PUT", json=described(moved))
    period = {"start": to_text(START), "end": to_text(START + SECOND), "points": 1}
    rows = bridge.call("GET", "/series", params=period | {"sensors": "G#201-300,G#max"})
    assert {(each["sensor"], each["mean"]) for each in rows} == {
        ("G#201-300", 250.5),
        ("G#max", 2501),
    }
    assert bridge.call("GET", "/series", params=period) == []
    assert "G is a fibre" in bridge.refusal("GET", "/series", params=period | {"sensors": "G"})[1]


def test_retention_keeps_a_fibre_s_extremes(service):
    bridge = Bridge(service, described(retention_days=1))
    bridge.call("POST", "/readings", json=[row(-300_000, np.arange(1.0, POINTS + 1))])
    assert bridge.retire() == 1
    query = {"start": "2020-01-01T00:00:00Z", "end": to_text(START), "sensors": "F#max,F#9"}
    assert sorted(each["max"] for each in bridge.call("GET", "/series", params=query)) == [9, 4901]


@pytest.fixture(scope="module")
def trained(service):
    limits = {
        "crack": {"sensor": "F#max", "warning": 900},
        "old": {"sensor": "F#700", "warning": 800},
    }
    bridge = Bridge(service, described(limits=limits))
    bridge.train()
    broken, cracked = scan(15, 1), scan(15, 2)
    broken[3000:], cracked[697:702] = np.nan, 1200
    rows = [row(0, scan(10)), row(10, broken), row(20, cracked), row(21, cracked)]
    rows.append(row(30, scan(20, 3) + 50))
    bridge.call("POST", "/readings", json=rows)
    return bridge


@pytest.mark.parametrize(("second", "at", "used"), [(0, 10, 46), (10, 15, 27), (20, 15, 44)])
def test_a_fibre_alone_gives_the_moment_though_it_breaks_or_cracks(trained, second, at, used):
    value, std, answer = midspan(trained, second)
    assert value == pytest.approx(moment(15, at), rel=0.04)
    assert std < 0.12 * value  # Nearly all of it is the modulus, which no load has calibrated.
    assert len(answer["used"]) == used


def test_a_new_zero_holds_for_the_whole_fibre(trained):
    event = {"time": row(25, [])["time"], "event": "rezeroed", "zero": 50}
    assert "whole fibre" in trained.refusal("POST", "/sensors/F%2312/history", json=event)[1]
    trained.call("POST", "/sensors/F/history", json=event)
    assert midspan(trained, 30)[0] == pytest.approx(moment(15, 20), rel=0.04)
    question = {"points": [[15, 2]], "readings": {"F#12": 1}}
    assert "such as F#101-200" in trained.refusal("POST", "/field", json=question)[1]


def test_a_crack_raises_an_alarm(trained):
    def raised():
        return json.dumps(trained.call("GET", "/alarms"))

    eventually(lambda: "F#max reached 1200" in raised() and "F#700 reached 1200" in raised())


def test_the_page_draws_the_runs_and_a_scan(trained):
    require(chromium(), "Chromium")
    service = trained.service
    with browser() as page:
        page.goto(f"{service.url}/#/bridge/{trained.id}?key={service.key}")
        expect(page.locator(".plan .fibre")).to_have_count(2)
        expect(page.locator(".section .sensor").first).to_be_visible(timeout=60_000)
        page.goto(f"{service.url}/#/bridge/{trained.id}/sensors")
        expect(page.get_by_text("points 2601 to 4901")).to_be_visible()
        expect(page.get_by_text(re.compile("fibre of 5000 points"))).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)
