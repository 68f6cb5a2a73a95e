"""Look for movement as readings arrive, whether or not anybody retrains, and keep its alarm."""

import math
from dataclasses import replace
from functools import partial

from app.database import Database
from app.features.movement import survey
from app.features.movement.schemas import Finding
from app.storage import structures, versions
from app.storage.alarms.store import set_condition
from app.storage.structures import Site
from models.updating.movement import Movement

NEWS = 0.1  # Both by judgement: news of a slow sag, and no flood of it.
"""The alarm is reworded when the size has changed by this fraction..."""
WORSE = 1.25
"""...and worsens each time that it grows by this factor."""


def _announce(site: Site, movement: Movement, announced: float | None) -> float | None:
    """Give the size that the alarm now gives. Doubt, or gauges that are lost, never clear it."""
    if movement.state == "unknown":
        return announced
    size = abs(movement.size)
    alarm = partial(set_condition, site.connection, site.id, "movement", "structure")
    if movement.state == "moved" and abs(size - (announced or 0)) > NEWS * size:
        extent = math.floor(math.log(1e6 * size, WORSE))
        alarm(Finding.of(movement).message, extent)
        return size
    if movement.state == "still" and size + 2 * movement.std < (announced or math.inf):
        alarm(None)
        return None
    return announced


def refresh(database: Database, structure_id: str) -> bool:
    """Survey the structure if that is due, and tell whether it was."""
    with structures.reading(database, structure_id) as site:
        version = versions.answering(site, "field")
        stamp, stored = survey.stamp(site, version), survey.stored_stamp(site)
        if stamp == stored:
            return False
        surveyed, movement = survey.look(site, version)
    with structures.writing(database, structure_id) as site:
        if survey.stored_stamp(site) == stored:  # Or another was quicker.
            announced = _announce(site, movement, surveyed.announced)
            surveyed = replace(surveyed, announced=announced)
            survey.store(site, stamp, surveyed, movement)
    return True
