"""Damage diagnosis through HTTP, on the shared cases and on structures of our own.

Name studies to run only those; `convolutional` and `reduced` are slow and run only when named.
"""

import subprocess
import sys
import time

import numpy as np
from pydantic_core import to_json

from app.demo.damage import as_body
from benchmarks.bare import bare_service
from benchmarks.harness import chosen, medians, peak_memory, report, service, timed
from benchmarks.speed import poster
from models.damage.recording import HEALTHY, UNKNOWN, Recording
from models.mechanics.dynamics import Condition
from models.simulation.study import Study
from models.structure import Structure
from tests import as_built
from tests.conftest import Bridge
from tests.references import CASES, case, relative_error

NOISE = 3e-4


def shared(name, file, noise=0):
    """Recordings with their severities."""
    data, rng = np.load(CASES / name / f"{file}.npz"), np.random.default_rng(0)
    columns = (data[key] for key in ("accelerations", "temperatures", "label", "severity"))
    rate = case(name)["damage"]["sample_rate"]
    return [
        (
            Recording(rng.normal(signals.T.astype(float), noise), rate, temperatures, str(label)),
            severity,
        )
        for signals, temperatures, label, severity in zip(*columns, strict=True)
    ]


def noisy_frame():
    description = case("frame")
    sensors = [s | {"noise": NOISE} if s["id"][0] == "A" else s for s in description["sensors"]]
    return description | {"sensors": sensors}


class Subject(Bridge):
    def __init__(self, api, name, description, baseline=(), method=None, minutes=None):
        super().__init__(api, description)
        self.name, self.structure = name, Structure(**description)
        self.post_recordings(self.structure, [recording for recording, _ in baseline])
        report(
            f"{name}: job, s", timed(lambda: self.train("damage", method)), minutes and 60 * minutes
        )

    def answers(self, recordings):
        return [self.diagnose(self.structure, recording) for recording in recordings]

    def score(self, cases, accuracy=None, false_alarms=None):
        name, (recordings, severities) = self.name, zip(*cases, strict=True)
        answers, labels = self.answers(recordings), np.array([each.label for each in recordings])
        right = np.array([answer["state"] for answer in answers]) == labels
        report(f"{name}: accuracy of {len(cases)}", right.mean(), at_least=accuracy)
        healthy = labels == HEALTHY
        report(
            f"{name}: not healthy, of {healthy.sum()} healthy",
            1 - right[healthy].mean(),
            false_alarms,
        )
        errors = [
            abs(a["severity"] - s)
            for a, s in zip(answers, severities, strict=True)
            if s and a["severity"]
        ]
        report(f"{name}: severity error", np.mean(errors or [np.nan]), 0.03)
        tops = [max(a["probabilities"].items(), key=lambda item: item[1]) for a in answers]
        hits = np.array([label for label, _ in tops]) == labels
        confidence = np.array([probability for _, probability in tops])
        gaps = np.bincount((10 * confidence).astype(int).clip(max=9), hits - confidence)
        report(f"{name}: likeliest class right", hits.mean())
        report(f"{name}: calibration error", abs(gaps).sum() / len(hits), 0.05)

    def named_without_cause(self, cases):
        states = [answer["state"] for answer in self.answers(each for each, _ in cases)]
        report(
            f"{self.name}: healthy given a damage class",
            1 - np.isin(states, [HEALTHY, UNKNOWN]).mean(),
            0.05,
        )


def frame(api):
    drawn = Subject(api, "frame as drawn", case("frame"), minutes=5)
    drawn.score(shared("frame", "drawn-test"), 0.99, 0.02)
    built = shared("frame", "built-baseline"), shared("frame", "built-test")
    drawn.name = "frame as built, no baseline"
    drawn.named_without_cause(built[0] + [each for each in built[1] if each[0].label == HEALTHY])
    noisy = Subject(api, "frame as drawn, noisy", noisy_frame(), minutes=5)
    noisy.score(shared("frame", "drawn-test", NOISE), 0.985)
    tied = Subject(api, "frame as built", case("frame"), built[0], minutes=5)
    tied.score(built[1], 0.95, 0.05)
    bodies = [to_json(as_body(tied.structure, each, 0)).decode() for each, _ in built[1]] * 2
    with bare_service() as bare:
        posts = [
            poster(api.http, f"{tied.path}/diagnose", bodies),
            poster(bare, "/diagnose", bodies),
        ]
        ours, least = medians(posts, len(bodies))
    report("one frame diagnosis, ms", 1e3 * ours)
    report("the same, as a multiple of a bare route", ours / least, 3)


def shared_deck(api):
    baseline = shared("deck", "built-baseline")
    Subject(api, "shared deck, 24 healthy", case("deck"), baseline, minutes=10).score(
        shared("deck", "built-test")
    )


