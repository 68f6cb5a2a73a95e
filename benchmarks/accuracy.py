"""Accuracy of the fields through HTTP, against series, finite elements and measurements."""

import json

import numpy as np

from benchmarks.harness import chosen, report, service, timed
from models.description.loads import Load
from models.structure import Structure
from tests.conftest import Bridge
from tests.elements import FiniteElements
from tests.references import (
    CASES,
    FIELDS,
    case,
    case_rows,
    grid,
    navier,
    plate,
    relative_error,
    slab,
)

PRESSURE = {"pressure": 1e4}
PRESSURE_LIMITS = dict(zip(FIELDS, [5e-4, 5e-3, 3e-2, 1.5e-2], strict=True))
WHEEL_LIMITS = {"deflection": 1e-3, "moment_x": 1.5e-2}


def ask(bridge, points, quantities=FIELDS, **question):
    body = {"points": np.asarray(points).tolist(), "quantities": quantities} | question
    return bridge.call("POST", "/field", json=body)["fields"]


def rectangles(api):
    others = [slab(spans=[a], width=b) for a, b in [(6, 3), (2.5, 7), (20, 4)]]
    for description in [case("slab"), *others]:
        bridge, model = Bridge(api, description), Structure(**description).deck
        name, points = f"rectangle {model.length:g} × {model.width:g} m", grid(model, 0, 41, 41)
        report(f"{name}: job, s", timed(bridge.train), 12)
        fields, exact = ask(bridge, points, load=PRESSURE), navier(model, 1e4, points)
        errors = [relative_error(fields[q]["value"], exact[q]) for q in FIELDS]
        report(f"{name}: deflection", errors[0], 1e-6)
        report(f"{name}: worst moment", max(errors[1:]), 1e-4)


def known_loads(bridge, name, points, wheel, truths, allowance=1):
    report(f"{name}: job, s", timed(bridge.train), 90)
    loads = {"pressure": (PRESSURE, PRESSURE_LIMITS), "wheel": (wheel, WHEEL_LIMITS)}
    for (kind, (load, limits)), truth in zip(loads.items(), truths, strict=True):
        fields = ask(bridge, points, load=load)
        for q, limit in limits.items():
            error = relative_error(fields[q]["value"], truth[q])
            report(f"{name}, {kind}: {q}", error, limit * allowance)


def decks(api):
    for spans, width, skew in [
        ([18], 11, 30),
        ([10, 16], 7, 0),
        ([12, 20, 12], 10, -20),
        ([22, 30, 30, 22], 13, 10),
        ([9, 13, 13, 13, 9], 8, 30),
        ([12, 20, 12], 9, 45),
    ]:
        description = {"model": plate(spans=spans, width=width, skew=skew, thickness=0.7)}
        model = Structure(**description).deck
        [[x, y]] = model.to_xy(np.array([0.43 * spans[0]]), np.array([0.36 * width]))
        wheel, points = (
            {"patches": [{"x": x, "y": y, "size": 1, "force": 1e5}]},
            grid(model, 0.35, 80),
        )
        elements = FiniteElements(model, 0.25)
        truths = [elements.solve(Load(**load)).fields(points) for load in (PRESSURE, wheel)]
        name = f"{len(spans)} spans at {skew}°"
        known_loads(Bridge(api, description), name, points, wheel, truths, 3 if skew > 30 else 1)


def traffic_figures(name, bridge, times, truth, limits):
    """`limits` are those of the median errors in deflection, moment_x and its peak."""
    answers = [ask(bridge, truth["points"], FIELDS[:3], time=time) for time in times]
    for q, limit in zip(FIELDS[:3], [*limits[:2], None], strict=True):
        value, std = (
            np.array([answer[q][part] for answer in answers]) for part in ("value", "std")
        )
        report(f"{name}: {q}, median", np.median(relative_error(value, truth[q], 1)), limit)
        if q == "moment_x":
            for kind, size in (("sagging", np.asarray), ("of either sign", abs)):
                error = np.median(abs(size(value).max(1) / size(truth[q]).max(1) - 1))
                report(f"{name}: peak moment_x {kind}, median", error, limits[2])
        report(
            f"{name}: {q}, coverage", np.mean(abs(value - truth[q]) <= 1.96 * std), at_least=0.88
        )
        report(
            f"{name}: {q}, RMS std / RMS error",
            np.linalg.norm(std) / np.linalg.norm(value - truth[q]),
            3,
        )


