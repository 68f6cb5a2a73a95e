"""Logger files: real ones from the shared cases, and ones written by each format's library."""

import io
import zipfile
from datetime import datetime

import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter
from openpyxl import Workbook

from tests.conftest import Bridge
from tests.references import case


def sensor(name, quantity, unit, channel=None):
    return {"id": name, "quantity": quantity, "unit": unit, "channel": channel, "x": 0, "y": 0}


def only_recording(bridge, receipt):
    [name] = receipt["recordings"]
    return bridge.call("GET", f"/recordings/{name}")


def test_catman(service, cases):
    bridge, [file] = Bridge(service, case("openlab")), (cases / "openlab").glob("MD_*")
    receipt = bridge.post_csv(file.read_bytes())
    assert (receipt["stored"], receipt["rejected"]) == (
        14_739 * 13 - file.read_bytes().count(b"-1000000"),
        [],
    )
    [row] = bridge.stored(start="2025-05-06T08:43:51.1Z", end="2025-05-06T08:43:51.1Z")
    assert (row["values"]["LWA_1"], row["values"]["LWA_5"]) == (0.00313, -0.04439)
    plateau = bridge.stored(start="2025-05-06T08:59:42Z", end="2025-05-06T09:00:02Z")
    assert np.median([row["values"]["LWA_4"] for row in plateau]) == pytest.approx(5.056, abs=0.05)


def test_munich_archives(service, cases):
    sensors = [
        sensor("A", "acceleration", "m/s^2", "ACC01_z"),
        sensor("T", "temperature", "K", "Air Temperature"),
    ]
    bridge = Bridge(service, {"sensors": sensors})
    temperatures, signals = (file.read_bytes() for file in sorted((cases / "munich").glob("*.zip")))
    assert "timezone" in bridge.refusal("POST", "/files", files={"file": temperatures})[1]
    bridge.call("PUT", json={"sensors": sensors, "timezone": "Europe/Berlin"})
    assert bridge.upload(temperatures)["stored"] > 20_000
    [row] = bridge.stored(start="2022-04-11T06:49:34.934Z", end="2022-04-11T06:49:34.934Z")
    assert row["values"] == pytest.approx({"T": 275.25})
    assert len(set(bridge.upload(signals)["recordings"])) == 11
    first = bridge.call("GET", "/readings", params={"start": "2022-11-01T00:00:00Z", "limit": 1})[
        "readings"
    ][0]
    assert first["time"] == "2022-11-04T07:36:24.897000Z"
    assert first["values"]["A"] == pytest.approx(4.93101433676202e-05 * 9.80665)


def test_toa5(service, cases):
    sensors = [
        sensor("T", "temperature", "degC", "AirT_C(42)"),
        sensor("U", "temperature", "degC", "temp(1)"),
    ]
    bridge = Bridge(service, {"sensors": sensors, "timezone": "Etc/GMT-1"})
    for file in (cases / "loggers").glob("*.dat"):
        bridge.post_csv(file.read_bytes())
    rows = {row["time"]: row["values"] for row in bridge.stored()}
    assert rows["2021-06-18T20:00:00Z"]["T"] == 26.29
    assert rows["2026-02-19T08:46:17.005000Z"]["U"] == -0.4282773
    assert not any(
        "RECORD" in values or "temp_Avg(1) [degC]" in values
        for values in [rows["2026-02-19T08:46:17.005000Z"]]
    )


@pytest.mark.parametrize(
    ("file", "channel", "start", "rate", "first"),
    [
        ("raw1.tdms", "First  Channel", "2016-12-15T22:35:21Z", 50_000, -0.18402661),
        ("time-history-not-all-columns-filled.uff", "1x", "2020-04-30T17:12:52Z", 20_000, -3.81956),
        ("two_channels.mseed", "EHZ", "2010-06-20T00:00:00.279999Z", 200, -93),
    ],
)
def test_signal_formats(service, cases, file, channel, start, rate, first):
    sensors, content = (
        [sensor("A", "acceleration", "m/s^2", channel)],
        (cases / "loggers" / file).read_bytes(),
    )
    bridge = Bridge(service, {"sensors": sensors, "timezone": "Europe/Berlin"})
    recording = only_recording(bridge, bridge.upload(content))
    assert (recording["start"], recording["sample_rate"]) == (start, rate)
    assert recording["channels"]["A"][0] == pytest.approx(first)
    assert bridge.upload(content)["stored"] == 0


def test_a_long_tdms_file_is_cut_and_its_strains_become_readings(service):
    sensors = [sensor("A", "acceleration", "m/s^2"), sensor("E", "strain", "microstrain")]
    bridge, file = Bridge(service, {"sensors": sensors, "damage": {"duration": 10}}), io.BytesIO()
    timing = {"wf_start_time": np.datetime64("2026-05-01T12:00:00"), "wf_increment": 0.01}
    with TdmsWriter(file) as writer:
        channels = [("a", "g"), ("E", "mm/m")]
        writer.write_segment(
            [
                ChannelObject("g", n, np.arange(3000.0), timing | {"unit_string": u})
                for n, u in channels
            ]
        )
    *_, last = bridge.upload(file.getvalue())["recordings"]
    recording = bridge.call("GET", f"/recordings/{last}")
    assert (recording["start"], list(recording["channels"])) == ("2026-05-01T12:00:20Z", ["A"])
    assert recording["channels"]["A"][0] == pytest.approx(2000 * 9.80665)
    assert bridge.stored()[100] == {
        "time": "2026-05-01T12:00:01Z",
        "values": {"E": pytest.approx(1e5)},
    }


def test_numpy(service):
    bridge = Bridge(service, {"sensors": [sensor(name, "acceleration", "g") for name in "AB"]})
    table, named = io.BytesIO(), io.BytesIO()
    np.save(table, [[1, 2], [3, 4], [5, 6]])
    np.savez(named, b=[7.0, 8.0], sample_rate=5, start="2026-05-02T00:00:00Z")
    assert "give start" in bridge.refusal("POST", "/files", files={"file": table.getvalue()})[1]
    receipt = bridge.upload(table.getvalue(), start="2026-05-01T00:00:00Z", sample_rate=10)
    assert only_recording(bridge, receipt)["channels"] == {"A": [1, 3, 5], "B": [2, 4, 6]}
    assert only_recording(bridge, bridge.upload(named.getvalue()))["channels"] == {"B": [7, 8]}


def test_a_workbook_with_notes_a_title_and_split_times(service):
    bridge = Bridge(service, {"sensors": [sensor("D", "deflection", "mm")], "timezone": "UTC"})
    book, file = Workbook(), io.BytesIO()
    book.active.append(["Notes only"])
    noon = datetime(2026, 5, 1, 12)
    for rows in (
        [["Test 1"], [], ["Time", "D (m)"], [noon, 0.002]],
        [["Date", "Time", "d"], [noon.date(), noon.time().replace(hour=13), 3]],
    ):
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    bridge.upload(file.getvalue())
    assert [(row["time"][11:13], row["values"]) for row in bridge.stored()] == [
        ("12", {"D": 2}),
        ("13", {"D": 3}),
    ]


def test_a_damaged_file_is_named(bridge):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("day.npy.txt", b"\x93NUMPY and no more")
    status, detail = bridge.refusal(
        "POST", "/files", files={"file": ("all.zip", archive.getvalue())}
    )
    assert status == 422
    assert detail.startswith("all.zip: day.npy.txt: the file is damaged")
