"""Compare a new classifier with the live one, on labelled recordings that neither has seen."""

import numpy as np

from models.damage.diagnosis import diagnose, weather_doubt
from models.damage.model import DamageModel
from models.damage.recording import HEALTHY, Recording
from models.reports import Tally
from models.structure import Structure

# By judgement: more recordings make the comparison surer, and leave fewer to train on.
HELD_OUT = 5
"""One of every so many recordings that are new to the live model."""
ENOUGH = 6
"""A share is of at least this many, so that one odd recording cannot decide it."""


def tally(
    one: DamageModel, other: DamageModel, structure: Structure, recordings: list[Recording]
) -> Tally:
    """`worse` is beyond what chance would give, by a sign test."""
    ids = [sensor.id for sensor in structure.channels]
    right, by_other = (
        np.array([diagnose(model, ids, each).state == each.label for each in recordings], int)
        for model in (one, other)
    )
    return {
        "recordings": len(recordings),
        "right": int(right.sum()),
        "right_by_other": int(by_other.sum()),
        "worse": bool((by_other - right).sum() > 1.5 * np.abs(by_other - right).sum() ** 0.5),
    }


def rejected_share(live: DamageModel, structure: Structure, new: list[Recording]) -> float:
    """Give the share of the newly labelled healthy recordings that the live model finds changed.

    A model of the drawings alone, or one asked about weather it has not seen, has no say.
    """
    ids = [sensor.id for sensor in structure.channels]
    healthy = [
        each for each in new if each.label == HEALTHY and not weather_doubt(live, each.temperature)
    ]
    changed = [bool(diagnose(live, ids, each).changed) for each in healthy if live.baseline]
    # The latest ones count by themselves too, so that a long sound spell cannot hide them.
    return max(sum(part) / max(len(part), ENOUGH) for part in (changed, changed[-2 * ENOUGH :]))
