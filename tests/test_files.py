"""Logger files: real ones from the shared cases, and ones written by each format's library."""

import io
from datetime import datetime, time

import numpy as np
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from app.cli.client import ServiceError
from tests.conftest import Bridge
from tests.references import case
from tests.sending import NOON, Site, accounted, sensor, workbook, zipped

DAY = f"time,A\n{NOON},1\n"


def catman(names, rows, steps, t0="16.05.2026 12:00:00"):
    stated = ["s" if name.startswith("Zeit") else "µm/m" for name in names]
    header = [names, stated, [f"T0 ={t0}"] * len(names), [f"dt ={step}" for step in steps], []]
    lines = ["HBM_CATMAN_DATAFILE_40", "", "SEPARATOR: 9", "", *map("\t".join, header + rows)]
    return "\r\n".join(lines).encode("cp1252")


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


@pytest.mark.parametrize("names", [["Zeit 1", "A"], ["A", "Zeit 1"], ["A"]])
def test_catman_times_are_local_and_finer_than_their_column(api, names):
    rows = [{"Zeit 1": f"{k / 200:.2f}".replace(".", ","), "A": f"{k},125"} for k in range(400)]
    site = Site(api)
    site.upload(catman(names, [[row[name] for name in names] for row in rows], ["5 ms"] * 2))
    assert site.columns() == {"A": [k + 0.125 for k in range(400)]}
    assert (site.times()[0], site.times()[201]) == (NOON, "2026-05-16T10:00:01.005000Z")


@pytest.mark.parametrize("lost", [0, 1, 2, 11])
def test_catman_rows_that_are_missing_empty_or_wrong_move_no_other(api, lost):
    """Only the two rows beside a gap cannot be placed closer than the column's rounding."""
    rows = [[f"{k / 200:.2f}", str(k)] for k in range(400) if not 100 <= k < 100 + lost]
    rows[200][0], site = "7.77", Site(api)
    receipt = site.upload(catman(["Zeit", "A"], [*rows[:50], [], *rows[50:]], ["5 ms"] * 2))
    assert (receipt["stored"], receipt["rejected_values"]) == (399 - lost, 1)
    moved = [k for (t, _), k in site.values().items() if abs(float(t[17:-1]) - k / 200) > 1e-6]
    assert set(moved) <= ({100 + lost, 101 + lost} if lost else set())


def test_joined_catman_files_each_have_their_start(api):
    files = [
        catman(["Zeit", "A"], [["0", f"{k},5"]], ["1 s"] * 2, f"16.05.2026 1{k}:00:00")
        for k in (2, 3)
    ]
    site = Site(api)
    assert site.upload(b"".join(files))["rejected"] == []
    assert site.values() == {(NOON, "A"): 2.5, ("2026-05-16T11:00:00Z", "A"): 3.5}


def test_catman_channels_of_two_rates(api):
    rows = [[str(k), f"{k / 10}", *([str(k), str(k)] if k < 2 else ["", ""])] for k in range(20)]
    file = catman(["A", "Zeit 1", "B", "Zeit 2"], rows, ["100 ms"] * 2 + ["1000 ms"] * 2)
    site = Site(api)
    assert accounted(site.upload(file)) == 22
    assert site.stored()[10] == {"time": "2026-05-16T10:00:01Z", "values": {"A": 10, "B": 1}}
    with pytest.raises(ServiceError, match="timezone"):
        Site(api, timezone=None).upload(file)


def test_a_workbook_with_notes_a_title_split_times_and_a_sheet_with_no_header(api):
    site, noon = Site(api), datetime(2026, 5, 16, 12)
    receipt = site.upload(
        workbook(
            notes=[["Notes only"]],
            first=[["Test 1"], [], ["Time", "D1 (m)", "A"], [noon, 0.002, None, None, "wet"]],
            second=[["Date", "Time", "d1", "A"], [noon.date(), time(13), 1.234, "2,5"]],
            third=[["When", "D1"], [noon, 7], [noon, 8]],
        )
    )
    assert site.columns() == {"D1": [2, 1.234], "A": [2.5]}
    assert (site.times()[1], receipt["gaps"], receipt["rejected_values"]) == (
        "2026-05-16T11:00:00Z",
        1,
        2,
    )
    assert receipt["rejected"][0]["reason"].startswith("sheet third: no header")
    assert receipt["warnings"][0].startswith("sheet notes: it was skipped")


