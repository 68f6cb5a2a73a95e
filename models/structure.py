"""The whole description of a monitored structure."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import Annotated, Self
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import Field, model_validator

from models.cache import digest
from models.description.base import Description, Name
from models.description.checks import Check, VirtualSensor
from models.description.damage import Damage
from models.description.limits import ANY, Limit
from models.description.loads import ExpectedLoad, TrafficLoad, UniformLoad
from models.description.naming import NamedSensors
from models.description.sensors import Calibration, Sensor, SensorEvent
from models.errors import ModelError
from models.mechanics.geometry import Superstructure
from models.mechanics.kinds import AnyKind
from models.times import SECOND, now

MAX_SENSORS = 1000  # With the segments of fibres. By judgement: it bounds a field job.
MAX_FIBRE_POINTS = 20_000  # Of all fibres. A scan of them fits in a row of 1 MiB.
MAX_CHANNELS = 300  # By judgement: it bounds a damage job's time and memory.
MAX_EVENTS = 200  # For each sensor. By judgement: it bounds a description's size.


@contextmanager
def _blaming(part: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ValueError(f"{part}: {error}") from error


class Freshness(Description):
    """How far in time, in seconds, readings may lie from what they are used for."""

    request: float = Field(default=60, ge=0, le=86_400)
    """From the time asked for to the nearest instant that was measured."""
    simultaneous: float | None = Field(default=None, ge=0, le=86_400)
    """From that instant to another sensor's reading. Absent: 60 under a uniform load, else 1."""
    temperature: float = Field(default=3600, ge=0, le=86_400)
    """From that instant to a thermometer's reading."""
    silent: float | None = Field(default=None, gt=0, le=1e8)
    """Without a reading, until an alarm. Absent: three usual pauses, and an hour at least."""


class Retraining(Description):
    every_days: float = Field(ge=1e-4, le=3650)
    """Each task that has a live model is trained again when its last job is this old."""


