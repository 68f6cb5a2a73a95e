"""Live models, kept ready in memory."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar

from cachetools import LRUCache
from sqlalchemy import Connection

from app.versions import store
from models.structure import Structure

MEMORY = 512 * 2**20
"""Bytes of models to keep. The least recently used are read again when next asked."""
T = TypeVar("T")

_ready: LRUCache[str, tuple[Structure, Any, int]] = LRUCache(MEMORY, lambda entry: entry[2])
_lock = Lock()


def ready(
    connection: Connection,
    structure_id: str,
    structure: Structure,
    task: str,
    prepare: Callable[[bytes, Structure], T],
) -> tuple[int, T]:
    """The live version's number, and what `prepare` made of it for today's description."""
    structure.require_trainable(task)
    version = store.answering(connection, structure_id, structure, task)
    with _lock:
        entry = _ready.get(version.job)
    if entry is None or entry[0] is not structure:
        data = store.data(connection, version.job)
        size = min(3 * len(data), MEMORY)  # with the working arrays that it builds
        entry = structure, prepare(data, structure), size
        with _lock:
            _ready[version.job] = entry
    return version.number, entry[1]
