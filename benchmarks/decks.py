"""Decks through HTTP: the shared cases, and bridges of our own against independent solids."""

import json
from functools import partial
from itertools import pairwise, product

import numpy as np
from scipy import sparse

from benchmarks import deck_solids, speed
from benchmarks.bare import bare_service
from benchmarks.harness import chosen, medians, peak_memory, report, service, timed
from models.structure import Structure
from models.times import HOUR, to_text
from models.traffic.vehicles import random_traffic
from tests import decks
from tests.conftest import Bridge
from tests.references import CASES, case, case_rows, relative_error
from tests.streams import START

KNOWN = {"deflection": 3, "strain_x": 4, "bearing_reaction": 3}
ESTIMATED, ASKED = ("deflection", "strain_x"), 40
BEST = {"composite": (2.5, 9.6), "box": (5.4, 12.9), "columns": (6.2, 11.0)}
"""Percent, of deflection and strain, by the best linear estimator that is given the truth."""


def ask(bridge, quantity, points, **question):
    body = {"points": np.asarray(points).tolist(), "quantities": [quantity]} | question
    field = bridge.call("POST", "/field", json=body)["fields"][quantity]
    return field["value"], field["std"]


def known_loads(name, bridge, points, loads, truth):
    """The worst of the loads. `truth` is [load, point] by quantity."""
    values = {q: [] for q in KNOWN}
    for patches in loads:
        for quantity, own in values.items():
            own.append(ask(bridge, quantity, points[quantity], load={"patches": patches})[0])
    for quantity, limit in KNOWN.items():
        errors = 100 * relative_error(values[quantity], truth[quantity], axis=1)
        report(f"{name}, known loads: {quantity}, worst, %", errors.max(), limit)
    totals = [sum(patch["force"] for patch in patches) for patches in loads]
    unbalanced = abs(np.sum(values["bearing_reaction"], axis=1) / totals - 1)
    report(f"{name}: reactions against the load, %", 100 * unbalanced.max(), 0.1)


def frequencies(name, bridge, solid):
    found = bridge.call("GET", "/models/1")["report"]["drawn_frequencies"]
    report(f"{name}: frequencies, worst, %", 100 * abs(found / solid.frequencies() - 1).max(), 3)


def statics(name, bridge, deck, loads):
    """A slab on columns has no girders, and only one bridge has joints."""
    u = deck.stations[1:-1:3] + 0.1
    section, worst = deck.to_xy(u, np.array([deck.width / 2])), 0
    girders = deck.to_xy(u, np.array([each.y for each in deck.girders]))
    for patches in loads if deck.girders else ():
        whole = ask(bridge, "section_moment", section, load={"patches": patches})[0]
        each = ask(bridge, "girder_moment", girders, load={"patches": patches})[0]
        worst = max(worst, relative_error(np.reshape(each, (len(u), -1)).sum(axis=1), whole))
    if deck.girders:
        report(f"{name}: girders' moments against the section's, %", 100 * worst, 1)
    if deck.joints:
        middles = deck.to_xy(deck.u_lines[:2] + np.array(deck.spans[:2]) / 2, np.array([3.0]))
        wheel = {"x": middles[0, 0], "y": 3, "size": 0.4, "force": 1e5}
        under, beyond = ask(bridge, "deflection", middles, load={"patches": [wheel]})[0]
        report(
            f"{name}: a span beyond a joint against the loaded one, %", 100 * abs(beyond / under)
        )


def unknown_lorries(name, bridge, points, questions, truth, best):
    for quantity, least in zip(ESTIMATED, best, strict=True):
        answers = [ask(bridge, quantity, points[quantity], **each) for each in questions]
        value, std = np.swapaxes(answers, 0, 1)
        errors, title = value - truth[quantity], f"{name}, unknown lorries: {quantity}"
        median = 100 * np.median(relative_error(value, truth[quantity], axis=1))
        report(f"{title}, %", median, round(1.3 * least + 2, 1))
        report(f"{title}, covered, %", 100 * np.mean(abs(errors) <= 1.96 * std), at_least=88)
        report(f"{title}, std over error", np.linalg.norm(std) / np.linalg.norm(errors), 3)


def shared(api, name):
    folder, bridge = CASES / "decks" / name, Bridge(api, case(f"decks/{name}"))
    report(f"{name}: job, s", timed(bridge.train), 60)
    frequencies(name, bridge, deck_solids.solid(case(f"decks/{name}")["model"]))
    known = json.loads((folder / "known-loads.json").read_text())
    points, cases = known["points"], known["cases"]
    truth = {q: [each["drawn"][q] for each in cases] for q in KNOWN}
    known_loads(name, bridge, points, [each["patches"] for each in cases], truth)
    deck = Structure(**case(f"decks/{name}")).deck
    statics(name, bridge, deck, [each["patches"] for each in cases[:3]])
    rows = [{"readings": each} for each in case_rows(folder / "drawn-traffic.csv").values()]
    unknown_lorries(name, bridge, points, rows, np.load(folder / "drawn-truth.npz"), BEST[name])
    as_built(name, bridge, points)


