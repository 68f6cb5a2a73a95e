"""Times as they are written, against the instants that they mean."""

import pytest

from app.cli.client import ServiceError
from tests.sending import NOON, Site

MAY_6 = "2026-05-06T10:00:00Z"
AUTUMN = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
IN_UTC = ["23:30", "00:00", "00:30", "01:00", "01:30", "02:00"]


@pytest.mark.parametrize(
    ("heading", "cell", "right"),
    [
        ("Time (UTC+02:00)", "2026-05-16 12:00", NOON),
        ("Time (GMT)", "2026-05-16 10:00", NOON),
        ("Date Time, GMT-05:00", "05/16/26 05:00:00 AM", NOON),
        ("time_utc", "2026-05-16 10:00", NOON),
        ("Time UTC+5:30", "2026-05-16 15:30", NOON),
        ("Time [America/New_York]", "2026-05-16 06:00", NOON),
        ("Zeit (MESZ)", "16.05.2026 12:00 Uhr", NOON),
        ("Time (UTC)", "2026-05-16 12:00+02:00", NOON),
        ("Date (dd/mm/yyyy hh:mm)", "06/05/2026 12:00", MAY_6),
        ("Date (mm-dd-yyyy hh:mm)", "05-06-2026 12:00", MAY_6),
        ("time", "06.05.2026 12:00", MAY_6),
        ("time", "Mi, 6.5.26 12:00", MAY_6),
        ("time", "2026/05/06 12:00", MAY_6),
        ("time", "06-May-2026 12:00", MAY_6),
        ("time", "Wed May  6 10:00:00 UTC 2026", MAY_6),
        ("time", "Wed May 06 2026 12:00:00 GMT+0200 (CEST)", MAY_6),
        ("time", "12:00 16.05.2026", NOON),
        ("time", "May 16, 2026 at 12 pm", NOON),
        ("time", "202605161200", NOON),
        ("time", "20260516120000", NOON),
        ("time", "20260516120000250", "2026-05-16T10:00:00.250000Z"),
        ("time", "20260516", "2026-05-15T22:00:00Z"),
        ("time", "20260516T100000Z", NOON),
        ("time", "20260516_1200", NOON),
        ("time", "16.05.2026 12.45", "2026-05-16T10:45:00Z"),
        ("time", "2026-05-16 12.45.30", "2026-05-16T10:45:30Z"),
        ("time", "2026-05-16 12:00:00,5", "2026-05-16T10:00:00.500000Z"),
        ("time", "2026-10-25 02:30 CET", "2026-10-25T01:30:00Z"),
        ("time", "1778925600.25", "2026-05-16T10:00:00.250000Z"),
        ("time", "1778925600000000000", NOON),
    ],
)
def test_spellings_in_tables_and_json(api, heading, cell, right):
    table, flat = Site(api), Site(api)
    table.post_csv(f"{heading};A\n{cell};1\n")
    flat.post_json([{heading: cell, "A": 1}])
    assert table.times() == flat.times() == [right]


@pytest.mark.parametrize(
    ("cell", "order", "cause"),
    [
        ("13/11/2026 12:00", "mdy", "not a date in the order mdy"),
        ("Fri 13/11/2026 12:00", "mdy", "not a date in the order mdy"),
        ("11/13/2026 12:00", "dmy", "not a date in the order dmy"),
        ("Wed 06/05/2026 12:00", None, "date_order"),
        ("12.45", None, "give start"),
        ("46158.5", None, "give start"),
        ("2026-05-16 12.5", None, "not a date"),
        ("2026-05-16 12:45.5", None, "not a date"),
        ("2026-05-16 25:00", None, "not a date"),
        ("May 2026 12:00", None, "not a date"),
        ("260516120000", None, "may be a date"),
        ("2026051612", None, "may be a date"),
        ("2026-03-29 02:30", None, "clocks change"),
        ("9999-01-01T00:00:00Z", None, "1900 and 2200"),
    ],
)
def test_what_cannot_be_told_is_refused(api, cell, order, cause):
    with pytest.raises(ServiceError, match=cause):
        Site(api).post_csv(f"time,A\n{cell},1\n", **{"date_order": order} if order else {})


def test_the_order_of_day_and_month(api):
    site, voted, numbers = Site(api), Site(api), Site(api)
    site.post_csv("time,A\nWed 06/05/2026 12:00,1\n", date_order="dmy")
    numbers.post_json([{"timestamp": 202605061200, "values": {"A": 1}}])
    assert site.times() == numbers.times() == [MAY_6]
    days = ["05/13", "06/05", "13/05", "14/05", "15/05"]
    receipt = voted.post_csv("time,A\n" + "".join(f"{day}/2026 12:00,1\n" for day in days))
    assert (voted.times()[0], [each["row"] for each in receipt["rejected"]]) == (MAY_6, [2])


def test_local_times_need_a_zone(api):
    with pytest.raises(ServiceError, match="timezone"):
        Site(api, timezone=None).post_csv("time,E1\n2026-05-13 22:00,1\n")


