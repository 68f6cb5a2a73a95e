"""The worst bodies within the limits: what each costs the API, and the other clients.

Each case has a fresh service. Name cases by any of their words, and add --postgresql to use that.
"""

# ruff: noqa: E501
import gzip
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from threading import Event

import numpy as np

from app.access.documents import MAX_NAME
from app.cli.client import Client
from benchmarks import logs
from benchmarks.harness import chosen, installation, peak_memory, report, timed
from models.structure import MAX_EVENTS, Structure
from models.times import SECOND, to_text
from tests import streams
from tests.conftest import Bridge
from tests.references import plate, slab
from tests.servers import limit_of

MEGABYTES, SECONDS = 300, 1
AFTERMATH = 1.5
"""Seconds for which the others go on, as the API may still be looking at what it was sent."""
OWN = "/v1/structures/{id}"
RNG = np.random.default_rng(0)
DECK = streams.description()
PLATE = Structure(**DECK).deck
VIADUCT = DECK | {"model": DECK["model"] | {"spans": [*DECK["model"]["spans"], *[15] * 7]}}


@dataclass
class Case:
    name: str
    route: str
    """A method and a path, in which `{id}` is the structure."""
    body: Callable[[], object]
    """Bytes, or what to send as JSON."""
    status: int
    headers: dict = field(default_factory=dict)
    description: dict = field(default_factory=lambda: DECK)
    trained: bool = False
    """With a field model and a minute of readings."""
    history: bool = False
    """With 14 million values."""


def items(route):
    method, path = route.split()
    return limit_of(method, path).items


def points(number):
    return RNG.uniform([5, 0], [PLATE.length - 5, PLATE.width], (number, 2)).tolist()


def patches(number, size=0.4):
    return [{"x": x, "y": y, "size": size, "force": 5e4} for x, y in points(number)]


def loads(number, each):
    return [{"time": to_text(k * SECOND), "patches": patches(each)} for k in range(number)]


def unknown(number):
    return {f"k{k}": 0 for k in range(number)}


def indented(body):
    return json.dumps(body, indent=4).encode()


def fullest():
    """As many of everything as a description may have."""
    gauge = {"quantity": "strain", "depth": 0.5, "unit": "microstrain", "noise": 1}
    place = [{"x": x, "y": y} for x, y in points(1000)]
    check = {"quantity": "moment_max", "capacity": 1e6, "permanent": 0, "factors": streams.FACTORS}
    return DECK | {
        "sensors": [gauge | {"id": f"S{k}", "channel": f"c{k}"} | place[k] for k in range(1000)],
        "virtual_sensors": {f"V{k}": {"quantity": "shear_x"} | place[k] for k in range(200)},
        "checks": {f"C{k}": check | {"x": [k / 100, 1e3]} for k in range(100)},
        "limits": {f"L{k}": {"sensor": f"V{k % 200}", "warning": 1e9} for k in range(2000)},
    }


