"""What a job may be asked to do, and a job as the API shows it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from app.tables import Record
from models.damage.model import Method
from models.description.base import Description
from models.placement.description import Placement
from models.strong_form.description import Recipe, require_slab
from models.structure import Structure
from models.times import Moment

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Job(BaseModel):
    id: str
    structure: str
    task: str
    method: str | None
    status: Status
    progress: float
    """From 0 to 1."""
    stage: str | None
    error: str | None
    model: int | None
    """The version that it made."""
    objections: list[str] | None
    """Why that version waits for an admin. Empty when it went live."""
    options: dict[str, Any] | None
    result: dict[str, Any] | None
    """Of a `placement` job."""
    attempt: int
    created: Moment
    started: Moment | None
    finished: Moment | None

    @classmethod
    def of(cls, row: Record) -> Self:
        return cls(**row._asdict())


def _refuse_changed(options: Description, name: str, where: str) -> None:
    """A job lists all its options, and may be sent again as it is listed."""
    if getattr(options, name) != type(options).model_fields[name].default:
        raise ValueError(f"options.{name} makes no difference {where}")


class FieldJob(Description):
    task: Literal["field"]
    method: Literal["energy", "strong_form"] | None = None
    """Absent: `energy`."""
    options: Recipe | None = None
    """For `strong_form`."""

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        if self.options and self.method != "strong_form":
            raise ValueError("options are for the strong_form method")
        if self.options:
            terms = self.options.terms
            if "equation" not in terms and self.options.load_as_input is False:
                _refuse_changed(self.options, "interior_points", f"to {self.options.scenario}")
            if terms == ("data",):
                _refuse_changed(self.options, "edge_points", f"to {self.options.scenario}")
        return self

    def checked(self, structure: Structure) -> tuple[str | None, Description | None]:
        """Give the method and its options, if the structure has what they need."""
        structure.require_trainable(self.task)
        if self.method != "strong_form":
            return None, None
        require_slab(structure.deck)
        return self.method, self.options or Recipe()


class DamageJob(Description):
    task: Literal["damage"]
    method: Method | None = None
    """Absent: `modal`."""

    def checked(self, structure: Structure) -> tuple[str | None, Description | None]:
        structure.require_trainable(self.task)
        return self.method or "modal", None


class PlacementJob(Description):
    task: Literal["placement"]
    options: Placement

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        if self.options.goal == "damage":
            _refuse_changed(self.options, "quantities", "to accelerometers")
        for kind in self.options.noise:
            if not self.options.budget.get(kind):
                raise ValueError(
                    f"options.noise.{kind} is for new sensors, and the budget has none"
                )
        return self

    def checked(self, structure: Structure) -> tuple[str | None, Description | None]:
        self.options.require_possible(structure)
        return None, self.options


JobRequest = Annotated[FieldJob | DamageJob | PlacementJob, Field(discriminator="task")]
