"""What could pass for "no alarm": stray clocks, further overloads, missing models, blindness."""

from types import SimpleNamespace as Row

import numpy as np
import pytest

from app.features.alarms import duties, judging
from app.features.alarms.triage import Triage
from app.storage import retention
from app.storage.diagnoses import Answer
from app.storage.structures import Site
from app.tables import deliveries, recipients
from models.structure import Structure
from models.times import DAY, HOUR, SECOND, now, to_text
from tests import streams
from tests.evaluating import copy_model
from tests.references import slab
from tests.streams import START, column, lorry
from tests.test_alarm_order import WATCHED
from tests.test_alarms import SAG

YEAR = 365 * 86_400
LIMIT = SAG | {"hold": 300}


@pytest.fixture
def bridge(bench):
    return bench.bridge(slab() | {"limits": {"sag": LIMIT}})


@pytest.fixture
def sent(bench, bridge):
    """Gives the types of the notices that were queued for a recipient, which takes none."""
    row = {"id": bridge.id, "email": "a@b.example", "level": "warning", "structures": [bridge.id]}
    with bench.database.write() as connection:
        connection.execute(recipients.insert(), row | {"created": 0, "paused_until": 2**62})

    def types():
        bench.settle()
        with bench.database.read() as connection:
            query = deliveries.select().filter_by(recipient=bridge.id).order_by("created")
            return [
                row.body.split('"')[3].removeprefix("alarm.") for row in connection.execute(query)
            ]

    return types


def kinds(bridge):
    return [each["event"] for each in bridge.events()]


