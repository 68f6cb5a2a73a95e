"""The `field` job."""

from app.features.movement import survey
from app.features.movement.schemas import Finding
from app.storage import versions
from app.storage.readings import sampling
from app.storage.recordings import store as recordings
from app.storage.structures import Site
from app.storage.versions import Trained
from models import archive, times
from models.inference.model import FieldModel
from models.progress import within
from models.strong_form.description import Recipe
from models.structure import Structure
from models.training.field import train_field
from models.training.strong_form import with_strong_form
from models.updating.findings import without_movement
from models.updating.history import History
from models.updating.movement import movement_of
from workers.attempt import Attempt

INSTANTS = 20_000  # These two are by judgement: precision against the time of a job.
RECORDINGS = 30


def train(attempt: Attempt, structure: Structure) -> Trained:
    attempt.progress(0, "reading the history")
    with attempt.database.read() as connection:
        site = Site(connection, attempt.job.structure, structure)
        latest = recordings.latest(connection, site.id, RECORDINGS if structure.channels else 0)
        history = History(
            sampling.sample(site, INSTANTS, end=times.now() + times.FUTURE),
            sampling.load_test(site),
            [recordings.get(site, row.id).recording(structure) for row in latest],
            survey.with_levels(site).levels,
        )
        live = versions.live_data(site, "field")
    rival = None if live is None else archive.load(FieldModel, live)
    share = 0.1 if attempt.job.method == "strong_form" else 1
    model, report = train_field(structure, within(attempt.progress, 0, share), history, rival)
    if attempt.job.method == "strong_form":
        recipe, progress = Recipe(**attempt.job.options), within(attempt.progress, share, 1)
        model, report["strong_form"] = with_strong_form(
            model, structure, history.tests, recipe, progress
        )
    movement = movement_of(model, structure, history.levels)
    report["movement"] = Finding.of(movement).model_dump(mode="json")
    report["gauges"] = without_movement(report["gauges"], model, movement)
    return Trained(archive.dump(model), report)
