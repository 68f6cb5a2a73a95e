"""Stored recordings. The id is a digest of the content, so a resent one is stored once."""

import hashlib
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from compression import zstd

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, insert, select, tuple_, update

from app.problems import Invalid, NotFound
from app.storage import arrivals
from app.storage.recordings.schemas import Posted
from app.storage.structures import Site
from app.tables import Record, recordings
from models.damage.recording import HEALTHY
from models.inference.instants import evenly
from models.times import EARLIEST, FUTURE, now

AFTER_EVERY_ID = "g"  # Ids are hexadecimal.
# What a job reads. By judgement: coverage of the seasons, against its time and 480 MB of floats.
MAX_HEALTHY = 400
MAX_PER_CLASS = 40
MAX_TRAINING_VALUES = 60_000_000
_MOST_ALIKE = 20  # Compared with a new one. By judgement: each has to be unpacked.

_HEADER = [column for column in recordings.c if column is not recordings.c.data]


def _one(structure_id: str, recording_id: str) -> ColumnElement[bool]:
    return (recordings.c.structure == structure_id) & (recordings.c.id == recording_id)


def _missing(recording_id: str) -> NotFound:
    return NotFound(f"there is no recording {recording_id!r}")


def _signals(posted: Posted) -> Iterator[bytes]:
    """Adding 0 makes −0 and 0 the same."""
    for name in sorted(posted.channels):
        yield (posted.channels[name] + 0.0).astype("<f8").tobytes()


def _packed(posted: Posted) -> bytes:
    packer, packed = zstd.ZstdCompressor(1), io.BytesIO()
    packer.set_pledged_input_size(8 * sum(map(len, posted.channels.values())))
    packed.writelines(map(packer.compress, _signals(posted)))
    packed.write(packer.flush())
    return packed.getvalue()


def _digest(posted: Posted) -> str:
    header = [posted.start, posted.sample_rate, sorted(posted.channels), posted.temperatures]
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for signal in _signals(posted):
        digest.update(signal)
    return digest.hexdigest()[:24]


def alike(site: Site, posted: Posted) -> Iterator[tuple[str, Posted]]:
    """Yield those with its start, its rate and a sensor of its own, resolved, with their ids."""
    same = {"structure": site.id, "start": posted.start, "sample_rate": posted.sample_rate}
    sensors = set(map(site.structure.id_of, posted.channels))
    for row in site.connection.execute(select(*_HEADER).filter_by(**same).limit(_MOST_ALIKE)).all():
        if not sensors.isdisjoint(map(site.structure.id_of, row.channels)):
            yield row.id, get(site, row.id).resolved(site.structure)


def id_for(site: Site, posted: Posted) -> str:
    """Give the id of the same recording, if stored under an earlier description; or a new one."""
    digest = _digest(posted.resolved(site.structure))
    if channels_of(site, digest):
        return digest
    others = alike(site, posted)
    return next((name for name, stored in others if _digest(stored) == digest), digest)


def add(site: Site, recording_id: str, posted: Posted) -> bool:
    """Tell whether it is new, or has more channels than it had. The caller holds the lock."""
    if posted.start is None:
        raise Invalid("start: a recording needs its time to be stored")
    had, names = channels_of(site, recording_id), sorted(posted.channels)
    if len(had) >= len(names):
        if posted.label is not None:
            relabel(site, recording_id, posted.label)
        return False
    if had:
        remove(site, recording_id)
    row = {
        "structure": site.id,
        "id": recording_id,
        "samples": len(posted.channels[names[0]]),
        "channels": names,
        "data": _packed(posted),
    }
    site.connection.execute(insert(recordings), vars(posted) | row)
    if posted.label is None:
        arrivals.note(site.connection, site.id, "recordings", (posted.start, posted.start))
    return True


def channels_of(site: Site, recording_id: str) -> list[str]:
    """A recording that is not there has none."""
    query = select(recordings.c.channels).where(_one(site.id, recording_id))
    return site.connection.scalar(query) or []


def get(site: Site, recording_id: str) -> Posted:
    row = site.connection.execute(select(recordings).where(_one(site.id, recording_id))).first()
    if row is None:
        raise _missing(recording_id)
    signals = np.frombuffer(zstd.decompress(row.data), "<f8").reshape(len(row.channels), -1)
    channels = dict(zip(row.channels, signals, strict=True))
    return Posted(row.start, row.sample_rate, channels, row.temperatures, row.label)


def newest(
    connection: Connection, structure_id: str, start: int, before: tuple[int, str], limit: int
) -> Sequence[Record]:
    """List them without their samples, from just before a time and id back to `start`."""
    order = recordings.c.start, recordings.c.id
    query = select(*_HEADER).where(recordings.c.structure == structure_id)
    query = query.where(recordings.c.start >= start, tuple_(*order) < before)
    return connection.execute(query.order_by(*(each.desc() for each in order)).limit(limit)).all()


def latest(connection: Connection, structure_id: str, limit: int) -> Sequence[Record]:
    return newest(connection, structure_id, EARLIEST, (now() + FUTURE, AFTER_EVERY_ID), limit)


def unlabelled(site: Site, start: int, end: int, count: int) -> Sequence[Record]:
    """List the first so many of a period, and any that begin with the last, without samples."""
    own = (recordings.c.structure == site.id) & recordings.c.label.is_(None)
    own &= recordings.c.start.between(start, end)
    last = select(recordings.c.start).where(own).order_by("start").offset(count - 1).limit(1)
    query = select(*_HEADER).where(own, recordings.c.start <= (site.connection.scalar(last) or end))
    return site.connection.execute(query.order_by("start", "id")).all()


def for_training(site: Site) -> Iterator[tuple[str, Posted]]:
    """Yield a bounded number of each label, spread evenly over the history and so the seasons."""
    query = select(*_HEADER).where(recordings.c.structure == site.id)
    by_label = defaultdict(list)
    for row in site.connection.execute(
        query.where(recordings.c.label.is_not(None)).order_by("start")
    ):
        by_label[row.label].append(row)
    for label, rows in by_label.items():
        most = MAX_HEALTHY if label == HEALTHY else MAX_PER_CLASS
        share = 0.7 if label == HEALTHY else 0.3 / len(by_label)
        size = np.mean([row.samples * len(row.channels) for row in rows])
        count = min(len(rows), most, max(int(share * MAX_TRAINING_VALUES / size), 1))
        for index in evenly(len(rows), count):
            yield rows[index].id, get(site, rows[index].id)


def relabel(site: Site, recording_id: str, label: str | None) -> None:
    query = update(recordings).where(_one(site.id, recording_id)).values(label=label)
    if not site.connection.execute(query).rowcount:
        raise _missing(recording_id)


def remove(site: Site, recording_id: str) -> None:
    query = delete(recordings).where(_one(site.id, recording_id)).returning(recordings.c.start)
    if (start := site.connection.scalar(query)) is None:
        raise _missing(recording_id)
    arrivals.note(site.connection, site.id, "recordings", (start, start))
