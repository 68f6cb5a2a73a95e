from pydantic import BaseModel

from models.times import Time


class Reading(BaseModel):
    time: Time
    values: dict[str, float]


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