def under_long_names(most):
    """The most faults, each of which repeats the longest name."""
    names = (f"{k:😀<{MAX_NAME}}" for k in range(most // (2 * MAX_EVENTS + 3)))
    return {"sensor_history": {name: [{}] * MAX_EVENTS for name in names}}


EVERY = [each for each in Structure(**DECK).deck.quantities if each != "reaction"]
EVERYTHING = {"quantities": (3 * EVERY)[:50], "depth": 0.5}
COMBINED = [each for each in EVERY if each.startswith("wood")] + ["section_shear"]
FIELD, ENVELOPE, LOADS = (f"POST {OWN}/{name}" for name in ("field", "envelope", "loads"))
DEFINE, WATCH = f"PUT {OWN}", f"PUT {OWN}/watched"
GRID = f"nx=500&ny=100&depth=0.5&quantities={','.join(EVERY)}"
GZIP = {"Content-Encoding": "gzip"}
WATCHED = {name: fullest()[name] for name in ("virtual_sensors", "checks", "limits")}
GIRDER = {"bending_stiffness": 1e9, "torsional_stiffness": 1e7, "mass": 500, "height": 1}
LONGEST = {
    "model": plate(
        spans=[15] * 30, width=PLATE.width, girders=[GIRDER | {"y": k / 4} for k in range(30)]
    )
}
READINGS, FILES, RECORDINGS = (f"POST {OWN}/{name}" for name in ("readings", "files", "recordings"))
LINES = "POST /api/v2/write?precision=s&bucket={id}"
CSV, FORM = (
    {"Content-Type": "text/csv"},
    {"Content-Type": f"multipart/form-data; boundary={logs.BOUNDARY}"},
)
WIDEST = {"sensors": fullest()["sensors"]}
# fmt: off
CASES = [
    Case("readings: 17 million empty rows in a 52 kB gzip", READINGS, lambda: gzip.compress(b"[" + b"{}," * 17 * 10**6 + b"{}]"), 422, GZIP),
    Case("readings: 26 million zeros in a gzip", READINGS, lambda: gzip.compress(b"[" + b"0," * 26 * 10**6 + b"0]"), 422, GZIP),
    Case("readings: one row of 64 MiB", READINGS, lambda: {"time": 0, "values": unknown(4 * 10**6)}, 413),
    Case("readings: 64 MiB of JSON", READINGS, lambda: logs.filled(b"[", b'{"time":%d,"values":{"E1":1}},', b"{}]"), 200),
    Case("readings: 64 MiB of SenML", READINGS, lambda: logs.filled(b"[", b'{"n":"E1","t":%d,"v":1},', b"{}]"), 200),
    Case("readings: 64 MiB of CSV, one of 1,000 sensors in a row", READINGS, lambda: logs.filled(b"time,S0\n", b"%d,1\n"), 200, CSV, WIDEST),
    Case("readings: 64 MiB of CSV, 2,000 columns", READINGS, lambda: logs.filled(",".join(["time", *unknown(1999)]).encode() + b"\n", b"%d" + b",1" * 1999 + b"\n"), 200, CSV),
    Case("readings: 16 MiB of short rows under 2,000 columns", READINGS, lambda: ",".join(["time", *unknown(1999)]).encode() + b"\n" + b"x\n" * 2**13 + b"\n" * 2**24, 422, CSV),
    Case("readings: 64 MiB of commas, in lines of 1 MB", READINGS, lambda: b"time,E1\n" + (b"1," * 500_000 + b"\n") * 64, 422, CSV),
    Case("readings: a late sensor, once in each block of a year", READINGS, lambda: b"time,E2\n" + b"".join(b"%d,1\n" % (logs.START + 2800 * k) for k in range(1200)), 200, CSV, history=True),
    Case("lines: 64 MiB", LINES, lambda: logs.filled(b"", b"m E1=1 %d\n"), 204),
    Case("lines: a new tag on each", LINES, lambda: logs.filled(b"", b"m,node=%d E1=1\n"), 413),
    Case("recordings: the most samples, of noise", RECORDINGS, lambda: logs.recording(8 * 10**6 - 24), 200),
    Case("recordings: 33 million zeros", RECORDINGS, lambda: b'{"channels":{"A":[' + b"0," * 33 * 10**6 + b"0]}}", 413),
    Case("recordings: a million channels", RECORDINGS, lambda: {"channels": {k: [] for k in unknown(10**6)}}, 413),
    Case("files: 20 fields of 1 MB", FILES, lambda: logs.form(*[b"x" * 10**6] * 20, filename=""), 400, FORM),
    Case("files: 50 MB that is nearly the form's boundary", FILES, lambda: logs.form(f"\r\n--{logs.BOUNDARY[:-1]}".encode() * 4 * 10**6), 422, FORM),
    Case("files: a zip of 10,000", FILES, lambda: logs.form(logs.archive(10_000)), 200, FORM),
    Case("files: a workbook with the most text", FILES, lambda: logs.form(logs.wordy_workbook()), 200, FORM),
    Case("files: TDMS, the largest chunk", FILES, lambda: logs.form(logs.tdms(1, 13 * 10**6)), 200, FORM),
    Case("files: TDMS, the most segments", FILES, lambda: logs.form(logs.tdms(199_000, 1)), 200, FORM),
    Case("files: UFF, the largest datasets", FILES, lambda: logs.form(logs.uff(6, 2 * 10**6)), 200, FORM, DECK | {"timezone": "UTC"}),
    Case("files: miniSEED, the most samples", FILES, lambda: logs.form(logs.miniseed(26 * 10**6)), 200, FORM),
    Case("files: npz of 100 MB", FILES, lambda: logs.form(logs.npz(100 * 10**6)), 200, FORM),
    Case("files: Parquet, the largest row group", FILES, lambda: logs.form(logs.parquet(8 * 10**6)), 200, FORM),
    Case("field: a million unknown keys", FIELD, lambda: unknown(10**6), 413),
    Case("field: the most unknown keys", FIELD, lambda: unknown(items(FIELD) // 2), 422),
    Case("field: two million tiny objects", FIELD, lambda: {"points": [{}] * 2 * 10**6}, 413),
    Case("field: the most faults", FIELD, lambda: {"points": [["", ""]] * 50_000} | {"load": {"patches": [unknown(20)] * 1000}}, 422),
    Case("field: deep nesting", FIELD, lambda: b"[" * 10**5 + b"]" * 10**5, 422),
    Case("field: long numbers", FIELD, lambda: {"points": [[10**4000] * 2] * 1000}, 422),
    Case("field: 50 MB in a 52 kB gzip", FIELD, lambda: gzip.compress(b"0," * 25 * 10**6), 413, GZIP),
    Case("field: 400,000 empty gzip members", FIELD, lambda: gzip.compress(b"") * 400_000, 422, GZIP),
    Case("field: 50,000 points × 50 quantities", FIELD, lambda: indented({"points": points(50_000)} | EVERYTHING), 200, trained=True),
    Case("field: the same under 1,000 patches", FIELD, lambda: {"points": points(50_000), "load": {"patches": patches(1000)}} | EVERYTHING, 200, trained=True),
    Case("field: ten spans, patches that cover them", FIELD, lambda: {"points": points(50_000), "load": {"patches": patches(20, 1000)}} | EVERYTHING, 200, description=VIADUCT, trained=True),
    Case("field: the largest grid as CSV", f"GET {OWN}/field.csv?{GRID}", bytes, 200, trained=True),
    Case("field: the largest grid as a picture", f"GET {OWN}/field.png?nx=500&ny=100", bytes, 200, trained=True),
    Case("envelope: 10,000 points × 5 quantities", ENVELOPE, lambda: {"points": points(10_000), "quantities": COMBINED}, 200, trained=True),
    Case("loads: 10,000 of 12 patches", LOADS, lambda: indented(loads(10_000, 12)), 200),
    Case("loads: 130 of 1,000 patches", LOADS, lambda: loads(130, 1000), 200),
    Case("loads: the most faults", LOADS, lambda: [{"patches": [unknown(590)] * 1000}], 422),
    Case("loads: the most tiny objects", LOADS, lambda: [{"patches": [{}] * 1000}] * 595, 422),
    Case("description: the fullest", DEFINE, lambda: indented(fullest()), 200),
    Case("description: the fullest, on 30 spans", DEFINE, lambda: fullest() | LONGEST | {"damage": None}, 200),
    Case("description: the most faults", DEFINE, lambda: under_long_names(items(DEFINE)), 422),
    Case("description: the most supports", DEFINE, lambda: {"model": plate(piers=[0] * (items(DEFINE) - 100))}, 422),
    Case("description: the most watched", WATCH, lambda: WATCHED, 200, trained=True),
    Case("description: one more limit on the fullest", f"PUT {OWN}/limits/L0", lambda: {"sensor": "S0", "warning": 1}, 200, description=fullest()),
    Case("description: readings for the most watched", f"POST {OWN}/readings", lambda: {s["id"]: 1 for s in DECK["sensors"]}, 200, description=DECK | WATCHED, trained=True),
    Case("keys: 10,000 structures", "POST /v1/keys", lambda: indented({"name": "k", "role": "viewer", "structures": [f"{k:0100}" for k in range(10_000)]}), 201),
    Case("recipients: the most faults", "POST /v1/recipients", lambda: {"structures": [0] * 19_990}, 422),
    Case("jobs: the most unknown keys", f"POST {OWN}/jobs", lambda: {"task": "field"} | unknown(990), 422),
]
# fmt: on


def longest_wait(action, stop):
    waits = [0]
    while not stop.wait(0.02):
        waits.append(timed(action))
    return max(waits)


def measure(case):
    body = case.body()
    content = body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()
    with installation(*() if case.trained else ["--no-worker"]) as (api, _):
        bridge, clock = Bridge(api, case.description), count(1_700_000_000)
        if case.trained:
            streams.post(bridge, *streams.traffic(60)[:2])
            bridge.train()
        if case.history:
            bridge.post_csv(logs.filled(b"time,E1,a,b,c\n", b"%d,1,1,1,1\n"))
            time.sleep(30)  # Until they have been looked at.
        other = Bridge(Client(api.url, api.key), slab())
        others = {
            "reader": lambda: other.call("GET", "/state"),
            "gateway": lambda: other.call(
                "POST", "/readings", json=[{"time": next(clock), "values": {"D1": 1}}]
            ),
        }
        for action in others.values():
            action()
        Path(f"/proc/{api.process.pid}/clear_refs").write_text("5")  # The peak starts anew.
        before, stop = peak_memory(api, worker=False), Event()
        method, path = case.route.format(id=bridge.id).split()
        headers = {"Content-Type": "application/json"} | case.headers
        with ThreadPoolExecutor() as pool:
            waits = {name: pool.submit(longest_wait, each, stop) for name, each in others.items()}
            try:
                answer = api.http.request(method, api.url + path, content=content, headers=headers)
                time.sleep(AFTERMATH)
            finally:
                stop.set()
        assert answer.status_code == case.status, f"{case.name}: {answer.text[:500]}"
        print(f"{case.name}: {case.status} in {answer.elapsed.total_seconds():.2f} s")
        report("  added peak memory, MB", peak_memory(api, worker=False) - before, MEGABYTES)
        for name, wait in waits.items():
            report(f"  longest wait of a {name}, s", wait.result(), SECONDS)


if __name__ == "__main__":
    for each in CASES:
        if any(words in each.name for words in chosen("")):
            measure(each)
