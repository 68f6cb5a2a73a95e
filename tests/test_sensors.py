"""Plain and computed sensors, and descriptions that change after the readings are in."""

import io

import numpy as np
import pytest

from models import times
from tests.conftest import Bridge
from tests.references import slab
from tests.sending import NOON, Site, sensor
from tests.servers import eventually

SECONDS = 1_778_925_600
CRACK = {"id": "K", "quantity": "crack width", "unit": "mm"}


def rows(*values, step=1, start=SECONDS):
    return [{"time": start + step * k, "values": each} for k, each in enumerate(values)]


def computed(name, quantity="strain", unit="microstrain", **formula):
    return {"id": name, "quantity": quantity, "unit": unit, "formula": formula}


def alarms(site):
    return {(each["kind"], each["name"]): each for each in site.call("GET", "/alarms")}


def test_a_renamed_sensor_keeps_its_past(service):
    site, body = Site(service, [sensor("E1", channel="CH 7")]), f"time,CH 7\n{NOON},5\n"
    site.post_csv(body)
    site.call("PUT", "/limits/high", json={"sensor": "E1", "warning": 9})
    event = {"time": NOON, "event": "rezeroed", "zero": 2}
    site.call("POST", "/sensors/E1/history", json=event)
    for name, formerly in (
        ("S1", ["E1"]),
        ("S1", ["E1"]),
        ("G1", ["E1", "S1"]),
        ("E1", ["S1", "G1"]),
    ):
        site.describe([sensor(name, channel="CH 7")])
        assert (site.columns(), site.post_csv(body)["duplicates"]) == ({name: [5]}, 1)
        description = site.call("GET")
        assert description["sensors"][0]["formerly"] == formerly
        assert description["sensor_history"] == {name: [event]}
    status, detail = site.refusal(
        "PUT", json={"sensors": [sensor("E1", channel="CH 7"), sensor("S1")]}
    )
    assert (status, "sensor E1 was called 'S1'" in detail) == (422, True)


def test_renaming_through_the_description_as_it_is_returned(api):
    site = Site(api, [CRACK | {"channel": "c"}, sensor("T", "temperature", "degC", "t")])
    for k in range(3):
        site.post_json(rows({"c": k, "t": k}, start=SECONDS + k))
        description = site.call("GET")
        for each in description["sensors"]:
            each |= {"id": each["id"] + "x", "face": ["top", "bottom"][k % 2]}
        site.call("PUT", json=description)
    assert site.columns() == {"Kxxx": [0, 1, 2], "Txxx": [0, 1, 2]}


@pytest.mark.parametrize("kind", [CRACK, sensor("K")])
def test_renumbering_that_would_mix_two_histories_is_refused(api, kind):
    def numbered(first):
        places = [{"x": k} if "x" in kind else {} for k in (0, 1)]
        return [kind | places[k] | {"id": f"K{first + k}", "channel": f"c{k}"} for k in (0, 1)]

    assert (
        "was called 'K2'" in Site(api, numbered(1)).refusal("PUT", json={"sensors": numbered(2)})[1]
    )


def test_another_instrument_on_an_old_channel_has_no_past(api):
    site = Site(api, [sensor("E1", channel="CH 7"), sensor("E2", channel="CH 8")])
    site.post_csv(f"time,CH 7,CH 8\n{NOON},1,2\n")
    site.describe([sensor("E1", channel="CH 8"), sensor("E2", channel="CH 7")])
    assert site.columns() == {"E1": [1], "E2": [2]}
    site.describe([sensor("E9", channel="CH 8", x=3), sensor("N2", formerly=["E2"])])
    assert site.columns() == {"E1": [1], "N2": [2]}


def test_a_corrected_unit_changes_only_readings_that_stated_none(service):
    site = Site(service, [sensor("D1", "deflection", "mm")])
    bodies = [
        f"time,{name}\n{SECONDS + k},2\n" for k, name in enumerate(["D1 [m]", "D1 [mm]", "D1"])
    ]
    for body in bodies:
        site.post_csv(body)
    assert site.columns() == {"D1": [2000, 2, 2]}
    site.describe([sensor("D1", "deflection", "m")])
    assert site.columns() == {"D1": [2, 0.002, 2]}
    assert [site.post_csv(body)["duplicates"] for body in bodies] == [1, 1, 1]
    period = {"start": SECONDS, "end": SECONDS + 86_400, "points": 1}
    [day] = site.call("GET", "/series", params=period)
    assert (day["min"], day["max"], day["count"]) == (0.002, 2, 3)


def test_recordings_follow_a_correction_too(api):
    def described(name, unit, degrees):
        return [sensor(name, "acceleration", unit, "ch"), sensor("T", "temperature", degrees)]

    site, file = Site(api, described("A", "g", "degF"), damage={"duration": 1}), io.BytesIO()
    np.savez(file, **{"ch [m/s^2]": [9.80665, 0.5]}, start=SECONDS - 60, sample_rate=10)
    stream = "".join(f"{SECONDS + k / 100:.2f},3\n" for k in range(101))
    site.post_csv(f"time,T [degC]\n{NOON},20\n")
    site.post_csv(f"time,ch [m/s^2]\n{stream}")
    site.upload(file.getvalue())
    assert site.recordings()[0]["channels"]["A"][0] == 1
    site.describe(described("A1", "m/s^2", "degC"))
    assert site.upload(file.getvalue())["duplicates"] == 2
    assert [
        (each["channels"]["A1"][0], each["temperatures"]["T"]) for each in site.recordings()
    ] == [
        pytest.approx((9.80665, 20)),
        pytest.approx((3, 20)),
    ]


