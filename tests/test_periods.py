"""Virtual sensors, envelopes, crossings, utilisation and fatigue."""

import csv
import io
from dataclasses import make_dataclass
from functools import reduce
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet
import pytest
import rainflow
from sqlalchemy import select

from app.features.periods import background
from app.features.periods.aggregates import Aggregates
from app.features.periods.caveats import why_missed
from app.features.periods.replay import Replay
from app.features.periods.standard import Standard
from app.storage.readings import chunks
from app.tables import aggregates
from models import archive
from models.assessment import utilisation
from models.assessment.crossings import Events
from models.assessment.envelope import Extremes
from models.assessment.fatigue import miner_sum
from models.assessment.rainflow import Rainflow, count
from models.description.checks import Check, Detail
from models.inference import batch
from models.inference.influence import Influence
from models.inference.instants import Instants
from models.times import DAY, SECOND, now, to_text
from tests import streams
from tests.conftest import Bridge, database_of
from tests.references import case
from tests.streams import FACTORS, START, column

VIRTUAL = {
    "Mid": {"quantity": "moment_x", "x": 20.8, "y": 3.1},
    "bars": {"quantity": "wood_armer_x_top", "x": 13, "y": 3},
    "pier": {"quantity": "reaction", "x": 12, "y": 0},
    "bar": {"quantity": "strain_x", "x": 20.8, "y": 3.1, "fatigue": {"strength": 2e6}},
}
SAGGING = {
    "quantity": "moment_x",
    "x": [16, 26],
    "capacity": 9e5,
    "permanent": 2e5,
    "factors": FACTORS,
}


@pytest.fixture(scope="module")
def deck(service):
    """Ten minutes at 10 Hz, with gaps, spikes, a slow thermometer and a re-zeroed gauge."""
    history = {"E5": [{"time": to_text(START + 300 * SECOND), "event": "rezeroed", "zero": 40}]}
    bridge = Bridge(service, streams.description(virtual_sensors=VIRTUAL, sensor_history=history))
    bridge.train()
    (times, table, bridge.lorries), rng = streams.traffic(600), np.random.default_rng(1)
    table[3000:, column("E5")] += 40
    table[rng.integers(6000, size=60), rng.integers(22, size=60)] += 300
    table[rng.random(table.shape) < 0.01] = np.nan
    table[1000:2500, column("E11")] = table[np.arange(6000) % 300 != 7, -2:] = np.nan
    table[50, column("D1")] = -1e6
    streams.post(bridge, times, table)
    bridge.times = times
    return bridge


def history(deck, name, **params):
    rows = deck.stored(sensors=name.upper(), **params)
    return np.array([[row["values"][name], row["values"][f"{name}_std"]] for row in rows]).T


def test_a_virtual_sensors_history_equals_asking_for_each_instant(deck):
    deck.call("POST", "/loads", json=[{"time": to_text(int(deck.times[100])), "pressure": 10}])
    for name, sensor in VIRTUAL.items():
        value, std = history(deck, name, limit=2500)
        assert len(value) == 6000
        for row in [50, 100, 999, 1009, 1010, 2999, 3000, *range(1, 6000, 149), value.argmax()]:
            question = {"points": [[sensor["x"], sensor["y"]]], "quantities": [sensor["quantity"]]}
            answer = deck.call(
                "POST", "/field", json=question | {"time": to_text(int(deck.times[row]))}
            )
            one = answer["fields"][sensor["quantity"]]
            assert value[row] == pytest.approx(one["value"][0], abs=1e-3 * std[row])
            assert std[row] == pytest.approx(one["std"][0], rel=5e-3)
    deck.call("DELETE", "/loads", params={"start": to_text(START), "end": to_text(START + DAY)})


def test_it_is_downsampled_and_exported_beside_a_real_sensor(deck):
    (value, std), period = (
        history(deck, "Mid"),
        {"start": to_text(START), "end": to_text(START + 599 * SECOND)},
    )
    rows = deck.call("GET", "/series", params=period | {"sensors": "mid,D2", "points": 10})
    own = [row for row in rows if row["sensor"] == "Mid"]
    assert len(own) == len(rows) / 2 == 10
    assert [row["max"] for row in own] == pytest.approx(value.reshape(10, -1).max(axis=1))
    assert own[3]["high"] == pytest.approx((value + 1.96 * std)[1800:2400].max())
    anywhere = deck.call("GET", "/field/history", params=period | VIRTUAL["Mid"] | {"points": 10})
    assert [row["mean"] for row in anywhere] == [row["mean"] for row in own]
    url, both = f"{deck.path}/export", {"sensors": "Mid,D2"}
    table = list(csv.DictReader(io.StringIO(deck.service.http.get(url, params=both).text)))
    assert list(table[0]) == ["time", "D2", "Mid", "Mid_std"]
    assert [float(row["Mid_std"]) for row in table] == pytest.approx(std)
    parquet = deck.service.http.get(url, params=both | {"format": "parquet"}).content
    assert pyarrow.parquet.read_table(io.BytesIO(parquet))["Mid"].to_numpy() == pytest.approx(value)


