"""Recordings, damage jobs and the history, through the running service."""

import json
import subprocess
import sys

import numpy as np
import pytest

from app.cli.client import ServiceError
from app.demo.damage import as_body
from models.damage.recording import HEALTHY
from models.structure import Structure
from tests import as_built
from tests.conftest import Bridge
from tests.servers import eventually

DESCRIPTION = as_built.frame()
STRUCTURE = Structure(**DESCRIPTION)
BODY = {
    "start": "2026-03-01T00:00:00Z",
    "sample_rate": 40.0,
    "channels": {"A1": [0.1, None, -0.3], "A2": [1e-9, 2.0, 3.0]},
    "temperatures": {"T1": 4.5},
    "label": None,
}


def test_a_recording_is_stored_once_read_back_labelled_and_deleted(service):
    bridge = Bridge(service, DESCRIPTION)
    first, again = (bridge.call("POST", "/recordings", json=BODY) for _ in range(2))
    assert (first["duplicate"], first["diagnosis"], again["duplicate"]) == (False, None, True)
    path = f"/recordings/{first['id']}"
    assert bridge.call("GET", path) == BODY
    bridge.call("PATCH", path, json={"label": "Healthy"})
    for rate in (41, 42):
        bridge.call("POST", "/recordings", json=BODY | {"sample_rate": rate})
    page = bridge.call("GET", "/recordings", params={"limit": 2})
    listed = page["recordings"] + service.call("GET", page["next"])["recordings"]
    assert {each["sample_rate"]: each["label"] for each in listed} == {
        40: HEALTHY,
        41: None,
        42: None,
    }
    bridge.call("DELETE", path)
    assert bridge.refusal("GET", path)[0] == 404
    assert "no damage model yet" in bridge.refusal("POST", "/diagnose", json=BODY)[1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"channels": {"A1": [1], "A2": [1, 2]}}, "'A2' has 2 samples"),
        ({"channels": {"A1": [1, "x"]}}, "channels.A1[1]"),
        ({"temperatures": {"A1": 1}}, "measures acceleration"),
        ({"label": "pier"}, "'pier' is not one of healthy"),
        ({"start": None}, "start"),
    ],
)
def test_a_bad_recording_names_its_fault(service, change, cause):
    status, detail = Bridge(service, DESCRIPTION).refusal("POST", "/recordings", json=BODY | change)
    assert status == 422
    assert cause in detail


def test_a_job_with_nothing_to_learn_from_says_what_it_needs(service):
    with pytest.raises(ServiceError, match="at least 10 sound recordings labelled healthy"):
        Bridge(service, {"sensors": DESCRIPTION["sensors"]}).train("damage")


def test_two_workers_share_a_job_and_the_history_follows_the_damage(service, tmp_path):
    bridge, built = Bridge(service, DESCRIPTION), as_built.AsBuilt(DESCRIPTION, seed=3)

    def post(label, count, day):
        recordings = [each for each, _ in built.recordings(label, count, 0.2)]
        bridge.post_recordings(STRUCTURE, recordings, labelled=day == 0, day=day)
        return recordings[0]

    def command(*arguments):
        return [sys.executable, "-m", "app.command", *arguments]

    post(HEALTHY, 30, day=0)
    log, environment = tmp_path / "worker.log", service.environment | {"SPANSENSE_URL": service.url}
    with (
        log.open("w") as out,
        subprocess.Popen(command("worker"), env=environment, stderr=out) as helper,
    ):
        try:
            eventually(lambda: "ready" in log.read_text())
            number = bridge.train("damage")["model"]
        finally:
            helper.terminate()
    report = bridge.call("GET", f"/models/{number}")["report"]
    assert report["parts_from_other_workers"] > 0
    assert (report["healthy_recordings"], np.sum(report["confusion"]["counts"])) == (30, 96)
    assert bridge.call("GET", "/damage")["current"]["state"] == HEALTHY

    damaged = post("first-beam", 10, day=100)
    answer = bridge.call("GET", "/damage")
    assert (answer["current"]["state"], len(answer["history"])) == ("first-beam", 40)
    assert answer["current"]["severity"] == pytest.approx(0.2, abs=0.03)
    assert all(entry["tied"] for entry in answer["history"])
    second = answer["frequencies"][1]
    assert second["slope"] / np.mean(second["frequency"]) == pytest.approx(-0.0015 / 2, abs=5e-4)

    (tmp_path / "one.json").write_text(json.dumps(as_body(STRUCTURE, damaged, 0)))
    for arguments in (
        ["diagnose", bridge.id, tmp_path / "one.json"],
        ["record", bridge.id, tmp_path / "one.json"],
        ["damage", bridge.id],
    ):
        assert "first-beam" in subprocess.check_output(
            command(*arguments), env=environment, text=True
        )
    bridge.call("PUT", json=DESCRIPTION | {"sensors": DESCRIPTION["sensors"][1:]})
    assert bridge.refusal("GET", "/damage")[0] == 409
