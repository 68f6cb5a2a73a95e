"""What the release is asked."""

from tests.release.asking import request
from tests.release.bridges import FRAME, RETIRED, SLAB, at

POINTS = [[1.1, 0.9], [2.4, 1.9], [3.9, 3.2]]
QUANTITIES = ["deflection", "moment_x", "moment_xy", "shear_x", "strain_y", "wood_armer_x_bottom"]
DAYS = f"start={at(RETIRED - 86_400)}&end={at(2 * 86_400)}"
RETIRED_DAYS = f"start={at(RETIRED - 86_400)}&end={at(-86_400)}"
OF_ALL = ["", "/state", "/readings", "/export?format=csv", "/limits"]
OF_ALL += ["/loads", "/recordings", "/alarms", "/alarms?state=active", "/timeline", "/models"]
OF_ALL += ["/jobs", "/virtual-sensors", "/checks", f"/report?month={at(0)[:7]}"]
OF_ALL += [f"/series?start={at(-30 * 86_400)}&end={at(2 * 86_400)}&points=800"]
OF_SLAB = [
    f"/envelope?{RETIRED_DAYS}&quantities=deflection",
    f"/fatigue?{RETIRED_DAYS}&sensor=bars",
    "/models/3/compare/2",
    "/models/1",
    "/export?format=parquet",
    "/export?format=csv&sensors=CH_01,midspan",
    f"/readings?start={at(86_400)}&sensors=ch_01,D4,Spare,W1 [m],bars&limit=20",
    f"/series?{DAYS}&sensors=D1,T1&points=48",
    f"/series?{DAYS}&sensors=midspan&points=4",
    f"/envelope?{DAYS}&quantities=moment_x",
    f"/field/history?{DAYS}&quantity=deflection&x=2&y=1&points=8",
    f"/crossings?{DAYS}",
    f"/utilisation?{DAYS}",
    "/utilisation",
    f"/fatigue?{DAYS}&sensor=bars",
    "/condition",
]


def _of(structure, path, method="GET", key="viewer", **more):
    return request(method, f"/v1/structures/{structure}{path}", key, **more)


def _fields():
    def field(**body):
        return _of("slab", "/field", "POST", json={"points": POINTS} | body)

    readings = {"CH_01": 0.13, "D2": 0.18, "D5": 0.25, "D8": 0.18, "T1": 17, "T2": 15}
    for model in ({}, {"model": 2}):
        yield field(**model, time=at(1200))
        yield field(**model, time=at(86_520))
        yield field(**model, load={"pressure": 5e3})
        yield field(**model, readings=readings, time=at(90_000))
    for hour in range(1, 6):
        yield field(time=at(86_460 + 3600 * hour), quantities=QUANTITIES)
    yield field()
    yield field(time=at(-700))
    yield field(time=at(-9000))
    yield field(time=at(86_520), quantities=[*QUANTITIES, "total_load"])
    yield field(load={"patches": [{"x": 3, "y": 2, "size": 1, "force": 1e5}]})
    yield _of("slab", f"/field.csv?time={at(86_520)}&nx=4&ny=3&quantities=deflection")
    yield _of("slab", "/envelope", "POST", json={"points": POINTS, "quantities": ["deflection"]})


def _keys(names):
    """Each key at what only some roles, or only the keys of some structures, may do."""
    for name in names:
        yield request("GET", "/v1/me", name)
        yield request("GET", "/v1/keys", name)
        yield _of("slab", "/loads", key=name)
        yield _of("frame", "/loads", "POST", name, json=[])
        yield _of("slab", "/alarms/999/acknowledge", "POST", name, json={"note": "Seen"})


def questions(site, unstored):
    """None of them changes an answer."""
    audited = site.call("GET", "/v1/audit")[0]["id"]
    for path in ("structures", "alarms", "jobs", "recipients", f"audit?before={audited}"):
        yield request("GET", f"/v1/{path}")
    yield from (_of(name, path) for name in ("slab", "frame") for path in OF_ALL)
    yield from (_of("slab", path) for path in OF_SLAB)
    yield _of("frame", "/models/2/compare/1")
    yield from _fields()
    yield _of("frame", "/damage")
    recordings = site.call("GET", "/frame/recordings")["recordings"]
    yield from (_of("frame", f"/recordings/{each['id']}") for each in recordings[7:14])
    for body in unstored:
        yield from (_of("frame", f"/diagnose{v}", "POST", json=body) for v in ("", "?model=1"))
    yield from _keys(site.keys)


def changes():
    """Names that were stored undeclared count once they are declared, and the models stay live."""
    place = {"quantity": "deflection", "x": 1, "y": 1, "unit": "mm"}
    added = [place | {"id": "W1"}, place | {"id": "X1", "channel": "spare"}]
    yield _of("slab", "", "PUT", "admin", json=SLAB | {"sensors": SLAB["sensors"] + added})
    yield _of("slab", "/readings?sensors=W1,X1")
    yield _of("slab", f"/series?{DAYS}&sensors=W1,X1&points=48")
    yield _of("slab", "/field", "POST", json={"points": POINTS, "load": {"pressure": 1e3}})
    yield _of("frame", "", "PUT", "admin", json=FRAME)
    yield _of("frame", "/damage")
    yield _of(
        "frame", "/models/rollback", "POST", "admin", json={"task": "damage"}, status_only=True
    )
    yield _of("frame", "/damage")
