"""Model versions as clients get them, and requests to change the live one."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from app.problems import Conflict
from app.web import MAX_NUMBER
from models.description.base import Description
from models.times import Moment


class Promotion(BaseModel):
    time: Moment
    by_admin: bool
    undone: Moment | None
    """When it was rolled back."""


class Version(BaseModel):
    number: int
    task: str
    job: str
    created: Moment
    live: bool
    outdated: bool
    """The structure has changed since, so this version cannot go live."""
    objections: list[str]
    """Why it did not go live by itself."""
    promotions: list[Promotion]
    rolls_back_to: int | None
    """Of the live version: the one that a rollback would put back."""
    report: dict[str, Any]


class Belief(Description):
    live: int | None = Field(default=None, ge=1, le=MAX_NUMBER)
    """The version that the caller believes live, or null for none. If not, nothing changes."""

    def require(self, live: int | None) -> None:
        if "live" in self.model_fields_set and self.live != live:
            now = "no model" if live is None else f"model {live}"
            raise Conflict(f"live: {now} is live now, so nothing was changed")


class Rollback(Belief):
    task: Literal["field", "damage"]
