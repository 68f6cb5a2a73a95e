"""Two tiny structures, and what is done to them, all through HTTP."""

import io
import json
from datetime import UTC, datetime, timedelta

import numpy as np
from nptdms import ChannelObject, TdmsWriter

from app.demo.damage import as_body
from models.structure import Structure
from models.times import DAY, SECOND, to_micros, to_text
from tests import as_built, references
from tests.references import navier
from tests.servers import eventually

# Long past, so that nothing is awaited, but within the 400 days that are summarised.
START = to_micros((datetime.now(UTC) - timedelta(300)).replace(day=10)) // DAY * DAY
RETIRED = -5 * 86_400
RNG = np.random.default_rng(0)
WATCHED = {
    "virtual_sensors": {
        "midspan": {"quantity": "moment_x", "x": 2.4, "y": 1.9},
        "bars": {"quantity": "strain_x", "x": 2.2, "y": 1.5, "fatigue": {"strength": 71e6}},
    },
    "checks": {
        "sagging": {
            "quantity": "moment_x",
            "x": [2, 3],
            "capacity": 90e3,
            "permanent": 8e3,
            "factors": {"permanent": 1.35, "variable": 1.35, "resistance": 1.15},
        }
    },
}


def at(seconds):
    return to_text(START + round(seconds * SECOND))


def _changed(sensors, **changes):
    return [sensor | changes.get(sensor["id"], {}) for sensor in sensors]


SLAB = references.slab() | WATCHED | {"name": "Mühlbach slab", "timezone": "Europe/Berlin"}
SLAB["sensors"] = _changed(
    SLAB["sensors"],
    D1={"channel": "CH_01"},
    D2={"channel": "LVDT(2)"},
    D3={"channel": "CH_03", "scale": -2, "zero": 0.5},
    D6={"channel": "CH_06"},
    T1={"channel": "Temp oben"},
)
SLAB["limits"] = {
    "sag": {"sensor": "D5", "warning": 0.55, "critical": 0.7},
    "corner": {"sensor": "CH_01", "warning": 0.35, "direction": "either"},
    "bending": {"sensor": "midspan", "warning": 7e3},
}
SLAB["retention_days"] = 36_500
EVENT = {"time": at(86_000), "event": "recalibrated", "scale": 1.04, "note": "New amplifier"}
FRAME = as_built.frame()
FRAME["sensors"] = _changed(
    [s for s in FRAME["sensors"] if s["id"] in ("A1", "A2", "A3", "A4", "T1")],
    A1={"channel": "ACC_1"},
    T1={"channel": "Air"},
)
FRAME["damage"] |= {
    "zones": {k: FRAME["damage"]["zones"][k] for k in ("left-column-1", "first-beam")},
    "duration": 15,
}


def _slab_values(pressure, gain=1):
    """As the slab's loggers read them. `gain` is that of D4."""
    structure = Structure(**SLAB)
    places = np.array([[s.x, s.y] for s in structure.gauges])
    sag = 1.05 * navier(structure.plate, pressure, places, 20)["deflection"]
    sag += RNG.normal(0, 3e-6, len(sag))
    values = {s.id: w / s.gain + s.offset for s, w in zip(structure.gauges, sag, strict=True)}
    values |= {"D4": values["D4"] / gain, "T1": 15.25, "T2": 15.0}
    return {name: round(float(value), 4) for name, value in values.items()}


