"""What a sender calls a series of values.

Values are stored under their label and in its unit, and are matched to a sensor and converted
when they are read. So a description that is completed or corrected holds for the past as well.
"""

import re
from typing import NamedTuple, Self

from models.description import units

_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_FULL, _SHORT, _UNIT = "\x1f", "\x1e", "\x1d"
"""They separate the parts of a stored label. No name can hold one."""
COMPUTED = "formula "
"""The source of what is kept of a computed sensor once its terms' readings are retired."""
_STORED = re.compile(f"(?:(.*)([{_FULL}{_SHORT}]))?(.*?)(?:{_UNIT}(.*))?", re.DOTALL)


def split_unit(heading: str) -> tuple[str, str | None]:
    """Split a heading such as `D1 [mm]` into its name and its unit."""
    match = _BRACKETED.fullmatch(heading) if len(heading) < 300 else None
    return (match[1], match[2]) if match else (heading, None)


class Label(NamedTuple):
    name: str
    unit: str = ""
    source: str = ""
    """What stands before the name in its full form, such as `Raw/` or `urn:dev:ow:10e2:`."""
    device: tuple[tuple[str, str], ...] = ()
    """Tags that tell its source from other devices. They are not stored."""
    is_shown_in_full: bool = False

    @property
    def full(self) -> str:
        return self.source + self.name

    @property
    def shown(self) -> str:
        """The name that it goes by while it matches no sensor."""
        name = self.full if self.is_shown_in_full else self.name
        return name if units.is_raw(self.unit) else f"{name} [{self.unit}]"

    @property
    def stored(self) -> str:
        source = self.source and self.source + (_FULL if self.is_shown_in_full else _SHORT)
        return source + self.name + (self.unit and _UNIT + self.unit)

    @classmethod
    def parse(cls, stored: str) -> Self:
        match = _STORED.fullmatch(stored)
        assert match is not None
        source, mark, name, unit = match.groups("")
        return cls(name, unit, source, (), mark == _FULL)
