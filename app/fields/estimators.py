"""Field models, ready to answer."""

from sqlalchemy import Connection

from app.versions.ready import Ready, ready
from models import archive
from models.field.estimator import Estimator
from models.field.model import FieldModel
from models.structure import Structure


def _prepare(data: bytes, structure: Structure) -> Estimator:
    return Estimator(archive.load(FieldModel, data), structure)


def estimator_of(
    connection: Connection, structure_id: str, structure: Structure, number: int | None = None
) -> Ready[Estimator]:
    return ready(connection, structure_id, structure, "field", _prepare, number)
