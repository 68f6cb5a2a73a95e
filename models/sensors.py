"""Sensors, and how their readings become SI quantities."""

import math
import re
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from models.arrays import Tensor
from models.schema import Description, Name

_LENGTHS = {"m": 1, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": 0.0254}
UNITS: dict[str, dict[str, float]] = {
    "deflection": _LENGTHS,
    "strain": {"m/m": 1, "strain": 1, "mm/m": 1e-3, "um/m": 1e-6, "microstrain": 1e-6, "ue": 1e-6},
    "tilt": {
        "rad": 1,
        "mrad": 1e-3,
        "urad": 1e-6,
        "mm/m": 1e-3,
        "deg": math.pi / 180,
        "arcsec": math.pi / 648_000,
    },
    "temperature": {"degC": 1, "K": 1, "degF": 5 / 9},
    "acceleration": {f"{unit}/s^2": size for unit, size in _LENGTHS.items()}
    | {"g": 9.80665, "mg": 9.80665e-3},
}
"""The SI size of each unit. Temperatures are held in °C."""
_FREEZING = {"K": 273.15, "degF": 32}
_SIGNS = str.maketrans({"μ": "u", "ε": "e", "²": "2", "°": "deg", "º": "deg", "^": None, " ": None})
_SPELLINGS = {
    unit.casefold().translate(_SIGNS): unit for units in UNITS.values() for unit in units
} | {
    **dict.fromkeys(["c", "oc", "cel", "celsius"], "degC"),
    **dict.fromkeys(["f", "fahrenheit"], "degF"),
    **dict.fromkeys(["ustrain", "ppm"], "microstrain"),
    "/": "m/m",
}
_RAW = {"", "-", "none", "unitless", "v", "mv", "volts", "mv/v", "ma", "hz", "counts"}
"""A logger's own units say nothing of the quantity: the sensor's `scale` converts them."""
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")


def _plain(unit: str) -> str:
    return unit.casefold().translate(_SIGNS)


def is_unit(text: str) -> bool:
    return _plain(text) in _SPELLINGS


def split_unit(heading: str) -> tuple[str, str | None]:
    """A heading such as `D1 [mm]` as its name and its unit."""
    match = _BRACKETED.fullmatch(heading[:300])
    return (match[1], match[2]) if match else (heading, None)


def with_unit(name: str, unit: str | None) -> str:
    return name if unit is None or _plain(unit) in _RAW else f"{name} [{unit}]"


TYPICAL_NOISE = {"deflection": 2e-5, "strain": 1e-6, "tilt": 1e-5, "temperature": 0.3}
"""In SI, for sensors that declare none."""


class SensorEvent(Description):
    """From its time on, a sensor's readings mean something else. Those before it do not change."""

    time: AwareDatetime
    event: Literal["replaced", "rezeroed", "recalibrated"]
    zero: float | None = None
    """Absent: 0 after a replacement or a re-zeroing, and otherwise as it was."""
    scale: float | None = None
    """Absent: as it was."""
    note: str = Field(default="", max_length=1000, pattern=r"^[^\x00]*$")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.scale == 0 or (self.event == "recalibrated" and self.scale is None):
            raise ValueError("a recalibration needs a scale, and a scale cannot be 0")
        return self


@dataclass(frozen=True)
class Calibration:
    since: int | None
    """Microseconds since 1970; absent for a sensor's first."""
    gain: float
    offset: float

    def to_si(self, reading: Tensor) -> Tensor:
        return self.gain * (reading - self.offset)


class Sensor(Description):
    id: Name
    quantity: Literal["deflection", "strain", "tilt", "temperature", "acceleration"]
    x: float
    y: float
    unit: str
    direction: Literal["x", "y", "z"] | None = None
    """Strain and tilt default to `x`."""
    noise: float | None = Field(default=None, ge=0)
    """Standard deviation, in `unit`."""
    channel: Name | None = None
    """Its name in logger files."""
    face: Literal["top", "bottom"] | None = None
    scale: float = 1
    """The quantity is `scale · (reading − zero)`."""
    zero: float = 0
    depth: float | None = None
    """A strain gauge's distance below the neutral plane, m. Absent: the soffit."""
    compensated: bool = False
    """The gauge does not show free thermal strain."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        known = UNITS[self.quantity]
        if self._unit not in known:
            raise ValueError(
                f"sensor {self.id}: {self.unit!r} is not a unit of {self.quantity}; "
                f"use one of {', '.join(known)}"
            )
        if self.scale == 0:
            raise ValueError(f"sensor {self.id}: scale cannot be 0")
        if self.quantity in ("strain", "tilt") and self.direction == "z":
            raise ValueError(f"sensor {self.id}: the direction of a {self.quantity} is x or y")
        return self

    @property
    def _unit(self) -> str:
        return _SPELLINGS.get(_plain(self.unit), self.unit)

    @property
    def gain(self) -> float:
        """SI for each unit of the reading."""
        return self.scale * UNITS[self.quantity][self._unit]

    @property
    def offset(self) -> float:
        """The reading at which the SI quantity is zero."""
        return self.zero + _FREEZING.get(self._unit, 0) / self.scale

    def calibrations(self, events: tuple[SensorEvent, ...]) -> list[Calibration]:
        """As declared, and after each event."""
        sensor, calibrations = self, [Calibration(None, self.gain, self.offset)]
        for event in sorted(events, key=lambda event: event.time):
            zero = sensor.zero if event.event == "recalibrated" else 0
            changes = {
                "zero": zero if event.zero is None else event.zero,
                "scale": event.scale or sensor.scale,
            }
            sensor = sensor.model_copy(update=changes)
            since = round(event.time.timestamp() * 1e6)
            calibrations.append(Calibration(since, sensor.gain, sensor.offset))
        return calibrations

    def conversion(self, unit: str) -> tuple[float, float] | None:
        """The factor and shift from another unit to this sensor's, if there are any."""
        known, other = UNITS[self.quantity], _SPELLINGS.get(_plain(unit), "")
        if other not in known:
            return (1, 0) if _plain(unit) in _RAW else None
        factor = known[other] / known[self._unit]
        return factor, _FREEZING.get(self._unit, 0) - _FREEZING.get(other, 0) * factor

    @property
    def si_noise(self) -> float:
        """Never quite zero: no sensor is exact."""
        typical = TYPICAL_NOISE.get(self.quantity, 0)
        return typical if self.noise is None else max(self.noise * abs(self.gain), typical / 1000)

    @property
    def senses_load(self) -> bool:
        return self.quantity in ("deflection", "strain", "tilt")
