"""Time and memory through HTTP, on the example slab and on one with ten spans and 300 sensors."""

import json
from functools import partial
from itertools import count

import numpy as np
import psutil

from benchmarks.bare import bare_service
from benchmarks.harness import medians, report, service, timed
from models.structure import Structure
from models.times import SECOND, to_text
from tests.conftest import Bridge
from tests.plates import SLAB_BRIDGE
from tests.references import FIELDS
from tests.servers import child

RNG = np.random.default_rng(0)
JSON = {"Content-Type": "application/json"}
CLOCK = count(1_780_000_000 * SECOND, SECOND // 10)


def anywhere(plate, number):
    u, y = RNG.uniform(0, [plate.length, plate.width], (number, 2)).T
    return np.column_stack([u + y * plate.tan_skew, y]).round(3).tolist()


def viaduct(description):
    model = description["model"] | {"spans": [16] * 10}
    gauge, places = description["sensors"][0], anywhere(Structure(model=model).deck, 300)
    sensors = [gauge | {"id": f"E{k}", "x": x, "y": y} for k, (x, y) in enumerate(places)]
    return {"model": model, "load": description["load"], "sensors": sensors}


def readings(structure):
    slow = [s for s in structure.sensors if s.quantity != "acceleration"]
    return {s.id: RNG.normal(15 * (not s.senses_load), 5 * s.noise) for s in slow}


def poster(client, path, bodies, headers=JSON):
    """Posts bodies that were encoded beforehand, and leaves the answers undecoded."""
    ready = iter([body.encode() for body in bodies])
    return lambda: client.post(path, content=next(ready), headers=headers).raise_for_status()


def store_readings(bridge, structure):
    rows = [{"time": to_text(next(CLOCK)), "values": readings(structure)} for _ in range(1000)]
    bridge.call("POST", "/readings", json=rows)


def fields(name, bridge, structure, bare, usual):
    http, path, points = (
        bridge.service.http,
        f"{bridge.path}/field",
        anywhere(structure.deck, 1000),
    )

    def questions(number, make):
        return [
            json.dumps({"points": points, "quantities": FIELDS} | make()) for _ in range(number)
        ]

    def wheel():
        [[x, y]] = anywhere(structure.deck, 1)
        return {"load": {"patches": [{"x": x, "y": y, "size": 1, "force": 1e5}]}}

    same = questions(300, lambda: {"readings": readings(structure)})
    ours, least = medians([poster(http, path, same), poster(bare, "/field", same)], 300)
    report(f"{name}: 1,000 points × 4, new readings, ms", 1e3 * ours)
    report(f"{name}: the same, as a multiple of a bare route", ours / least, 3 if usual else None)
    for kind, number, make, limit in [
        ("the latest stored readings", 100, dict, None),
        ("points not seen before", 10, lambda: {"points": anywhere(structure.deck, 1000)}, 150),
        ("a new known load", 5, wheel, None),
    ]:
        [seconds] = medians([poster(http, path, questions(number, make))], number)
        report(f"{name}: {kind}, ms", 1e3 * seconds, limit if usual else None)


def main():
    usual = json.loads(SLAB_BRIDGE.read_text())
    with service() as api, bare_service() as bare:
        for name, description in (("3 spans", usual), ("10 spans", viaduct(usual))):
            bridge, structure = Bridge(api, description), Structure(**description)
            report(f"{name}: job, s", timed(bridge.train))
            store_readings(bridge, structure)
            first = partial(bridge.call, "POST", "/field", json={"points": [[5, 5]]})
            report(f"{name}: the first answer, which loads the model, ms", 1e3 * timed(first))
            fields(name, bridge, structure, bare, description is usual)
            process = psutil.Process(api.process.pid)
            limit = 300 if description is usual else None
            report(f"{name}: API resident, MB", process.memory_info().rss / 1e6, limit)
            report(f"{name}: worker resident, MB", child(api, "workers").memory_info().rss / 1e6)


if __name__ == "__main__":
    main()
