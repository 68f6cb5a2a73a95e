"""Sensors, and how their readings become SI quantities."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, Self, cast

from pydantic import AwareDatetime, Field, model_validator

from models.arrays import Array
from models.description.base import Description, Level, Name, one_point
from models.description.fibres import Fibre
from models.description.quantities import Quantity
from models.description.units import FREEZING, UNITS, symbol
from models.times import to_micros

# In SI, for sensors that declare none. By judgement: less trusts noise, and more wastes readings.
TYPICAL_NOISE = {"deflection": 2e-5, "strain": 1e-6, "tilt": 1e-5, "temperature": 0.3}
_FIELDS: dict[tuple[str, str], Quantity] = {
    ("strain", "x"): "strain_x",
    ("strain", "y"): "strain_y",
    ("tilt", "x"): "tilt_x",
    ("tilt", "y"): "tilt_y",
}
_NOT_OF_FIBRES = "x", "z", "depth", "face", "direction", "formula"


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


class Formula(Description):
    """`constant + Σ factor · scale · (reading − zero)`, with each term in its sensor's own unit."""

    terms: dict[Name, float] = Field(min_length=1, max_length=100)
    """The factor of each sensor."""
    constant: float = 0
    within: float | None = Field(default=None, ge=0, le=86_400)
    """Seconds from a reading of the first term to the others'. Absent: 0, but for thermometers."""


