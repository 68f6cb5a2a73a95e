"""Retraining at the interval that a structure's description asks for."""

from sqlalchemy import Connection

from app.storage import jobs, structures, versions
from models import times
from models.structure import Structure


def is_due(connection: Connection, structure_id: str, structure: Structure, task: str) -> bool:
    """Only tasks that have been trained before, and never while one is queued or running."""
    if structure.retraining is None or versions.live(connection, structure_id, task) is None:
        return False
    [last] = jobs.recent(connection, 1, structure=structure_id, task=task)
    interval = structure.retraining.every_days * times.DAY
    return last.finished is not None and times.now() - last.finished >= interval


def due(connection: Connection) -> list[tuple[str, str]]:
    return [
        (structure_id, task)
        for structure_id, structure in structures.every(connection).items()
        for task in ("field", "damage")
        if is_due(connection, structure_id, structure, task)
    ]


def queue_if_due(connection: Connection, structure_id: str, task: str) -> str | None:
    """The job's id. Checks again under the structure's lock, as another scheduler may be at it."""
    if is_due(connection, structure_id, structures.get(connection, structure_id, lock=True), task):
        [last] = jobs.recent(connection, 1, structure=structure_id, task=task)
        return str(jobs.queue(connection, structure_id, task, last.method, last.options).id)
    return None
