"""A table as people save it gives the same values as a clean one, or says why not."""

import pytest

from app.cli.client import ServiceError
from tests.sending import NOON, Site, accounted, sensor

SENSORS = [sensor("Dü", "deflection", "mm"), sensor("E1", channel="CH 7")]
CLEAN = "time,Dü,E1\n2026-05-13T22:00:00Z,0.5,-1200.25\n"
RIGHT = {("2026-05-13T22:00:00Z", "Dü"): 0.5, ("2026-05-13T22:00:00Z", "E1"): -1200.25}
TOA5 = '"TOA5","x"\n"TIMESTAMP","RECORD","A","B"\n"TS","RN","",""\n"","","Smp","Smp"\n'


def minutes(header, *rows, separator=","):
    """A row a minute."""
    lines = [f"2026-05-16T10:{k:02}:00Z{separator}{row}" for k, row in enumerate(rows)]
    return "\n".join([header, *lines]) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.upper(),
        CLEAN.rstrip(),
        CLEAN.replace("ü", "u\u0308"),
        CLEAN.replace("E1\n", "E1\n,-,-\n"),
        "Load test, day 2\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "Date,2026-05-13\nOperator,A. N. Other\n" + CLEAN,
        CLEAN + CLEAN,
        CLEAN + "\ufeff" + CLEAN,
        'A 5" gauge\nTime UTC,Dü,E1\n,m,µε\n'
        "2026-05-13 22:00,0.0005,-1200.25\n2026-05-13 22:01,-7999,-9999\n",
        "time,Dü,E1\n,north,south\nunit,[meters],microStrain\n2026-05-14 00:00,0.0005,-1200.25\n",
        'time,"Dü\n[m]",E1\n2026-05-14 00:00,0.0005,-1200.25\n',
        "sensor;time;value;unit\ndü;2026-05-14 00:00;0,5;mm\nCH 7;2026-05-14 00:00;-1200,25;\n",
        "Zeit;Kanal;Wert;Einheit\n14.05.2026 00:00;Dü;0,0005;m\n14.05.2026 00:00;E1;-1200,25;\n",
        "time,sensor,value,units\n2026-05-14 00:00,Dü,0.0005,m\n2026-05-14 00:00,E1,-1200.25,ue\n",
        "time,what,value,in\n2026-05-14 00:00,Dü,0.0005,m\n2026-05-14 00:00,E1,-1200.25,ue\n",
        "id,time,sensor,value\n1,2026-05-14 00:00,Dü,0.5\n2,2026-05-14 00:00,E1,-1200.25\n",
        "name,id,time,value\nsag,Dü,2026-05-14 00:00,0.5\nrebar,E1,2026-05-14 00:00,-1200.25\n",
        "#,time,Dü,E1\n1,2026-05-14 00:00,0.5,-1200.25\n",
        ",time,Dü,E1\n0,2026-05-14 00:00,0.5,-1200.25\n",
        "Time (local),Time (UTC),Dü,E1\n2026-05-13 18:00,2026-05-13 22:00,0.5,-1200.25\n",
        "Time (s),Timestamp,Dü,E1\n0.0,2026-05-14 00:00,0.5,-1200.25\n",
        "time,timezone,Dü,E1\n2026-05-13 23:00,+01:00,0.5,-1200.25\n",
        "Time zone: UTC\ntime,Dü,E1\n2026-05-13 22:00,0.5,-1200.25\n",
        '"TOA5","x"\n"TIMESTAMP","RECORD","Dü","E1"\n"TS","RN","mm",""\n"","","Smp","Smp"\n'
        '"2026-05-13 24:00:00",7,0.5,-1200.25\n"2026-05-14 00:01:00",0,"NAN",7999\n',
        "sep=;\nZeit;Dü;CH 7;\n14.05.2026 00:00;0,5;-1.200,25;\n",
        'Timestamp,Dü,E1\n"May 14, 2026 12:00 AM",0.5,"−1,200.25"\n',
        "E1,Date,Time,Dü\n-1200.25,13/05/2026,24:00:00,.5\n",
        "time (local),Dü [m],E1 (µm/m)\n5/14/2026 0:00,0.0005,-1200.25\n",
        "ts,Dü,E1\n1778709600000,0.5,-1200.25\n1778709601,NaN,#N/A\n",
    ],
)
def test_dialects(api, text):
    site = Site(api, SENSORS)
    assert site.post_csv(text.encode())["rejected"] == []
    assert site.values() == RIGHT


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(api, encoding):
    site = Site(api, SENSORS)
    site.post_csv(CLEAN.encode(encoding))
    assert site.values() == RIGHT


