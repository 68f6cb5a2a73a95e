"""Lasting movement is told from drift and the seasons, against beam theory."""

import numpy as np
import pytest

from app.storage import retention
from app.storage.structures import Site
from models.inference.instants import Instants
from models.inference.model import FieldModel, gauge_of
from models.mechanics.plate.statics import RitzPlate
from models.structure import Structure
from models.updating.deformations import Deformations
from models.updating.levels import daily_levels
from models.updating.movement import find_movement
from tests.conftest import Bridge, database_of
from tests.histories import DAY, START, SimpleSpan, mill, stamp
from tests.references import CONCRETE
from tests.servers import eventually


def deformations_of(structure):
    network = RitzPlate.initial(structure.deck, (6, 4))
    gauges = {sensor.id: gauge_of(sensor) for sensor in structure.gauges}
    return Deformations.of(FieldModel(network, network, np.empty(0), gauges), structure)


def sagging(span, days, size=0.01):
    """It grows over the last 60 days."""
    table = span.rows(days)
    table[:, :7] += np.outer((1 - (days[-1] - days) / 60).clip(0), span.sag(size))
    return table


def found(span, days, table):
    levels = daily_levels(span.instants(days, table), 7)
    return find_movement(deformations_of(span.structure), span.structure, levels)


@pytest.mark.parametrize("thermometers", [False, True])
@pytest.mark.parametrize("season", range(4))
def test_sag_is_measured_in_any_season_and_a_sound_bridge_has_none(thermometers, season):
    span = SimpleSpan(mill(thermometers=thermometers), seed=100 + season)
    days = 91 * season + np.arange(74 * 24) / 24
    movement = found(span, days, sagging(span, days))
    assert (movement.state, movement.detail, movement.place[0]) == ("moved", "sag of span 1", 9)
    assert abs(movement.size - 0.01) < 3 * movement.std < 0.005
    assert abs(movement.trend - 0.005) < 2 * movement.trend_std < 0.003
    days = 91 * season + np.arange(182 * 12) / 12
    assert found(span, days, span.rows(days)).state != "moved"


@pytest.mark.parametrize(
    ("columns", "size", "day"),
    [(6, 10, 0), (slice(6), 150, 0), (7, 20, 0), (slice(7), None, 72)],
    ids=["one gauge drifts", "all strains drift", "a thermometer drifts", "a crane is parked"],
)
def test_what_is_no_movement(columns, size, day):
    span, days = SimpleSpan(mill(thermometers=True)), np.arange(74 * 24) / 24
    table = span.rows(days)
    table.T[columns] += size * days / 74 if size else np.outer(span.sag(0.01), days > day)
    assert found(span, days, table).state != "moved"


def test_rezeroing_the_gauges_does_not_erase_it():
    history = {s["id"]: [{"time": stamp(50), "event": "rezeroed"}] for s in mill()["sensors"]}
    span, days = SimpleSpan(mill() | {"sensor_history": history}), np.arange(74 * 24) / 24
    table = sagging(span, days)
    table[days >= 50] -= np.nanmedian(table[(days > 45) & (days < 55)], axis=0)
    assert found(span, days, table).size == pytest.approx(0.01, abs=0.002)


def test_a_pier_that_settles():
    """Two spans bend as one would under a force at the pier."""
    model = {"kind": "plate", "spans": [12, 12], "width": 3, "thickness": 0.6}
    places = [(q, x) for q in ("strain", "deflection") for x in (3, 6, 9, 16, 20)]
    sensors = [
        {"id": f"G{k}", "quantity": q, "x": x, "y": 1.5, "unit": "m/m" if q == "strain" else "m"}
        for k, (q, x) in enumerate(places)
    ]
    structure = Structure(model=model | {"material": CONCRETE}, sensors=sensors)
    near = np.array([min(x, 24 - x) for _, x in places]) / 24
    shape = np.where(np.arange(10) < 5, 0.3 * 24 * near / 24**2, 3 * near - 4 * near**3)
    noise, days = np.array([s.si_noise for s in structure.gauges]), np.arange(40)
    rng = np.random.default_rng(0)
    table = np.outer(days > 20, 0.008 * shape) + rng.normal(0, noise, (40, 10)).cumsum(axis=0)
    levels = Instants([s.id for s in structure.gauges], START + days * DAY, table)
    movement = find_movement(deformations_of(structure), structure, levels)
    assert (movement.state, movement.detail) == ("moved", "settlement of the pier at u = 12")
    assert abs(movement.size - 0.008) < 2 * movement.std < 0.002


def test_sag_raises_an_alarm_and_outlasts_retraining_and_retention(service):
    description = mill(thermometers=True)
    bridge, span = Bridge(service, description), SimpleSpan(description, drift=5)
    days = np.arange(74 * 48) / 48
    table, early = sagging(span, days), days < 14

    def midspan(**question):
        return bridge.call("POST", "/field", json={"points": [[9, 4]]} | question)

    def alarms():
        return [each for each in bridge.call("GET", "/alarms") if each["kind"] == "movement"]

    span.post(bridge, days[early], table[early])
    bridge.train()
    assert (bridge.call("GET", "/movement")["state"], midspan()["movement"]) == ("still", None)
    span.post(bridge, days[~early], table[~early])
    before = midspan()
    assert before["movement"]["in_fields"] == pytest.approx(0.01, abs=0.0015)
    assert any("mm of it for load" in each for each in before["warnings"])
    assert "like a sag of span 1" in eventually(alarms, 60)[0]["message"]
    assert midspan(time=stamp(10))["movement"] is None

    job = bridge.train()
    report, after = bridge.call("GET", f"/models/{job['model']}")["report"], midspan()
    assert (job["objections"], report["movement"]["state"]) == ([], "moved")
    assert abs(report["gauges"]["sag"]["drift"]) < 1 < 8 < report["gauges"]["sag"]["movement"]
    assert after["movement"]["size"]["value"] == pytest.approx(0.01, abs=0.0015)
    assert after["movement"]["trend"]["value"] == pytest.approx(5, abs=1)
    assert abs(after["movement"]["in_fields"]) < 0.001
    live_load = [each["fields"]["deflection"]["value"][0] for each in (before, after)]
    assert live_load[0] - live_load[1] == pytest.approx(0.01, abs=0.0015)

    with database_of(service).write() as connection:
        assert retention.retire(
            Site(connection, bridge.id, Structure(**description, retention_days=1))
        )
    span.post(bridge, days[-1:] + 1, table[-1:])
    assert bridge.call("GET", "/movement")["history"][-1]["size"] > 0.008
    assert [each["cleared"] for each in alarms()] == [None]
    bridge.call("DELETE")
