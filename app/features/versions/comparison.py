"""Two versions side by side, on today's stored data."""

from typing import Any

from pydantic import BaseModel

from app.problems import Conflict
from app.storage import versions
from app.storage.diagnoses import model_of
from app.storage.readings import sampling
from app.storage.ready import estimator_of
from app.storage.recordings import store as recordings
from app.storage.structures import Site
from models.damage.comparison import tally
from models.inference.validation import Validation
from models.reports import FieldComparison, Tally
from models.updating.history import History

_FINDINGS = {"field": ("stiffness", "springs", "changes"), "damage": ("tied", "frequencies")}


class Comparison(BaseModel):
    models: tuple[int, int]
    held_out: FieldComparison | Tally | None
    """How the first does against the second. Absent without data that neither has seen."""
    findings: dict[str, tuple[Any, Any]]
    """From each one's report."""


def compare(site: Site, number: int, other: int) -> Comparison:
    structure = site.structure
    first, second = (versions.get(site.connection, site.id, each) for each in (number, other))
    task, fingerprint = first.task, structure.fingerprint(first.task)
    if second.task != task or {first.fingerprint, second.fingerprint} != {fingerprint}:
        raise Conflict("only versions of one task for the structure as it is now can be compared")
    result: FieldComparison | Tally | None
    if task == "field":
        held_out = History(sampling.sample(site, 3000), sampling.load_test(site)).split()[1]
        one, two = (Validation.of(estimator_of(site, n).model, held_out) for n in (number, other))
        result = one.against(two)
    else:
        models = model_of(site, number).model, model_of(site, other).model
        seen = {*models[0].trained_on, *models[1].trained_on}
        stored = recordings.for_training(site)
        unseen = [posted.recording(structure) for name, posted in stored if name not in seen]
        result = tally(*models, structure, unseen) if unseen else None
    findings = {name: (first.report[name], second.report[name]) for name in _FINDINGS[task]}
    return Comparison(models=(number, other), held_out=result, findings=findings)