@pytest.mark.parametrize(
    "texts",
    ["<si><t>a</t></si>" * 1_100_000, f"<si>{'<r/>' * 10**6}</si>"],
    ids=["many", "one in many runs"],
)
def test_a_workbook_with_more_text_than_memory_allows_is_refused_before_it_is_read(api, texts):
    book = zipped({"xl/workbook.xml": "", "xl/sharedStrings.xml": texts})
    with pytest.raises(ServiceError, match=r"sharedStrings\.xml is too large; save it as CSV"):
        Site(api).upload(book)


def test_an_archive_is_read_past_what_is_no_data_and_lists_what_is_damaged(api):
    files = {
        "README.txt": "Day 1 of the test.",
        "bad.dat": b"\x93NUMPY and no more",
        "zero.json": '{"B": 0.25}',
        "./logs/day.csv": DAY + "soon,2\n",
        "__MACOSX/._day.csv": "x",
    }
    site = Site(api)
    receipt = site.upload(zipped(files))
    assert site.columns() == {"A": [1]}
    assert [each["reason"][:24] for each in receipt["rejected"]] == [
        "bad.dat: the file is dam",
        "zero.json: the time is m",
        "./logs/day.csv: 'soon' i",
    ]
    assert receipt["warnings"][0].startswith("README.txt: it was skipped")
    for name, cause in (("bad.dat", "the file is damaged"), ("README.txt", "no header")):
        with pytest.raises(ServiceError, match=f"all.zip: {name}: {cause}"):
            site.upload(zipped({name: files[name]}), "all.zip")


def test_two_runs_of_one_sensor_do_not_share_a_start(api):
    site, runs = Site(api), {"1": "time,A\n0,1\n", "2": "time,B\n0,2\n", "3": "time,A\n9,3\n"}
    receipt = site.upload(zipped(runs), start=NOON)
    assert site.columns() == {"A": [1], "B": [2]}
    assert "its own start" in receipt["rejected"][0]["reason"]


def test_an_option_that_the_file_overrules_is_not_ignored_in_silence(api):
    warnings = Site(api).upload(DAY, start=NOON, sample_rate=5, decimal="point")["warnings"]
    assert [each.split()[0] for each in warnings] == ["start", "sample_rate"]


def test_every_file_of_a_form_is_read_and_no_field_is_ignored(api):
    site = Site(api)
    site.call(
        "POST", "/files", files=[("file", ("a", DAY)), ("file", ("b", DAY.replace("A", "B")))]
    )
    assert site.columns() == {"A": [1], "B": [1]}
    status, detail = site.refusal("POST", "/files", files={"file": DAY}, data={"start": NOON})
    assert (status, "'start'" in detail) == (422, True)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_an_export_is_read_again(api, form):
    old, new, names = Site(api), Site(api), ["A", " =2+2", "x;@y", "'quoted'"]
    old.post_json(
        [{"time": 1778925600.25 + k, "values": {name: k / 7}} for k, name in enumerate(names)]
    )
    content = api.http.get(f"{old.path}/export", params={"format": form}).content
    assert (new.upload(content)["gaps"], new.stored()) == (12, old.stored())
    assert form != "csv" or content.startswith(b"time,A,'quoted','=2+2,x;'@y\n")


def test_a_long_parquet_table_with_local_times(api):
    stamps = np.array(["2026-05-16T12:00:00.000000001"] * 2, "datetime64[ns]")
    table = {"time": stamps, "sensor": ["A", "B"], "value": [1.234, None]}
    write_table(pa.table(table), file := io.BytesIO())
    site = Site(api)
    assert (site.upload(file.getvalue())["gaps"], site.values()) == (1, {(NOON, "A"): 1.234})


@pytest.mark.parametrize(
    ("start", "advice"),
    [
        (b'"TOB1","station"\r\n"SECONDS"', "CardConvert"),
        (b'"TOB3","station"\r\n', "CardConvert"),
        (b"LabVIEW Measurement\t\r\nDate\t2026/05/16\r\nTime\t12:00", "LVM; save it as TDMS"),
        (b"MATLAB 5.0 MAT-file, Platform", "a MAT file"),
        (b"\x94\x13\x00\x10\x00\x00", "export it as ASCII"),
    ],
)
def test_a_known_format_that_is_not_read_is_named(api, start, advice):
    site = Site(api)
    as_text = {"content": start, "headers": {"Content-Type": "text/csv"}}
    for route, request in (("/files", {"files": {"file": start}}), ("/readings", as_text)):
        status, detail = site.refusal("POST", route, **request)
        assert (status, advice in detail) == (415, True)
