"""The second paper's frame: its reduced model, and its network beside our classifier."""

import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness import medians
from benchmarks.papers.common import arguments, markdown, quiet
from models.damage.diagnosis import diagnose
from models.damage.recording import HEALTHY, UNKNOWN
from models.mechanics.dynamics import Condition
from models.simulation import planning
from models.simulation.study import Study
from models.structure import Structure
from models.training import classifiers
from models.training.damage import train_damage
from tests.as_built import time_stepped
from tests.references import relative_error

FRAME = json.loads((Path(__file__).parent / "frame.json").read_text())
PUBLISHED_ACCURACY = 0.8148


def reduction(substeps):
    study = Study.of(Structure(**FRAME))
    model, sizes = study.reduced(quiet)
    [scenario] = study.scenarios(1, model.thermal.shape[1], seed=50)
    condition, inputs = Condition(scenario.boundary, 1, 0.17), study.shake(scenario)
    start = time.perf_counter()
    truth, damping = time_stepped(study, condition, inputs, substeps)
    stepping = time.perf_counter() - start

    def solve():
        modes = model.modes(condition)
        return study.record(modes, inputs, damping(modes.angular))

    [seconds], error = medians([solve], 9), relative_error(solve(), truth, axis=1).max()
    pair = "{full:,} → {reduced}".format
    rows = [
        ["thermal unknowns", "1,469 → 28", pair(**sizes["thermal"])],
        ["mechanical unknowns", "2,938 → 63", pair(**sizes["mechanical"])],
        ["error of the temperatures", "", f"{sizes['thermal']['error_kelvin']:.2g} K"],
        [
            "error of the signals, against the full model's modes",
            "",
            f"{sizes['mechanical']['signal_error']:.2%}",
        ],
        ["one recording, full → reduced", "421 s → 4.9 s", f"{stepping:.3g} s → {seconds:.2g} s"],
        ["times as fast", "86", f"{stepping / seconds:,.0f}"],
    ]
    if substeps >= 64:  # With fewer, the difference is the time stepping's own error.
        rows.insert(4, ["of the worst channel, against Newmark steps", "", f"{error:.2%}"])
    return markdown("The reduced model against the full one", ["", "published", "our run"], rows)


def confusions(with_temperatures):
    """[true, answered] on the full-order cases, for the paper's network and for our default."""
    sensors = [s for s in FRAME["sensors"] if with_temperatures or s["quantity"] != "temperature"]
    structure, checks = Structure(**FRAME | {"sensors": sensors}), []

    def here(campaign, _):
        runs = [campaign.run(number) for number in range(len(campaign.parts))]
        checks.extend(
            r
            for p, made in zip(campaign.parts, runs, strict=True)
            if p.kind == "full_order"
            for r in made
        )
        return runs

    model = train_damage(structure, [], "convolutional", here, quiet)[0]
    names, ids = [HEALTHY, *structure.zones, UNKNOWN], [sensor.id for sensor in structure.channels]
    theirs, ours = np.zeros((2, len(names) - 1, len(names)), int)
    for run in checks:
        recording = run.recording
        theirs[
            run.region + 1, model.convolutional(recording.signals, recording.temperatures).argmax()
        ] += 1
        ours[
            run.region + 1,
            names.index(diagnose(replace(model, convolutional=None), ids, recording).state),
        ] += 1
    weather = "with" if with_temperatures else "without"
    return {
        f"Its network, {weather} temperatures": theirs,
        f"Our default, {weather} temperatures": ours,
    }


def plot(matrices, path):
    names, figure = (
        [HEALTHY, *FRAME["damage"]["zones"], UNKNOWN],
        Figure(figsize=(12, 11), layout="constrained"),
    )
    for axes, (title, counts) in zip(figure.subplots(2, 2).flat, matrices.items(), strict=True):
        axes.imshow(counts, cmap="Blues")
        for row, column in np.argwhere(counts):
            colour = "white" if counts[row, column] > counts.max() / 2 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(counts)), names[:-1])
        axes.set(
            title=f"{title}: {counts.trace() / counts.sum():.1%}", xlabel="answered", ylabel="true"
        )
    figure.savefig(path, dpi=90)


def main():
    given = arguments("frame", __doc__).parse_args()
    if not given.full:
        planning.CONVOLUTIONAL_RECORDINGS, planning.GROUPS, classifiers.CONVOLUTIONAL_EPOCHS = (
            1500,
            600,
            15,
        )
    reduced, matrices, rows = (
        reduction(64 if given.full else 8),
        confusions(True) | confusions(False),
        [],
    )
    for title, counts in matrices.items():
        accuracy, published = counts.trace() / counts.sum(), ["", ""]
        if title == "Its network, with temperatures":
            near = abs(accuracy - PUBLISHED_ACCURACY) < 0.075  # Two standard errors on 108 cases.
            published = [
                f"{PUBLISHED_ACCURACY:.1%}, and half of the healthy",
                "reproduced" if near else "not reproduced",
            ]
        rows.append(
            [
                title,
                f"{accuracy:.1%} of {counts.sum()}",
                f"{counts[0, 0]} of {counts[0].sum()}",
                *published,
            ]
        )
    head = (
        f"# The frame\n\nThe network had {planning.CONVOLUTIONAL_RECORDINGS:,} recordings, "
        f"{classifiers.CONVOLUTIONAL_EPOCHS} epochs; the paper's had 15,000 and 1,000. The paper's "
        "drawing is not in its text, so this frame only matches its frequencies.\n"
    )
    text = "\n".join(
        [head, reduced, markdown("Classes", ["", "right", "healthy right", "published", ""], rows)]
    )
    given.output.mkdir(parents=True, exist_ok=True)
    (given.output / "table.md").write_text(text)
    plot(matrices, given.output / "confusion.png")
    print(f"{text}\nThe table and the plot are in {given.output}")


if __name__ == "__main__":
    main()