@pytest.mark.parametrize("layout", ["wide", "by time", "by sensor", "json"])
@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("step", [1, 2])
def test_the_repeated_autumn_hour_is_told_by_the_order_of_the_rows(api, layout, way, step):
    chosen = range(6)[step - 1 :: step]
    rows, site = [(f"2026-10-25 {AUTUMN[k]}", k) for k in chosen][::way], Site(api)
    if layout == "wide":
        site.post_csv("time,A,B\n" + "".join(f"{t},{k},{k}\n" for t, k in rows))
    elif layout == "json":
        site.post_json([{"time": t, "values": {name: k}} for t, k in rows for name in "AB"])
    else:
        long = [(name, t, k) for t, k in rows for name in "AB"]
        long.sort(key=lambda row: row[0] * (layout == "by sensor"))
        site.post_csv("sensor,time,value\n" + "".join(f"{s},{t},{k}\n" for s, t, k in long))
    assert {(time[11:16], s): k for (time, s), k in site.values().items()} == {
        (IN_UTC[k], name): k for k in chosen for name in "AB"
    }


@pytest.mark.parametrize(
    ("local", "right"),
    [
        (["01:30", "02:00", "02:30"], ["23:30", "00:00", "00:30"]),
        (["01:50", "02:00", "02:10", "02:02", "02:30"], ["23:50"]),
        (["02:00", "02:30", "03:00"], ["01:00", "01:30", "02:00"]),
        (["01:30", "02:00", "02:30", "03:00"], ["23:30", "02:00"]),
        (
            ["02:30", "01:00", "04:00", "02:00", "01:30", "03:00"],
            ["23:00", "23:30", "02:00", "03:00"],
        ),
    ],
)
def test_one_pass_of_that_hour_is_placed_only_if_it_can_be(api, local, right):
    site = Site(api)
    receipt = site.post_csv("time,A\n" + "".join(f"2026-10-25 {time},1\n" for time in local))
    assert [time[11:16] for time in site.times()] == right
    assert receipt["rejected_values"] == len(local) - len(right)


def test_that_hour_may_be_longer_than_a_part_of_the_file(api):
    stamps = [f"02:{k // 3000:02}:{k % 3000 / 50:05.2f}" for k in range(0, 180_000, 2)]
    rows = [f"2026-10-25 {time},1" for time in ["01:59:59", *stamps, *stamps]]
    receipt = Site(api).post_csv("\n".join(["time,A", *rows]))
    assert receipt["stored"] == len(rows)


@pytest.mark.parametrize(
    "text",
    ["Time,A\n0.25,1\n", "Time (ms),A\n250,1\n", "t;A\ns;ue\n0,25;1\n", "elapsed_s,A\n2.5e-1,1\n"],
)
def test_seconds_since_a_given_start(api, text):
    site = Site(api)
    site.upload(text.encode(), start=NOON)
    assert site.values() == {("2026-05-16T10:00:00.250000Z", "A"): 1}


@pytest.mark.parametrize(
    "text",
    [
        "Datum;Uhrzeit [h];A\n16.05.2026;12:00;1",
        "Datum [TT.MM.JJJJ];Heure;A\n16.05.2026;12:00;1",
        "Date;Time;Time (UTC);A\n2026-05-16;12:00;10:00;1",
        "Date;A;Time of day\n2026-05-16;1;12h00",
        "Time;A;Timestamp;B\n2026-05-16 12:00;1;2026-05-17 12:00;",
        "Time (yy/mm/dd);A\n26/05/16 12:00;1",
        "Time (UTC+5.5);A\n2026-05-16 15:30;1",
        "Time [UTC–5];A\n2026-05-16 05:00;1",
        "Time (Zulu);A\n2026-05-16 10:00;1",
        "Time (Central European Summer Time);A\n2026-05-16 12:00;1",
        "Date-Time (CET/CEST);A\n2026-05-16 12:00;1",
        "Date;Time;AM/PM;A\n2026-05-16;12:00;PM;1",
        f"date;time;A\n2026-05-16;{NOON};1",
        "time;A\nUTC;\n2026-05-16 10:00;1",
        "Logger time zone;(UTC-05:00) Eastern Time\ntime;A\n2026-05-16 05:00;1",
        "All times in UTC\ntime;A\n2026-05-16 10:00;1",
        "Timezone: +01:00\ntime;A\nTimezone: UTC\ntime;A\n2026-05-16 10:00;1",
        f"time;timezone;A\n{NOON};Europe/London;1",
    ],
)
def test_what_a_header_says_of_its_times(api, text):
    site = Site(api)
    assert site.post_csv(text.encode())["rejected"] == []
    assert site.values() == {(NOON, "A"): 1}


def test_one_slip_turns_no_other_date_round(api):
    rows = [f"05.{16 if k == 4 else 6:02}.2026 0{k}:00,1\n" for k in range(9)]
    site = Site(api)
    assert site.post_csv("time,A\n" + "".join(rows))["rejected_values"] == 1
    assert {time[:7] for time in site.times()} == {"2026-06"}
    for text in ("".join(rows).replace(".", "/"), "26-05-16 12:00,1"):
        receipt = api.http.post(
            f"{Site(api).path}/readings",
            content=f"time,A\n{text}",
            headers={"Content-Type": "text/csv"},
        )
        assert "date_order" in receipt.text
