"""Histories, envelopes, alarms and a healthy month, through HTTP."""

import json
import time
from functools import partial

import numpy as np

from app.demo.damage import as_body
from benchmarks.harness import chosen, installation, medians, peak_memory, report, timed
from benchmarks.speed import anywhere
from models.structure import Structure
from models.times import DAY, SECOND, to_text
from models.traffic.vehicles import random_lorries
from tests import as_built, histories, streams
from tests.conftest import Bridge
from tests.plates import influence_lines
from tests.servers import eventually
from tests.streams import FACTORS, START

MIDSPAN = {"mid": {"quantity": "moment_x", "x": 20.8, "y": 3.1}}


def replay(api, hook):
    """A million instants at 10 Hz. A tenth lack one to three sensors, in outages of 17 minutes."""
    bridge, rng = (
        Bridge(api, streams.description(virtual_sensors=MIDSPAN)),
        np.random.default_rng(0),
    )
    bridge.train()
    times, table, _ = streams.traffic(100_000)
    for first in rng.integers(len(times), size=10):
        table[first : first + 10_000, rng.integers(table.shape[1], size=rng.integers(1, 4))] = (
            np.nan
        )
    streams.post(bridge, times, table)
    time.sleep(10)
    period = {"sensors": "mid", "start": to_text(START), "end": to_text(int(times[-1]))}

    def get(path, **params):
        return lambda: api.http.get(bridge.path + path, params=params).raise_for_status()

    asks = [
        get("/series", **period),
        get("/export", format="parquet", **period),
        get("/export", **period),
    ]
    for name, seconds in zip(
        ("downsampled", "as Parquet", "as CSV"), medians(asks, 3), strict=True
    ):
        report(f"a virtual sensor over a million instants, {name}, s", seconds, 2)
    worst = 0
    for moment in map(to_text, rng.choice(times, 300).tolist()):
        [row] = bridge.stored(sensors="mid", start=moment, end=moment)
        one = bridge.call("POST", "/field", json={"points": [[20.8, 3.1]], "time": moment})[
            "fields"
        ]["moment_x"]
        gaps = np.subtract([*row["values"].values()], one["value"] + one["std"])
        worst = max(worst, abs(gaps).max() / one["std"][0])
    report("its largest difference from 300 single answers, in std", worst, 0.01)

    points = anywhere(Structure(**streams.description()).deck, 1000)
    question = {"points": points, "quantities": ["moment_x"], "end": to_text(START + DAY - 1)}
    readings, influence = np.nan_to_num(table[:864_000, :26]), rng.normal(size=(26, 1000))

    def bare(kind):
        left, right, out = (
            readings.astype(kind),
            influence.astype(kind),
            np.empty((864, 1000), kind),
        )
        return lambda: [np.matmul(part, right, out=out) for part in np.split(left, 1000)]

    ask = partial(bridge.call, "POST", "/envelope", json=question)
    ours, double, single = medians([ask, bare(np.float64), bare(np.float32)], 3)
    report("envelope of 1,000 points over a day at 10 Hz, s", ours, 60)
    report("the same over the bare products in double precision, on one core", ours / double, 3)
    report("the same over those in single precision", ours / single)
    for name, ask in [
        ("crossings", get("/crossings")),
        ("rainflow", get("/fatigue", sensor="mid")),
        ("monthly report", get("/report", month="2026-01")),
    ]:
        report(f"{name} of the million instants, s", timed(ask))
    report("API peak memory, MB", peak_memory(api, worker=False))


def latency(api, hook):
    limits = {"mid": {"sensor": "mid", "critical": 1.3e5, "hold": 1}}
    bridge, delays = Bridge(api, streams.description(virtual_sensors=MIDSPAN, limits=limits)), []
    bridge.train()
    for k in range(20):
        times, table, _ = streams.traffic(
            6, lorries=[streams.lorry(0.5, 3.5)], start=START + 6 * k * SECOND
        )
        hook.calls.clear()
        sent = time.monotonic()
        streams.post(bridge, times, table)
        eventually(lambda: len(hook.calls) == 2)
        delays.append(hook.calls[0][0] - sent)
        time.sleep(np.random.default_rng(k).uniform(0, 0.3))
    report("from an overload's readings to the webhook, median s", np.median(delays))
    report("the longest of 20, s", max(delays), 2)


def weights(api, hook):
    """On bridges other than the example slab."""
    for girders in (False, True):
        description, rng = histories.bridge(girders=girders), np.random.default_rng(3)
        bridge, lines = Bridge(api, description), influence_lines(Structure(**description))
        bridge.train()
        seconds, lorries = np.arange(20_000) / 10, random_lorries(1990, 20, 2, rng)
        times = START + np.arange(len(seconds)) * SECOND // 10
        streams.post(bridge, times, lines.readings(seconds, lorries, rng), lines.sensors)
        found = bridge.call("GET", "/crossings", params={"limit": 1000})["crossings"][::-1]
        name = "girder bridge" if girders else "slab bridge"
        report(f"{name}: crossings found for each lorry", len(found) / len(lorries))
        value, std = (np.array([each["total_load"][k] for each in found]) for k in ("value", "std"))
        truth = np.array([lorry.weight for lorry in lorries])
        report(f"{name}: median error of the total load", np.median(abs(value / truth - 1)))
        report(f"{name}: its mean error", np.mean(value / truth - 1))
        report(f"{name}: inside the 95% band", np.mean(abs(value - truth) < 1.96 * std))


