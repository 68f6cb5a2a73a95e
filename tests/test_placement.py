"""Proposed layouts, against the estimator itself and against recomputation."""

import numpy as np
import pytest

from benchmarks.placement import Trial
from models.placement.description import Placement
from models.structure import Structure
from models.training.placement import place
from tests import as_built, histories
from tests.references import slab


def placed(description, **asked):
    return place(Structure(**description), Placement(**asked), lambda *_: None)


def test_fewer_proposed_gauges_do_as_well_under_other_lorries():
    description = histories.bridge()
    found, trial = (
        placed(description, budget={"strain": 14, "deflection": 2}),
        Trial(description, 150),
    )
    errors = [step["error"] for step in found["curve"]]
    assert errors[0] == pytest.approx(1, abs=1e-3)
    assert errors == sorted(errors, reverse=True)
    ours, by_hand, anywhere = (
        trial.errors(sensors)[1]
        for sensors in (
            found["sensors"],
            description["sensors"][:22],
            trial.scattered(found["sensors"]),
        )
    )
    assert ours < min(1.1 * by_hand, 0.9 * anywhere)
    assert found["error"] == pytest.approx(ours, rel=0.25)


def test_an_accelerometers_worth_is_what_leaving_it_out_costs():
    description = as_built.frame()
    found = placed(description, budget={"acceleration": 11})
    whole, name = (
        found["existing"],
        max(found["existing"]["worth"], key=found["existing"]["worth"].get),
    )
    rest = [sensor for sensor in description["sensors"] if sensor["id"] != name]
    less = placed(description | {"sensors": rest}, budget={"acceleration": 1}, keep_existing=True)
    assert less["existing"]["error"] == pytest.approx(
        whole["error"] * (1 + whole["worth"][name]), rel=0.02
    )
    assert max(found["error"], less["error"]) < whole["error"]
    Structure(**description | {"sensors": rest + less["sensors"]})


def test_girders_are_gauged_on_the_girders():
    found = placed(
        histories.bridge(girders=True), budget={"strain": 8}, quantities=["girder_moment"]
    )
    assert {(s["y"], s["depth"]) for s in found["sensors"]} <= {
        (g["y"], 0.8) for g in histories.GIRDERS
    }


def test_the_job_and_its_refusals(service, bridge):
    found = service.train(
        bridge.id, "placement", options={"budget": {"strain": 2}, "keep_existing": True}
    )
    assert [step["sensors"] for step in found["result"]["curve"]] == [9, 10, 11]
    assert np.all(np.diff([step["error"] for step in found["result"]["curve"]]) < 0)
    assert (found["model"], bridge.call("GET", "/models")) == (None, [])
    bridge.call("PUT", json=slab() | {"sensors": found["result"]["sensors"]})
    for budget, cause in (
        ({}, "1 to 400"),
        ({"acceleration": 3}, "damage zones"),
        ({"laser": 1}, "options.budget"),
    ):
        assert (
            cause
            in bridge.refusal(
                "POST", "/jobs", json={"task": "placement", "options": {"budget": budget}}
            )[1]
        )
