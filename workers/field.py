"""The `field` job."""

from app.versions.store import Trained
from models import archive
from models.structure import Structure
from models.training.field import train_field
from workers.attempt import Attempt


def train(attempt: Attempt, structure: Structure) -> Trained:
    model, report = train_field(structure, attempt.progress)
    return Trained(archive.dump(model), report)
