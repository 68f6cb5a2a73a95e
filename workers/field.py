"""The `field` job."""

from app.versions.store import Trained
from models.structure import Structure
from models.training.device import device_name
from models.training.field import train_field
from workers.attempt import Attempt


def train(attempt: Attempt, structure: Structure) -> Trained:
    model, report = train_field(structure, attempt.progress)
    return Trained(model.to_bytes(), report | {"device": device_name()})