def test_the_envelope_holds_the_extremes_of_each_history(deck):
    for name in ("Mid", "bars"):
        (value, std), sensor = history(deck, name), VIRTUAL[name]
        question = {
            "points": [[5, 5], [sensor["x"], sensor["y"]]],
            "quantities": [sensor["quantity"]],
        }
        field = deck.call("POST", "/envelope", json=question)["fields"][sensor["quantity"]]
        side, row = ("max", value.argmax()) if name == "Mid" else ("min", value.argmin())
        assert field[side]["time"][1] == to_text(int(deck.times[row]))
        assert [field[side]["value"][1], field[side]["std"][1]] == pytest.approx(
            [value[row], std[row]], rel=1e-3
        )
    assert deck.refusal("GET", "/envelope", params={"end": "2020-01-01T00:00:00Z"})[0] == 409


def test_each_lorry_is_one_crossing_with_about_its_weight(deck):
    found = deck.call("GET", "/crossings")["crossings"][::-1]
    assert len(found) == len(deck.lorries)
    value, std = (
        np.array([each["total_load"][part] for each in found]) for part in ("value", "std")
    )
    weights = np.array([lorry.weight for lorry in deck.lorries])
    assert np.median(abs(value / weights - 1)) < 0.12
    assert np.mean(abs(value - weights) < 1.96 * std) > 0.9
    assert all(each["hogging"]["value"] < 0 < each["sagging"]["value"] for each in found)
    assert sum(bool(each["doubts"]) for each in found) < len(found) / 5
    heaviest = deck.call(
        "GET", "/crossings", params={"order": "heaviest", "min_load": 3e5, "limit": 1}
    )
    assert heaviest["count"] == (value >= 3e5).sum()
    assert heaviest["crossings"][0]["total_load"]["value"] == value.max()


def test_utilisation_needs_the_engineers_values(deck):
    assert "capacities" in deck.refusal("GET", "/utilisation")[1]
    assert "factors" in deck.refusal("PUT", "/checks/a", json=SAGGING | {"factors": None})[1]
    assert "does not overlap" in deck.refusal("PUT", "/checks/a", json=SAGGING | {"x": [90, 99]})[1]
    deck.call("PUT", "/checks/span 2", json=SAGGING)
    deck.call(
        "PUT",
        "/checks/hogging",
        json=SAGGING | {"x": [9, 17], "capacity": [-7e5, 1e6], "permanent": -3e5},
    )
    checks = deck.call("GET", "/utilisation", params={"start": to_text(START)})["checks"]
    for name, permanent, capacity in (("span 2", 2e5, 9e5), ("hogging", -3e5, -7e5)):
        peak = checks[name]["measured"]
        expected = (1.35 * permanent + 1.5 * peak["value"]) * 1.15 / capacity
        assert checks[name]["utilisation"] == pytest.approx(expected)
        assert checks[name]["std"] == pytest.approx(1.5 * 1.15 * peak["std"] / abs(capacity))
    assert checks["span 2"]["measured"]["value"] > 0.97 * history(deck, "Mid")[0].max()
    assert deck.call("GET", "/utilisation")["checks"]["span 2"]["utilisation"] == pytest.approx(
        0.345, abs=0.01
    )
    deck.call("PUT", json={k: v for k, v in deck.call("GET").items() if k != "checks"})
    assert list(deck.call("GET", "/checks")) == ["span 2", "hogging"]


def check_of(capacity, permanent, **factors):
    factors = {"permanent": 1.35, "variable": 1.35, "resistance": 1} | factors
    return Check(quantity="moment_x", capacity=capacity, permanent=permanent, factors=factors)


def extremes_of(values, stds):
    return Extremes(np.array([values] * 2), np.array([stds] * 2), np.zeros((2, len(values))), 1)


