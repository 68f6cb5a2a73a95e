"""The shapes and protocols that gateways use."""

import gzip
import json

import numpy as np
import pytest
from influxdb_client import InfluxDBClient, Point, WritePrecision
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException

from app.access.bodies import MAX_BODY
from app.storage import structures
from app.storage.readings import blocks
from app.storage.readings.values import Values
from models import times
from models.structure import Structure
from tests.conftest import Bridge, database_of
from tests.references import slab
from tests.sending import Site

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


def test_a_tag_names_the_sensor_where_the_field_does_not(api):
    site = Site(api)
    lines = [
        "strain,sensor=E1 value=1",
        "strain,sensor=E2,unit=mm/m value=0.002",
        "A value=3",
        "gauge,channel=B strain=4,battery=3.6",
        "temp,sensor=C value=20",
    ]
    assert site.write(*(f"{line} {SECONDS}" for line in lines)).status_code == 204
    assert site.stored()[0]["values"] == pytest.approx(
        {"E1": 1, "E2": 2, "A": 3, "B": 4, "battery": 3.6, "temp C": 20}
    )


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("declared", [True, False])
def test_two_nodes_batteries_are_two_series(service, together, declared):
    battery = {"id": "battery", "quantity": "voltage", "unit": "V"}
    site = Site(service, [battery] * declared)
    lines = [f"power,node=n{k % 2} battery={3 + k % 2} {SECONDS + k}" for k in range(4)]
    for batch in [lines] if together else [[line] for line in lines]:
        assert site.write(*batch).status_code in ((201, 204) if declared else (204,))
    assert sorted(site.columns().values()) == [[3, 3], [4, 4]]
    site.describe([battery | {"channel": "power,node=n1 battery"}])
    site.write(
        f"power,node=n0 battery=3 {SECONDS + 10**5}", f"power,node=n1 battery=4 {SECONDS + 9}"
    )
    assert site.columns()["battery"][-2:] == [4, 4]


def test_a_sensor_stays_one_when_what_passes_it_on_changes(api):
    site, tags = (
        Site(api),
        ["host=a,topic=t", "host=b,topic=t", "host=b,topic=t,quality=poor,site=x"],
    )
    for k, each in enumerate(tags):
        assert site.write(f"mqtt_consumer,{each} E1={k} {SECONDS + k}").status_code == 204
    replaced = site.write(f"mqtt_consumer,host=b,topic=new E1=3 {SECONDS + 86_400}")
    assert "from another source" in replaced.json()["warnings"][0]
    assert site.columns() == {"E1": [0, 1, 2, 3]}


def test_two_devices_that_take_turns_slowly_are_found_out(api):
    site = Site(api)
    for k in range(4):
        site.write(f"m,node=n{k % 2} E1={k} {SECONDS + 7200 * k}")
    assert site.columns() == {"E1": [0, 1, 3], "m,node=n0 E1": [2]}


def test_nothing_in_a_batch_makes_telegraf_drop_it(api):
    site = Site(api)
    answer = site.write(f'm E1=1,note="lid\nopen",door=true,E2=-9999 {SECONDS}')
    receipt = answer.json()
    assert (answer.status_code, receipt["stored"], receipt["gaps"]) == (200, 1, 1)
    assert {each["sensor"] for each in receipt["rejected"]} == {"note", "door"}
    for line in (f"m E1=2 {SECONDS}", "m E1=2 5", "m E1=,E2=1"):
        answers = [site.write(line, agent=agent) for agent in ("Telegraf/1.36.0 Go/1.25", "curl")]
        assert [each.status_code for each in answers] == [200, 422]
        assert answers[0].json()["rejected"] == answers[1].json()["rejected"] != []
    assert f"{site.id}: partial write" in api.log.read_text()


@pytest.mark.parametrize(
    "body",
    [
        [{"timestamp": "01.05.2026 14:00", "values": {"E1": 1, "E2": 2}}],
        [{"Time": NOON, "E1": 1, " e2 ": "2"}],
        {"measured_at": SECONDS, "E1": 1, "E2": 2},
        {"date": "2026-05-01", "time": "14:00", "E1": 1, "E2": 2},
        [{"id": k, "time": NOON, "sensor": f"E{k}", "value": k, "unit": "ue"} for k in (1, 2)],
        f'{{"time": "{NOON}", "E1": 1}}\n{{"time": "{NOON}", "E2": 2}}\n',
        [
            {"bver": 26, "bn": "logger:", "bt": SECONDS, "n": "E1", "v": 1},
            {"n": "E2", "u": "ppm", "v": 2},
        ],
    ],
)
def test_json_shapes_as_a_body_and_as_a_file(api, body):
    posted, uploaded = Site(api), Site(api)
    posted.post_json(body)
    uploaded.upload(
        (body if isinstance(body, str) else json.dumps(body, indent=1)).encode("utf-16")
    )
    assert posted.stored() == uploaded.stored() == [{"time": NOON, "values": {"E1": 1, "E2": 2}}]