@pytest.mark.parametrize("channel", ["D1", "urn:dev:ow:10e2:D1"])
def test_senml_that_came_before_its_sensor(api, channel):
    site, pack = (
        Site(api, []),
        [{"bn": "urn:dev:ow:10e2:", "bt": SECONDS, "n": "D1", "u": "m", "v": 2}],
    )
    assert site.post_json(pack, "application/senml+json")["undeclared"] == [
        "urn:dev:ow:10e2:D1 [m]"
    ]
    site.describe([sensor("sag", "deflection", "mm", channel)])
    assert site.post_json(pack, "application/senml+json")["duplicates"] == 1
    assert site.columns() == {"sag": [2000]}


def test_a_plain_sensor_has_history_exports_limits_and_silence(service):
    site = Site(service, [CRACK, {"id": "U", "quantity": "battery", "unit": "V"}])
    site.call("PUT", "/limits/wide", json={"sensor": "K", "critical": 0.4})
    start = times.now() // times.SECOND - 5 * 3600
    site.post_json(rows({"K": 0.1, "U": 12}, {"K": 0.5, "U": 12}, {"K": 0.6}, start=start))
    assert eventually(lambda: alarms(site).get(("limit", "wide")))["value"] == 0.6
    site.post_json(rows({"K": 0.1}, start=start + 4 * 3600))
    assert eventually(lambda: alarms(site).get(("silence", "sensors")))["message"].endswith(
        "from U"
    )
    assert service.http.get(f"{site.path}/export").text.startswith("time,K,U\n")


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"quantity": "strian"}, "write 'strain'"),
        ({"quantity": "Temperature"}, "write 'temperature'"),
        ({"quantity": "deflection"}, "both x and y"),
        ({"formula": {"terms": {"nobody": 1}}}, "needs 'nobody'"),
        ({"formula": {"terms": {"K": 1}}}, "needs 'K'"),
    ],
)
def test_a_sensor_that_would_silently_be_of_no_use_is_refused(api, wrong, cause):
    assert cause in Site(api).refusal("PUT", json={"sensors": [CRACK | wrong]})[1]


def test_plain_computed_and_horizontal_sensors_move_no_field(service):
    sliding = {"id": "H", "quantity": "deflection", "direction": "x", "x": 2, "y": 2, "unit": "mm"}
    others = [sliding, CRACK, computed("twice", "deflection", "mm", terms={"D5": 2})]
    bridge = Bridge(service, slab() | {"sensors": slab()["sensors"] + others})
    bridge.train()
    bridge.call("POST", "/readings", json=rows({"D5": 0.5}, {"D5": 0.5, "H": 9, "K": 9}, step=600))
    alone, beside = (
        bridge.call("POST", "/field", json={"points": [[2, 2]], "time": SECONDS + k})
        for k in (0, 600)
    )
    assert (beside["used"], beside["fields"]) == (["D5"], alone["fields"])


def test_computed_sensors(service):
    measured = [sensor("E1"), sensor("E2", scale=-1, zero=10), sensor("T", "temperature", "degC")]
    site = Site(service, measured)
    site.post_json(rows({"T": 20}, start=SECONDS - 600) + rows({"E1": 4, "E2": 8}, {"E1": 6}))
    site.post_json(rows({"E2": 0}, start=SECONDS + 2))
    sensors = [
        *measured,
        computed("mean", terms={"E1": 0.5, "E2": 0.5}),
        computed("near", terms={"E2": 1, "E1": 1}, within=1),
        computed("cool", terms={"T": -2, "E1": 1}, constant=40),
    ]
    site.describe(sensors)
    assert site.columns(sensors="mean,near,cool") == {"mean": [3], "near": [6, 16], "cool": [4, 6]}
    assert site.columns(sensors="cool", start=SECONDS + 1) == {"cool": [6]}
    assert set(site.columns()) == {"T", "E1", "E2"}
    export = service.http.get(f"{site.path}/export", params={"sensors": "mean"}).text
    assert export == "time,mean\n2026-05-16T10:00:00.000000Z,3.0\n"
    receipt = site.post_json(rows({"mean": 1, "E1": 4}))
    assert "computed" in receipt["rejected"][0]["reason"]

    site.call("PUT", "/limits/high", json={"sensor": "mean", "warning": 50})
    site.post_json(rows({"E1": 200}, {"E1": 300}, start=SECONDS + 9))
    site.post_json(rows({"E2": 10}, {"E2": 10}, start=SECONDS + 9))
    assert eventually(lambda: alarms(site).get(("limit", "high")))["value"] == 150

    period = {"start": SECONDS, "end": SECONDS + 3600, "points": 1, "sensors": "mean"}
    [hour] = site.call("GET", "/series", params=period)
    assert (hour["min"], hour["max"], hour["count"]) == (3, 150, 3)
    site.describe(sensors, retention_days=1)
    site.retire()
    assert (site.stored(), site.call("GET", "/series", params=period)) == ([], [hour])
