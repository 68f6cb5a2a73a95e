"""What became of every value that was sent."""

from dataclasses import dataclass, field

from pydantic import BaseModel

MAX_LISTED = 1000
MAX_WARNINGS = 100


class Rejection(BaseModel):
    row: int
    """From 1: the place in a JSON list, the line of a file or a signal's sample. 0: all of them."""
    sensor: str | None
    """Absent when the whole row is at fault."""
    reason: str
    """In an archive or a workbook, it begins with the name of the file or sheet."""

    def __str__(self) -> str:
        place = [f"row {self.row}"] * bool(self.row) + [f"sensor {self.sensor}"] * bool(self.sensor)
        return f"{', '.join(place)}: {self.reason}" if place else self.reason


class Receipt(BaseModel):
    """`stored + duplicates + gaps + rejected_values` is the number of values that were sent."""

    stored: int
    duplicates: int
    gaps: int
    """Empty cells, nulls, and what loggers write where they have no value."""
    rejected: list[Rejection]
    """The first 1,000."""
    rejected_values: int
    undeclared: list[str]
    """Names that match no sensor. Their values are stored, and count once one is declared."""
    recordings: list[str]
    """The ids of those that were cut from accelerations."""
    warnings: list[str]


def some(names: list[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


@dataclass
class Tally:
    stored: int = 0
    duplicates: int = 0
    gaps: int = 0
    rejected: int = 0
    texts: int = 0
    """Of the rejected: text and booleans."""
    rejections: list[Rejection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: str = ""
    """Why the first file or sheet with no table was skipped."""
    names: dict[str, bool] = field(default_factory=dict)
    """Whether each has had a value, and not only gaps."""
    used: set[str] = field(default_factory=set)
    """The options that had a bearing on something."""
    part: str = ""
    """The file or sheet that is being read, where there are several, and a colon."""
    _order: list[tuple[int, int]] = field(default_factory=list)
    _parts: dict[str, int] = field(default_factory=dict)

    def reject(self, row: int, sensor: str | None, reason: str, values: int = 1) -> None:
        self.rejected += values
        if len(self.rejections) < MAX_LISTED * (1 if row else 2):  # Whole files come before rows.
            name = (sensor if sensor.isprintable() else ascii(sensor))[:200] if sensor else None
            self.rejections.append(Rejection(row=row, sensor=name, reason=self._text(reason)))
            self._order.append((self._parts.setdefault(self.part, len(self._parts)), row))

    def warn(self, warning: str) -> None:
        if len(self.warnings) < MAX_WARNINGS and (text := self._text(warning)) not in self.warnings:
            self.warnings.append(text)

    def fail(self, reason: str) -> None:
        """A file or sheet, or its rest, could not be read, and so its values not even counted."""
        self.reject(0, None, reason, 0)
        self.warn(reason)

    def skip(self, reason: str, values: int) -> None:
        """A file or sheet holds no table. If it holds no number either, that is no fault."""
        self.skipped = self.skipped or self._text(reason)
        self.warn(f"it was skipped: {reason}")
        if values:
            self.reject(0, None, reason, values)

    def heard(self, name: str, has_values: bool) -> None:
        if has_values or (name not in self.names and len(self.names) < MAX_LISTED):
            self.names[name.encode(errors="replace").decode()] = has_values

    def _text(self, text: str) -> str:
        return (self.part + text)[:1000].encode(errors="replace").decode()

    def in_order(self) -> list[Rejection]:
        listed = sorted(range(len(self._order)), key=lambda k: self._order[k][1] > 0)[:MAX_LISTED]
        return [self.rejections[k] for k in sorted(listed, key=self._order.__getitem__)]