class Structure(NamedSensors):
    name: str = Field(default="", max_length=200, pattern=r"^[^\x00]*$")
    model: AnyKind | None = None
    load: ExpectedLoad | None = None
    """What to expect when the load is unknown. Absent: anything anywhere."""
    sheltered: bool | None = None
    """No sun or frost reaches it, so a thermal gradient that is not measured is zero, not unknown.
    Absent: only under a uniform load, and while no thermometer on a face reports."""
    damage: Damage | None = None
    sensors: tuple[Sensor, ...] = Field(default=(), max_length=MAX_SENSORS)
    timezone: ZoneInfo | None = None
    """Of times that name no zone, such as `Europe/Berlin`."""
    freshness: Freshness = Freshness()
    sensor_history: dict[
        str, Annotated[tuple[SensorEvent, ...], Field(max_length=MAX_EVENTS, fail_fast=True)]
    ] = Field(default={})
    """By sensor id. A description without it keeps the stored one."""
    virtual_sensors: dict[Name, VirtualSensor] = Field(default={}, max_length=200)
    checks: dict[Name, Check] = Field(default={}, max_length=100)
    limits: dict[Name, Limit] = Field(default={}, max_length=2000)
    """Each of these three is by name, and a description without it keeps the stored one."""
    retraining: Retraining | None = None
    retention_days: float | None = Field(default=None, ge=1, le=40_000)
    """Older readings are deleted, and their hourly rollups kept. Absent: all are kept."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.fibre_points > MAX_FIBRE_POINTS:
            raise ValueError(f"the fibres can have {MAX_FIBRE_POINTS:,} points in all at most")
        if len(self._own) > MAX_SENSORS:
            raise ValueError(f"with the fibres' segments there are over {MAX_SENSORS:,} sensors")
        for sensor in self.sensors:
            self._check_names(sensor)
        for sensor in self._own:
            with _blaming(f"sensor {sensor.id}"):
                if self.model and sensor.measures:
                    self.model.require_sensor(sensor)
                self._check_formula(sensor)
        if isinstance(self.model, Superstructure) and isinstance(self.load, TrafficLoad):
            for lane in self.load.lanes:
                if not 0 <= lane <= self.model.width:
                    raise ValueError(f"load.lanes: y = {lane:g} is outside the width")
        excitation = self.damage and self.damage.excitation
        if self.model and not self.has_fields and excitation and excitation.kind == "traffic":
            raise ValueError("damage.excitation: traffic needs a plate or a deck model")
        if self.damage and self.model:
            for name, zone in self.damage.zones.items():
                with _blaming(f"zone {name}"):
                    self.model.narrowed(zone)
        return self

    @model_validator(mode="after")
    def _watched_things_exist(self) -> Self:
        taken = set(self._names)
        for name, virtual in self.virtual_sensors.items():
            columns = {name.casefold(), f"{name}_std".casefold()}
            if taken & columns or self._of_fibre(name):
                raise ValueError(f"two sensors are called {name!r} (letter case is ignored)")
            taken |= columns
            with _blaming(f"virtual sensor {name}"):
                self.deck.require_quantity(virtual.quantity, virtual.point, virtual.depth)
                if virtual.fatigue:
                    virtual.fatigue.require_stress(virtual.quantity)
        for name, check in self.checks.items():
            with _blaming(f"check {name}"):
                self.deck.checked(check)
        for name, limit in self.limits.items():
            with _blaming(f"limit {name}"):
                self._check_limit(limit)
        return self

    def _check_limit(self, limit: Limit) -> None:
        if (name := limit.sensor) and not (self.sensor_named(name) or self.virtual_named(name)):
            raise ModelError(f"there is no real or virtual sensor {name!r}")
        if (sensor := self.sensor_named(name or "")) and sensor.id in self.fibres:
            raise ModelError(f"{sensor.id} is a fibre: name a point, or {sensor.id}#max or #min")
        if limit.check and limit.check not in self.checks:
            raise ModelError(f"there is no check {limit.check!r}")
        if limit.damage and self.zones and limit.damage not in (ANY, *self.zones):
            raise ModelError(f"there is no damage zone {limit.damage!r}")

    def _check_formula(self, sensor: Sensor) -> None:
        for name in sensor.formula.terms if sensor.formula else ():
            term = self.sensor_named(name)
            if term is None or term.formula or term.id in self.fibres:
                raise ModelError(f"its formula needs {name!r} to be a measured sensor")

    @cached_property
    def _own(self) -> list[Sensor]:
        each = (self.fibres[s.id].summaries if s.fibre else [s] for s in self.sensors)
        return [*chain.from_iterable(each)]

    @cached_property
    def monitored(self) -> list[Sensor]:
        """The sensors, but each fibre as its segments, its extremes and its points with a limit."""
        limited = filter(None, (self._of_fibre(each.sensor or "") for each in self.limits.values()))
        return [*{sensor.id: sensor for sensor in (*self._own, *limited)}.values()]

    def virtual_named(self, name: str) -> str | None:
        """Give a virtual sensor's name as it was declared, whatever the letter case."""
        return next((k for k in self.virtual_sensors if k.casefold() == name.casefold()), None)

    @property
    def has_fields(self) -> bool:
        return isinstance(self.model, Superstructure)

    @property
    def deck(self) -> Superstructure:
        if not isinstance(self.model, Superstructure):
            raise ModelError('fields need a structure whose model.kind is "plate" or "deck"')
        return self.model

    @cached_property
    def channels(self) -> list[Sensor]:
        """The sensors whose recordings show damage: accelerometers, or else displacements."""
        unmodelled = self.model.unmodelled if self.model else ()
        free = [s for s in self.sensors if s.direction not in unmodelled and not s.across_bearing]
        accelerometers, displacements = (
            [sensor for sensor in free if sensor.measures == quantity]
            for quantity in ("acceleration", "deflection")
        )
        return accelerometers or displacements

    @property
    def zones(self) -> list[str]:
        return list(self.damage.zones) if self.damage else []

    @cached_property
    def gauges(self) -> list[Sensor]:
        """The sensors that fields are inferred from."""
        return [sensor for sensor in self._own if sensor.senses_load]

    @cached_property
    def computed(self) -> list[Sensor]:
        return [sensor for sensor in self.sensors if sensor.formula]

    @cached_property
    def derived(self) -> list[Sensor]:
        """The sensors that are not stored: computed ones, and the fibres' segments and extremes."""
        return [sensor for sensor in self._own if sensor.why_not_posted]

    @cached_property
    def _declared_calibrations(self) -> dict[str, list[Calibration]]:
        return {s.id: s.calibrations(self.sensor_history.get(s.id, ())) for s in self.sensors}

    def calibrations_of(self, sensor: Sensor) -> list[Calibration]:
        return self._declared_calibrations[sensor.instrument]

    @cached_property
    def _calibrations(self) -> dict[str, list[Calibration]]:
        return {sensor.id: self.calibrations_of(sensor) for sensor in self.monitored}

    def calibrations(self, time: int | None) -> dict[str, Calibration]:
        """Give the calibrations in force at a time, or now."""
        time = now() if time is None else time
        return {
            name: next(c for c in reversed(each) if c.since is None or c.since <= time)
            for name, each in self._calibrations.items()
        }

    @cached_property
    def thermometers(self) -> list[Sensor]:
        """On a deck the highest and the lowest count as its faces, if they are well apart."""
        own = [sensor for sensor in self.sensors if sensor.measures == "temperature"]
        if not self.has_fields or all(sensor.z is None for sensor in own):
            return own
        levels = [*map(self.deck.level_of, own)]
        highest, lowest = float(np.nanmin(levels)), float(np.nanmax(levels))
        faces = (
            {highest: "top", lowest: "bottom"} if lowest - highest >= self.deck.height / 4 else {}
        )
        return [
            s.model_copy(update={"face": faces.get(z)}) for s, z in zip(own, levels, strict=True)
        ]

    @cached_property
    def reaches(self) -> dict[str, int]:
        """How far from an instant each gauge's and thermometer's reading may be, µs."""
        gauges, thermometers = self.freshness.simultaneous, self.freshness.temperature
        if gauges is None:
            gauges = 60 if isinstance(self.load, UniformLoad) else 1
        reaches = {sensor.id: round(SECOND * gauges) for sensor in self.gauges}
        return reaches | {sensor.id: round(SECOND * thermometers) for sensor in self.thermometers}

    @cached_property
    def limits_in_force(self) -> dict[str, Limit]:
        """With a default for damage, and for each check, wherever none was set."""
        own = self.limits.values()
        defaults = {
            f"utilisation of {name}": Limit(check=name, warning=0.9, critical=1)
            for name in self.checks
            if not any(limit.check == name for limit in own)
        }
        if not any(limit.damage == ANY for limit in own):
            defaults["damage"] = Limit(damage=ANY, warning=0.8, critical=0.95)
        return defaults | self.limits

    def require_trainable(self, task: str) -> None:
        """Raise a `ModelError` if the description lacks what this task needs."""
        if task == "field":
            _ = self.deck
        elif not 0 < len(self.channels) <= MAX_CHANNELS:
            raise ModelError(
                f"damage diagnosis needs 1 to {MAX_CHANNELS} acceleration or deflection sensors "
                f"in directions that the model moves in; there are {len(self.channels)}"
            )

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        def parts(*names: str) -> str:
            return self.model_dump_json(include=set(names), exclude_defaults=True)

        places = [
            (s.id, s.quantity, s.x, s.y, s.direction, s.face, *s.mounting.values())
            for s in self.channels + self.thermometers
        ]
        described = {
            "field": parts("model", "load"),
            "damage": parts("model", "load", "damage") + json.dumps(places),
        }
        return {task: hashlib.sha256(text.encode()).hexdigest() for task, text in described.items()}

    @cached_property
    def sensors_stamp(self) -> str:
        """It changes whenever stored readings would mean something else."""
        return digest(self.model_dump_json(include={"sensors", "sensor_history", "freshness"}))

    def fingerprint(self, task: str) -> str:
        """It changes whenever a model trained for this task would no longer fit the structure."""
        return self._fingerprints[task]
