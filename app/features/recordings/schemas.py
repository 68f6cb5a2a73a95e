from pydantic import BaseModel

from app.storage.diagnoses import Answer
from models.description.base import Description, Name
from models.times import Moment


class Receipt(BaseModel):
    id: str
    duplicate: bool
    undeclared: list[str]
    """Names that match no sensor. They are stored, and count once one is declared."""
    diagnosis: Answer | None
    """Absent until a damage model is live, and for a gateway, which may only write."""


class Summary(BaseModel):
    id: str
    start: Moment
    sample_rate: float
    samples: int
    channels: list[str]
    temperatures: dict[str, float]
    label: str | None


class Page(BaseModel):
    recordings: list[Summary]
    next: str | None


class Label(Description):
    label: Name | None
