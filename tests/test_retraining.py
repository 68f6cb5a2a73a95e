"""Learning the real bridge through the running service, and the gate on new versions."""

from dataclasses import replace

import numpy as np
import pytest

from tests import as_built, histories
from tests.conftest import Bridge
from tests.histories import RealBridge, stamp
from tests.references import FIELDS, relative_error, slab
from tests.servers import eventually

DESCRIPTION = histories.bridge()


@pytest.fixture(scope="module")
def real():
    return RealBridge(DESCRIPTION)


def report_of(bridge, job):
    return bridge.call("GET", f"/models/{job['model']}")["report"]


def errors(bridge, times, truth, **question):
    """The median error of deflection and moment_x, the band's coverage, and the answers."""
    body = {"points": truth["points"].tolist(), "quantities": FIELDS[:2]} | question
    answers = [bridge.call("POST", "/field", json=body | {"time": time}) for time in times]
    medians, covered = [], []
    for q in FIELDS[:2]:
        value, std = (
            np.array([a["fields"][q][part] for a in answers]) for part in ("value", "std")
        )
        medians.append(np.median(relative_error(value, truth[q], 1)))
        covered.append(np.mean(abs(value - truth[q]) <= 1.96 * std))
    return *medians, min(covered), answers


def test_the_life_of_a_bridge(service, real):
    bridge = Bridge(service, DESCRIPTION)
    assert "too little history" in report_of(bridge, bridge.train())["gauges_not_learnt"]
    real.post_history(bridge, 0, 10)
    assert bridge.call("GET", "/condition")["retrain_suggested"]

    real.post_load_test(bridge, 10)
    job = bridge.train()
    report = report_of(bridge, job)
    assert (job["objections"], report["changes"], report["calibrated"]) == ([], [], True)
    assert report["comparison"]["log_score_gain"] > 1
    assert report["stiffness"]["overall"]["value"] == pytest.approx(real.mean_stiffness, rel=0.04)
    learnt = np.array(
        [[g["zero"], g["per_kelvin"], g["noise"]] for g in report["gauges"].values()]
    ).T
    assert (
        abs(learnt - [real.zeros + 10 * real.drift, real.warming, real.noise])
        < np.outer([1.5, 0.15, 0.4], real.noise)
    ).all()
    assert min(figures["coverage"] for figures in report["validation"].values()) > 0.85
    assert not bridge.call("GET", "/condition")["retrain_suggested"]
    times, truth = real.post_snapshots(bridge, 11)
    deflection, moment, coverage, answers = errors(bridge, times, truth)
    assert (deflection < 0.05, moment < 0.1, coverage > 0.88) == (True, True, True)

    def stick(_, table):
        table[:, 4] = table[0, 4] + 30

    later, later_truth = real.post_snapshots(bridge, 14, spoil=stick)
    _, with_fault, _, faulty = errors(bridge, later, later_truth)
    assert with_fault < 1.5 * moment
    assert np.mean(["G5" in answer["suspects"] for answer in faulty]) > 0.8
    condition = bridge.call("GET", "/condition")["sensors"]
    assert [name for name, each in condition.items() if "fault" in each["status"]] == ["G5"]
    assert "stuck" in condition["G5"]["detail"]
    assert any(
        "sensor fault or local damage" in answer["unused"].get("G5", "") for answer in faulty
    )
    bridge.call("DELETE", "/readings", params={"start": later[0], "end": later[-1]})

    cracked = RealBridge(DESCRIPTION, crack=(20.5, 4.75))
    cracked.post_history(bridge, 14, 22)
    assert "local damage" in bridge.call("GET", "/condition")["sensors"]["G14"]["detail"]
    held = bridge.train()
    assert any(
        each.startswith("sensor G14") and "local damage" in each for each in held["objections"]
    )
    assert errors(bridge, times[:1], truth)[3][0]["model"] == 2
    assert bridge.call("GET", "/models/3/compare/1")["held_out"]["log_score_gain"] > 1
    assert bridge.call("POST", "/models/3/promote")["live"]
    assert errors(bridge, times[:1], truth, model=2)[3][0] == answers[0]
    assert bridge.call("POST", "/models/rollback", json={"task": "field"})["number"] == 2


