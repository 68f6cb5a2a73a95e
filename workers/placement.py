"""The `placement` job."""

from models.placement.description import Placement
from models.reports import PlacementReport
from models.structure import Structure
from models.training.placement import place
from workers.attempt import Attempt


def propose(attempt: Attempt, structure: Structure) -> PlacementReport:
    return place(structure, Placement(**attempt.job.options), attempt.progress)
