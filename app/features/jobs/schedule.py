"""Retraining at the interval that a structure's description asks for."""

from sqlalchemy import Connection

from app.storage import jobs, structures, versions
from app.storage.structures import Site
from models import times


def is_due(site: Site, task: str) -> bool:
    """Only a task that has been trained before is due, and never while one is queued or running."""
    if site.structure.retraining is None or versions.live(site.connection, site.id, task) is None:
        return False
    [last] = jobs.recent(site.connection, 1, structure=site.id, task=task)
    interval = site.structure.retraining.every_days * times.DAY
    return last.finished is not None and times.now() - last.finished >= interval


def due(connection: Connection) -> list[tuple[str, str]]:
    return [
        (structure_id, task)
        for structure_id, structure in structures.every(connection).items()
        for task in ("field", "damage")
        if is_due(Site(connection, structure_id, structure), task)
    ]


def queue_if_due(site: Site, task: str) -> str | None:
    """Queue it and give its id, if it is still due: another scheduler may have been at it."""
    if is_due(site, task):
        [last] = jobs.recent(site.connection, 1, structure=site.id, task=task)
        return str(jobs.queue(site.connection, site.id, task, last.method, last.options).id)
    return None
