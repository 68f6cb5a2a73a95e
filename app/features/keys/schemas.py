"""Keys and the audit log, as clients send and get them."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from app.access.keys import Role
from app.web import ID_PATTERN
from models.description.base import Description, Name
from models.times import Moment


class KeyRequest(Description):
    name: Name
    role: Role
    structures: list[Annotated[str, Field(pattern=ID_PATTERN)]] | None = Field(
        default=None, min_length=1, max_length=10_000
    )
    """Absent: all of them, which a gateway cannot have."""

    @model_validator(mode="after")
    def _gateways_are_limited(self) -> Self:
        if self.role == "gateway" and self.structures is None:
            raise ValueError("a gateway key needs its structures")
        return self


class Listed(BaseModel):
    id: str
    name: str
    role: Role
    structures: list[str] | None
    created: Moment
    revoked: Moment | None


class Created(Listed):
    key: str
    """Shown only this once."""


class Action(BaseModel):
    id: int
    time: Moment
    key: str
    key_name: str
    method: str
    path: str
    status: int
