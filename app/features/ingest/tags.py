"""Series that are told apart by tags: line protocol's, a long table's columns, or JSON's keys."""

import re
from collections.abc import Mapping
from functools import lru_cache

from app.features.ingest.upload import sourced
from models.description.labels import Label, split_unit
from models.structure import Structure

Tags = tuple[tuple[str, str], ...]

VALUE = re.compile(r"_?(value|val|reading|(mess)?wert|valeur|valor)", re.I)
UNIT = re.compile(
    r"(eng[ _.]*)?units?|uom|unit[ _]of[ _]measure(ment)?|einheit(en)?|unité|unidad", re.I
)
NAMING = [
    re.compile(r"(sensor|channel|gau?ge|entity)[ _-]?(id|name)?|kanal|messstelle|capteur", re.I),
    re.compile(r"_?field|name|tag([ _]?name)?|variable|signal|point|parameter|metric|key", re.I),
    re.compile("id", re.I),
]
"""Tags that may hold the sensor's name, the likeliest first."""
DEVICE = re.compile(r"(node|device|logger|station)[ _-]?(id|name)?|dev_?eui", re.I)
KIND = re.compile(
    r"_?(measurement|field)|quantity|parameter|variable|metric|type|kind|messgröße", re.I
)
"""Beside the sensor's name, these say what is measured."""
REMARK = re.compile(r"gateway|quality|status|state|seq|run|test|session|fw|firmware|version", re.I)
"""Tags that say something of a reading, and nothing of whose it is."""
_QUANTITIES = ("temp", "strain", "accel", "tilt", "defl", "batt", "volt", "humid", "rssi")


def _quantity(word: str) -> str | None:
    stem = next((each for each in _QUANTITIES if word.casefold().startswith(each)), None)
    return "batt" if stem == "volt" else stem


def _naming_tag(tags: Mapping[str, str], structure: Structure) -> str | None:
    keys = [key for pattern in NAMING for key in tags if pattern.fullmatch(key)]
    declared = (key for key in keys if structure.sensor_named(structure.id_of(tags[key])))
    return next(declared, keys[0] if keys else None)


@lru_cache(16)
def _identity(tags: Tags) -> tuple[Tags, str, str]:
    """Give the tags that say whose a value is, those as its source, and its unit."""
    own = {key: value for key, value in tags if not REMARK.fullmatch(key)}
    unit = next((own.pop(key) for key in list(own) if UNIT.fullmatch(key)), "")
    device = tuple(sorted(own.items()))
    source = ",".join(f"{key}={value}" if key else value for key, value in device)
    return device, source and f"{source} ", unit


def label_of(field: str, tags: Tags, structure: Structure) -> Label:
    """The field's name is the sensor's, unless it only says `value` or what is measured.

    Line protocol's measurement is the tag with no key.
    """
    device, source, unit = _identity(tags)
    if structure.sensor_named(field):
        return sourced(field, unit, source, device)
    (bare, bracketed), own = split_unit(field), dict(device)
    key = _naming_tag(own, structure)
    tagged = structure.sensor_named(own[key]) if key else None
    is_generic = VALUE.fullmatch(bare) or (tagged and tagged.quantity == bare.casefold())
    if structure.sensor_named(bare) or not is_generic:
        return sourced(field, unit, source, device)
    name, unit = own.pop(key or "", field), unit or bracketed or ""
    # With the sensor named in a tag, the measurement says what is measured and not who sends it.
    kinds = [value for each, value in own.items() if not each or KIND.fullmatch(each)]
    device, source, _ = _identity(tuple(own.items()))
    label = sourced(
        name, unit, source, (*device, ("measures", " ".join(kinds))) if kinds else device
    )
    # `temperature,sensor=E1 value=20` is a strain gauge's temperature, and not its strain.
    measured = {*map(_quantity, kinds)} - {None}
    is_other = tagged and measured and _quantity(tagged.quantity) not in {None, *measured}
    return Label(label.full, unit) if is_other else label
