"""What became of every value that was sent."""

from dataclasses import dataclass, field

import numpy as np

from app.features.ingest.clock import Faults
from app.features.ingest.schemas import Rejection
from models.arrays import Array

# By judgement: enough to show what is wrong, in a receipt of bounded size.
MAX_LISTED = 1000
MAX_WARNINGS = 100


@dataclass
class Tally:
    stored: int = 0
    duplicates: int = 0
    gaps: int = 0
    rejected: int = 0
    texts: int = 0
    """So many of the rejected are text or booleans."""
    warnings: list[str] = field(default_factory=list)
    skipped: str = ""
    """Why the first file or sheet with no table was skipped."""
    names: dict[str, bool] = field(default_factory=dict)
    """Whether each has had a value, and not only gaps."""
    used: set[str] = field(default_factory=set)
    """The options that had a bearing on something."""
    part: str = ""
    """The file or sheet that is being read, where there are several, and a colon."""
    _rejections: list[tuple[int, Rejection]] = field(default_factory=list)
    _parts: dict[str, int] = field(default_factory=dict)

    def reject(self, row: int, sensor: str | None, reason: str, values: int = 1) -> None:
        self.rejected += values
        if len(self._rejections) < MAX_LISTED * (1 if row else 2):  # Whole files come before rows.
            name = (sensor if sensor.isprintable() else ascii(sensor))[:200] if sensor else None
            part = self._parts.setdefault(self.part, len(self._parts))
            rejection = Rejection(row=row, sensor=name, reason=self._text(reason))
            self._rejections.append((part, rejection))

    def reject_rows(self, rows: Array, counts: Array, faults: Faults) -> Array:
        """Reject those at fault among rows of `counts` values, and tell which values are kept."""
        is_kept = np.ones(len(rows), bool)
        for index, reason in faults.items():
            self.reject(int(rows[index]), None, reason, int(counts[index]))
            is_kept[index] = False
        return is_kept.repeat(counts)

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
        listed = sorted(self._rejections, key=lambda each: each[1].row > 0)[:MAX_LISTED]
        listed.sort(key=lambda each: (each[0], each[1].row))
        return [rejection for _, rejection in listed]