class Sensor(Description):
    id: Name
    quantity: Name
    """Models use `deflection`, `strain`, `tilt`, `temperature` and `acceleration`."""
    x: float | None = None
    y: float | None = None
    """Both are needed for those quantities."""
    unit: str = Field(max_length=100, pattern=r"^[^\x00-\x1f]*$")
    direction: Literal["x", "y", "z"] | None = None
    """Strain and tilt default to `x`, and a plate's deflection to `z`."""
    noise: float | None = Field(default=None, ge=0)
    """Standard deviation, in `unit`."""
    channel: Name | None = None
    """Its name in logger files."""
    formerly: tuple[Name, ...] = Field(default=(), max_length=20)
    """Earlier ids, whose readings are its own. A description without it keeps the stored ones."""
    formula: Formula | None = None
    """It is computed from other sensors, and no model uses it."""
    face: Literal["top", "bottom"] | None = None
    scale: float = 1
    """The quantity is `scale · (reading − zero)`."""
    zero: float = 0
    depth: float | None = None
    """A strain gauge's distance below the neutral plane, m. Absent: the soffit."""
    compensated: bool = False
    """The gauge does not show free thermal strain."""
    z: Level | None = None
    """On a deck, in place of `depth` or `face`. Absent: the underside."""
    angle: float = Field(default=0, ge=-180, le=180)
    """Of a strain gauge on a deck, degrees from `x`: towards +`y`, or on a web downwards."""
    gauge_length: float | None = Field(default=None, gt=0, le=100)
    """A strain gauge on a deck reads the mean over this length about its place, m."""
    across_bearing: bool = False
    """A deflection sensor reads the movement in its `direction` of the bearing at its place."""
    fibre: Fibre | None = None
    """It is a fibre-optic line on a deck, which reads the strain at many points."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        known = UNITS.get(self.quantity)
        if known is None:
            for meant in get_close_matches(self.quantity.casefold(), UNITS, 1, cutoff=0.8):
                raise ValueError(
                    f"sensor {self.id}: no model would use a {self.quantity!r}; "
                    f"write {meant!r}, or a name less like it"
                )
        elif symbol(self.unit) not in known:
            raise ValueError(
                f"sensor {self.id}: {self.unit!r} is not a unit of {self.quantity}; "
                f"use one of {', '.join(known)}"
            )
        if (self.x is None) != (self.y is None) or (self.x is None and self.measures):
            raise ValueError(f"sensor {self.id}: its place needs both x and y")
        if self.formula and (self.scale, self.zero, self.channel) != (1, 0, None):
            raise ValueError(f"sensor {self.id}: with a formula it has no scale, zero or channel")
        if self.scale == 0:
            raise ValueError(f"sensor {self.id}: scale cannot be 0")
        if self.quantity in ("strain", "tilt") and self.direction == "z":
            raise ValueError(f"sensor {self.id}: the direction of a {self.quantity} is x or y")
        if (self.angle or self.gauge_length) and (self.quantity != "strain" or self.fibre):
            raise ValueError(
                f"sensor {self.id}: only a strain gauge has an angle or a gauge_length"
            )
        if self.angle and self.direction == "y":
            raise ValueError(f"sensor {self.id}: its angle is from x, so give no direction")
        if self.across_bearing and self.quantity != "deflection":
            raise ValueError(f"sensor {self.id}: only a deflection is measured across a bearing")
        if self.fibre and self.quantity != "strain":
            raise ValueError(f"sensor {self.id}: a fibre measures strain")
        for name in (k for k in _NOT_OF_FIBRES if self.fibre and vars(self)[k] is not None):
            raise ValueError(f"sensor {self.id}: a fibre has runs, and no {name}")
        return self

    @property
    def mounting(self) -> dict[str, object]:
        """The fields that only a deck can use, if they are set."""
        others = {k: v for k in ("angle", "gauge_length", "across_bearing") if (v := vars(self)[k])}
        return others if self.z is None else {"z": self.z} | others

    @property
    def instrument(self) -> str:
        """The id under which it is declared."""
        return self.id

    @property
    def why_not_posted(self) -> str | None:
        """The reason why readings cannot be posted under its name, if there is one."""
        if self.fibre:
            return (
                f"a fibre's reading is a list of {self.fibre.points} values, "
                f"or a value for each point from {self.id}#1 on"
            )
        return "this sensor is computed from its formula" if self.formula else None

    @property
    def names(self) -> list[str]:
        return [self.id, *filter(None, [self.channel]), *self.formerly]

    @property
    def measures(self) -> str | None:
        """Its quantity, if models can use it. The others are plain sensors."""
        is_plain = self.quantity not in UNITS or self.formula or self.fibre
        return None if is_plain else self.quantity

    @property
    def unit_size(self) -> float:
        """The size of its unit in SI, or 1 for a quantity that no model knows."""
        return UNITS[self.quantity][symbol(self.unit)] if self.quantity in UNITS else 1

    @property
    def gain(self) -> float:
        """The SI value of each unit of the reading."""
        return self.scale * self.unit_size

    @property
    def offset(self) -> float:
        """The reading at which the SI quantity is zero."""
        return self.zero + FREEZING.get(symbol(self.unit), 0) / self.scale

    def calibrations(self, events: tuple[SensorEvent, ...]) -> list[Calibration]:
        """List its calibrations: as declared, and after each event."""
        sensor, calibrations = self, [Calibration(None, self.gain, self.offset)]
        for event in sorted(events, key=lambda event: event.time):
            zero = sensor.zero if event.event == "recalibrated" else 0
            zero = zero if event.zero is None else event.zero
            changes = {"zero": zero, "scale": event.scale or sensor.scale}
            sensor = sensor.model_copy(update=changes)
            calibrations.append(Calibration(to_micros(event.time), sensor.gain, sensor.offset))
        return calibrations

    @property
    def si_noise(self) -> float:
        """Its noise in SI, which is never quite zero: no sensor is exact."""
        typical = TYPICAL_NOISE.get(self.quantity, 0)
        return typical if self.noise is None else max(self.noise * abs(self.gain), typical / 1000)

    @property
    def reads(self) -> Quantity:
        """The field that a deflection, strain or tilt sensor measures."""
        if self.across_bearing:
            return cast(Quantity, f"bearing_movement_{self.direction or 'z'}")
        return _FIELDS.get((self.quantity, self.direction or "x"), "deflection")

    @property
    def point(self) -> Array:
        return one_point(self.x, self.y, self.z)

    @property
    def senses_load(self) -> bool:
        """Whether a deck's fields can be inferred from it. Sway is used only at a bearing."""
        is_vertical = self.measures == "deflection" and self.direction in (None, "z")
        at_bearing = self.measures == "deflection" and self.across_bearing
        return is_vertical or at_bearing or self.measures in ("strain", "tilt")
