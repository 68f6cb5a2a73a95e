"""Which sensor a name or a label means."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

from models.description import units
from models.description.base import Description
from models.description.labels import COMPUTED, Label, split_unit
from models.description.segments import FibreSensors, sensors_of
from models.description.sensors import Sensor


def _folded(name: str) -> str:
    """Ignore its letter case, and whether its accents are characters of their own."""
    return normalize("NFC", name).casefold()


def _names_a_source(sensor: Sensor, name: str) -> bool:
    """Tell whether its channel is a full form of this name. `Raw/D1` is then not `Filtered/D1`."""
    channel, name = (sensor.channel or "").casefold(), name.casefold()
    return channel.endswith(name) and channel.removesuffix(name)[-1:] in list("/:. ")


class Match(NamedTuple):
    sensor: Sensor
    label: Label
    """The sensor's id, and the unit that was stated."""
    conversion: tuple[float, float] | None
    """The factor and shift from that unit to the sensor's, if it fits."""
    is_in_full: bool
    """The label's source is part of the sensor's name."""


class NamedSensors(Description):
    if TYPE_CHECKING:  # `Structure` declares it, in the order in which descriptions are shown.
        sensors: tuple[Sensor, ...]

    def _check_names(self, sensor: Sensor) -> None:
        for name in sensor.names:
            other = self._of_fibre(name) or self._names[_folded(name)]
            if other is sensor:
                continue
            for each in (sensor, other):
                if name.casefold() in map(str.casefold, each.formerly):
                    raise ValueError(
                        f"sensor {each.id} was called {name!r}, and its readings are stored under "
                        f'that name. Give the other sensor a new name, or give {each.id} "formerly"'
                        f": [] to hand those readings over"
                    )
            raise ValueError(f"two sensors are called {name!r} (letter case is ignored)")

    @cached_property
    def _names(self) -> dict[str, Sensor]:
        return {_folded(name): sensor for sensor in self.sensors for name in sensor.names}

    @cached_property
    def fibre_points(self) -> int:
        return sum(sensor.fibre.points for sensor in self.sensors if sensor.fibre)

    @cached_property
    def fibres(self) -> dict[str, FibreSensors]:
        return {sensor.id: sensors_of(sensor) for sensor in self.sensors if sensor.fibre}

    def _of_fibre(self, name: str) -> Sensor | None:
        whole, _, suffix = name.rpartition("#")
        sensor = self._names.get(_folded(whole)) if whole else None
        fibre = self.fibres.get(sensor.id) if sensor else None
        return fibre.by_suffix.get(suffix.casefold()) if fibre else None

    def sensor_named(self, name: str) -> Sensor | None:
        """Find a sensor by id, channel or former id, whatever the letter case."""
        return self._names.get(_folded(name)) or self._of_fibre(name)

    def _match(self, label: Label) -> Match | None:
        for name in dict.fromkeys([label.full, label.name]):
            spellings = [(f"{name} [{label.unit}]", ""), (name, label.unit)]
            bare, bracketed = split_unit(name)
            if bracketed is not None and (units.is_raw(label.unit) or bracketed == label.unit):
                spellings.append((bare, bracketed))
            for own, unit in spellings:
                sensor = self.sensor_named(own)
                if sensor and (name == label.full or not _names_a_source(sensor, own)):
                    conversion = units.conversion(unit, sensor.unit)
                    return Match(sensor, Label(sensor.id, unit), conversion, name == label.full)
        return None

    @cached_property
    def _remembered_match(self) -> Callable[[Label], Match | None]:
        return lru_cache(1024 + self.fibre_points)(self._match)

    def match(self, label: Label) -> Match | None:
        """Give the sensor that a label names, whether or not the unit that it states fits."""
        return self._remembered_match(label) if len(label.name + label.unit) < 300 else None

    def own(self, label: Label) -> Label:
        """Give the label to store: the sensor's id and the stated unit, if it fits a sensor."""
        match = self.match(label)
        return match.label if match and match.conversion else label

    def _resolve(self, stored: str) -> tuple[str, float, float]:
        match = self._match(label := Label.parse(stored))
        if match is None:  # Its short name may be that of a sensor with another source.
            is_taken = label.source and self._match(Label(label.name, label.unit))
            return (label._replace(is_shown_in_full=True) if is_taken else label).shown, 1, 0
        if match.conversion is None:
            return label.shown, 1, 0
        if match.sensor.why_not_posted and label.source != COMPUTED:
            return f"{match.sensor.id} [as posted]", 1, 0
        return match.sensor.id, *match.conversion

    @cached_property
    def resolve(self) -> Callable[[str], tuple[str, float, float]]:
        """A function from a stored label to the sensor's id, and the factor and shift to its unit.

        One that matches no sensor, or has a unit that does not fit, keeps its own name and unit.
        """
        return lru_cache(2048 + 2 * self.fibre_points)(self._resolve)

    def id_of(self, name: str) -> str:
        return self.resolve(name)[0]
