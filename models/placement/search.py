"""Choose among candidate sensors by greedy forward selection, then by exchange while that helps."""

from itertools import count
from typing import Protocol

import numpy as np

from models.arrays import Array
from models.description.sensors import Sensor
from models.errors import ModelError
from models.placement.description import Kind, Placement
from models.progress import Progress, within
from models.reports import Layout, PlacementReport

SWEEPS = 6  # Through all the sensors. By judgement: a better layout against time.
MOST_SWAPS = 330  # Tried in all. By judgement: it bounds the time for a large budget.


class Design(Protocol):
    """A layout that changes by one candidate at a time."""

    measure: str

    def error(self) -> float: ...

    def errors_with(self) -> Array:
        """Give the error [candidate] if each were added."""

    def errors_without(self, chosen: list[int]) -> Array:
        """Give the error [chosen] if each were taken away."""

    def change(self, candidate: int, sign: int) -> None:
        """Add it with 1, and take it away with −1."""


def _choose(design: Design, kinds: Array, budget: dict[Kind, int], progress: Progress) -> list[int]:
    """`kinds` is empty for the candidates that cannot be chosen."""
    chosen: list[int] = []

    def add_best(among: list[str]) -> int:
        free = np.isin(kinds, among)
        free[chosen] = False
        best = int(np.flatnonzero(free)[design.errors_with()[free].argmin()])
        design.change(best, 1)
        chosen.append(best)
        return best

    total = sum(budget.values())
    for done in range(total):
        progress(done / total / 2, "adding sensors")
        add_best([kind for kind, most in budget.items() if (kinds[chosen] == kind).sum() < most])
    unchanged, swaps = 0, min(SWEEPS * total, MOST_SWAPS)
    for tried in range(swaps):
        progress(0.5 + tried / swaps / 2, "moving sensors")
        design.change(old := chosen.pop(0), -1)
        unchanged = unchanged + 1 if add_best([kinds[old]]) == old else 0
        if unchanged == total:
            break
    return chosen


def _assessed(design: Design, existing: list[Sensor]) -> Layout:
    """The design holds them, as its first candidates."""
    error, without = design.error(), design.errors_without(list(range(len(existing))))
    worth = {
        sensor.id: float(each / error - 1) for sensor, each in zip(existing, without, strict=True)
    }
    return {"sensors": len(existing), "error": error, "worth": worth}


def propose(
    design: Design, existing: list[Sensor], new: list[Sensor], asked: Placement, progress: Progress
) -> PlacementReport:
    """The design's candidates are the existing sensors followed by the new ones."""
    kinds = np.array([""] * len(existing) + [sensor.quantity for sensor in new])
    for kind, wanted in asked.budget.items():
        if wanted > (kinds == kind).sum():
            raise ModelError(f"there are only {(kinds == kind).sum()} places for {kind} sensors")
    for index in range(len(existing)):
        design.change(index, 1)
    assessed = _assessed(design, existing) if existing else None
    kept = existing if asked.keep_existing else []
    for index in range(len(kept), len(existing)):
        design.change(index, -1)
    chosen, order = _choose(design, kinds, asked.budget, within(progress, 0, 0.9)), []
    curve: list[Layout] = []
    while chosen:  # The one that is missed least goes last.
        curve.append({"sensors": len(kept) + len(chosen), "error": design.error()})
        order.append(chosen.pop(int(design.errors_without(chosen).argmin())))
        design.change(order[-1], -1)
    curve.append({"sensors": len(kept), "error": design.error()})
    taken = {sensor.id.casefold() for sensor in kept}
    names = (f"P{k}" for k in count(1) if f"p{k}" not in taken)
    sensors = [
        new[index - len(existing)].model_dump(exclude_unset=True) | {"id": name}
        for index, name in zip(reversed(order), names, strict=False)
    ]
    return {
        "goal": asked.goal,
        "measure": design.measure,
        "error": curve[0]["error"],
        "sensors": sensors,
        "kept": [sensor.id for sensor in kept],
        "curve": curve[::-1],
        "existing": assessed,
    }
