"""The one path from any reader to storage, and the receipt for it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from app import times
from app.alarms import arrivals
from app.damage import diagnoses
from app.database import Transactions
from app.ingest import cutting
from app.ingest.upload import Rejection, Rejections, Upload
from app.operations.metrics import VALUES
from app.problems import Conflict, Invalid
from app.readings import blocks, queries, retention
from app.readings.values import Values
from app.recordings import store as recordings
from app.recordings.schemas import Posted
from app.structures import store as structures
from models.sensors import split_unit
from models.structure import Structure


class Receipt(BaseModel):
    stored: int
    duplicates: int
    rejected: list[Rejection]
    """The first 1,000."""
    rejected_values: int
    undeclared: list[str]
    """Names that match no sensor. Their values are stored, and count once one is declared."""
    recordings: list[str]
    """The ids of those that were cut from accelerations."""
    warnings: list[str]


class Intake:
    """Each part is committed as it comes. Sending it all again after a failure is harmless."""

    def __init__(self, database: Transactions, structure_id: str) -> None:
        self._database, self._id = database, structure_id
        self.structure = structures.read(database, structure_id)
        self._stored = self._duplicates = self._readable = self._future = 0
        self._rejections, self._recordings = Rejections(), list[str]()
        self._names: dict[str, None] = {}

    def add(self, part: Upload | Posted) -> None:
        if isinstance(part, Upload):
            self._add_values(part)
        else:
            self._add_recording(part)

    def _add_values(self, upload: Upload) -> None:
        self._rejections.extend(upload.rejections)
        self._readable += len(upload.values)
        if not len(upload.values):
            return
        with self._database.write() as connection:
            self.structure = structure = structures.get(connection, self._id, lock=True)
            values, rows = upload.values.resolved(structure), upload.rows
            if (horizon := retention.horizon(connection, self._id, values)) is not None:
                old = values.times <= horizon
                reason = f"readings up to {times.to_text(horizon)} have been reduced to rollups"
                self._rejections.add(rows[old][0], None, reason, int(old.sum()))
                values, rows = values[~old], rows[~old]
            outcome = blocks.add(connection, self._id, structure, values)
            if outcome.stored:
                period = int(values.times.min()), int(values.times.max())
                arrivals.note_readings(connection, self._id, structure, period, outcome.stored)
        self._stored += outcome.stored
        self._duplicates += outcome.duplicates
        VALUES.inc(outcome.stored)
        for entry, stored in outcome.conflicts:
            reason = f"{values.numbers[entry]} differs from {stored}, which is stored for that time"
            self._rejections.add(rows[entry], values.names[values.sensors[entry]], reason)
        self._names |= dict.fromkeys(values.names[k] for k in np.unique(values.sensors).tolist())
        self._future += int((values.times > times.now() + times.FUTURE).sum())
        if any(sensor.id in values.names for sensor in structure.channels):
            self._cut(structure, values)

    def _cut(self, structure: Structure, values: Values) -> None:
        with self._database.read() as connection:
            cut = list(cutting.from_stream(connection, self._id, structure, values))
        for name, posted in cut:
            self._store_recording(posted, name)

    def _add_recording(self, posted: Posted) -> None:
        size = sum(map(len, posted.channels.values()))
        is_new = self._store_recording(posted.resolved(self.structure), recordings.id_of(posted))
        self._names |= dict.fromkeys(map(self.structure.id_of, posted.channels))
        self._readable += size
        self._stored += size * is_new
        self._duplicates += size * (not is_new)

    def _store_recording(self, posted: Posted, name: str) -> bool:
        """With the temperatures that were measured at about that time."""
        with self._database.write() as connection:
            structure = structures.get(connection, self._id, lock=True)
            readings = queries.fresh(connection, self._id, structure, posted.start or 0)
            temperatures = {
                s.id: readings[s.id] for s in structure.thermometers if s.id in readings
            }
            posted = replace(posted, temperatures=temperatures)
            is_new = recordings.add(connection, self._id, name, posted)
        self._recordings.append(name)
        with suppress(Conflict):
            diagnoses.of_stored(self._database, self._id, [name])
        return is_new

    def progress(self) -> Receipt:
        structure = self.structure
        undeclared = [name for name in self._names if not structure.sensor_named(name)]
        warnings = [
            f"{name!r} is kept apart: its unit is not one of {sensor.quantity}"
            for name in undeclared
            if (sensor := structure.sensor_named(split_unit(name)[0]))
        ]
        if self._future:
            warnings.append(
                f"{self._future} values are dated in the future: check the logger's clock"
            )
        return Receipt(
            stored=self._stored,
            duplicates=self._duplicates,
            rejected=sorted(self._rejections.listed, key=lambda rejection: rejection.row),
            rejected_values=self._rejections.count,
            undeclared=undeclared,
            recordings=self._recordings,
            warnings=warnings,
        )

    def receipt(self) -> Receipt:
        if self._rejections.listed and not self._readable:
            raise Invalid(f"nothing could be stored; {self._rejections.listed[0]}")
        return self.progress()