@pytest.mark.parametrize(
    "seconds",
    [[100, 101, 0, 1, 2, 3, 4, 5], [1, 0, 3, 2, 5, 4], [5, 4, 3, 2, 1, 0], [400, 0, 1, 2, 3, 4, 5]],
    ids=["late", "swapped", "backwards", "after a row five minutes ahead"],
)
def test_six_rows_over_the_limit_one_a_request(bridge, seconds):
    start = (now() // SECOND - 100) * SECOND
    for each in seconds:
        bridge.send([(each, 6 + each / 10 if each < 6 else 0)], start)
    [alarm] = bridge.alarms()
    assert (alarm["level"], alarm["value"], alarm["start"]) == ("critical", 6.5, to_text(start))


def test_rows_a_year_ahead_clear_nothing_and_hide_nothing(bridge):
    start = now() - HOUR
    bridge.send([(0, 6), (1, 6)], start)
    bridge.send([(YEAR, 0), (YEAR + 1, 0)], start)
    assert set(bridge.raised()) == {("limit", "sag"), ("silence", "clock")}
    bridge.send([(2, 0), (400, 0), (401, 0)], start)
    assert not bridge.raised()
    bridge.send([(900, 7), (901, 7)], start)
    bridge.send([(YEAR + 2, 8), (YEAR + 3, 8)], start)
    found = [(each["value"], each["cleared"]) for each in bridge.alarms(kind="limit")]
    assert found == [(6, to_text(start + 400 * SECOND)), (7, None), (8, None)]


@pytest.mark.parametrize("between", [0, 4], ids=["quiet between", "a warning between"])
def test_a_second_overload_must_be_acknowledged_again(bridge, sent, between):
    bridge.send([(0, 8), (1, 8), (2, between), (3, between)])
    bridge.acknowledge()
    bridge.send([(100, 6), (101, 6), (102, between)])
    [alarm] = bridge.alarms()
    assert (alarm["acknowledged"], alarm["passes"], alarm["value"]) == (None, 2, 8)
    bridge.send([(110, 6), (111, 6)])
    assert kinds(bridge) == ["opened", "acknowledged", "recurred", "recurred"]
    assert sent() == ["opened", "acknowledged", "recurred"]


def test_events_keep_what_was_said(bridge):
    bridge.send([(0, 6), (1, 6.5)])
    bridge.send([(2, 7)])
    opened, revised = bridge.events()
    assert (opened["value"], revised["value"], revised["event"]) == (6.5, 7, "revised")
    assert "reached 6.5" in opened["message"]
    place = next(each for each in slab()["sensors"] if each["id"] == "D1")
    assert (opened["x"], opened["y"], opened["peak_time"]) == (
        place["x"],
        place["y"],
        to_text(START + SECOND),
    )


def test_an_alarm_that_the_whole_data_do_not_bear_is_withdrawn(bridge, sent):
    bridge.send([(0, 9), (2, 9)])
    bridge.send([(1, 0)])
    assert (bridge.alarms(), len(bridge.alarms("withdrawn"))) == ([], 1)
    assert bridge.call("GET", "/state")["state"] == "no alarm"
    assert (kinds(bridge), sent()) == (["opened", "cleared", "withdrawn"], ["opened", "cleared"])


def test_a_changed_limit_erases_nothing_and_an_admin_can_clear(bridge):
    bridge.send([(0, 6), (1, 6), (2, 0), (400, 0), (500, 7), (501, 7)])
    bridge.call("PUT", "/limits/sag", json=LIMIT | {"warning": 10, "critical": 20, "hold": 1})
    bridge.send([(0.5, 6), (502, 7), (503, 7)])
    assert [(each["value"], bool(each["cleared"])) for each in bridge.alarms()] == [
        (6, True),
        (7, True),
    ]
    bridge.send([(600, 30), (601, 30)])
    bridge.call("POST", f"/alarms/{bridge.alarms()[-1]['id']}/clear", json={"note": "mended"})
    bridge.send([(599, 0), (602, 30)])
    assert not bridge.raised()
    bridge.send([(603, 30)])
    assert [bool(each["cleared"]) for each in bridge.alarms()] == [True, True, True, False]


def test_what_was_seen_outlives_its_readings(bench, bridge):
    overload = [(0, 6), (1, 6), (2, 0), (400, 0)]
    for day in range(3):
        bridge.post(overload, START + day * DAY)
    bridge.call("POST", f"/alarms/{bridge.alarms()[1]['id']}/acknowledge", json={"note": "crane"})
    bridge.post(overload, START - DAY)
    description = slab() | {"retention_days": (now() - START) / DAY - 0.5}

    def retire():
        with bench.database.write() as connection:
            return retention.retire(Site(connection, bridge.id, Structure(**description)))

    assert not retire()
    assert (len(bridge.alarms()), retire()) == (4, 2)
    bridge.call("DELETE", "/readings", params=streams.period(-YEAR, YEAR))
    assert [each["start"] for each in bridge.alarms()] == [
        to_text(START + k * DAY) for k in (-1, 0, 1)
    ]


def test_an_archive_is_listed_whole_in_pages_and_floods_nobody(bench, bridge, sent):
    bridge.send(
        [
            (1000 * k + t, v + k / 100 * (v > 0))
            for k in range(30)
            for t, v in [(0, 6), (1, 6), (2, 0), (400, 0)]
        ]
    )
    assert sent() == ["opened", "cleared"] * 5
    for path, count in (("/alarms", 30), ("/timeline", 60)):
        ids, url = [], f"{bridge.path}{path}?limit=10"
        while url:
            response = bench.service.http.get(url)
            ids += [each["id"] for each in response.json()]
            url = response.links.get("next", {}).get("url")
        assert (len(ids), ids) == (count, sorted(set(ids), reverse=True))
    assert bridge.call("GET", "/report", params={"month": "2026-01"})["alarm_count"] == 30
    seen = bridge.events()[-3]["id"]
    assert bridge.call("POST", "/alarms/acknowledge", json={"note": "old", "seen": seen}) == {
        "acknowledged": 29
    }


def test_an_overload_is_looked_at_when_a_model_answers_again(bench, demo_model):
    bridge = bench.bridge(streams.description(**WATCHED))

    def overload(hour):
        start = START + hour * HOUR
        streams.post(
            bridge, *streams.traffic(600, 1 / 60, lorries=[lorry(58.7, 3.5)], start=start)[:2]
        )
        assert list(bridge.raised()) == [("unwatched", "fields")]

    overload(0)
    copy_model(bench.database, demo_model, bridge.id)
    bridge.call("PUT", json=streams.description())
    assert (len(bridge.alarms(kind="limit")), bridge.raised()) == (3, {})
    bridge.call("PUT", json=streams.description(load=None))
    overload(1)
    bridge.call("PUT", json=streams.description())
    found = bridge.alarms(kind="limit")
    assert (len(found), bridge.raised()) == (6, {})
    worst = next(each for each in found if each["name"] == "utilisation of sagging")
    assert (15 < worst["x"] < 27, worst["doubt"]) == (True, None)


def test_a_gauge_stuck_beyond_its_limit_is_in_doubt(bridge, trained):
    bridge.send([(k, 6) for k in range(12)])
    assert "may be stuck" in bridge.alarms(kind="limit")[0]["doubt"]
    modelled, (times, table, _) = (
        trained(limits={"D2": WATCHED["limits"]["D2"]}),
        streams.traffic(4, 1),
    )
    table[:, column("D2")] = 9
    streams.post(modelled, times, table)
    assert modelled.raised()["limit", "D2"].endswith("in doubt: the other gauges contradict it")


def minutes(first, last, *names):
    rng = np.random.default_rng(first)
    return [(60 * k, {name: rng.normal(0, 0.02) for name in names}) for k in range(first, last)]


def test_unknown_channels_are_blindness_until_they_are_declared(bridge):
    bridge.send([(0, {"CH_1": 6}), (1, {"CH_1": 6.1})])
    assert "CH_1" in bridge.raised()["silence", "sensors"]
    sensors = [
        each | {"channel": "CH_1"} if each["id"] == "D1" else each for each in slab()["sensors"]
    ]
    bridge.call("PUT", json=slab() | {"sensors": sensors})
    assert list(bridge.raised()) == [("limit", "sag")]
    bridge.send(minutes(1, 70, "CH_2"))
    assert "CH_2" in bridge.raised()["silence", "sensors"]


def test_a_repeated_row_is_blindness(bridge):
    bridge.send(minutes(0, 30, "D1", "D2"))
    bridge.send([(60 * k, {"D1": 0.013, "D2": 0.021}) for k in range(30, 150)])
    assert list(bridge.raised()) == [("fault", "logger")]


def test_an_outage_is_not_learnt_as_a_usual_pause_but_a_slow_sensor_s_rhythm_is(bridge):
    for start in (0, 240, 480):
        bridge.send(
            [*minutes(start, start + 30, "D1", "D2", "T1"), (60 * start, {"T2": 15 + start / 100})]
        )
        assert not bridge.raised()
        bridge.send(minutes(start + 30, start + 150, "D1"))
        silent = "D2, T1" + ", T2" * (start == 0)
        assert bridge.raised() == {("silence", "sensors"): f"No usable readings from {silent}"}
        bridge.send(minutes(start + 150, start + 240, "D1"))


def test_another_silent_sensor_is_news_and_late_readings_withdraw_a_silence(bridge):
    bridge.send(minutes(0, 10, "D1", "D2", "D3") + minutes(10, 100, "D1", "D3"))
    bridge.acknowledge()
    bridge.send(minutes(100, 200, "D1", "D2"))
    [alarm] = bridge.alarms()
    assert (alarm["message"][-7:], alarm["acknowledged"]) == ("from D3", None)
    bridge.send(minutes(10, 100, "D2") + minutes(100, 200, "D3"))
    assert not bridge.alarms()


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize("outage", [(), range(5, 11)], ids=["only late", "with an outage"])
def test_a_slow_loggers_long_backlog_shows_whether_it_was_silent(bridge, at_once, outage):
    bridge.send([(0, {"D2": 1e-3})] + [(3600 * k, {"D1": 1e-3 * k}) for k in range(40)])
    assert bridge.raised() == {("silence", "sensors"): "No usable readings from D2"}
    backlog = [(3600 * k, {"D2": 1e-3 * k}) for k in range(1, 40) if k not in outage]
    for rows in [backlog] if at_once else [[row] for row in backlog]:
        bridge.send(rows)
    assert [each["cleared"] is not None for each in bridge.alarms(kind="silence")] == [True] * bool(
        outage
    )


def record(bridge, hour, dead=()):
    rng = np.random.default_rng(hour)
    channels = {f"A{k}": (rng.normal(size=50) * (k not in dead)).tolist() for k in (1, 2, 3)}
    body = {"start": to_text(START + hour * HOUR), "sample_rate": 10, "channels": channels}
    bridge.call("POST", "/recordings", json=body)


SHAKEN = slab() | {
    "damage": {"zones": {k: {"x": [x, x + 1], "y": [0, 4]} for x, k in enumerate("ab")}}
}
SHAKEN["sensors"] += [
    {"id": f"A{k}", "quantity": "acceleration", "x": k, "y": 1, "unit": "g"} for k in (1, 2, 3)
]


def test_dead_accelerometers(bench):
    bridge = bench.bridge(SHAKEN)
    for hour in range(9):
        record(bridge, hour, dead=[2] * (hour > 3))
    assert bridge.raised() == {("silence", "sensors"): "No usable readings from A2"}
    bridge.send(minutes(0, 5, "D1"), START + 2 * DAY)
    assert bridge.raised()["silence", "sensors"].endswith("A1, A2, A3")


def test_damage_in_another_zone_is_news(bench, monkeypatch):
    zones = dict(enumerate(["healthy"] * 2 + ["a"] * 6 + ["b", "a", "b", "b", "b", "b"]))

    def diagnoses(_, rows):
        states = [zones[(row.start - START) // HOUR] for row in rows]
        return [
            Answer(
                {k: 0.98 if k == state else 0.01 for k in ("healthy", "a", "b")},
                True,
                state,
                changed=True,
                model=1,
            )
            for state in states
        ]

    monkeypatch.setattr(judging.Judge, "diagnoses", diagnoses)
    bridge = bench.bridge(SHAKEN)
    for hour in (5, 2, 0, 4, 7, 1, 3, 6):
        record(bridge, hour)
        bench.settle()
    [alarm] = bridge.alarms(kind="limit")
    assert (alarm["zone"], alarm["start"]) == ("a", to_text(START + 2 * HOUR))
    bridge.acknowledge()
    for hour in range(8, 14):
        assert bridge.alarms(kind="limit")[0]["acknowledged"]
        record(bridge, hour)
    [alarm] = bridge.alarms(kind="limit")
    assert (alarm["zone"], alarm["acknowledged"]) == ("b", None)
    assert alarm["message"].endswith("it points to a, then b")


def test_no_evaluator_is_itself_an_alarm(bench, bridge, monkeypatch):
    monkeypatch.setattr(duties, "PATIENCE", 0)
    bridge.post([(0, 0)])
    duties.raise_if_unwatched(bench.database, 0)
    state = bridge.call("GET", "/state")
    assert (state["state"], state["unchecked_seconds"] > 0) == ("warning", True)
    assert not bridge.raised()


def test_unusual_readings_go_first_but_take_only_every_other_turn():
    triage, names = Triage(), "abcdef"
    triage.learn(Row(structure=k, loudness=1 + n % 2) for k in names for n in range(20))
    loudest = zip(names, (1, 2, 1, 8, 50, 9), strict=True)
    waiting = [Row(structure=k, loudest=size, quietest=1) for k, size in loudest]
    assert "".join(triage.in_order(waiting)) == "eafbdc"