@pytest.mark.parametrize(
    ("check", "measured", "expected", "point"),
    [
        (check_of((-250, 800), 300), [-450, 20], 1.23, 0),
        (check_of((-800, 250), -300), [-20, 450], 1.23, 1),
        (check_of((-250, 800), 300, permanent_favourable=0.9), [-450, 20], 1.35, 0),
        (check_of((-250, 800), 300), [-300, 200], 1.35 * 500 / 800, 1),
        (check_of(800, -300), [0, 900], (1.35 * 900 - 300) / 800, 1),
        (check_of(800, 300), [-450, -100], 1.35 * 300 / 800, 1),
        (check_of(-800, -300), [100, 450], 1.35 * 300 / 800, 0),
    ],
)
def test_what_relieves_a_check_is_not_factored_up(check, measured, expected, point):
    stds = np.array([10.0, 20])
    value, std, at = utilisation.worst(check, extremes_of(measured, stds))
    assert (value, at[1]) == (pytest.approx(expected), point)
    assert std in [pytest.approx(1.35 * stds[point] / abs(each)) for each in check.capacities]
    influence = Influence("moment_x", np.array([measured], float)[..., None], np.zeros((1, 1, 2)))
    one = type(
        "Batch",
        (list,),
        {
            "coefficients": lambda *_: np.ones((1, 1)),
            "estimates": lambda _, __, points, ___: (np.take(measured, points), stds[points]),
        },
    )([0])
    assert np.ravel(utilisation.history(check, influence, one)) == pytest.approx(
        [value, std, point]
    )


def test_the_chance_of_exceeding_is_that_of_the_likeliest_point_and_a_reversal_is_named():
    check = check_of(1000, 0, variable=1)
    assert utilisation.probability_over_one(
        check, extremes_of([900, 800], [10, 200])
    ) == pytest.approx(0.1587, abs=1e-4)
    assert utilisation.reversal(check_of(800, 300), extremes_of([-450], [10])) == pytest.approx(
        -307.5
    )
    assert utilisation.reversal(check, extremes_of([-20], [10])) is None
    with pytest.raises(ValueError, match="cannot be more"):
        check_of(800, 300, permanent_favourable=1.5)


def test_slow_readings_and_gaps_are_said_to_miss_lorries(deck):
    day = START + 100 * DAY
    deck.call("PUT", "/checks/span 2", json=SAGGING)
    streams.post(deck, *streams.traffic(86_400, rate=1 / 900, lorries=[], start=day)[:2])
    for (start, end), cause in {
        (day, day + DAY): "between samples",
        (START, START + 6000 * SECOND): "90% of the period",
        (START, START + 600 * SECOND): None,
    }.items():
        period = {"start": to_text(start), "end": to_text(end)}
        answers = [
            deck.call("GET", path, params=period)
            for path in ("/utilisation", "/envelope", "/crossings")
        ]
        if start == day:
            report = deck.call("GET", "/report", params={"month": to_text(day)[:7]})["effects"]
            answers.append(report)
            assert report["utilisation"]["span 2"]["probability_over_one"] is None
        check = answers[0]["checks"]["span 2"]
        assert (check["probability_over_one"] is None) == bool(cause)
        assert cause in check["reason"] if cause else check["reason"] is None
        for answer in answers:
            assert [each for each in answer["warnings"] if "missed" in each] == [
                check["reason"]
            ] * bool(cause)
    assert deck.call("GET", "/utilisation")["checks"]["span 2"]["probability_over_one"] < 1e-6


def test_summaries_stored_without_coverage_open_and_say_so(deck, monkeypatch):
    replay, period = Replay.of(database_of(deck.service), deck.id), (START, START + 100 * SECOND)
    standard = Standard(replay.version)
    summaries = [standard.fields["deflection"], standard.crossings]
    for summary, new in zip(summaries, Aggregates(replay, summaries, *period).total(), strict=True):
        names = list(vars(new))[:-2]
        old = make_dataclass("Old", names)(*(getattr(new, name) for name in names))
        with monkeypatch.context() as patched:
            patched.setattr(archive, "FORMAT", 1)
            stored = archive.dump(old)
        merged = summary.merge(archive.load(summary.kind, stored), new)
        assert "do not say" in why_missed(merged.coverage, *period)
        assert merged.doubts(0) == [] if summary.kind is Events else not summary.caveats(merged)


def test_every_real_pass_is_a_crossing_before_calibration_and_is_in_doubt(service, cases):
    bridge = Bridge(service, case("ponca"))
    bridge.train()
    bridge.upload((cases / "ponca" / "runs.zip").read_bytes())
    found = bridge.call("GET", "/crossings")["crossings"]
    assert len({each["start"][:16] for each in found}) == len(found) == 9
    assert all(each["doubts"] for each in found)


