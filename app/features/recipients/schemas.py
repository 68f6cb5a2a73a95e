"""Recipients, as clients send and get them."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from app.storage.alarms.schemas import Level
from app.web import ID_PATTERN
from models.description.base import Description
from models.times import Moment

_EMAIL = r"^[A-Za-z0-9_%+'-][A-Za-z0-9._%+'-]*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$"


class NewRecipient(Description):
    url: str | None = Field(default=None, max_length=2000, pattern=r"^[!-~]+$")
    """Of a webhook, on one of the service's allowed hosts."""
    email: str | None = Field(default=None, max_length=254, pattern=_EMAIL)
    level: Level = "warning"
    """The least that is sent."""
    structures: list[Annotated[str, Field(pattern=ID_PATTERN)]] | None = Field(
        default=None, min_length=1
    )
    """Absent: all of them."""

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if (self.url is None) == (self.email is None):
            raise ValueError("give either url or email")
        return self


class Recipient(BaseModel):
    id: str
    url: str | None
    email: str | None
    level: Level
    structures: list[str] | None
    secret: str | None = None
    """Signs its webhooks. It is shown only when the recipient is added."""
    waiting: int = 0
    """Notices that have not reached it yet."""
    delivered: Moment | None = None
    """When one last did."""
    error: str | None = None
    """Of the last attempt, or why it is disabled."""
    disabled: Moment | None = None
    """Since when nothing is sent to it, because it answered 410 Gone."""
    paused_until: Moment | None = None
    """It has asked for time, or is overloaded."""
