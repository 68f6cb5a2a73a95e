"""The structure's state from several diagnoses together.

It is the class of highest mean probability over the `RECENT` judged recordings, if at least half of
them name it and those outnumber the ones in doubt. Its severity is their median.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from models.damage.diagnosis import Diagnosis
from models.damage.recording import UNKNOWN

RECENT = 10  # Ten gave no false alarm on three simulated structures (docs/performance.md).


@dataclass(frozen=True)
class State:
    state: str
    probabilities: dict[str, float]
    severity: float | None
    changed: bool
    """At least a third of the recordings say so."""
    recordings: int
    reasons: list[str]
    sensor_faults: dict[str, str]
    """Those of the newest recording."""


def current_state(newest_first: Sequence[Diagnosis]) -> State | None:
    """Give the state from the last few recordings that could be judged.

    Their probabilities are averaged, not multiplied: they share the model's errors.
    """
    judged = [each for each in newest_first if each.changed is not None][:RECENT]
    if not judged:
        return None
    names = judged[0].probabilities
    probabilities = {name: fmean(each.probabilities[name] for each in judged) for name in names}
    doubtful = [each for each in judged if each.state == UNKNOWN]
    state, reasons = max(names, key=probabilities.__getitem__), []
    agreeing = [each for each in judged if each.state == state]
    if 2 * len(agreeing) < len(judged) or len(agreeing) <= len(doubtful):
        state, agreeing = UNKNOWN, []
        reasons = doubtful[0].reasons if doubtful else ["the recent recordings disagree"]
    severities = [each.severity for each in agreeing if each.severity is not None]
    return State(
        state,
        probabilities,
        median(severities) if severities else None,
        3 * sum(bool(each.changed) for each in judged) >= len(judged),
        len(judged),
        reasons,
        newest_first[0].sensor_faults,
    )
