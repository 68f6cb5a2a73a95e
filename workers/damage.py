"""The `damage` job."""

from functools import partial

from app.storage import versions
from app.storage.recordings import store as recordings
from app.storage.structures import Site
from app.storage.versions import Trained
from models import archive
from models.damage.model import DamageModel
from models.structure import Structure
from models.training.damage import train_damage
from workers.attempt import Attempt
from workers.simulations import fan_out


def train(attempt: Attempt, structure: Structure) -> Trained:
    with attempt.database.read() as connection:
        site = Site(connection, attempt.job.structure, structure)
        labelled = [posted.recording(structure, k) for k, posted in recordings.for_training(site)]
        live = versions.live_data(site, "damage")
    rival = None if live is None else archive.load(DamageModel, live)
    model, report = train_damage(
        structure, labelled, attempt.job.method, partial(fan_out, attempt), attempt.progress, rival
    )
    return Trained(archive.dump(model), report | {"parts_from_other_workers": attempt.helped})