def test_one_bad_byte_does_not_rename_a_column(api):
    site = Site(api, SENSORS)
    assert site.post_csv(CLEAN.encode() + b"2026-05-13T22:01:00Z,\xff,\n")["rejected_values"] == 1
    assert site.values() == RIGHT


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,E1\n03/04/2026 10:00,1\n", "date_order"),
        ("time;E1\n2026-05-13T22:00:00Z;1,234\n", "decimals or thousands"),
        ("time,E1\n2026-10-25 02:30:00,1\n", "clocks change"),
        ("time,E1\n10:30:00,1\n", "row 2: '10:30:00' is not a date"),
        ("time,E1\n0.5,1\n", "give start"),
        ("time,E1\n2026-05-13 10:00 EST,1\n", "EST is ambiguous"),
        ("Time (EST),E1\n2026-05-13 10:00,1\n", "EST is ambiguous"),
        ("Date,Time,E1\n2026-05-13,,1\n", "time is missing"),
        ("time,E1\n2026-05-13T22:00:00Z,1,5\n", "3 cells"),
        ("Date,Hour,E1\n2026-05-13,12,1\n", "'Hour' is a part of the time"),
        ("Date,Time,E1\n2026-05-13,12.25,1\n2026-05-13,12.5,1\n2026-05-13,12.75,1\n", "decimal"),
        ("Time (Winterzeit),E1\n2026-05-13 12:00,1\n", "give an offset"),
        ("time,A,unit,B,unit\n2026-05-13 12:00,1,ue,2,ue\n", "in its heading"),
        ("E1,E2\n1,2\n", "no header"),
        ("", "no header"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(api, text, cause):
    with pytest.raises(ServiceError, match=cause):
        Site(api).post_csv(text.encode())


@pytest.mark.parametrize(
    ("cells", "right"),
    [
        (["60.712", "59.232", "41,5", "60.104"], [60.712, 59.232, 41.5, 60.104]),
        (["60,712", "59,232", "41.5", "60,104"], [60.712, 59.232, 41.5, 60.104]),
        (["60.712", "1.234,5", "60.104"], [60.712, 1234.5, 60.104]),
        (["1.234,5", "1.500", "2.000,25", "0,5"], [1234.5, 1500, 2000.25, 0.5]),
        (["1,234.5", "1,500", "-3.25"], [1234.5, 1500, -3.25]),
        (["1 234,5", "1'500", "0,123", "2,345"], [1234.5, 1500, 0.123, 2.345]),
        (["0,5", "0,25", "1.250", "0,75"], [0.5, 0.25, 0.75]),
        (["998", "999", "1,002", "1,003"], [998, 999]),
        (["1", "1_0", "1 2", "1,2,3", "0x10", "1.2.3"], [1]),
    ],
)
def test_a_number_is_read_right_or_rejected(api, cells, right):
    site = Site(api)
    receipt = site.post_csv(minutes("time;A", *cells, separator=";").encode())
    assert site.columns() == {"A": right}
    assert receipt["rejected_values"] == len(cells) - len(right)


def test_columns_with_different_marks_are_not_both_taken_for_decimals(api):
    site, rows = Site(api), ["1.500;60,712", "-2;59,232", "12.345;60,104"]
    receipt = site.post_csv(minutes("time;A;B", *rows, separator=";"))
    assert (site.columns(), receipt["rejected_values"]) == ({"A": [-2]}, 5)


def test_the_decimal_mark_can_be_given(api):
    text = minutes("time;A;B", "1.001;0,5", "1.002;0,25", separator=";").encode()
    rejection, _ = Site(api).post_csv(text)["rejected"]
    assert "decimal=comma" in rejection["reason"]
    for mark, right in (("comma", [1001, 1002]), ("point", [1.001, 1.002])):
        site = Site(api)
        site.post_csv(text, decimal=mark)
        assert site.columns() == {"A": right, "B": [0.5, 0.25]}


def test_a_long_file_keeps_what_it_has_shown_from_part_to_part(api):
    rows = [f"13/05/2026 10:00:00.{k:06};0,5" for k in range(130_000)]
    site = Site(api)
    receipt = site.post_csv("\n".join(["time;A", *rows, "01/06/2026 10:00;1,250", "x;1"]))
    assert (receipt["stored"], receipt["rejected"][0]["row"]) == (130_001, 130_003)
    assert site.values(start="2026-05-14T00:00:00Z") == {("2026-06-01T08:00:00Z", "A"): 1.25}


@pytest.mark.parametrize("broken", ['2,"20', '"2,20', "2", "2,20,200", "\0" * 2**21])
def test_a_broken_row_is_listed_and_takes_no_other(api, broken):
    site = Site(api)
    receipt = site.post_csv("Title\n" + minutes("time,A,B", "1,10", broken, '3,"30"', "4,40"))
    assert site.columns() == {"A": [1, 3, 4], "B": [10, 30, 40]}
    assert ([each["row"] for each in receipt["rejected"]], accounted(receipt)) == ([4], 8)


def test_two_stray_quotes_enclose_nothing_but_a_true_cell_may_run_over_lines(api):
    site = Site(api)
    site.post_csv(minutes("time,A,B", '1,"10', "2,20", '3,30"', '4,"sensor\nwas wet"', "5,50"))
    assert site.columns() == {"A": [2, 3, 4, 5], "B": [20, 50]}


def test_rows_that_always_leave_out_empty_cells_are_whole(api):
    site = Site(api)
    receipt = site.post_csv(minutes("time,A,B", "1,10", "2", "3", "4", "5,50"))
    assert (site.columns(), receipt["gaps"]) == ({"A": [1, 2, 3, 4, 5], "B": [10, 50]}, 3)


def test_toa5_lines_cut_by_a_power_failure(api):
    rows = [f'"2026-05-16 12:0{k}:00",{k},{k}.25,6999\n' for k in range(7)]
    rows[1], rows[3], rows[6] = rows[1][:-8] + "\n", rows[3][:-5], rows[6][:-2]
    site = Site(api)
    receipt = site.post_csv(TOA5 + "".join(rows))
    assert site.columns() == {"A": [0.25, 2.25, 4.25, 5.25], "B": [6999] * 4}
    assert ([each["row"] for each in receipt["rejected"]], accounted(receipt)) == ([6, 8, 10], 14)


@pytest.mark.parametrize(
    "second",
    [
        "time,B,A\n2026-05-16 13:00,100,1\n",
        "B,time,A\n100,2026-05-16 13:00,1\n",
        "tme,B,A\n2026-05-16 13:00,100,1\n",
        "Time (UTC),A,B\n,ppm,um/m\n2026-05-16 11:00,1,100\n",
        "time,sensor,value\n2026-05-16 13:00,B,100\n2026-05-16 13:00,A,1\n",
        TOA5.replace('"A","B"', '"B","A"') + '"2026-05-16 13:00:00",0,100,1\n',
    ],
)
def test_a_later_header_describes_the_rows_below_it(api, second):
    site = Site(api)
    assert site.post_csv(f"time,A,B\n{NOON},1,100\n{second}")["rejected"] == []
    assert site.columns() == {"A": [1, 1], "B": [100, 100]}
    assert site.times() == [NOON, "2026-05-16T11:00:00Z"]


def test_each_sensor_may_have_its_own_time_column(api):
    site = Site(api)
    receipt = site.post_csv(f"time,A,time,B\n{NOON},1,2026-05-16 13:00,2\n,,2026-05-16 14:00,3\n")
    assert (accounted(receipt), site.columns()) == (3, {"A": [1], "B": [2, 3]})
    assert [time[11:13] for time in site.times()] == ["10", "11", "12"]


def test_cells_outside_the_header_are_counted(api):
    receipt = Site(api).post_csv(f"2026-05-16 11:00,7,8,9\ntime,A,,B\n{NOON},1,2,3\n")
    assert [each["reason"] for each in receipt["rejected"]] == [
        "the row stands above the header",
        "column 3 has no heading",
    ]


def test_gaps_and_dead_channels_are_counted(api):
    receipt = Site(api).post_csv(minutes("time,A,B", "1,", "NAN,-9999", "3,9.9e37"))
    assert (receipt["stored"], receipt["gaps"]) == (2, 4)
    assert "no value at all for B" in receipt["warnings"][0]


@pytest.mark.parametrize(
    ("quantity", "unit", "stated", "right"),
    [
        ("deflection", "mm", "meters", 2000),
        ("deflection", "mm", "Inches", 50.8),
        ("deflection", "millimetres", "microns", 0.002),
        ("strain", "microstrain", "mVolts", 2),
        ("strain", "microstrain", "in/in", 2e6),
        ("temperature", "degC", "Degrees Fahrenheit", -50 / 3),
        ("acceleration", "g", "m/s/s", 2 / 9.80665),
        ("tilt", "mrad", "radians", 2000),
        ("battery", "V", "mVolts", 0.002),
        ("force", "kN", "MN", 2000),
        ("force", "N", "mN", 0.002),
        ("wind", "km/h", "meters/second", 7.2),
        ("humidity", "%", "%RH", 2),
        ("rotation", "rpm", "RPM", 2),
        ("power", "MW", "MW", 2),
    ],
)
def test_units_as_loggers_spell_them(api, quantity, unit, stated, right):
    site = Site(api, [sensor("S", quantity, unit)])
    site.post_csv(minutes(f"time,S [{stated}]", "2"))
    assert site.columns() == {"S": [pytest.approx(right)]}


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("time,measurement,sensor,value/@,strain,E1,120", {"E1": [120]}),
        ("time,sensor,quantity,value,unit/@,E1,strain,120,microstrain", {"E1": [120]}),
        ("time,sensor,value,flag/@,D1,1.5,M", {"D1": [1.5]}),
        ("time,sensor,raw_unit,value,unit/@,D1,mm,0.002,m", {"D1": [2]}),
        ("Reading,time,sensor,value/7,@,E1,120", {"E1": [120]}),
        ("time,sensor,value,D1,rssi/@,E1,1,2,-70", {"E1": [1], "D1": [2], "rssi": [-70]}),
        (
            "time,sensor,parameter,value/@,E1,strain,100/@,E1,temperature,21.5",
            {"E1": [100], "parameter=temperature E1": [21.5]},
        ),
        ("time,D1,Line,Logger [°C],channel,TZ,Ts/@,1,229.5,21.5,3,-3,20", None),
        ("time,D1,count/s,m,1/@,0.001,5", {"D1": [1], "count": [5]}),
        ("time,D1/Serial,12345/,m/@,0.001", {"D1": [1]}),
        ("time,E1,D1/,strain,deflection/,ue,m/@,120,0.001", {"E1": [120], "D1": [1]}),
        ("time,E1,D1/side,N,S/unit,ue,m/@,120,0.001", {"E1": [120], "D1": [1]}),
        (",ue,m/time,E1,D1/@,120,0.001", {"E1": [120], "D1": [1]}),
        ("time,D1,unit/@,0.001,m/@,2,mm", {"D1": [1, 2]}),
        ("time,sensor,raw,value,unit/@,D1,3.3,0.002,m", {"D1": [2], "raw": [3.3]}),
        ("time,station,A/@,A7,1/@,A?,2/@,A7,3", {"A": [1, 3], "station=A? A": [2]}),
        ("time,D1/,m/@,0.001/time,D1/@,0.002", {"D1": [1, 2]}),
        ("time,A,B/@,1,2/Time,U,H/@,12.6,80", {"A": [1], "B": [2], "U": [12.6], "H": [80]}),
        ("time,A,B/@,1,2/time,101,102/@,0.5,8", {"A": [1], "B": [2], "101": [0.5], "102": [8]}),
        ("time,A,B/@,1,2time,B,A/@,2,1", {"A": [1, 1], "B": [2, 2]}),
        ("time,station,A/@,north,1/@,,2/@,north,3", {"A": [1, 2, 3]}),
        (",A/@,1/@,2", {"A": [1, 2]}),
        ('time,A,B/@,987,1.5/@,"1,234",2.5', {"A": [987, 1234], "B": [1.5, 2.5]}),
    ],
)
def test_no_column_is_taken_for_what_it_is_not(api, text, right):
    """`/` ends a line, and `@` is its time."""
    lines = [line.replace("@", f"2026-05-16 12:0{k}") for k, line in enumerate(text.split("/"))]
    site, (names, cells) = Site(api), (line.split(",")[1:] for line in lines[:2])
    assert site.post_csv("\n".join(lines).encode())["rejected"] == []
    assert site.columns() == (right or {k: [float(x)] for k, x in zip(names, cells, strict=True)})


def test_numbered_channels_are_no_row_numbers_once_they_are_declared(api):
    site = Site(api, [sensor(f"S{k}", channel=str(k)) for k in (1, 2, 3)])
    site.post_csv("time,id,value\n" + "".join(f"{NOON},{k},{10 * k}\n" for k in (1, 2, 3)))
    assert site.columns() == {"S1": [10], "S2": [20], "S3": [30]}
