"""Every feature through HTTP, the command line and the page: on the example slab, and on one ten
times its size."""

import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from app.demo.damage import as_body
from benchmarks.harness import chosen, installation, medians, peak_memory, report, timed
from models.simulation.campaign import simulate
from models.simulation.study import Study
from models.structure import Structure
from models.times import HOUR, SECOND, now, to_text
from models.traffic.vehicles import random_lorries
from tests import streams
from tests.browsing import browser
from tests.conftest import Bridge
from tests.plates import SLAB_BRIDGE, influence_lines

USUAL = json.loads(SLAB_BRIDGE.read_text())


def viaduct():
    """Ten spans, 300 sensors and 40 zones."""
    lean, starts = np.tan(np.radians(USUAL["model"]["skew"])), np.cumsum([0, 12, *[16] * 8])
    by_kind = {sensor["id"][0]: sensor for sensor in USUAL["sensors"]}
    rows = [("E", u, y) for u in np.linspace(1.5, 10.5, 8) for y in (1.2, 5, 8.8)]
    rows += [("D", 6, 0.6), ("D", 6, 9.4), *(("A", u, y) for u in (4, 9) for y in (0.5, 9.5))]
    places = [
        (kind, start + u * (1 if start in starts[[0, -1]] else 4 / 3), y)
        for start in starts
        for kind, u, y in rows
    ]
    sensors = [
        by_kind[kind] | {"id": f"{kind}{k}", "direction": None, "x": round(u + y * lean, 3), "y": y}
        for k, (kind, u, y) in enumerate(places[2:])
    ]
    zones = {
        f"{k}-{u}-{y}": {"x": [start + u + y * lean, start + u + 3 + y * lean], "y": [y, y + 4]}
        for k, start in enumerate(starts.tolist(), 1)
        for u in (3, 8)
        for y in (0, 6)
    }
    return USUAL | {
        "model": USUAL["model"] | {"spans": [12, *[16] * 8, 12]},
        "sensors": sensors + [s for s in USUAL["sensors"] if s["quantity"] == "temperature"],
        "damage": USUAL["damage"] | {"zones": zones},
        "limits": {},
    }


def through_http(name, bridge, structure, period):
    def get(path, **params):
        return lambda: bridge.service.http.get(bridge.path + path, params=params).raise_for_status()

    wheels = iter(range(3, 99))
    for what, ask in {
        "the latest field on a grid": get("/field"),
        "as PNG": get("/field.png"),
        "under a new known load": lambda: bridge.call(
            "POST",
            "/field",
            json={
                "points": [[9, 5]],
                "load": {"patches": [{"x": next(wheels), "y": 3, "size": 1, "force": 1e5}]},
            },
        ),
        "an hour's series of a real sensor": get("/series", sensors="T1", **period),
        "of a virtual one": get("/series", sensors="midspan", **period),
        "its export": get("/export", sensors="midspan", **period),
        "its fatigue": get("/fatigue", sensor="bottom-bars", **period),
        "the hour's envelope": get("/envelope", **period),
        "its crossings": get("/crossings", **period),
        "its utilisation": get("/utilisation", **period),
        "the sensors' condition": get("/condition"),
    }.items():
        report(f"{name}, HTTP: {what}, s", medians([ask], 3)[0])


def through_commands(name, bridge, month):
    environment = bridge.service.environment | {"SPANSENSE_URL": bridge.service.url}
    for words in (["field", bridge.id, "--at", "9,5"], ["alarms"], ["report", bridge.id, month]):
        command = [Path(sys.executable).parent / "spansense", *words]
        run = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
        report(f"{name}, command: {words[0]}, s", medians([run], 3)[0])


def through_page(name, api, views):
    with browser() as page:
        for address, selector in views.items():
            page.goto("about:blank")
            started = time.perf_counter()
            page.goto(f"{api.url}/#/{address}?key={api.key}")
            page.locator(selector).first.wait_for(timeout=300_000)
            report(
                f"{name}, page: {address.rpartition('/')[2] or 'all bridges'}, s",
                time.perf_counter() - started,
            )
        expect(page.get_by_role("alert")).to_have_count(0)


def one_bridge(api, name, description):
    bridge, structure, rng = (
        Bridge(api, description),
        Structure(**description),
        np.random.default_rng(0),
    )
    lines, seconds = influence_lines(structure), np.arange(36_000) / 10
    table = lines.readings(seconds, random_lorries(3590, 20, 2, rng), rng).round(3)
    times = now() - HOUR + np.arange(len(seconds)) * SECOND // 10
    report(f"{name}, job: field, s", timed(bridge.train))
    report(
        f"{name}, HTTP: storing an hour at 10 Hz, s",
        timed(lambda: streams.post(bridge, times, table, lines.sensors)),
    )
    time.sleep(15)
    period = {"start": to_text(int(times[0])), "end": to_text(int(times[-1]))}
    through_http(name, bridge, structure, period)
    through_commands(name, bridge, period["end"][:7])
    views = {
        "live": ".history .chart svg",
        "report": ".plan image[href]",
        "sensors": "td .chip",
        "models": "td",
    }
    through_page(name, api, {f"bridge/{bridge.id}/{tab}": each for tab, each in views.items()})
    report(f"{name}, job: field again, with that hour, s", timed(bridge.train))
    budget = {"strain": int(0.75 * len(structure.gauges))}
    report(
        f"{name}, job: placement, s",
        timed(lambda: api.train(bridge.id, "placement", options={"budget": budget})),
    )
    report(f"{name}: API peak memory, MB", peak_memory(api, worker=False))
    report(f"{name}: worker peak memory, MB", peak_memory(api))


def damage(api, name, description):
    bridge, structure = Bridge(api, description), Structure(**description)
    budget = {"acceleration": len(structure.channels)}
    report(
        f"{name}, job: placing accelerometers, s",
        timed(lambda: api.train(bridge.id, "placement", options={"budget": budget})),
    )
    report(f"{name}, job: damage, s", timed(lambda: bridge.train("damage")))
    report(
        f"{name}: its simulated cases right",
        bridge.call("GET", "/models/1")["report"]["confusion"]["accuracy"],
    )
    study = Study.of(structure)
    [recording] = simulate(study, study.full, study.scenarios(1, 2, 7)[0], [(1, 0.3)], noisy=True)
    bodies = iter(
        [json.dumps(as_body(structure, recording, now() - k * HOUR)).encode() for k in range(20)]
    )
    [seconds] = medians(
        [lambda: api.send("POST", f"{bridge.path}/recordings", next(bodies), "application/json")],
        20,
    )
    report(f"{name}, HTTP: storing and diagnosing a recording, s", seconds)
    through_page(name, api, {f"bridge/{bridge.id}/damage": ".chart svg"})
    report(f"{name}: worker peak memory, MB", peak_memory(api))


if __name__ == "__main__":
    studies = {
        "usual": lambda api, _: one_bridge(api, "3 spans", USUAL),
        "large": lambda api, _: one_bridge(api, "10 spans", viaduct()),
        "usual_damage": lambda api, _: damage(api, "3 spans", USUAL),
        "large_damage": lambda api, _: damage(api, "10 spans", viaduct()),
    }
    for study in chosen(*studies):
        with streams.receiver() as hook, installation(webhook_hosts='["127.0.0.1"]') as (api, _):
            api.call("POST", "/recipients", json={"url": hook.url})
            studies[study](api, hook)