def as_built(name, bridge, points):
    """After its load test."""
    folder = CASES / "decks" / name
    bridge.post_csv((folder / "built-load-test.csv").read_bytes())
    bridge.call("POST", "/loads", json=json.loads((folder / "built-loads.json").read_text()))
    report(f"{name} as built: job with a load test, s", timed(bridge.train))
    rows, truth = case_rows(folder / "built-traffic.csv"), np.load(folder / "built-truth.npz")
    for quantity in ESTIMATED:
        answers = [
            ask(bridge, quantity, points[quantity], readings=r, model=2) for r in rows.values()
        ]
        value, std = np.swapaxes(answers, 0, 1)
        error = np.median(relative_error(value, truth[quantity], axis=1))
        report(f"{name} as built, unknown lorries: {quantity}, %", 100 * error)
        report("  covered, %", 100 * np.mean(abs(value - truth[quantity]) <= 1.96 * std))


def on_soffits(example, shares):
    lines = example.solid.lines
    u = (lines[:-1, None] + np.outer(np.diff(lines), shares)).ravel()
    return np.array([(each, y, z) for each in u for y, z in example.soffits])


def instrumented(example):
    """Its description, and what its gauges read of the solid."""
    solid, strained = example.solid, on_soffits(example, [0.3, 0.65])
    hung = on_soffits(example, [0.5])[[0, -1]]
    kinds = [("strain", "microstrain", 0.3)] * len(strained) + [("deflection", "mm", 0.02)] * 2
    sensors = [
        {"id": f"S{k}", "quantity": quantity, "unit": unit, "noise": noise, "x": x, "y": y, "z": z}
        for k, ((quantity, unit, noise), (x, y, z)) in enumerate(
            zip(kinds, solid.as_asked([*strained, *hung]).tolist(), strict=True)
        )
    ]
    load = {"kind": "traffic", "lanes": example.lanes}
    description = {"model": example.model, "load": load, "sensors": sensors, "sheltered": True}
    return description, sparse.vstack(
        [1e6 * solid.strains(strained), 1e3 * solid.deflections(hung)]
    )


def best_linear(readings, truth):
    """Its errors on the instants that are asked, when it is fitted to the others."""
    fits = {q: np.linalg.lstsq(readings[ASKED:], truth[q][ASKED:])[0] for q in ESTIMATED}
    errors = (relative_error(readings[:ASKED] @ fits[q], truth[q][:ASKED], axis=1) for q in fits)
    return [100 * np.median(each) for each in errors]


def with_a_fibre(api, name, example, forces, points, truth):
    """It has no other sensor. The fibre runs under each girder, with 5 µε of noise at a point."""
    solid, runs, places, rng = example.solid, [], [], np.random.default_rng(1)
    spacing = solid.lines[-1] * len(example.soffits) / 5000
    for (y, z), (start, end) in product(example.soffits, pairwise(solid.lines)):
        own = [(u, y, z) for u in np.arange(start + 1, end - 1, spacing)]
        ends = solid.as_asked([own[0], own[-1]])[:, :2].tolist()
        numbers = [len(places) + 1, len(places) + len(own)]
        runs.append({"points": numbers, "start": ends[0], "end": ends[1]})
        places += own
    sensor = {"id": "F", "quantity": "strain", "unit": "microstrain", "noise": 5}
    sensor["fibre"] = {"points": len(places), "runs": runs}
    bridge = Bridge(api, instrumented(example)[0] | {"sensors": [sensor]})
    report(f"{name}, a fibre of {len(places)} points: job, s", timed(bridge.train), 60)
    strains = 1.01e6 * solid.strains(np.array(places), 0.1)
    scans = rng.normal(strains @ solid.solve(forces[:, :ASKED].toarray()), 5).T.round(1)
    moments = [{"time": to_text(START + k * HOUR)} for k in range(ASKED)]
    for moment, scan in zip(moments, scans.tolist(), strict=True):
        post = partial(bridge.call, "POST", "/readings", json=moment | {"values": {"F": scan}})
        seconds = timed(post)
    report("  posting a scan, ms", 1e3 * seconds)
    field = partial(ask, bridge, "deflection", points["deflection"])
    report("  a field from the latest, ms", 1e3 * medians([field], 10)[0])
    groups = np.arange(len(places)) // 100 == np.arange(len(places) // 100)[:, None]
    means = solid.influence(sparse.csr_array(groups / 100) @ strains) @ forces
    best = best_linear(rng.normal(means.T, 0.5), truth)
    asked = {q: truth[q][:ASKED] for q in ESTIMATED}
    unknown_lorries(f"{name}, a fibre", bridge, points, moments, asked, best)


