"""Field models, ready to answer."""

from sqlalchemy import Connection

from app.storage.ready import Ready, ready
from models import archive
from models.inference.estimator import Estimator
from models.inference.model import FieldModel
from models.strong_form.estimator import StrongFormEstimator, StrongFormModel
from models.structure import Structure


def _prepare(data: bytes, structure: Structure) -> Estimator:
    model = archive.load(FieldModel, data)
    if isinstance(model, StrongFormModel):
        return StrongFormEstimator(model, structure)
    return Estimator(model, structure)


def estimator_of(
    connection: Connection,
    structure_id: str,
    structure: Structure,
    number: int | None = None,
    *,
    keep: bool = True,
) -> Ready[Estimator]:
    return ready(connection, structure_id, structure, "field", _prepare, number, keep=keep)
