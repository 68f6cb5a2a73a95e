import pytest

from app.access.bodies import MAX_BODY
from tests.conftest import Bridge
from tests.references import case, plate, slab

GAUGE = {"id": "E1", "quantity": "strain", "x": 1, "y": 1, "unit": "µm/m"}
GIRDER = {"y": 1, "bending_stiffness": 1e9, "height": 1}


def test_a_structure_is_listed_read_replaced_and_deleted(service, bridge):
    assert bridge.call("GET") == slab()
    assert bridge.id in [each["id"] for each in service.call("GET", "/structures")]
    bridge.call("PUT", json={"name": "No model", "timezone": "Europe/Berlin"})
    assert bridge.call("GET") == {"name": "No model", "timezone": "Europe/Berlin"}
    assert bridge.refusal("POST", "/jobs", json={"task": "field"})[0] == 422
    bridge.call("DELETE")
    assert bridge.refusal("GET")[0] == 404


def test_every_shared_description_is_accepted_and_returned(service, cases):
    for file in cases.glob("*/structure.json"):
        description = case(file.parent.name)
        assert Bridge(service, description).call("GET") == description


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ({"model": plate(spans=[-1])}, "model.spans[0]: Input should be greater"),
        ({"model": plate(thikness=1)}, "model.thikness"),
        ({"model": plate(ends="pinned")}, "'simple'"),
        ({"model": plate(ends=["simple", "free"])}, "fall or tip"),
        ({"model": plate(piers=["simple"])}, "piers needs"),
        ({"model": plate(), "sensors": [GAUGE | {"x": 6}]}, "sensor E1: point (6, 1) is off"),
        ({"model": plate(girders=[GIRDER]), "sensors": [GAUGE]}, "sensor E1: with girders"),
        ({"sensors": [GAUGE | {"unit": "mm"}]}, "'mm' is not a unit of strain"),
        ({"sensors": [GAUGE, GAUGE | {"id": "e1"}]}, "two sensors"),
        ({"model": plate(), "load": {"kind": "traffic", "lanes": [7]}}, "load.lanes"),
        ({"model": plate(), "checks": {"deck": {}}}, "checks.deck.quantity"),
        ({"sensor_history": {"deck": 1}}, "sensor_history.deck"),
        ({"timezone": "Mars/Olympus"}, "timezone"),
    ],
)
def test_a_bad_description_names_its_fault_and_changes_nothing(bridge, description, cause):
    status, detail = bridge.refusal("PUT", json=description)
    assert status == 422
    assert cause in detail
    assert bridge.call("GET") == slab()


def test_an_oversized_body_is_refused(bridge):
    chunks = (b" " * 2**20 for _ in range(MAX_BODY // 2**20 + 1))
    headers = {"Content-Type": "application/json"}
    assert bridge.refusal("POST", "/readings", content=chunks, headers=headers)[0] == 413