def test_sensor_history_and_steps(service, real):
    bridge = Bridge(service, DESCRIPTION)

    def meddle(times, table):
        table[times >= 5, 0] += 40  # re-zeroed, and we are told
        table[times >= 5, 1] *= 0.5  # a new amplifier, likewise
        table[times >= 7, 2] += 6  # nobody knows why

    real.post_history(bridge, 0, 10, spoil=meddle)
    raw = bridge.call("GET", "/readings", params={"start": stamp(4.9), "end": stamp(5.1)})
    bridge.call("POST", "/sensors/g1/history", json={"time": stamp(5), "event": "rezeroed"})
    bridge.call(
        "POST", "/sensors/G2/history", json={"time": stamp(5), "event": "recalibrated", "scale": 2}
    )
    bridge.call("PUT", json=DESCRIPTION)
    assert list(bridge.call("GET")["sensor_history"]) == ["G1", "G2"]
    assert bridge.call("GET", "/readings", params={"start": stamp(4.9), "end": stamp(5.1)}) == raw

    report = report_of(bridge, bridge.train())
    [step] = report["changes"]
    assert (step["sensor"], step["kind"], step["time"][:12]) == ("G3", "zero", stamp(7)[:12])
    assert step["size"] == pytest.approx(6, abs=0.5)
    assert report["gauges"]["G3"]["zero"] == pytest.approx(real.zeros[2], abs=0.5)
    assert not report["calibrated"]
    assert "lighter load" in report["not_identified"][0]
    for day, suspects in ((3.003, set()), (8.003, {"G3"})):
        times, truth = real.post_snapshots(bridge, day, 20, meddle)
        deflection, _, coverage, answers = errors(bridge, times, truth)
        assert (deflection < 0.07, coverage > 0.88) == (True, True)
        named = [name for answer in answers for name in answer["suspects"]]
        assert {name for name in named if named.count(name) > 5} == suspects


def test_a_softer_load_test_waits_for_an_admin_and_the_schedule_retrains(service):
    bridge = Bridge(service, slab())

    def test_on(day, deflection):
        bridge.call("POST", "/readings", json=[{"time": stamp(day), "values": {"D5": deflection}}])
        bridge.call("POST", "/loads", json=[{"time": stamp(day), "pressure": 1e4}])
        return bridge.train()

    assert test_on(0, 0.7)["objections"] == []
    assert "softer than it was" in test_on(30, 0.85)["objections"][0]
    bridge.call("POST", "/models/2/promote")
    bridge.call("PUT", json=slab() | {"retraining": {"every_days": 1e-4}})
    eventually(lambda: [version["live"] for version in bridge.call("GET", "/models")][2:] == [True])
    bridge.call("DELETE")


def test_natural_frequencies_calibrate_the_stiffness(service):
    description = as_built.deck()
    bridge, built = Bridge(service, description), as_built.AsBuilt(description)
    bridge.post_recordings(
        built.structure, [each for each, _ in built.recordings("healthy", 4)], labelled=False
    )
    report = report_of(bridge, bridge.train())
    stiffness = report["stiffness"]["overall"]
    assert (report["calibrated"], len(report["frequencies"])) == (True, 3)
    assert abs(stiffness["value"] - built.full.modulus.mean()) < stiffness["std"] < 0.075
    assert stiffness["value"] < 0.97


def test_a_classifier_cannot_absorb_damage(service):
    description = as_built.frame()
    bridge, built = (
        Bridge(service, {"sensors": description["sensors"]}),
        as_built.AsBuilt(description),
    )

    def add(label, day):
        recordings = [
            replace(each, label="healthy") for each, _ in built.recordings(label, 20, 0.25)
        ]
        bridge.post_recordings(built.structure, recordings, day=day)
        return bridge.train("damage")

    add("healthy", 0)
    job = add("healthy", 30)
    assert (job["objections"], report_of(bridge, job)["comparison"]["recordings"]) == ([], 4)
    assert report_of(bridge, job)["healthy_recordings"] == 40
    assert any("newly labelled healthy" in each for each in add("left-column-1", 60)["objections"])
    assert bridge.call("GET", "/damage")["model"] == 2
