"""Retraining at the interval that a structure's description asks for."""

from sqlalchemy import Connection

from app.storage import jobs, structures, versions
from app.storage.structures import Site
from app.tables import Record
from models import times


def _to_repeat(site: Site, task: str) -> Record | None:
    """Give the last job of a task that has a live model, once it has been over for the interval."""
    if site.structure.retraining is None or versions.live(site.connection, site.id, task) is None:
        return None
    [last] = jobs.recent(site.connection, 1, structure=site.id, task=task)
    interval = site.structure.retraining.every_days * times.DAY
    return last if last.finished is not None and times.now() - last.finished >= interval else None


def due(connection: Connection) -> list[tuple[str, str]]:
    return [
        (structure_id, task)
        for structure_id, structure in structures.every(connection).items()
        for task in ("field", "damage")
        if _to_repeat(Site(connection, structure_id, structure), task)
    ]


def queue_if_due(site: Site, task: str) -> str | None:
    """Queue it and give its id, if it is still due: another scheduler may have been at it."""
    if (last := _to_repeat(site, task)) is None:
        return None
    return str(jobs.queue(site.connection, site.id, task, last.method, last.options).id)