def test_rainflow_agrees_with_another_library_whole_and_in_pieces():
    rng = np.random.default_rng(0)
    for values in (
        rng.normal(size=3000).cumsum(),
        rng.integers(5, size=500) * 1.0,
        np.tile([0.0, 1], 50),
    ):
        counter = Rainflow.__new__(Rainflow)
        counter._at, counter.longest_step = SimpleNamespace(influence=None), 1
        parts = [
            counter.of(
                type(
                    "Batch",
                    (list,),
                    {"times": np.arange(len(p)), "estimates": lambda *_, p=p: (p, 0 * p)},
                )(p)
            )
            for p in np.split(values, [1, 30, 70])
        ]
        counts, sizes, _ = reduce(counter.merge, parts).with_residue().T
        theirs = np.array(rainflow.count_cycles(values))
        assert counts.sum() == theirs[:, 1].sum()
        assert counts @ sizes**3 == pytest.approx(theirs[:, 1] @ theirs[:, 0] ** 3, rel=1e-3)
    assert count(np.zeros((5, 2)))[0].size == 0


def test_the_curves_pass_through_the_codes_points():
    steel, bars, one = (
        Detail(strength=71e6),
        Detail(curve="reinforcement", strength=162.5e6),
        np.ones(1),
    )
    welded = Detail(curve="welded_reinforcement", strength=58.5e6)
    for detail, stress, cycles in [
        (steel, 71, 2e6),
        (steel, 52.31, 5e6),
        (steel, 28.74, 1e8),
        (bars, 325, 1e6 / 32),
        (bars, 81.25, 512e6),
        (welded, 58.5, 1e7),
        (welded, 117, 1e7 / 8),
        (welded, 29.25, 32e7),
    ]:
        assert 1 / miner_sum(detail, one, one * stress * 1e6) == pytest.approx(cycles, rel=2e-3)
    assert miner_sum(steel, one, one * 28e6) == 0


def test_fatigue_states_its_bounds_and_gaps_and_refuses_slow_data(deck):
    period = {"sensor": "bar", "start": to_text(START), "end": to_text(START + 900 * SECOND)}
    answer = deck.call("GET", "/fatigue", params=period)
    sizes, counts = np.transpose(rainflow.count_cycles(history(deck, "bar")[0]))
    assert answer["damage"] == pytest.approx(
        miner_sum(Detail(strength=2e6), counts, 210e9 * sizes), rel=0.01
    )
    welded = deck.call("GET", "/fatigue", params=period | {"curve": "welded_reinforcement"})
    assert welded["damage"] == pytest.approx(
        counts @ np.minimum((1e5 * sizes) ** 3, (1e5 * sizes) ** 5) / 1e7, rel=0.01
    )
    assert 0 < answer["low"] < answer["damage"] < answer["high"]
    assert (answer["covered_seconds"], answer["gap_seconds"], len(answer["gaps"])) == (
        599.9,
        300.1,
        1,
    )
    assert (
        "stress_factor"
        in deck.refusal("GET", "/fatigue", params={"sensor": "Mid", "strength": 7e7})[1]
    )
    streams.post(deck, *streams.traffic(300, rate=1, start=START + 40 * DAY)[:2])
    slow = deck.call(
        "GET", "/fatigue", params={"sensor": "bar", "start": to_text(START + 40 * DAY)}
    )
    assert (slow["damage"], "too slow" in slow["reason"]) == (None, True)


def test_stored_summaries_equal_a_replay_and_follow_late_readings(deck, monkeypatch):
    today = now() // DAY * DAY
    midnight = today - 2 * DAY
    lorries = [streams.lorry(at) for at in (10, 59, 100)]
    times, table, _ = streams.traffic(120, lorries=lorries, start=midnight - 60 * SECOND)
    streams.post(deck, times[200:], table[200:])
    replay, period = Replay.of(database_of(deck.service), deck.id), (midnight - DAY, today - 1)
    summaries, asked = Standard(replay.version).summaries, {"start": to_text(period[0])}
    assert not background.refresh(replay.database, deck.id)
    assert len(Aggregates(replay, summaries, *period).current) == 2
    assert deck.call("GET", "/crossings", params=asked)["count"] == 2
    stored = Aggregates(replay, summaries, *period).total()
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 5000)
    replayed = Aggregates(replay, summaries, int(times[0]), int(times[-1])).total()
    assert stored[1].value == pytest.approx(replayed[1].value, rel=1e-3, abs=1)
    assert stored[-1].samples.tolist() == replayed[-1].samples.tolist()
    streams.post(deck, times[:200], table[:200])
    assert deck.call("GET", "/crossings", params=asked)["count"] == 3
    deck.call("DELETE", "/readings", params=asked | {"end": to_text(today)})
    with replay.database.read() as connection:
        assert not connection.scalar(
            select(aggregates.c.first).filter_by(structure=deck.id, first=midnight)
        )


