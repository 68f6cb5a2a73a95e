"""The `placement` job."""

from typing import Any

from models.placement.description import Placement
from models.structure import Structure
from models.training.placement import place
from workers.attempt import Attempt


def propose(attempt: Attempt, structure: Structure) -> dict[str, Any]:
    return place(structure, Placement(**attempt.job.options), attempt.progress)
