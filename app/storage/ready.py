"""Models in use, kept ready in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

from cachetools import LRUCache
from sqlalchemy import Connection

from app.problems import Invalid
from app.settings import Settings
from app.storage import structures, versions
from models.structure import Structure


@dataclass(frozen=True)
class Ready[T]:
    number: int
    structure: Structure
    """The description that it answers for."""
    model: T
    size: int


_ready: LRUCache[str, Ready[Any]] = LRUCache(
    Settings().model_memory * 2**20, lambda entry: entry.size
)
"""The least recently used are read again when next asked for."""
_lock = Lock()


def ready[T](
    connection: Connection,
    structure_id: str,
    structure: Structure,
    task: str,
    prepare: Callable[[bytes, Structure], T],
    number: int | None = None,
    *,
    keep: bool = True,
) -> Ready[T]:
    """The live version, or the one asked for. An outdated one gets the description it knew.

    A sweep over the whole fleet does not `keep` them: it would only fill the memory.
    """
    if number is None:
        structure.require_trainable(task)
        version = versions.answering(connection, structure_id, structure, task)
    else:
        version = versions.get(connection, structure_id, number)
        if version.task != task:
            raise Invalid(f"model {number} is a {version.task} model, not a {task} model")
        if version.fingerprint != structure.fingerprint(task):
            structure = structures.parse(version.description)
    with _lock:
        entry = _ready.get(version.job)
    if entry is None or entry.structure is not structure:
        data = versions.data(connection, version.job)
        size = min(2 * len(data), int(_ready.maxsize))  # with the working arrays that it builds
        entry = Ready(version.number, structure, prepare(data, structure), size)
        if keep:
            with _lock:
                _ready[version.job] = entry
    return entry