def _slab_readings(site):
    """A load test, a quiet day, and then an hour for each way of naming a sensor."""
    path, channels = "/slab/readings", {s["id"]: s.get("channel", s["id"]) for s in SLAB["sensors"]}

    def rows(first, pressures, step=60, gain=1):
        return [(first + step * k, _slab_values(p, gain)) for k, p in enumerate(pressures)]

    def as_json(some, name=str):
        return [{"time": at(t), "values": {name(k): v[k] for k in v}} for t, v in some]

    test = [2e3, 4e3, 6e3, 8e3]
    loads = [{"time": at(600 * k), "pressure": p} for k, p in enumerate(test)]
    wheel = {"patches": [{"x": 2, "y": 2, "size": 0.5, "force": 2e4}], "temperature_difference": 2}
    site.send("/slab/loads", json=[*loads, wheel | {"time": at(-900), "end": at(-600)}])
    site.send(path, json=as_json(rows(0, test, 600)))
    day = RNG.uniform(1e3, 5e3, 170) * (RNG.random(170) < 0.4)
    site.send(path, json=as_json(rows(3600, day, 480)))
    site.call("POST", "/slab/sensors/D4/history", json=EVENT)

    def hour(number, pressures=(1e3, 3e3, 5e3)):
        return rows(86_400 + 3600 * number, pressures, gain=EVENT["scale"])

    # D6's channel is declared only after its readings have come.
    site.call(
        "PUT", "/slab", json=SLAB | {"sensors": _changed(SLAB["sensors"], D6={"channel": None})}
    )
    site.send(path, json=as_json(hour(0), channels.get))
    site.call("PUT", "/slab", json=SLAB)
    site.send(path, json=as_json(hour(1), str.lower))
    others = [f"D{k}" for k in range(3, 10)]
    lines = [f"time,CH_01 [m],D2 [in],{','.join(others)},T1 [K],T2 [degF],Spare,W1 [m],D9 [degC]"]
    for t, v in hour(2):
        cells = [v["D1"] / 1e3, v["D2"] / 25.4, *map(v.get, others), 288.4, 59, 7.5, 0.0012, 21]
        lines.append(",".join([at(t), *(f"{cell:.6g}" for cell in cells)]))
    site.send(path, body="\n".join(lines).encode(), media_type="text/csv")
    lines = ["time;sensor;value;unit"] + [
        f"{at(t)};{channels[k]};{v[k] / 10:.5f};cm".replace(".", ",")
        for t, v in hour(3)
        for k in ["D1", "D2", *others]
    ]
    site.send("/slab/files", body="\n".join(lines).encode())
    pack = [{"bn": "urn:dev:mac:0024befffe804ff1:", "bt": START // SECOND}]
    for t, v in hour(4):
        pack += [{"n": channels[k], "t": t, "v": v[k] / 1e3, "u": "m"} for k in ("D1", "D5")]
        pack += [{"n": k, "t": t, "v": v[k]} for k in v if k not in ("D1", "D5")]
        pack += [{"n": "battery", "t": t, "v": 3.6, "u": "V"}]
        pack += [{"n": "humidity", "t": t, "v": 61.5, "u": "%RH"}]
    site.send(path, body=json.dumps(pack).encode(), media_type="application/senml+json")
    lines = [
        f"slab,site=north CH_01={v.pop('D1')},{','.join(f'{k}={v[k]}' for k in v)},rssi=-71i "
        f"{START // SECOND + t}"
        for t, v in hour(5)
    ]
    write = "/api/v2/write?bucket=slab&precision=s"
    site.send(write, body="\n".join(lines).encode(), media_type="text/plain")
    return as_json(hour(6, [2e3, 14e3, 14e3, *[1e3] * 8])), as_json(hour(7, [2e3, 11e3, 11e3]))


def _retired_day(site):
    """A crossing that is summarised, and then reduced to rollups."""
    rows = []
    for k, pressure in enumerate([0] * 5 + [*5e3 * np.hanning(15)] + [0] * 15):
        values = _slab_values(pressure) | {"W1 [m]": 0.002, "Spare": k}
        values["CH_01"] = values.pop("D1")
        rows.append({"time": at(RETIRED + 36_000 + k / 10), "values": values})
    site.call("POST", "/slab/readings", json=rows)
    eventually(lambda: site.count("digests"), 300)
    site.call("PUT", "/slab", json=SLAB | {"retention_days": 30})
    eventually(lambda: site.count("retired_blocks"))
    site.call("PUT", "/slab", json=SLAB)


def slab(site):
    """Version 1 is deleted, 2 is by the strong form, and 3 is calibrated. Some alarms stay open."""
    site.call("PUT", "/slab", json=SLAB)
    site.service.train("slab")
    _retired_day(site)
    overloads = _slab_readings(site)
    options = {"steps": 200, "interior_points": 50, "edge_points": 10}
    site.service.train("slab", method="strong_form", options=options)
    site.service.train("slab")
    for number in (2, 3):
        site.call("POST", f"/slab/models/{number}/promote")
    site.call("DELETE", "/slab/models/1")
    for rows, note in zip(overloads, ["Crane on the slab; geprüft ✓", None], strict=True):
        site.send("/slab/readings", json=rows)
        site.settle()
        for alarm in site.call("GET", "/slab/alarms") if note else ():
            path = f"/slab/alarms/{alarm['id']}/acknowledge"
            site.call("POST", path, "operator", json={"note": note})


def _signal_files(site, bodies):
    """Under channels' names, as TDMS in other units and as NumPy, and then as readings."""
    first, second, third = bodies
    tdms, npz = io.BytesIO(), io.BytesIO()
    timing = {"wf_start_time": np.datetime64(first["start"][:-1]), "wf_increment": 1 / 40}
    with TdmsWriter(tdms) as writer:
        for name, samples in first["channels"].items():
            data, unit = np.round(np.multiply(samples, 1e3), 1), {"unit_string": "mm/s^2"}
            writer.write_segment([ChannelObject("Frame", name, data, timing | unit)])
    np.savez_compressed(npz, **second["channels"])
    site.send("/frame/readings", json=[{"time": b["start"], "values": {"Air": 12}} for b in bodies])
    site.send("/frame/files", body=tdms.getvalue())
    site.send(f"/frame/files?start={second['start']}&sample_rate=40", body=npz.getvalue())
    start, channels = to_micros(datetime.fromisoformat(third["start"])), third["channels"]
    lines = [",".join(["time", *channels])] + [
        ",".join([to_text(start + 25_000 * k), *map(str, row)])
        for k, row in enumerate(zip(*channels.values(), strict=True))
    ]
    site.send("/frame/readings", body="\n".join(lines).encode(), media_type="text/csv")


def frame(site):
    """Two versions, the second with a longer baseline. Gives recordings that are not stored."""
    site.call("PUT", "/frame", json=FRAME)
    built, days = as_built.AsBuilt(FRAME, seed=3), iter(range(-30, 30))

    def bodies(label, count):
        for recording, _ in built.recordings(label, count, 0.25):
            body = as_body(built.structure, recording, START + next(days) * DAY)
            channels = {k: np.round(v, 4).tolist() for k, v in body["channels"].items()}
            channels["ACC_1"] = channels.pop("A1")
            yield body | {"channels": channels}

    for labels in ({"healthy": 13}, {"healthy": 4, "left-column-1": 1}):
        for label, count in labels.items():
            for body in bodies(label, count):
                site.send("/frame/recordings", json=body | {"label": label})
        site.service.train("frame", "damage")
    site.call("POST", "/frame/models/2/promote")
    _signal_files(site, list(bodies("healthy", 3)))
    [odd] = bodies("healthy", 1)
    channels = odd["channels"]
    channels["A2 [mm/s^2]"] = [round(1e3 * each, 1) for each in channels.pop("A2")]
    channels["Spare"], channels["A3"][5] = channels["A4"], None
    site.send("/frame/recordings", json=odd | {"temperatures": {"Air [K]": 285, "Cabinet": 30}})
    for body in bodies("first-beam", 8):
        site.send("/frame/recordings", json=body)
    return [*bodies("healthy", 1), *bodies("first-beam", 1)]