def _own(api, name, description, baseline, accuracy, false_alarms):
    built = as_built.AsBuilt(description, seed=11)
    healthy = built.recordings(HEALTHY, baseline)
    tests = [each for label in [HEALTHY, *built.zones] for each in built.recordings(label, 30)]
    subject = Subject(api, name, description, healthy, minutes=5)
    subject.score(tests, accuracy)
    sound = [recording for recording, _ in built.recordings(HEALTHY, 300)]
    states, changed = [], []
    for day, recording in enumerate(sound, baseline):
        subject.post_recordings(subject.structure, [recording], labelled=False, day=day)
        answer = subject.call("GET", "/damage", params={"limit": 1})
        states.append([answer["history"][0]["state"], answer["current"]["state"]])
        changed.append(answer["history"][0]["changed"])
    alarms = np.array(states) != HEALTHY
    report(f"{name}: not healthy, of 300 healthy", alarms[:, 0].mean(), false_alarms)
    report(f"{name}: the same for the state from ten", alarms[9:, 1].mean(), 0.01)
    report(f"{name}: the detector's false alarms (stated: 0.01)", np.mean(changed))
    others = subject.answers(built.elsewhere(50, 0.25))
    report(
        f"{name}: damage in no zone, not healthy",
        np.mean([a["state"] != HEALTHY for a in others]),
        at_least=0.9,
    )
    for fault, spoil in as_built.FAULTS.items():
        picked, count = [each for each, _ in tests[::6]], len(subject.structure.channels)
        answers = subject.answers(
            as_built.spoilt(each, k % count, spoil) for k, each in enumerate(picked)
        )
        named = [list(a["sensor_faults"]) == [f"A{k % count + 1}"] for k, a in enumerate(answers)]
        report(f"{name}: one channel {fault}, named", np.mean(named))
        report(
            f"{name}: one channel {fault}, accuracy",
            np.mean([a["state"] == r.label for a, r in zip(answers, picked, strict=True)]),
        )
    bare = Subject(api, f"{name}, no model", {"sensors": description["sensors"]}, healthy)
    damaged = [each for each, severity in tests if severity]
    for kind, recordings in (("healthy", sound), ("damaged", damaged)):
        report(
            f"{bare.name}: {kind} found changed",
            np.mean([a["changed"] for a in bare.answers(recordings)]),
        )


def own_frame(api):
    _own(api, "own frame", as_built.frame(), 48, 0.95, 0.05)


def own_decks(api):
    _own(api, "own deck", as_built.deck(), 96, 0.9, 0.08)
    _own(api, "shared deck's drawings", case("deck"), 96, 0.9, 0.08)


def no_baseline(api):
    for name, description in (
        ("own frame", as_built.frame()),
        ("own deck", as_built.deck()),
        ("shared deck's drawings", case("deck")),
    ):
        subject = Subject(api, f"{name}, no baseline", description)
        built = [
            as_built.AsBuilt(description, seed).recordings(HEALTHY, 15) for seed in range(11, 17)
        ]
        subject.named_without_cause([each for recordings in built for each in recordings])
        drawn = as_built.AsBuilt(description, seed=12, as_drawn=True)
        subject.name = f"{name} as drawn, noisy"
        subject.score(
            [each for label in [HEALTHY, *drawn.zones] for each in drawn.recordings(label, 30)]
        )
    subject.name = "shared deck as built, no baseline"
    subject.named_without_cause(shared("deck", "built-baseline"))


def workers(api):
    alone = timed(lambda: Bridge(api, case("deck")).train("damage"))
    command = [sys.executable, "-m", "app.command", "worker"]
    with subprocess.Popen(command, env=api.environment, stderr=subprocess.DEVNULL) as second:
        time.sleep(10)
        together = timed(lambda: Bridge(api, case("deck")).train("damage"))
        second.terminate()
    report("deck job with one worker, s", alone)
    report("deck job with two, s", together)


def convolutional(api):
    subject = Subject(
        api, "convolutional, frame as drawn, noisy", noisy_frame(), method="convolutional"
    )
    confusion = subject.call("GET", "/models/1")["report"]["confusion"]
    report("convolutional: accuracy on our own full-order cases", confusion["accuracy"])
    subject.score(shared("frame", "drawn-test", NOISE))
    subject.name = "convolutional, frame as built"
    subject.score(shared("frame", "built-test"))


def reduced(_):
    """The deck first, and for 20 s only: time stepping is slow."""
    for name, description, substeps in [("deck", case("deck"), 128), ("frame", case("frame"), 64)]:
        damage = description["damage"] | {"duration": 35 if name == "frame" else 20}
        study = Study.of(Structure(**description | {"damage": damage}))
        model = study.reduced(lambda *_: None)[0]
        [scenario] = study.scenarios(1, model.thermal.shape[1], seed=50)
        condition, inputs = Condition(scenario.boundary, 1, 0.17), study.shake(scenario)
        if name == "deck":  # At rest when it starts, and again when it wraps round.
            inputs = inputs * (study.times < 0.6 * study.duration) * study.times.clip(max=1)
        start = time.perf_counter()
        truth, damping = as_built.time_stepped(study, condition, inputs, substeps)
        stepping = time.perf_counter() - start

        def solve(study=study, model=model, condition=condition, inputs=inputs, damping=damping):
            modes = model.modes(condition)
            return study.record(modes, inputs, damping(modes.angular))

        report(f"{name}: time-stepping the full model, s", stepping)
        report(
            f"{name}: times as fast when reduced", stepping / medians([solve], 9)[0], at_least=200
        )
        report(f"{name}: worst channel's error", relative_error(solve(), truth, axis=1).max(), 0.01)


if __name__ == "__main__":
    with service() as api:
        for name in chosen(
            "frame",
            "shared_deck",
            "own_frame",
            "own_decks",
            "no_baseline",
            "workers",
        ):
            globals()[name](api)
        report("worker's peak memory, MB", peak_memory(api), 3000)