def shared_deck(api):
    bridge, known = Bridge(api, case("deck")), np.load(CASES / "deck/known-loads.npz")
    wheel = {"patches": [{"x": 8, "y": 3, "size": 1, "force": 1e5}]}
    truths = [{q: known[q][row] for q in FIELDS} for row in (0, 1)]
    bridge.post_csv((CASES / "deck/drawn-traffic.csv").read_bytes())
    known_loads(bridge, "shared deck", known["points"], wheel, truths)
    times, truth = case_rows("deck/drawn-traffic.csv"), np.load(CASES / "deck/drawn-truth.npz")
    traffic_figures("shared deck, traffic", bridge, times, truth, [0.03, 0.1, 0.04])
    sensors = [each for each in case("deck")["sensors"] if each["quantity"] != "temperature"]
    bridge.call("PUT", json=case("deck") | {"sensors": sensors})
    traffic_figures("shared deck, no thermometers", bridge, times, truth, [0.03, 0.1, 0.04])


def unknown_springs(api):
    description, load = case("slab"), {"pressure": 9480}
    springs = dict.fromkeys(["ends", "sides"], {"rotational_stiffness": 8_261_458})  # noqa: RUF024
    built = Structure(model=description["model"] | springs).deck
    solution, points = FiniteElements(built, 0.1).solve(Load(**load)), grid(built, 0, 21, 21)
    sensors, truth = description["sensors"], solution.fields(points)
    clean = 1e3 * solution.derivative("", np.array([[s["x"], s["y"]] for s in sensors]))
    bridge, rng = Bridge(api, description), np.random.default_rng(7)
    bridge.train()
    for decibels, declared, limits in [
        (10, True, [0.09, None]),
        (10, False, [0.09, None]),
        (40, True, [0.015, 0.06]),
    ]:
        noise = np.sqrt(np.mean(clean**2)) * 10 ** (-decibels / 20)
        told = [sensor | {"noise": noise} for sensor in sensors] if declared else sensors
        bridge.call("PUT", json=description | {"sensors": told})
        draws = [
            dict(zip([s["id"] for s in sensors], row, strict=True))
            for row in rng.normal(clean, noise, (200, 9))
        ]
        answers = [ask(bridge, points, FIELDS[:2], load=load, readings=draw) for draw in draws]
        for q, limit in zip(FIELDS[:2], limits, strict=True):
            error = np.median([relative_error(answer[q]["value"], truth[q]) for answer in answers])
            name = f"slab with springs, {decibels} dB, {'' if declared else 'not '}declared"
            report(f"{name}: {q}, median", error, limit)


def openlab(api):
    bridge, rows = Bridge(api, case("openlab")), case_rows("openlab/plateaus.csv")
    hidden = {time: values.pop("LWA_3") for time, values in rows.items()}
    bridge.call("POST", "/readings", json=[{"time": t, "values": v} for t, v in rows.items()])
    bridge.train()
    for name, limit in (("unknown", None), ("known", 0.12)):
        if limit:
            bridge.call(
                "POST", "/loads", json=json.loads((CASES / "openlab/loads.json").read_text())
            )
        for plateau, (time, measured) in enumerate(hidden.items(), 1):
            [value] = ask(bridge, [[19.68, 0.75]], time=time)["deflection"]["value"]
            report(
                f"openLAB, load {name}, plateau {plateau}", abs(1e3 * value / measured - 1), limit
            )


if __name__ == "__main__":
    with service() as api:
        for study in chosen("rectangles", "shared_deck", "decks", "unknown_springs", "openlab"):
            globals()[study](api)
