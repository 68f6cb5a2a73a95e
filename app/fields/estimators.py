"""Live models, kept ready in memory."""

from threading import Lock

from cachetools import LRUCache
from sqlalchemy import Connection

from app.versions import store as versions
from models.field.estimator import Estimator
from models.field.model import FieldModel
from models.structure import Structure

MEMORY = 512 * 2**20
"""Bytes of models to keep. The least recently used are read again when next asked."""

_ready: LRUCache[str, tuple[Structure, Estimator, int]] = LRUCache(MEMORY, lambda entry: entry[2])
_lock = Lock()


def live(connection: Connection, structure_id: str, structure: Structure) -> tuple[int, Estimator]:
    """The live version's number and its estimator."""
    structure.require_trainable("field")
    version = versions.answering(connection, structure_id, structure, "field")
    with _lock:
        entry = _ready.get(version.job)
    if entry is None or entry[0] is not structure:
        data = versions.data(connection, version.job)
        size = min(3 * len(data), MEMORY)  # with the working arrays that it builds
        entry = structure, Estimator(FieldModel.from_bytes(data), structure), size
        with _lock:
            _ready[version.job] = entry
    return version.number, entry[1]
