"""Learning the real bridge, through HTTP: the shared deck as built, and bridges of our own."""

import json

import numpy as np

from benchmarks.accuracy import ask, traffic_figures
from benchmarks.harness import chosen, peak_memory, report, service, timed
from models.description.loads import Load
from tests import histories
from tests.conftest import Bridge
from tests.elements import FiniteElements
from tests.histories import RealBridge
from tests.references import CASES, case, case_rows, relative_error

WHEEL = {"patches": [{"x": 8, "y": 3, "size": 1, "force": 1e5}]}
LIMITS = [0.05, 0.1, 0.06]


def trained(name, bridge, limit=None):
    jobs = []
    report(f"{name}: job, s", timed(lambda: jobs.append(bridge.train())), limit)
    return bridge.call("GET", f"/models/{jobs[0]['model']}")


def stiffness(name, version, truth):
    found = version["report"]["stiffness"]["overall"]
    report(
        f"{name}: stiffness {found['value']:.3f} ± {found['std']:.3f}, error",
        abs(found["value"] / truth - 1),
        0.04,
    )


def shared_deck(api):
    times, truth = case_rows("deck/built-traffic.csv"), np.load(CASES / "deck/built-truth.npz")
    history = (CASES / "deck/built-history.csv").read_bytes().splitlines()
    for name, has_test in (
        ("shared deck as built", True),
        ("the same without the load test", False),
    ):
        bridge = Bridge(api, case("deck"))
        bridge.post_csv(b"\n".join(history if has_test else history[:-12]))
        if has_test:
            bridge.call(
                "POST", "/loads", json=json.loads((CASES / "deck/built-loads.json").read_text())
            )
        version = trained(name, bridge)
        if has_test:
            stiffness(name, version, 0.88)
        bridge.post_csv((CASES / "deck/built-traffic.csv").read_bytes())
        traffic_figures(name, bridge, times, truth, LIMITS if has_test else [None] * 3)
        if has_test:
            faults(name, bridge, case("deck")["sensors"], times, truth)


def faults(name, bridge, sensors, rows, truth):
    """Each gauge in turn is offset by 30 times its noise, or stuck at its first reading."""
    gauges = {s["id"]: s["noise"] for s in sensors if s["quantity"] in ("strain", "deflection")}
    points = {"points": truth["points"].tolist(), "quantities": ["moment_x"]}

    def run(spoil):
        answers = [
            bridge.call(
                "POST", "/field", json=points | {"time": time, "readings": row | spoil(row)}
            )
            for time, row in rows.items()
        ]
        values = [answer["fields"]["moment_x"]["value"] for answer in answers]
        return [a["suspects"] for a in answers], np.median(
            relative_error(values, truth["moment_x"], 1)
        )

    suspects, sound_error = run(lambda _: {})
    report(
        f"{name}: sound sensors dropped", sum(map(len, suspects)) / len(rows) / len(gauges), 0.01
    )
    first = next(iter(rows.values()))
    for kind in ("offset up", "offset down", "stuck"):
        named, others, growth = [], [], []
        for gauge, noise in gauges.items():

            def spoil(row, gauge=gauge, noise=noise, kind=kind):
                offset = 30 * noise * (1 if kind == "offset up" else -1)
                return {gauge: first[gauge] if kind == "stuck" else row[gauge] + offset}

            suspects, error = run(spoil)
            far = [abs(spoil(row)[gauge] - row[gauge]) > 29.9 * noise for row in rows.values()]
            named += [gauge in each for each, is_far in zip(suspects, far, strict=True) if is_far]
            others += [len(set(each) - {gauge}) / (len(gauges) - 1) for each in suspects]
            growth.append(error / sound_error - 1)
        report(f"{name}, one gauge {kind}: named", np.mean(named), at_least=0.95)
        report(f"{name}, one gauge {kind}: worst growth of the error", max(growth), 0.5)
        report(f"{name}, one gauge {kind}: sound sensors dropped", np.mean(others), 0.01)


def girders(api):
    known, description = (
        np.load(CASES / "girder-deck/known-loads.npz"),
        histories.bridge(girders=True),
    )
    shared, own = Bridge(api, case("girder-deck")), Bridge(api, description)
    plate = RealBridge(description).structure.deck
    on_girders = plate.to_xy(np.linspace(0.35, plate.length - 0.35, 60), plate.y_lines[1:-1])
    for bridge in (shared, own):
        bridge.train()
    for row, (kind, load) in enumerate({"pressure": {"pressure": 1e4}, "wheel": WHEEL}.items()):
        solution = FiniteElements(plate, 0.25).solve(Load(**load))
        for name, bridge, quantity, points, truth, limit in [
            (
                "shared girder deck",
                shared,
                "deflection",
                known["points"],
                known["deflection"][row],
                2e-3,
            ),
            (
                "shared girder deck",
                shared,
                "girder_moment",
                known["girder_points"],
                known["girder_moment"][row],
                0.02,
            ),
            (
                "two girder spans",
                own,
                "deflection",
                on_girders,
                solution.derivative("", on_girders),
                2e-3,
            ),
            (
                "two girder spans",
                own,
                "girder_moment",
                on_girders,
                -5e9 * solution.derivative("xx", on_girders),
                0.02,
            ),
        ]:
            value = ask(bridge, points, [quantity], load=load)[quantity]["value"]
            report(f"{name}, {kind}: {quantity}", relative_error(value, truth), limit)


def own_bridges(api):
    for name, has_girders in (("own slab bridge", False), ("own girder bridge", True)):
        description = histories.bridge(girders=has_girders)
        bridge, real = Bridge(api, description), RealBridge(description)
        real.post_history(bridge, 0, 14)
        real.post_load_test(bridge, 14)
        stiffness(name, trained(name, bridge), real.mean_stiffness)
        times, truth = real.post_snapshots(bridge, 15)
        traffic_figures(
            name, bridge, times, truth, [LIMITS[0], None, None] if has_girders else LIMITS
        )


def local_losses(api):
    """30% over 3 m × 3 m, from day 14 of 24."""
    description = histories.bridge()
    sound = RealBridge(description)
    places = {
        "none": None,
        "at a gauge": (20.5, 4.75),
        "between gauges": (7.1, 3),
        "over the pier": (12, 4.75),
    }
    for name, crack in places.items():
        bridge = Bridge(api, description)
        sound.post_history(bridge, 0, 14)
        sound.post_load_test(bridge, 13)
        bridge.train()
        RealBridge(description, crack=crack).post_history(bridge, 14, 24)
        version = bridge.call("GET", f"/models/{bridge.train()['model']}")
        wanted = {"at_least": 1} if crack else {"at_most": 0}
        report(f"local loss {name}: changes reported", len(version["report"]["changes"]), **wanted)
        report(f"local loss {name}: the retrain is held", not version["live"], **wanted)


def year(api):
    description = histories.bridge()
    bridge, real = Bridge(api, description), RealBridge(description)
    real.post_history(bridge, 0, 365, per_day=1440)
    real.post_load_test(bridge, 365)
    version = trained("a year of one-minute readings", bridge, 180)
    report("the same: changes reported, of none", len(version["report"]["changes"]), 0)
    report("worker's peak memory, MB", peak_memory(api), 3000)
    traffic_figures("after the year", bridge, *real.post_snapshots(bridge, 366), LIMITS)


if __name__ == "__main__":
    with service() as api:
        for name in chosen(
            "year",
            "shared_deck",
            "girders",
            "own_bridges",
            "local_losses",
        ):
            globals()[name](api)
