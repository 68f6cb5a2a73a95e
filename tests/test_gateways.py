"""The shapes and protocols that gateways use."""

import gzip
import json

import numpy as np
import pytest
from influxdb_client import InfluxDBClient, Point, WritePrecision
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException

from app import times
from app.access.bodies import MAX_BODY
from tests.conftest import Bridge
from tests.references import slab

NOON, SECONDS = "2026-05-01T12:00:00Z", 1_777_636_800
GZIP = {"Content-Type": "application/json", "Content-Encoding": "gzip"}


def test_thingsboard_shapes(bridge):
    bridge.call("POST", "/readings", json={"ts": SECONDS * 1000, "values": {"D1": 1.5}})
    bridge.call("POST", "/readings", json={"D2": "2.5"})
    first, second = bridge.stored()
    assert (first, second["values"]) == ({"time": NOON, "values": {"D1": 1.5}}, {"D2": 2.5})
    assert second["time"] > times.to_text(times.now() - 60 * times.SECOND)


def test_senml_base_fields_units_and_relative_times(bridge):
    pack = [
        {"bn": "urn:dev:ow:10e2:", "bt": SECONDS, "bu": "m", "bv": 0.001, "n": "D1", "v": 0.001},
        {"n": "D2", "t": 1, "v": 0.002},
        {"n": "door", "vb": True},
        {"bt": 0, "bv": 0, "n": "T1", "u": "K", "t": -5, "v": 293.15},
    ]
    receipt = bridge.service.send(
        "POST", f"{bridge.path}/readings", json.dumps(pack), "application/senml+json"
    )
    assert [each["row"] for each in receipt["rejected"]] == [3]
    first, second, recent = bridge.stored()
    assert (first["time"], second["time"][-3:]) == (NOON, "01Z")
    assert first["values"] | second["values"] | recent["values"] == pytest.approx(
        {"D1": 2, "D2": 3, "T1": 20}
    )
    assert recent["time"] > times.to_text(times.now() - 60 * times.SECOND)


def test_gzip_is_unpacked_within_the_limit(bridge):
    body = json.dumps([{"time": SECONDS + k, "values": {"D1": k}} for k in range(60_000)]).encode()
    packed = gzip.compress(body[:999]) + gzip.compress(body[999:])
    assert bridge.call("POST", "/readings", content=packed, headers=GZIP)["stored"] == 60_000
    for content, status in [
        (packed[:-20], 422),
        (body, 422),
        (gzip.compress(b" " * (MAX_BODY + 1)), 413),
    ]:
        assert bridge.refusal("POST", "/readings", content=content, headers=GZIP)[0] == status


def test_influxdatas_own_client(service, bridge):
    with InfluxDBClient(service.url, service.key, org="any", enable_gzip=True) as client:
        write = client.write_api(SYNCHRONOUS).write
        point = Point("bridge").tag("site", "a b").field("d1", 0.25).field("D2", 3)
        write(bridge.id, record=point.time(SECONDS, WritePrecision.S))
        with pytest.raises(ApiException, match="1 values stored, 2 rejected; row 2"):
            write(
                bridge.id, record=[f"m D3=1 {SECONDS}000000000", "m D4=oops", f"m D5=1 {SECONDS}"]
            )
    assert bridge.stored() == [{"time": NOON, "values": {"D1": 0.25, "D2": 3, "D3": 1}}]


def test_undeclared_sensors_count_once_declared(bridge):
    body = f"time,New gauge [mm/m],D1 [furlong]\n{NOON},0.002,5\n".encode()
    receipt = bridge.post_csv(body)
    assert (receipt["stored"], len(receipt["undeclared"])) == (2, 2)
    assert "its unit is not one of deflection" in receipt["warnings"][0]
    gauge = {"id": "E1", "channel": "new gauge", "quantity": "strain", "x": 1, "y": 1, "unit": "ue"}
    bridge.call("PUT", json=slab() | {"sensors": [*slab()["sensors"], gauge]})
    assert bridge.stored()[0]["values"] == pytest.approx({"E1": 2, "D1 [furlong]": 5})
    assert bridge.post_csv(body)["duplicates"] == 2


def test_a_clock_far_ahead_does_not_freeze_the_live_view(bridge):
    rows = [{"time": time, "values": {"D5": 0.5}} for time in (NOON, "2099-01-01T00:00:00Z")]
    assert "future" in bridge.call("POST", "/readings", json=rows)["warnings"][0]
    bridge.train()
    assert bridge.call("GET", "/field")["time"] == NOON


def test_a_stream_of_accelerations_is_cut_into_recordings(service):
    sensors = [
        {"id": name, "quantity": "acceleration", "x": 0, "y": 0, "unit": "g"} for name in "AB"
    ]
    thermometer = {"id": "T", "quantity": "temperature", "x": 0, "y": 0, "unit": "degC"}
    bridge = Bridge(service, {"sensors": [*sensors, thermometer], "damage": {"duration": 10}})
    bridge.call("POST", "/readings", json=[{"time": SECONDS - 60, "values": {"T": 9}}])
    rows = [{"time": SECONDS + k / 50, "values": {"A": np.sin(k), "B": k}} for k in range(1300)]
    late = [rows.pop(700)]
    for batch in [*(rows[k : k + 120] for k in range(0, len(rows), 120)), late]:
        bridge.call("POST", "/readings", json=batch)
    second, first = bridge.call("GET", "/recordings")["recordings"]
    assert (first["start"], first["sample_rate"], first["temperatures"]) == (NOON, 50, {"T": 9})
    assert bridge.call("GET", f"/recordings/{second['id']}")["channels"]["B"] == pytest.approx(
        range(500, 1000)
    )
