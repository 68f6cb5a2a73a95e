"""Under which label each series is stored, so that two devices' `battery` are never one sensor.

A name belongs to the source that sent it first. Another source takes it over only if it can be
the same sensor: see `_Sender.rivals`. Otherwise that one is kept apart, under its full name.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise, starmap
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from app.features.ingest.tally import Tally
from app.features.ingest.upload import MAX_NAME
from app.problems import listed
from app.storage.readings import queries
from app.storage.structures import Site
from app.tables import names as table
from models.description.labels import Label, split_unit
from models.times import EARLIEST, HOUR, LATEST, SECOND, Period

MAX_UNDECLARED = 10_000  # By judgement: ample for a site, while one row holds all the names.
_RELAYS = {"", "host"}
"""The measurement, and the computer that passes a reading on: a sensor outlasts these."""
_NOTED_EVERY = 60 * SECOND  # By judgement: how stale a sender's period is, against writes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_OWN = table.c.structure == bindparam("id")
_READ, _WRITE = select(table).where(_OWN), update(table).where(_OWN)


class _Sender(NamedTuple):
    first: int
    last: int
    source: str
    device: dict[str, str]

    def is_other_device(self, other: _Sender) -> bool:
        shared = self.device.keys() & other.device.keys() - _RELAYS
        return any(self.device[key] != other.device[key] for key in shared)

    def rivals(self, other: _Sender) -> bool:
        """They send at the same time, or are different devices and send within an hour."""
        pause, shared = HOUR * self.is_other_device(other), self.device.keys() & other.device.keys()
        if shared and all(self.device[key] == other.device[key] for key in shared):
            return False  # One only says more of itself.
        return self.source != other.source and (
            self.first - pause <= other.last and other.first - pause <= self.last
        )


def _is_printable(label: Label) -> bool:
    text = label.source + label.name + label.unit
    return text.isprintable() or not _UNPRINTABLE.search(text)


def _is_short(label: Label) -> bool:
    return 0 < len(label.name) <= MAX_NAME and len(label.unit) <= MAX_NAME


def _in_full(label: Label) -> Label:
    return Label(label.full, label.unit)


class _Register:
    def __init__(self, connection: Connection, structure_id: str) -> None:
        self._connection, self._id = connection, structure_id
        self._row = row = connection.execute(_READ, {"id": structure_id}).first()
        self.undeclared: set[str] = set(row.undeclared if row else ())
        self.senders: dict[str, Sequence[Any]] = row.senders if row else {}
        """By name, the fields of its `_Sender`."""
        self.changed = False

    def admits(self, label: Label) -> bool:
        if label.stored not in self.undeclared and len(self.undeclared) < MAX_UNDECLARED:
            self.undeclared.add(label.stored)
            self.changed = True
        return label.stored in self.undeclared

    def settle(
        self, name: str, claims: dict[Label, _Sender], tally: Tally, *, is_declared: bool
    ) -> list[Label]:
        """Give the labels that cannot have this name."""

        def are_rivals(one: _Sender, other: _Sender) -> bool:
            """A declared name is one sensor's unless shown otherwise. Any other is one device's."""
            return one.rivals(other) or (not is_declared and one.device != other.device)

        owner, apart = _Sender(*self.senders[name]) if name in self.senders else None, []
        by_time = sorted(claims.items(), key=lambda claim: claim[1][:2])
        # A source that appears at one instant beside a steady one may be a slip, and ousts nobody.
        steady = [sender for _, sender in by_time if sender.first < sender.last]
        is_contested = any(starmap(are_rivals, pairwise(steady or (each for _, each in by_time))))
        for label, sender in sorted(by_time, key=lambda claim: claim[1].first == claim[1].last):
            if owner and sender.source == owner.source:
                first, last = min(owner.first, sender.first), max(owner.last, sender.last)
                self._note(name, owner := _Sender(first, last, sender.source, sender.device))
                continue
            is_other = owner is None or sender.is_other_device(owner)
            stays_apart = is_other and _in_full(label).stored in self.undeclared
            if is_contested or stays_apart or (owner and are_rivals(sender, owner)):
                apart.append(label)
                continue
            if owner and is_other:
                tally.warn(f"{label.name!r} now comes as {label.full!r}, from another source")
                self.admits(Label(owner.source + label.name, label.unit))  # It cannot come back.
            self._note(name, owner := sender)
        return apart

    def knows(self, name: str, source: str, period: Period) -> bool:
        """Tell whether the name is this source's already, over nearly all of this period."""
        first, last, owner, _ = self.senders.get(name, (0, 0, None, None))
        return bool(owner == source and first <= period[0] and period[1] < last + _NOTED_EVERY)

    def _note(self, name: str, sender: _Sender) -> None:
        if name in self.senders or len(self.senders) < 2 * MAX_UNDECLARED:
            self.senders[name], self.changed = sender, True

    def save(self) -> None:
        row = {"undeclared": sorted(self.undeclared), "senders": self.senders}
        if self.changed and self._row:
            self._connection.execute(_WRITE, row | {"id": self._id})
        elif self.changed:
            self._connection.execute(insert(table), row | {"structure": self._id})


def assign(site: Site, periods: Mapping[Label, Period], tally: Tally) -> dict[Label, Label | str]:
    """Give each label the one to store it under, or why not. The caller holds the lock."""
    assigned, undeclared = dict[Label, Label | str](), set[Label]()
    claims: dict[str, list[Label]] = defaultdict(list)
    for label in periods:
        match = site.structure.match(label)
        declared = match.label if match and match.conversion else None
        if match and (why := match.sensor.why_not_posted):
            assigned[label] = why
        elif not (_is_printable(label) and (declared or _is_short(label))):
            assigned[label] = f"a name and a unit must have 1 to {MAX_NAME} printable characters"
        else:
            assigned[label] = declared or label
            if not declared:
                undeclared.add(label)
            if label.source and not (match and match.is_in_full):
                name = match.sensor.id if match else split_unit(label.name)[0]
                claims[name.casefold()].append(label)
    if not (claims or undeclared):
        return assigned
    register = _Register(site.connection, site.id)
    for name, labels in claims.items():
        if len(labels) == 1 and register.knows(name, labels[0].source, periods[labels[0]]):
            continue
        claimants = {k: _Sender(*periods[k], k.source, dict(k.device)) for k in labels}
        is_declared = site.structure.sensor_named(name) is not None
        apart = register.settle(name, claimants, tally, is_declared=is_declared)
        assigned |= {label: _in_full(label) for label in apart}
        undeclared.update(apart)
        if apart and (is_declared or not apart[0].device):
            tally.warn(
                f"{apart[0].name!r} comes from several sources, so these are kept apart: "
                f"{listed([repr(label.full) for label in apart])}. "
                "To use one, make that full name a sensor's channel"
            )
    for label in filter(undeclared.__contains__, periods):
        if isinstance(own := assigned[label], Label) and not register.admits(own):
            assigned[label] = (
                f"the structure already has {MAX_UNDECLARED:,} names that match no sensor; "
                "declare this one, or delete the others' readings"
            )
    register.save()
    return assigned


def forget(connection: Connection, structure_id: str, start: int, end: int) -> None:
    """Once a period's readings are deleted, names that only they had are free again."""
    register = _Register(connection, structure_id)
    if register.undeclared:
        register.undeclared &= queries.labels(connection, structure_id, EARLIEST, LATEST)
    register.senders = {
        name: each for name, each in register.senders.items() if each[0] < start or each[1] > end
    }
    register.changed = True
    register.save()