def own(api, name):
    example, rng = getattr(decks, name)(), np.random.default_rng(0)
    solid, (description, gauges) = example.solid, instrumented(example)
    bridge, deck = Bridge(api, description), Structure(**description).deck
    report(f"{name}: job, s", timed(bridge.train), 60)
    frequencies(name, bridge, solid)

    places, seats = on_soffits(example, np.linspace(0.08, 0.92, 9)), solid.bearings
    points = dict.fromkeys(KNOWN, solid.as_asked(places))
    points["bearing_reaction"] = solid.as_asked([(solid.lines[k], y, z) for k, y, z, *_ in seats])
    rows = solid.deflections(places), solid.strains(places), solid.reactions(), gauges
    loads = [
        [patch.model_dump() for patch in random_traffic(deck, example.lanes, rng).patches]
        for _ in range(1500)
    ]
    forces = solid.forces(loads).tocsc()
    *fields, exact = ((solid.influence(each) @ forces).T for each in rows)
    truth = dict(zip(KNOWN, fields, strict=True))
    start, end = np.transpose([deck.ends_at(y) for y in (0, deck.width)])
    inside = [
        k
        for k, load in enumerate(loads)
        if all(start.max() + 1 < p["x"] < end.min() - 1 for p in load)
    ]
    inside = inside[:10]
    known_loads(
        name, bridge, points, [loads[k] for k in inside], {q: v[inside] for q, v in truth.items()}
    )

    statics(name, bridge, deck, [loads[k] for k in inside[:3]])

    noise = [sensor["noise"] for sensor in description["sensors"]]
    readings = rng.normal(exact * rng.normal(1, 0.01, len(noise)), noise)
    asked = {q: truth[q][:ASKED] for q in ESTIMATED}
    ids = [sensor["id"] for sensor in description["sensors"]]
    rows = [{"readings": dict(zip(ids, row, strict=True))} for row in readings[:ASKED].tolist()]
    unknown_lorries(name, bridge, points, rows, asked, best_linear(readings, truth))
    with_a_fibre(api, name, example, forces, points, truth)


def temperature(api):
    """A composite simple span under three profiles."""
    bridge = Bridge(api, {"model": decks.twin(), "sensors": decks.THERMOMETERS})
    bridge.train()
    for degrees in decks.PROFILES:
        question = {"load": {}, "readings": decks.read(degrees)}
        for quantity, (points, expected) in decks.warmed(degrees).items():
            error = abs(ask(bridge, quantity, points, **question)[0] - expected).max()
            report(f"{degrees} °C: {quantity}, %", 100 * error / abs(expected).max(), 3)


def viaduct(spans):
    """The shared composite bridge's section, haunched over every pier."""
    description, lines = case("decks/composite"), np.cumsum([0, *spans])
    model, u = description["model"], np.add.outer(lines[1:-1], [-6, 0, 6]).ravel().tolist()
    for girder in model["girders"]:
        for profile in (girder["depth"], girder["bottom_flange"]["thickness"]):
            profile |= {"u": u, "value": profile["value"][:3] * (len(spans) - 1)}
    walls, braces = model["cross_beams"]
    walls["u"] = lines.tolist()
    braces["u"] = (lines[:-1, None] + np.outer(spans, [0.25, 0.5, 0.75])).ravel().tolist()
    bearings = [each | {"line": k} for k in range(len(lines)) for each in model["bearings"][:4]]
    lean, gauge = np.tan(np.radians(model["skew"])), description["sensors"][0]
    places = [(each + y * lean, y) for each in braces["u"] for y in (1.3, 4.1, 6.9, 9.7)]
    sensors = [
        gauge | {"id": f"E{k}", "x": x + 1, "y": y, "z": None} for k, (x, y) in enumerate(places)
    ]
    sensors += [each for each in description["sensors"] if each["quantity"] == "temperature"]
    return description | {
        "model": model | {"spans": spans, "bearings": bearings},
        "sensors": sensors,
    }


def size():
    times = []
    for name, spans, memory in (
        ("3 spans", [24, 32, 24], 3e3),
        ("10 spans", [24, *[32] * 8, 24], 6e3),
    ):
        with service() as api, bare_service() as bare:
            description = viaduct(spans)
            bridge, structure = Bridge(api, description), Structure(**description)
            times.append(timed(bridge.train))
            report(f"{name}: job, s", times[-1], 60 if len(times) == 1 else round(5 * times[0]))
            report(f"{name}: worker peak memory, MB", peak_memory(api), memory)
            speed.store_readings(bridge, structure)
            first = partial(bridge.call, "POST", "/field", json={"points": [[5, 5]]})
            report(f"{name}: the first answer, which loads the model, s", timed(first))
            wheel = partial(ask, bridge, "deflection", [[5, 5]], load={"pressure": 1e3})
            report(f"{name}: the first known load, which factorises it, s", timed(wheel))
            speed.fields(name, bridge, structure, bare, len(times) == 1)
            report(f"{name}: API peak memory, MB", peak_memory(api, worker=False))


if __name__ == "__main__":
    for study in chosen(
        *BEST, "curved_steel", "two_cell_box", "jointed_t_beams", "temperature", "size"
    ):
        if study == "size":
            size()
            continue
        with service() as running:
            if study == "temperature":
                temperature(running)
            else:
                (shared if study in BEST else own)(running, study)
