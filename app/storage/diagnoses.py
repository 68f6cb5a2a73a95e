"""Diagnoses by the live model. Those of stored recordings are kept, one for each model."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import insert, select

from app.database import Transactions
from app.storage import structures
from app.storage.ready import Ready, ready
from app.storage.recordings import store as recordings
from app.storage.recordings.schemas import Posted
from app.storage.structures import Site
from app.tables import diagnoses
from app.tables import recordings as recordings_table
from models import archive
from models.damage.diagnosis import Diagnosis, diagnose
from models.damage.model import DamageModel


@dataclass(frozen=True, kw_only=True)
class Answer(Diagnosis):
    model: int


def model_of(site: Site, number: int | None = None) -> Ready[DamageModel]:
    return ready(site, "damage", lambda data, _: archive.load(DamageModel, data), number)


def apply(version: Ready[DamageModel], posted: Posted) -> Answer:
    ids = [sensor.id for sensor in version.structure.channels]
    recording = posted.recording(version.structure)
    return Answer(**vars(diagnose(version.model, ids, recording)), model=version.number)


def _kept(site: Site, model: int, ids: Sequence[str]) -> dict[str, Answer]:
    query = select(diagnoses).filter_by(structure=site.id, model=model)
    rows = site.connection.execute(query.where(diagnoses.c.recording.in_(ids)))
    return {row.recording: Answer(**row.result) for row in rows}


def of_stored(database: Transactions, structure_id: str, ids: Sequence[str]) -> list[Answer]:
    """Recordings that the live model has not seen yet are diagnosed now."""
    with structures.reading(database, structure_id) as site:
        version = model_of(site)
        number = version.number
        kept = _kept(site, number, ids)
        unseen = (k for k in ids if k not in kept)
        new = {k: apply(version, recordings.get(site, k)) for k in unseen}
    if new:
        with structures.writing(database, structure_id) as site:
            # Meanwhile another request may have diagnosed them, or deleted them.
            query = select(recordings_table.c.id).filter_by(structure=structure_id)
            present = site.connection.scalars(query.where(recordings_table.c.id.in_(new)))
            for k in set(present) - set(_kept(site, number, ids)):
                row = {"structure": structure_id, "recording": k, "model": number}
                site.connection.execute(insert(diagnoses), row | {"result": vars(new[k])})
    answers = kept | new
    return [answers[k] for k in ids]
