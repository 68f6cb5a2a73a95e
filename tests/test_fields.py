"""Fields through the running service."""

from pathlib import Path

import numpy as np
import psutil
import pytest

from models.structure import Structure
from tests.conftest import Bridge
from tests.references import FIELDS, case, case_rows, grid, navier, relative_error, slab
from tests.servers import child

STRUCTURE = Structure(**slab())
CENTRE = {"points": [[2.5, 2]], "quantities": ["deflection"]}
NOON, ONE = "2026-05-01T12:00:00Z", "2026-05-01T13:00:00Z"


def under(pressure):
    sensors = STRUCTURE.sensors[:9]
    deflections = navier(STRUCTURE.deck, pressure, np.array([[s.x, s.y] for s in sensors]))
    return {s.id: 1e3 * w for s, w in zip(sensors, deflections["deflection"], strict=True)}


@pytest.fixture(scope="module")
def trained(service):
    bridge = Bridge(service, slab())
    rows = [
        {"time": ONE, "values": under(2e4)},
        {"time": NOON, "values": under(1e4)},
        {"time": "2026-05-01T11:40:00Z", "values": {"T1": 15, "T2": 15}},
        {"time": "2026-05-01T12:30:00Z", "values": {"D1": under(1e4)["D1"]}},
        {"time": "2026-05-01T18:00:00Z", "values": {"T1": 30, "T2": 20}},
    ]
    bridge.call("POST", "/readings", json=rows)
    bridge.train()
    return bridge


def centre(bridge, **question):
    answer = bridge.call("POST", "/field", json=CENTRE | question)
    return answer, 1e3 * answer["fields"]["deflection"]["value"][0]


def test_a_load_alone_gives_the_structure_as_drawn(trained):
    points = grid(STRUCTURE.deck)
    question = {"points": points.tolist(), "quantities": FIELDS, "load": {"pressure": 7e3}}
    answer = trained.call("POST", "/field", json=question)
    assert (answer["time"], answer["used"], answer["model"]) == (None, [], 1)
    for name, exact in navier(STRUCTURE.deck, 7e3, points).items():
        field = answer["fields"][name]
        assert relative_error(field["value"], exact) < (1e-6 if name == "deflection" else 1e-4)
        assert np.linalg.norm(field["std"]) > 0.02 * np.linalg.norm(exact)


def test_the_default_is_the_last_measured_and_stale_values_are_not_used(trained):
    latest, deflection = centre(trained)
    assert (latest["time"], latest["load"]) == (ONE, "unknown")
    assert deflection == pytest.approx(under(2e4)["D5"], rel=0.01)
    assert set(latest["unused"]) == {"T1", "T2"}
    noon, deflection = centre(trained, time="2026-05-01T14:00:20+02:00")
    assert (noon["time"], len(noon["used"])) == (NOON, 11)
    assert deflection == pytest.approx(under(1e4)["D5"], rel=0.01)
    lone, _ = centre(trained, time="2026-05-01T12:30:00Z")
    assert lone["used"] == ["D1", "T1", "T2"]
    assert lone["fields"]["deflection"]["std"] > noon["fields"]["deflection"]["std"]
    status, detail = trained.refusal(
        "POST", "/field", json=CENTRE | {"time": "2026-05-01T12:10:00Z"}
    )
    assert status == 409
    assert f"the nearest readings are from {NOON}" in detail


def test_given_readings_are_used_and_not_stored(trained):
    before = trained.call("GET", "/readings")
    assert centre(trained, readings=under(5e4))[1] == pytest.approx(under(5e4)["D5"], rel=0.01)
    assert trained.call("GET", "/readings") == before


def test_a_stored_load_holds_for_its_period_only(trained):
    load = {"time": "2026-05-01T11:00:00Z", "end": NOON, "pressure": 1e4, "patches": []}
    assert trained.call("POST", "/loads", json=[load, load]) == {"stored": 1, "duplicates": 1}
    assert trained.call("GET", "/loads") == [load]
    assert trained.refusal("POST", "/loads", json=[load | {"pressure": 1}])[0] == 409
    assert [centre(trained, time=time)[0]["load"] for time in (NOON, ONE)] == ["stored", "unknown"]
    assert trained.call("DELETE", "/loads", params={"start": NOON, "end": NOON}) == {"deleted": 1}
    assert centre(trained, time=NOON)[0]["load"] == "unknown"


def test_the_grid_is_the_same_field(trained):
    params = {"nx": 5, "ny": 3, "time": NOON, "quantities": "moment_max,tilt_y,strain_x"}
    answer = trained.call("GET", "/field", params=params)
    assert (answer["shape"], answer["points"][1], answer["points"][-1]) == ([5, 3], [0, 2], [5, 4])
    question = {"points": answer["points"], "time": NOON, "quantities": list(answer["fields"])}
    assert trained.call("POST", "/field", json=question)["fields"] == answer["fields"]


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"points": [[1, 1], [5.2, 1]]}, "point (5.2, 1) is off the structure"),
        ({"quantities": ["stress"]}, "quantities[0]"),
        ({"quantities": ["girder_moment"]}, "not on a girder"),
        ({"readings": {"D99": 1}}, "'D99'"),
        ({"readings": {}}, "cannot tell"),
        ({"load": {"patches": [{"x": 9, "y": 1, "size": 1, "force": 1}]}}, "patch at (9, 1)"),
    ],
)
def test_a_bad_question_names_its_fault(trained, question, cause):
    status, detail = trained.refusal("POST", "/field", json=CENTRE | question)
    assert status == 422
    assert cause in detail


def test_the_api_is_small_and_never_loads_tensorflow(service, trained):
    centre(trained)
    api = psutil.Process(service.process.pid)
    worker = child(service, "workers")
    loaded = [
        any("tensorflow" in Path(m.path).parts for m in p.memory_maps()) for p in (api, worker)
    ]
    assert loaded == [False, True]


def test_an_old_model_never_answers_for_a_new_geometry(bridge):
    question = CENTRE | {"load": {"pressure": 1e4}}
    assert "no field model yet" in bridge.refusal("POST", "/field", json=question)[1]
    bridge.train()
    _, thin = centre(bridge, **question)
    bridge.call("PUT", json=slab() | {"name": "Renamed"})
    assert centre(bridge, **question)[1] == thin
    bridge.call("PUT", json=slab(thickness=0.4))
    assert "changed since model 1" in bridge.refusal("POST", "/field", json=question)[1]
    assert bridge.train()["model"] == 2
    assert centre(bridge, **question)[1] == pytest.approx(thin / 8, rel=1e-5)
    versions = bridge.call("GET", "/models")
    assert [(v["live"], v["outdated"]) for v in versions] == [(False, True), (True, False)]
    assert bridge.refusal("DELETE", "/models/2")[0] == 409
    bridge.call("DELETE", "/models/1")
    assert bridge.refusal("GET", "/models/1")[0] == 404


def test_a_real_load_test_predicts_a_hidden_sensor(service, cases):
    bridge, rows = Bridge(service, case("openlab")), case_rows("openlab/plateaus.csv")
    hidden = {time: values.pop("LWA_3") for time, values in rows.items()}
    bridge.call("POST", "/readings", json=[{"time": t, "values": v} for t, v in rows.items()])
    loads = (cases / "openlab/loads.json").read_bytes()
    service.send("POST", f"{bridge.path}/loads", loads, "application/json")
    bridge.train()
    for time, measured in hidden.items():
        assert centre(bridge, points=[[19.68, 0.75]], time=time)[1] == pytest.approx(
            measured, rel=0.12
        )
