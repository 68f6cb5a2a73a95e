"""The one path from any reader to storage, and the receipt for it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import compress

import numpy as np

from app.database import Transactions
from app.features.ingest import files, names, streams
from app.features.ingest.cutting import Cut
from app.features.ingest.grouping import TooLongError
from app.features.ingest.schemas import Receipt
from app.features.ingest.tally import Tally
from app.features.ingest.upload import Context, Hints, Upload
from app.metrics import VALUES
from app.problems import Conflict, Invalid, NotFound, Problem, listed
from app.storage import arrivals, diagnoses, retention, structures
from app.storage.readings import blocks, queries
from app.storage.readings.marks import is_mark
from app.storage.readings.values import Values
from app.storage.recordings import overlaps
from app.storage.recordings import store as recordings
from app.storage.recordings.schemas import Posted
from app.storage.structures import Site
from models import times
from models.arrays import Array
from models.description.labels import Label
from models.description.segments import OfFibre
from models.errors import ModelError
from models.times import Period


def _periods(upload: Upload) -> dict[Label, Period]:
    """Give the periods of the labels that have a value. Only those with a source need their own."""
    used = np.bincount(upload.sensors).tolist()
    first, last = int(upload.times.min()), int(upload.times.max())
    if first == last or not any(label.source for label in upload.labels):
        return dict.fromkeys(compress(upload.labels, used), (first, last))
    firsts, lasts = np.full(len(used), last), np.full(len(used), first)
    np.minimum.at(firsts, upload.sensors, upload.times)
    np.maximum.at(lasts, upload.sensors, upload.times)
    periods = zip(firsts.tolist(), lasts.tolist(), strict=True)
    return dict(compress(zip(upload.labels, periods, strict=False), used))


class Intake:
    """Each part is committed as it comes. Sending it all again after a failure is harmless."""

    def __init__(self, database: Transactions, structure_id: str, hints: Hints) -> None:
        self._database, self._id, self.tally = database, structure_id, Tally()
        self._site: Site | None = None
        with self._write() as site:
            self._context = Context(site.structure, hints, self.tally, self._assign)
        self._readable = self._future = self._marked = 0
        self._recordings: dict[str, None] = {}

    @contextmanager
    def _write(self) -> Iterator[Site]:
        """Lock the structure, and read it as it now is. A group's writes share one transaction."""
        with self._database.write() as connection:
            if self._site is None or self._site.connection is not connection:
                self._structure = structures.get(connection, self._id, lock=True)
                self._site = Site(connection, self._id, self._structure)
            yield self._site

    def steps(self, read: Callable[[Context], files.Parts], name: str = "") -> Iterator[None]:
        """Yield after each part. A file that fails after its first part keeps what came before."""
        try:
            for part in files.guarded(read(self._context)):
                if isinstance(part, Upload):
                    self._add_values(part)
                else:
                    self._add_recording(part)
                yield
        except NotFound:
            raise
        except Problem as error:
            if not self._readable:
                raise type(error)(f"{name}: " * bool(name) + error.detail) from None
            self.tally.fail(f"the rest was not read: {error.detail}")

    def _assign(self, periods: Mapping[Label, Period]) -> dict[Label, Label | str]:
        with self._write() as site:
            return names.assign(site, periods, self.tally)

    def _without_gaps(self, upload: Upload) -> Upload:
        marked = is_mark(upload.numbers, upload.marks)
        is_gap = marked | np.isnan(upload.numbers)
        if not is_gap.any():
            return upload
        self.tally.gaps += int(is_gap.sum())
        self._marked += int(marked.sum())
        for k in np.unique(upload.sensors[is_gap]).tolist():
            self.tally.heard(self._structure.id_of(upload.labels[k].stored)[:200], False)
        return upload[~is_gap]

    def _storable(self, site: Site, upload: Upload) -> tuple[Values, Array]:
        """Give what can be stored, under the labels to store it under; and where each stood."""
        tally = self.tally
        assigned = names.assign(site, _periods(upload), tally)
        own = [assigned.get(label, label) for label in upload.labels]
        if any(isinstance(each, str) for each in own):
            refused = np.array([isinstance(each, str) for each in own])[upload.sensors]
            found = np.unique(upload.sensors[refused], return_index=True, return_counts=True)
            for k, first, count in zip(*found, strict=True):
                row = upload.rows[refused][first]
                tally.reject(row, upload.labels[k].name, str(own[k]), int(count))
            upload = upload[~refused]
        self._readable += len(upload)
        if len(upload) and (horizon := retention.horizon(site.connection, site.id, upload.times)):
            old = upload.times <= horizon
            reason = f"readings up to {times.to_text(horizon)} have been reduced to rollups"
            tally.reject(upload.rows[old][0], None, reason, int(old.sum()))
            upload = upload[~old]
        labels = [each.stored if isinstance(each, Label) else "" for each in own]
        sensors = upload.sensors.astype(np.uint16)
        return Values(labels, upload.times, sensors, upload.numbers), upload.rows

    def _store(self, site: Site, values: Values, rows: Array) -> int:
        """Store as many as one transaction should, and give the time from which they are left."""
        structure, tally = self._structure, self.tally
        outcome = blocks.add(site, values)
        if outcome.stored:
            dealt = values[values.times < outcome.until] if outcome.until < times.LATEST else values
            arrivals.note_readings(
                site.connection, site.id, structure, dealt.times, dealt.numbers, outcome.stored
            )
        tally.stored += outcome.stored
        tally.duplicates += outcome.duplicates
        VALUES.inc(outcome.stored)
        for entry, stored in outcome.conflicts[:1000]:
            name, factor, shift = structure.resolve(values.names[values.sensors[entry]])
            given = values.numbers[entry] * factor + shift
            reason = f"{given} differs from {stored}, which is stored for that time"
            tally.reject(rows[entry], name, reason)
        tally.rejected += len(outcome.conflicts[1000:])
        return outcome.until

    def _add_values(self, upload: Upload) -> None:
        if not len(upload := self._without_gaps(upload)):
            return
        with self._write() as site:
            values, rows = self._storable(site, upload)
            until = self._store(site, values, rows)
        while until < times.LATEST:
            if not site.connection.closed:
                raise TooLongError
            left = values.times >= until
            with self._write() as site:
                until = self._store(site, values[left], rows[left])
        structure, used = self._structure, np.bincount(values.sensors).tolist()
        ids = dict.fromkeys(map(structure.id_of, compress(values.names, used)), True)
        self.tally.names |= ids
        self._future += int(np.count_nonzero(values.times > times.now() + times.FUTURE))
        if any(s.quantity == "acceleration" and s.id in ids for s in structure.channels):
            self._cut(values.resolved(structure))

    def _cut(self, arrived: Values) -> None:
        with self._database.read() as connection:
            cut = list(streams.completed(Site(connection, self._id, self._structure), arrived))
        for name, posted in cut:
            with self._write() as site:
                self._keep(site, posted, name)
            self._diagnose(name)

    def _add_recording(self, cut: Cut) -> None:
        """A file that has grown since it was last sent makes its last recording longer."""
        self._readable += cut.values
        with self._write() as site:
            posted = cut.posted
            overlap = overlaps.find(site, posted)
            known = sum(overlap.samples.get(name, 0) for name in cut.counted) if overlap else 0
            if overlap and overlap.differs:
                reason = f"the recording at {times.to_text(posted.start or 0)} has other values"
                self.tally.reject(0, None, reason, cut.values)
                return
            self.tally.stored += cut.values - known
            self.tally.duplicates += known
            self._future += cut.values * ((posted.start or 0) > times.now() + times.FUTURE)
            if overlap and overlap.has_all:
                self._recordings[overlap.id] = None
                return
            if overlap and overlap.is_part:
                posted = replace(posted, label=overlap.label)
                recordings.remove(site, overlap.id)
            name = self._keep(site, posted)
        self._diagnose(name)

    def _keep(self, site: Site, posted: Posted, name: str | None = None) -> str:
        """Store a recording with the temperatures that were measured at about that time."""
        structure, start = site.structure, posted.start or 0
        name = name or recordings.id_for(site, posted)
        reach = round(structure.freshness.temperature * times.SECOND)
        reaches = {sensor.id: reach for sensor in structure.thermometers}
        found = queries.nearest(site, start, reaches)
        own = {sensor: found[sensor][1] for sensor in reaches if sensor in found}
        temperatures = queries.with_units(site, own, start - reach, start + reach)
        recordings.add(site, name, replace(posted, temperatures=temperatures))
        self._recordings[name] = None
        return name

    def _diagnose(self, name: str) -> None:
        with suppress(Conflict, ModelError):
            diagnoses.of_stored(self._database, self._id, [name])

    def _warnings(self, undeclared: list[str]) -> Iterator[str]:
        for name in undeclared[:1000]:
            if found := self._structure.match(Label(name)):
                yield f"{name!r} is kept apart: its unit is not one of {found.sensor.quantity}"
        dead = [name for name, has_values in self.tally.names.items() if not has_values]
        # Points of a fibre drop out in most scans.
        if dead := [k for k in dead if not isinstance(self._structure.sensor_named(k), OfFibre)]:
            yield f"there is no value at all for {listed(dead)}"
        for name, given in vars(self._context.hints).items():
            if given is not None and name not in self.tally.used:
                yield f"{name} was not used: this file says it itself, or has no need of it"
        if self._marked:
            yield f"{self._marked} values are a logger's mark for no value, and count as gaps"
        if self._future:
            yield f"{self._future} values are dated in the future: check the logger's clock"

    def progress(self) -> Receipt:
        tally = self.tally
        heard = compress(tally.names, tally.names.values())
        undeclared = [name for name in heard if not self._structure.sensor_named(name)]
        return Receipt(
            stored=tally.stored,
            duplicates=tally.duplicates,
            gaps=tally.gaps,
            rejected=tally.in_order(),
            rejected_values=tally.rejected,
            undeclared=undeclared,
            recordings=list(self._recordings),
            warnings=[*tally.warnings, *self._warnings(undeclared)],
        )

    def receipt(self, name: str = "") -> Receipt:
        """Give the receipt; or raise, if there were faults and nothing else."""
        tally = self.tally
        cause = next(iter(tally.in_order()), "" if tally.gaps else tally.skipped)
        if cause and not self._readable:
            raise Invalid(f"{name}: {cause}" if name else f"nothing could be stored; {cause}")
        return self.progress()