def test_a_gateways_own_numbers_are_readings_and_a_cut_line_takes_no_other(api):
    site = Site(api)
    lines = [json.dumps({"ts": SECONDS + k, "A": k, "signal": -70 - k, "T": 20}) for k in range(3)]
    receipt = site.post_json("\n".join([lines[0], lines[1][:-4], lines[2]]))
    assert (receipt["rejected_values"], receipt["rejected"][0]["row"]) == (3, 2)
    assert site.columns() == {"A": [0, 2], "signal": [-70, -72], "T": [20, 20]}
    assert site.write(f'm B=1,B=2,C=3,note="x,C=4" {SECONDS}').json()["rejected_values"] == 3


def test_json_counts_marks_and_keys_that_come_twice(api):
    site = Site(api)
    receipt = site.post_json(
        f'{{"time": "{NOON}", "values": {{"A": -9999, "B": 1, "B": 2, "C": 3}}}}'
    )
    assert (receipt["stored"], receipt["gaps"], receipt["rejected_values"]) == (1, 1, 2)
    pack = [{"bt": SECONDS, "bv": 5, "n": "A", "v": -9999}]
    assert site.post_json(pack, "application/senml+json")["gaps"] == 1
    assert site.columns() == {"C": [3]}


def test_a_long_json_body_is_cut_only_between_rows_and_keeps_what_came_before_a_fault(api):
    site, name = Site(api), 'a\\"},{[,'
    body = json.dumps([{"time": SECONDS + k, "values": {name: k}} for k in range(70_000)])
    receipt = site.post_json(body[:-9])
    assert 30_000 < receipt["stored"] < 70_000
    assert f"not JSON after row {receipt['stored']}" in receipt["rejected"][0]["reason"]
    assert site.post_json(body)["duplicates"] == receipt["stored"]
    assert site.columns() == {name: list(range(70_000))}


def test_names_that_match_no_sensor_have_a_limit_and_declared_ones_go_on(service):
    site = Site(service)
    for first in range(0, 12_000, 1500):
        values = {f"x{k}": 1 for k in range(first, first + 1500)}
        receipt = site.post_json({"time": NOON, "values": values | {"E1": 1}})
    assert (receipt["duplicates"], receipt["rejected_values"]) == (1, 1500)
    assert "10,000 names" in receipt["rejected"][0]["reason"]
    assert len(site.values()) == 10_001
    site.call("DELETE", "/readings", params={"start": NOON, "end": NOON})
    assert site.post_json({"time": NOON, "values": values})["stored"] == 1500


def test_a_store_from_before_that_limit_answers_or_says_why_not(api):
    site = Site(api)
    with database_of(api).write() as connection:
        for k in range(33):
            names, stamps = [f"x{k}-{j}" for j in range(2000)], np.full(2000, (SECONDS + k) * 10**6)
            values = Values(names, stamps, np.arange(2000, dtype=np.uint16), np.ones(2000))
            blocks.add(structures.Site(connection, site.id, Structure()), values)
    period = {"start": SECONDS, "end": SECONDS + 60}
    for route in ("/readings", "/export", "/series"):
        assert "ask for some sensors" in site.refusal("GET", route, params=period)[1]
        assert api.http.get(site.path + route, params=period | {"sensors": "x32-7"}).is_success
    assert site.columns(sensors="x32-7") == {"x32-7": [1]}


def test_a_late_thermometer_is_filled_in_through_a_long_history(api):
    site = Site(api)
    site.post_csv("time,A,B,C\n" + "".join(f"{SECONDS + k},1,2,3\n" for k in range(250_000)))
    late = [{"time": SECONDS + k, "values": {"E1": k}} for k in range(0, 250_000, 500)]
    assert [site.post_json(late)[count] for count in ("stored", "duplicates")] == [500, 500]
    assert site.columns(sensors="E1") == {"E1": list(range(0, 250_000, 500))}


def test_line_protocol_tells_of_a_wrong_clock_and_of_a_unit_that_does_not_fit(api):
    site = Site(api)
    for line, told in (("m E1=1 4000000000", "future"), (f"m,unit=kN D1=1 {SECONDS}", "apart")):
        answer = site.write(line)
        assert (answer.status_code, told in answer.json()["warnings"][0]) == (201, True)
