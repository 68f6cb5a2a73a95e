"""Field models, ready to answer."""

from app.storage.ready import Ready, ready
from app.storage.structures import Site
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


def estimator_of(site: Site, number: int | None = None, *, keep: bool = True) -> Ready[Estimator]:
    return ready(site, "field", _prepare, number, keep=keep)