def _five_bridges():
    """Two shapes of slab and one on girders; with no thermometers; and with few gauges."""
    slab, girders = histories.bridge(), histories.bridge(girders=True)
    example = streams.description()
    gauges = [s for s in example["sensors"] if s["quantity"] != "acceleration"]
    gauges = [s for s in gauges if s["quantity"] != "temperature" and s.get("direction") != "y"]
    three_spans = {
        "model": example["model"],
        "load": example["load"],
        "sensors": gauges + slab["sensors"][-2:],
    }
    return {
        "slab": slab,
        "girders": girders,
        "three spans": three_spans,
        "girders, no thermometers": girders,
        "slab, eight gauges": slab
        | {"sensors": slab["sensors"][1:-2:3] + slab["sensors"][-4:-3] + slab["sensors"][-2:]},
    }


def _with_vibration(description):
    zones = {f"z{x}": {"x": [x, x + 3], "y": [0, 9.5]} for x in (4, 10, 19)}
    kind = {"quantity": "acceleration", "unit": "m/s^2", "noise": 3e-4}
    added = [kind | {"id": f"A{x}-{y}", "x": x, "y": y} for x in (4, 8, 17, 23) for y in (0.5, 9)]
    damage = {"zones": zones, "sample_rate": 64, "duration": 90}
    return description | {"damage": damage, "sensors": description["sensors"] + added}


def _watched(bridge, real):
    """A limit on every gauge, a virtual sensor and a check, all 30% beyond the usual."""
    fields = bridge.call("GET", "/report", params={"month": "2026-01"})["effects"]["fields"]
    usual = fields.get("girder_moment", fields["moment_x"])["max"]
    capacity = (1.35 * 2e5 + 1.5 * 1.3 * usual["value"]) * 1.15 / 0.9
    check = {"quantity": usual["quantity"], "capacity": capacity, "permanent": 2e5}
    check |= {"girder": usual["y"]} if "girder_moment" in fields else {}
    table = real.rows(np.arange(14 * 144) / 144, 0)[0]
    highest = table.max(axis=0) + 0.3 * np.ptp(table, axis=0)
    limits = {s.id: {"sensor": s.id, "critical": highest[k]} for k, s in enumerate(real.gauges)}
    return {
        "virtual_sensors": {"worst": {k: usual[k] for k in ("quantity", "x", "y")}},
        "checks": {"sagging": check | {"factors": FACTORS}},
        "limits": limits | {"worst": {"sensor": "worst", "critical": 1.3 * usual["value"]}},
    }


def _month(api, name, description, rng):
    is_shaken = name == "slab"
    description = _with_vibration(description) if is_shaken else description
    real = histories.RealBridge(description)
    if "no thermometers" in name:
        description = description | {"sensors": description["sensors"][:-2]}
    bridge = Bridge(api, description)
    real.post_history(bridge, 0, 14)
    real.post_load_test(bridge, 14)
    bridge.train()
    if is_shaken:
        shaken = as_built.AsBuilt(description)
        recordings = [each for each, _ in shaken.recordings("healthy", 60 + 360)]
        bridge.post_recordings(shaken.structure, recordings[:60], day=-60)
        bridge.train("damage")
    bridge.call("PUT", "/watched", json=_watched(bridge, real))

    def spoil(times, table):
        """Spikes, lost rows and values, and each day a pause of the logger and of one sensor."""
        spikes = rng.random(table[:, :-2].shape) < 2e-4
        table[:, :-2] += spikes * rng.normal(0, 1000, spikes.shape) * real.noise
        table[rng.random(len(table)) < 0.01] = table[rng.random(table.shape) < 0.001] = np.nan
        for lost in (slice(None), rng.integers(table.shape[1])):
            table[(first := rng.integers(200, 1200)) : first + rng.integers(5, 45), lost] = np.nan

    for day in range(15, 45):
        moments = day + np.arange(1440) / 1440
        spoil(moments, table := real.rows(moments, seed=day)[0])
        for k in range(12):
            part = slice(120 * k, 120 * (k + 1))
            bridge.post_csv(real.csv(moments[part], table[part]))
            if is_shaken:
                start, recording = START + day * DAY + k * DAY // 12, recordings[12 * day - 120 + k]
                bridge.call("POST", "/recordings", json=as_body(shaken.structure, recording, start))
            eventually(lambda: bridge.call("GET", "/state")["unchecked_seconds"] is None)
    return bridge


def months(api, hook):
    """Bridges unlike their drawings, in the sun. Two hours of readings are looked at at a time."""
    rng = np.random.default_rng(5)
    bridges = {name: _month(api, name, each, rng) for name, each in _five_bridges().items()}
    time.sleep(60)  # For the last examination, and the scheduler's search for movement.
    for name, bridge in bridges.items():
        alarms = bridge.call("GET", "/alarms") + bridge.call("GET", "/alarms?state=withdrawn")
        for level, most in (("critical", 0), ("warning", 2)):
            count = sum(each["level"] == level for each in alarms)
            report(f"a healthy month, {name}: {level} alarms", count, most)
        for each in alarms:
            print(each["level"], each["start"], each["message"])


def main():
    with (
        streams.receiver() as hook,
        installation(webhook_hosts=json.dumps(["127.0.0.1"])) as (api, _),
    ):
        api.call("POST", "/recipients", json={"url": hook.url})
        for study in chosen("replay", "latency", "weights", "months"):
            globals()[study](api, hook)


if __name__ == "__main__":
    main()
