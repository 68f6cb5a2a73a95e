"""A recording as it is posted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from fastapi.exceptions import RequestValidationError
from pydantic import FailFast, Field, ValidationError

from app.problems import Invalid
from app.storage.readings.marks import blank_marks, is_mark
from app.storage.recordings import samples
from models.arrays import Array, Tensor
from models.damage.diagnosis import CHANGED
from models.damage.recording import HEALTHY, UNKNOWN, Recording
from models.description.base import Description, Name
from models.description.labels import Label
from models.structure import Structure
from models.times import Time, to_micros

Sample = Annotated[float, Field(allow_inf_nan=True)] | None


class Body(Description):
    start: Time | None = None
    """Needed to store it."""
    sample_rate: float = Field(ge=0.01, le=1e6)
    """Hz."""
    channels: dict[Name, Annotated[list[Sample], FailFast()]] = Field(min_length=1, max_length=2000)
    """Samples by sensor, in each sensor's unit. `null` is a gap."""
    temperatures: dict[Name, Sample] = Field(default={}, max_length=2000)
    label: Name | None = None
    """`healthy` or a class of damage, if that is known for certain."""


OPENAPI: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": Body.model_json_schema()}},
    }
}
"""The routes parse the body themselves, which is several times quicker for long lists."""


def checked_label(structure: Structure, label: str | None) -> str | None:
    if label is None:
        return None
    known = {name.casefold(): name for name in (HEALTHY, *structure.zones)}
    if label.casefold() in known:
        return known[label.casefold()]
    if structure.zones:
        raise Invalid(f"label: {label!r} is not one of {', '.join(known.values())}")
    if label.casefold() in (UNKNOWN, CHANGED):
        raise Invalid(f"label: {label!r} is not a class of damage; leave the label out")
    return label


def _labelled(structure: Structure, readings: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {structure.own(Label(name)).stored: value for name, value in readings.items()}


def resolved(structure: Structure, readings: Mapping[str, Tensor]) -> dict[str, Tensor]:
    found = ((structure.resolve(name), value) for name, value in readings.items())
    return {
        name: value if (factor, shift) == (1, 0) else value * factor + shift
        for (name, factor, shift), value in found
    }


@dataclass(frozen=True)
class Posted:
    """Its channels and temperatures are by stored label, until it is `resolved`."""

    start: int | None
    sample_rate: float
    channels: dict[str, Array]
    temperatures: dict[str, float]
    label: str | None

    @classmethod
    def parse(cls, content: bytes, structure: Structure) -> Self:
        outline, arrays = samples.cut_out(content)
        try:
            body = Body.model_validate_json(outline)
        except ValidationError as error:
            errors = error.errors(include_input=False)
            raise RequestValidationError(
                [e | {"loc": ("body", *e["loc"])} for e in errors]
            ) from None
        channels = {
            name: arrays.get(name, np.array(given, float)) for name, given in body.channels.items()
        }
        (first, signal), *others = channels.items()
        if not len(signal):
            raise Invalid(f"channels: {first!r} has no samples")
        for name, other in others:
            if len(other) != len(signal):
                raise Invalid(
                    f"channels: {name!r} has {len(other)} samples but {first!r} has {len(signal)}"
                )
        if len(set(map(structure.id_of, channels))) < len(channels):
            raise Invalid("channels: a sensor is given twice, under different names")
        for signal in channels.values():
            blank_marks(signal)
        given = {k: v for k, v in body.temperatures.items() if v is not None and np.isfinite(v)}
        temperatures = {k: v for k, v in given.items() if not is_mark(np.array(v))}
        for name in temperatures:
            if (sensor := structure.sensor_named(name)) and sensor.quantity != "temperature":
                raise Invalid(f"temperatures: sensor {name!r} measures {sensor.quantity}")
        start = to_micros(body.start) if body.start else None
        channels, temperatures = _labelled(structure, channels), _labelled(structure, temperatures)
        return cls(
            start, body.sample_rate, channels, temperatures, checked_label(structure, body.label)
        )

    def resolved(self, structure: Structure) -> Self:
        """Give it by sensor id and in each sensor's unit, as far as the sensors are declared."""
        channels = resolved(structure, self.channels)
        temperatures = resolved(structure, self.temperatures)
        return replace(self, channels=channels, temperatures=temperatures)

    def undeclared(self, structure: Structure) -> list[str]:
        names = map(structure.id_of, [*self.channels, *self.temperatures])
        return [name for name in names if not structure.sensor_named(name)]

    def recording(self, structure: Structure, recording_id: str = "") -> Recording:
        own = self.resolved(structure)
        measured = self.start, self.sample_rate, own.channels, own.temperatures
        return replace(Recording.measured(structure, *measured), label=self.label, id=recording_id)
