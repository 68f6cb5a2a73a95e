"""The damage scene: a baseline, a spell of sound running, and then a weakened zone."""

import time
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from app.cli.client import Client
from app.cli.display import console, progress_bar, run_with_bar, show_table
from models import times
from models.arrays import Array
from models.damage.recording import HEALTHY, Recording
from models.mechanics.dynamics import Condition, FullOrder, Modes
from models.mechanics.reduction import Reduced, reduce
from models.simulation.campaign import HEALTHY_REGION, simulate
from models.simulation.study import Scenario, Study
from models.structure import Structure

# Numbers of recordings, and the damage. By judgement: a clear diagnosis in a short demo.
BASELINE, SOUND, DAMAGED = 60, 10, 10
ZONE, SEVERITY = "girder-C-span-2", 0.3
# Between the recordings after the baseline. By judgement: older ones mean dead accelerometers.
SPACING = 120 * times.SECOND


def as_body(structure: Structure, recording: Recording, start: int) -> dict[str, Any]:
    channels = zip(structure.channels, recording.signals, strict=True)
    thermometers = zip(structure.thermometers, recording.temperatures, strict=True)
    return {
        "start": times.to_text(start),
        "sample_rate": recording.sample_rate,
        "channels": {s.id: (signal / s.gain + s.offset).tolist() for s, signal in channels},
        "temperatures": {s.id: float(degrees / s.gain + s.offset) for s, degrees in thermometers},
    }


def _reduced(study: Study, built: FullOrder, scenarios: list[Scenario], zone: int) -> Reduced:
    """Give a model of the bridge as built that is quick to run, sound or with its damage."""
    weather, inputs = np.array([each.boundary for each in scenarios]), study.shake(scenarios[0])
    states = cycle([(None, 0.0), (zone, SEVERITY)])
    conditions = [Condition(each, *state) for each, state in zip(weather[:8], states, strict=False)]

    def signals(modes: Modes) -> Array:
        return study.record(modes, inputs)

    heard = np.pi * study.sample_rate
    return reduce(built, weather, conditions[2:], conditions[:2], signals, heard, lambda *_: None)[
        0
    ]


def play(client: Client, structure_id: str, structure: Structure) -> None:
    """The service is not told that the bridge is softer and less even than drawn."""
    study = Study.of(structure)
    path = f"/structures/{structure_id}"
    total = BASELINE + SOUND + DAMAGED
    x, y = study.full.places.T
    built = replace(study.full, modulus=0.9 + 0.05 * np.sin(x / 5 + y / 7))
    scenarios, zone = study.scenarios(total, 2, seed=99), structure.zones.index(ZONE)
    quick = _reduced(study, built, scenarios, zone)

    def post(days: range, region: int, stage: str, label: str | None = None) -> None:
        with progress_bar() as bar:
            for k in bar.track(days, description=stage):
                [recording] = simulate(study, quick, scenarios[k], [(region, SEVERITY)], noisy=True)
                age = (total - k) * (times.DAY if label else SPACING)
                body = as_body(structure, recording, times.now() - age)
                client.call("POST", f"{path}/recordings", json=body | {"label": label})
                time.sleep(0 if label else 1)  # Slowly enough to be watched on the page.

    post(range(BASELINE), HEALTHY_REGION, "storing a healthy baseline", HEALTHY)
    run_with_bar(client, structure_id, "damage")
    rows, damaged = [], BASELINE + SOUND
    for days, region, truth in [
        (range(BASELINE, damaged), HEALTHY_REGION, HEALTHY),
        (range(damaged, total), zone, f"{ZONE}, {SEVERITY:.0%}"),
    ]:
        post(days, region, f"recordings of a bridge that is: {truth}")
        state = client.call("GET", f"{path}/damage")["current"]
        probability = state["probabilities"].get(state["state"])
        severity = state["severity"] and f"{state['severity']:.0%}"
        rows.append([truth, state["state"], probability and f"{probability:.2f}", severity or None])
    console.print()
    show_table(
        ["truth", "diagnosis", "probability", "severity"], rows, "The state from ten recordings"
    )
    for alarm in client.call("GET", f"{path}/alarms"):
        console.print(f"A {alarm['level']} alarm: {alarm['message']}")
