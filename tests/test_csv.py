"""A file as people save it gives the same values as a clean one, or says why not."""

import io

import pytest

from app.ingest import tables
from app.ingest.clock import Clock
from app.problems import Invalid
from app.readings.values import Values
from app.times import to_text
from models.structure import Structure

SENSORS = [
    {"id": "Dü", "quantity": "deflection", "x": 0, "y": 0, "unit": "mm"},
    {"id": "E1", "channel": "CH 7", "quantity": "strain", "x": 0, "y": 0, "unit": "microstrain"},
]
BERLIN = Structure(sensors=SENSORS, timezone="Europe/Berlin")
CLEAN = "time,Dü,E1\n2026-05-13T22:00:00Z,0.5,-1200.25\n"


def read(text, structure=BERLIN, order=None, encoding="utf-8"):
    file, clock = io.BytesIO(text.encode(encoding)), Clock(structure.timezone, order)
    uploads = list(tables.from_text(file, structure, clock))
    values = Values.join([upload.values for upload in uploads]).resolved(structure)
    rejected = [each for upload in uploads for each in upload.rejections.listed]
    if rejected and not len(values):
        raise Invalid(str(rejected[0]))
    entries = zip(values.times.tolist(), values.sensors, values.numbers, strict=True)
    return {(to_text(t), values.names[s]): n for t, s, n in entries}, rejected


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.upper(),
        "Load test, day 2\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN + CLEAN,
        'A 5" gauge\nTime UTC,Dü,E1\n,m,µε\n'
        "2026-05-13 22:00,0.0005,-1200.25\n2026-05-13 22:01,-7999,-9999\n",
        "sensor;time;value;unit\ndü;2026-05-14 00:00;0,5;mm\nCH 7;2026-05-14 00:00;-1200,25;\n",
        '"TOA5","x"\n"TIMESTAMP","RECORD","Dü","E1"\n"TS","RN","mm",""\n"","","Smp","Smp"\n'
        '"2026-05-13 24:00:00",7,0.5,-1200.25\n"2026-05-14 00:01:00",0,"NAN",7999\n',
        "sep=;\nZeit;Dü;CH 7;\n14.05.2026 00:00;0,5;-1.200,25;\n",
        'Timestamp,Dü,E1\n"May 14, 2026 12:00 AM",0.5,"−1,200.25"\n',
        "E1,Date,Time,Dü\n-1200.25,13/05/2026,24:00:00,.5\n",
        "time (local),Dü [m],E1 (µm/m)\n5/14/2026 0:00,0.0005,-1200.25\n",
        "ts,Dü,E1\n1778709600000,0.5,-1200.25\n1778709601,NaN,#N/A\n",
    ],
)
def test_dialects(text):
    assert read(text) == (
        {("2026-05-13T22:00:00Z", "Dü"): 0.5, ("2026-05-13T22:00:00Z", "E1"): -1200.25},
        [],
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    assert read(CLEAN, encoding=encoding) == read(CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,E1\n03/04/2026 10:00,1\n", "date_order"),
        ("time;E1\n2026-05-13T22:00:00Z;1,234\n", "decimals or thousands"),
        ("time,E1\n2026-10-25 02:30:00,1\n", "clocks change"),
        ("time,E1\n10:30:00,1\n", "row 2: '10:30:00' is not a date"),
        ("time,E1\n0.5,1\n", "is not a date"),
        ("time,E1\n2026-05-13 10:00 EST,1\n", "EST is ambiguous"),
        ("time,E1\n2026-05-13T22:00:00Z,1,5\n", "3 cells"),
        ("E1,E2\n1,2\n", "no header"),
        ("", "no header"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        read(text)


def test_local_times_need_a_zone_and_unclear_dates_an_order():
    with pytest.raises(Invalid, match="timezone"):
        read("time,E1\n2026-05-13 22:00,1\n", Structure(sensors=SENSORS))
    assert read("time,E1\n03/04/2026 10:00,1\n", order="mdy")[0] == {
        ("2026-03-04T09:00:00Z", "E1"): 1
    }


def test_a_bad_cell_is_named_by_its_line():
    values, [rejection] = read("Title\n" + CLEAN + "\n2026-05-13T22:00:01Z,0.6,err\n")
    assert len(values) == 3
    assert (rejection.row, rejection.sensor) == (5, "E1")


def test_the_repeated_autumn_hour_is_told_by_the_order_of_the_rows():
    local = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    values, _ = read("time,E1\n" + "".join(f"2026-10-25 {t},{k}\n" for k, t in enumerate(local)))
    assert [time[11:16] for time, _ in values] == [
        "23:30",
        "00:00",
        "00:30",
        "01:00",
        "01:30",
        "02:00",
    ]


def test_a_long_file_keeps_its_decimal_mark_from_part_to_part(monkeypatch):
    monkeypatch.setattr(tables, "PART_CELLS", 2)
    values, _ = read("time;E1\n13/05/2026 10:00;0,5\n01/06/2026 10:00;1.250\n")
    assert values == {("2026-05-13T08:00:00Z", "E1"): 0.5, ("2026-06-01T08:00:00Z", "E1"): 1250}
