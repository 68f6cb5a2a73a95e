"""A file as people save it gives the same values as a clean one, or says why not."""

import pytest

from app.problems import Invalid
from app.readings import from_csv
from app.times import to_text
from models.structure import Structure

SENSORS = [
    {"id": "Dü", "quantity": "deflection", "x": 0, "y": 0, "unit": "mm"},
    {"id": "E1", "channel": "CH 7", "quantity": "strain", "x": 0, "y": 0, "unit": "microstrain"},
]
BERLIN = Structure(sensors=SENSORS, timezone="Europe/Berlin")
CLEAN = "time,Dü,E1\n2026-05-13T22:00:00Z,0.5,-1200.25\n"


def read(text, structure=BERLIN, order=None, encoding="utf-8"):
    upload = from_csv.parse(text.encode(encoding), structure, order)
    values = upload.values
    entries = zip(values.times.tolist(), values.sensors, values.numbers, strict=True)
    return {(to_text(t), values.names[s]): n for t, s, n in entries}, upload.rejections.listed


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
