"""Alarms follow from the stored data, however and whenever those came."""

import os
from datetime import datetime
from itertools import groupby
from subprocess import Popen
from types import SimpleNamespace

import numpy as np
import pytest

from app.cli.local import local_service
from app.cli.serving import COMMANDS
from app.features.alarms.duties import live_evaluators
from app.storage.alarms import excursions
from models.times import SECOND, to_micros
from tests import streams
from tests.conftest import database_of
from tests.evaluating import Watched
from tests.references import slab
from tests.servers import child, eventually
from tests.streams import FACTORS, START, column, lorry

SEEDS = int(os.environ.get("SPANSENSE_TEST_SEEDS", "12"))
SAID = "kind", "name", "level", "start", "cleared", "peak_time", "passes", "x", "y", "doubt"


def said(alarms):
    return sorted(
        ([each[k] for k in SAID] + [pytest.approx(each["value"], rel=1e-4)] for each in alarms),
        key=lambda each: str(each[:4]),
    )


def mangled(rows, rng, most):
    """As requests: split by row and by sensor, delayed or shuffled, and some sent twice."""
    cuts = np.sort(rng.choice(len(rows), min(rng.integers(3, most), len(rows)), replace=False))
    order = rng.permutation(len(rows)) if rng.random() < 0.3 else np.arange(len(rows))
    requests = []
    for part in filter(len, np.split(order, cuts)):
        names = [*{name for k in part for name in rows[k][1]}]
        first = (
            set(rng.choice(sorted(names), len(names) // 2, replace=False))
            if rng.random() < 0.4
            else set()
        )
        for is_first in (True, False):
            own = [
                (rows[k][0], {n: v for n, v in rows[k][1].items() if (n in first) == is_first})
                for k in part
            ]
            requests += [own] if (own := [row for row in own if row[1]]) else []
    requests += [requests[k] for k in rng.integers(len(requests), size=3)]
    delays = rng.exponential(rng.choice([2, 1000]), len(requests))
    return [requests[k] for k in np.argsort(np.arange(len(requests)) + delays)]


def send_mangled(bridge, rows, rng, most):
    for request in mangled(rows, rng, most):
        bridge.post(request)
        if rng.random() < 0.8:
            bridge.bench.settle(examinations=False)
        if rng.random() < 0.1:
            bridge.bench.restart()


def by_hand(rows, limit):
    """The manual's rule on a whole history, for a sensor with no others to bear it out."""
    count, alarms, group, quiet = limit["persistence"], [], [], 0
    samples = [
        (seconds, values[limit["sensor"]]) for seconds, values in rows if limit["sensor"] in values
    ]

    def beyond(level):
        runs = ([*run] for over, run in groupby(group, lambda s: s[1] > limit[level]) if over)
        return [sample for run in runs if len(run) >= count for sample in run]

    def end(cleared):
        if counted := beyond("warning"):
            level, peak = (
                "critical" if beyond("critical") else "warning",
                max(v for _, v in counted),
            )
            alarms.append((level, counted[0][0], cleared, peak))
        group.clear()

    for seconds, value in samples:
        if value > limit["warning"] - limit["hysteresis"]:
            last, quiet = seconds, 0
            group.append((seconds, value))
        elif group:
            quiet += 1
            group.append((seconds, value))
            if quiet >= count and seconds >= last + limit["hold"]:
                end(seconds)
    end(None)
    return alarms


def seconds_of(text):
    return text and (to_micros(datetime.fromisoformat(text)) - START) / SECOND


def outline(alarm):
    return alarm["level"], *map(seconds_of, (alarm["start"], alarm["cleared"])), alarm["value"]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_order_gives_the_alarms_of_the_whole_history(bench, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(excursions, "CHUNK", rng.choice([3, 128]))
    limits = {
        name: {"sensor": name, "warning": 3, "critical": 5, "hysteresis": 0.5}
        | {"persistence": int(rng.integers(1, 5)), "hold": int(rng.choice([0, 5, 40]))}
        for name in ("D1", "D2")
    }
    moments = np.cumsum(rng.choice([1, 1, 1, 2, 30], 150)).tolist()
    loads = np.repeat(rng.choice([0, 0, 0, 2.8, 4, 6], (2, 150)), rng.integers(1, 6, 150), axis=1)
    readings = (loads[:, :150] + rng.normal(0, 0.3, (2, 150))).round(3).T.tolist()
    rows = [
        (t, {"D1": a} | ({"D2": b} if rng.random() < 0.8 else {}))
        for t, (a, b) in zip(moments, readings, strict=True)
    ]
    whole, pieces = (bench.bridge(slab() | {"limits": limits}) for _ in range(2))
    whole.send(rows)
    mistake = [(moments[70] + k / 10, {"D1": 9, "D2": 0}) for k in range(1, 6)]
    send_mangled(pieces, rows + mistake, rng, 25)
    pieces.call("DELETE", "/readings", params=streams.period(mistake[0][0], mistake[-1][0]))
    assert said(pieces.alarms()) == said(whole.alarms())
    for name, limit in limits.items():
        own = [a for a in pieces.alarms() if a["name"] == name]
        assert [*map(outline, own)] == by_hand(rows, limit)
    assert whole.alarms()


WATCHED = {
    "virtual_sensors": {"mid": {"quantity": "moment_x", "x": 20.8, "y": 3.1}},
    "checks": {
        "sagging": {"quantity": "moment_x", "capacity": 6e5, "permanent": 2e5, "factors": FACTORS}
    },
    "limits": {
        "mid": {"sensor": "mid", "warning": 1e5, "critical": 1.3e5, "hold": 20},
        "D2": {"sensor": "D2", "critical": 3, "hold": 20},
    },
}


def overloads(rng):
    """With spikes, a slow pair of thermometers, and a second logger that is a little behind."""
    heavy = [lorry(t + rng.random(), rng.uniform(2, 4.5)) for t in (20, 31, 90, 150, 190)]
    _, table, _ = streams.traffic(200, rate=1, lorries=heavy, seed=rng.integers(1000))
    table[rng.integers(200, size=4), column("D2")] += 20
    ids, rows = [sensor.id for sensor in streams.lines().sensors], []
    for k, values in enumerate(table.tolist()):
        own = dict(zip(ids, values, strict=True))
        heat = {name: own.pop(name) + rng.normal(0, 0.5) for name in ids if name.startswith("T")}
        second = {name: own.pop(name) for name in ("E1", "E2", "E3")}
        rows += [(k, own), (k + 0.2, second)] + [(k + 0.5, heat)] * (k % 60 == 0)
    return rows


@pytest.mark.parametrize("seed", range(SEEDS // 4))
def test_so_do_the_limits_that_need_the_model(bench, trained, seed):
    rng = np.random.default_rng(seed)
    rows, whole, pieces = overloads(rng), trained(**WATCHED), trained(**WATCHED)
    whole.send(rows)
    send_mangled(pieces, rows, rng, 20)
    assert said(pieces.alarms()) == said(whole.alarms())
    assert {each["name"] for each in whole.alarms()} == {"mid", "D2", "utilisation of sagging"}


def test_and_so_it_is_with_processes_that_are_killed(backend, tmp_path):
    rng = np.random.default_rng(0)
    limit = {
        "sensor": "D1",
        "warning": 3,
        "critical": 5,
        "hysteresis": 0.5,
        "persistence": 2,
        "hold": 5,
    }
    levels = rng.choice([0, 0, 0, 4, 6], 100).repeat(4) + rng.normal(0, 0.3, 400)
    rows = [(k, {"D1": value}) for k, value in enumerate(levels.round(3).tolist())]
    with local_service(tmp_path, "--no-worker", **backend) as service:
        further = [Popen(COMMANDS["evaluator"], env=service.environment) for _ in range(2)]
        try:
            site = SimpleNamespace(service=service)
            bridges = [Watched(site, slab() | {"limits": {"sag": limit}}) for _ in range(6)]
            with database_of(service).read() as connection:
                eventually(lambda: connection.rollback() or len(live_evaluators(connection)) == 3)
            for k, bridge in enumerate(bridges):
                for request in mangled(rows, rng, 60):
                    bridge.post(request)
                if k == 2:
                    further[0].kill()
                    child(service, "workers.evaluator").kill()
            eventually(
                lambda: all(
                    each["unchecked_seconds"] is None for each in service.call("GET", "/structures")
                )
            )
            for bridge in bridges:
                found = bridge.call("GET", "/alarms", params={"limit": 1000})
                assert sorted(map(outline, found), key=lambda each: each[1]) == by_hand(rows, limit)
        finally:
            for process in further:
                process.terminate()
                process.wait()