def test_a_structure_is_summarised_again_only_when_a_summary_may_be_due(deck, monkeypatch):
    moment, database = now(), database_of(deck.service)
    monkeypatch.setattr(background.times, "now", lambda: moment)
    first = background._stamp(database, deck.id)
    assert background._stamp(database, deck.id) == first
    streams.post(deck, *streams.traffic(2, start=moment - 5 * DAY)[:2])
    late = background._stamp(database, deck.id)
    deck.call("PUT", "/virtual-sensors/new", json=VIRTUAL["Mid"] | {"x": 7})
    changed = background._stamp(database, deck.id)
    moment += DAY // 24
    assert len({first, late, changed, background._stamp(database, deck.id)}) == 4


def test_the_monthly_report_and_the_field_as_files(deck):
    report = deck.call("GET", "/report", params={"month": "2026-01"})
    effects = report["effects"]
    assert (effects["instants"], effects["crossings"]) == (6000, len(deck.lorries))
    assert effects["virtual_sensors"]["Mid"]["max"]["value"] == pytest.approx(
        history(deck, "Mid", end=report["end"])[0].max()
    )
    assert "no damage model" in report["missing"]["damage"]
    assert (
        "cannot tell"
        in deck.call("GET", "/report", params={"month": "2025-12"})["missing"]["effects"]
    )
    grid = {"quantities": "shear_x", "nx": 5, "ny": 3}
    picture, table = (
        deck.service.http.get(f"{deck.path}/field.{form}", params=grid) for form in ("png", "csv")
    )
    assert picture.content.startswith(b"\x89PNG")
    values = [float(row["shear_x"]) for row in csv.DictReader(io.StringIO(table.text))]
    assert values == deck.call("GET", "/field", params=grid)["fields"]["shear_x"]["value"]


def test_mistakes_in_what_is_watched_are_named(deck):
    for path, body, cause in [
        ("/virtual-sensors/d1", VIRTUAL["Mid"], "two sensors"),
        ("/virtual-sensors/far", VIRTUAL["Mid"] | {"x": 99}, "off the structure"),
        ("/virtual-sensors/r", VIRTUAL["pier"] | {"x": 5}, "no support"),
        ("/virtual-sensors/f", VIRTUAL["bar"] | {"fatigue": {"strength": 71}}, "strength"),
        ("/limits/a", {"sensor": "nobody", "warning": 1}, "no real or virtual sensor"),
        ("/limits/a", {"sensor": "D1", "warning": 2, "critical": 1}, "before critical"),
        ("/limits/a", {"damage": "any", "warning": 80}, "probability"),
    ]:
        assert cause in deck.refusal("PUT", path, json=body)[1]


def test_summaries_outlive_retired_readings(deck):
    month = to_text(now() - 70 * DAY)[:7]
    streams.post(deck, *streams.traffic(60, start=now() - 70 * DAY)[:2])
    database = database_of(deck.service)
    background.refresh(database, deck.id)
    before = deck.call("GET", "/report", params={"month": month})["effects"]
    deck.call("PUT", json=deck.call("GET") | {"retention_days": 30})
    deck.retire()
    deck.call("PUT", "/virtual-sensors/late", json=VIRTUAL["Mid"] | {"x": 5})
    background.refresh(database, deck.id)
    assert deck.stored(end=to_text(now() - 40 * DAY)) == []
    assert deck.call("GET", "/report", params={"month": month})["effects"] == before
    assert (
        "retention"
        in deck.refusal(
            "POST", "/envelope", json={"points": [[6, 5]], "end": to_text(now() - 40 * DAY)}
        )[1]
    )


def test_scattered_gaps_are_replayed_in_bounded_batches(deck, monkeypatch):
    replay, (times, table, _) = Replay.of(database_of(deck.service), deck.id), streams.traffic(30)
    table[np.random.default_rng(0).random(table.shape) < 0.1] = np.nan
    estimator = replay.version.model
    instants = Instants(estimator.gauges.inputs, times, table)
    influence = estimator.influence("moment_x", np.array([[20.0, 3]]))
    monkeypatch.setattr(batch, "ALGEBRA_BYTES", 2**23)
    parts = [each.estimates(influence, 0) for each in batch.batches(estimator, instants)]
    assert len(parts) > 4
    assert np.hstack(parts) == pytest.approx(
        np.array(batch.Batch(estimator, instants).estimates(influence, 0)), rel=1e-3, abs=1
    )
