"""Models in use, kept ready in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from app.problems import Invalid
from app.settings import Settings
from app.storage import structures, versions
from app.storage.structures import Site
from models import archive
from models.cache import Cache
from models.inference.estimator import Estimator
from models.inference.model import FieldModel
from models.strong_form.estimator import StrongFormEstimator, StrongFormModel
from models.structure import Structure


@dataclass(frozen=True)
class Ready[T]:
    number: int
    structure: Structure
    """The description that it answers for."""
    model: T
    report: Any
    size: int


_ready = Cache[Ready[Any]](Settings().model_memory, lambda entry: entry.size, always=True)


def ready[T](
    site: Site,
    task: str,
    prepare: Callable[[bytes, Structure], T],
    number: int | None = None,
    *,
    keep: bool = True,
) -> Ready[T]:
    """Give the live version, or the one asked for. An outdated one gets the description it knew.

    A sweep over the whole fleet does not `keep` them: it would only fill the memory.
    """
    structure = site.structure
    if number is None:
        structure.require_trainable(task)
        version = versions.answering(site, task)
    else:
        version = versions.get(site.connection, site.id, number)
        if version.task != task:
            raise Invalid(f"model {number} is a {version.task} model, not a {task} model")
        if version.fingerprint != structure.fingerprint(task):
            structure = structures.parse(version.description)

    def make() -> Ready[T]:
        data = versions.data(site.connection, version.job)
        report = versions.get(site.connection, site.id, version.number).report
        # Twice its size, with the working arrays that it builds.
        return Ready(version.number, structure, prepare(data, structure), report, 2 * len(data))

    return _ready.get(version.job, make, lambda entry: entry.structure is structure, keep=keep)


def _prepare(data: bytes, structure: Structure) -> Estimator:
    model = archive.load(FieldModel, data)
    if isinstance(model, StrongFormModel):
        return StrongFormEstimator(model, structure)
    return Estimator(model, structure)


def estimator_of(site: Site, number: int | None = None, *, keep: bool = True) -> Ready[Estimator]:
    return ready(site, "field", _prepare, number, keep=keep)
