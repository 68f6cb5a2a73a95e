"""What a job may be asked to do."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from models.damage.model import Method
from models.placement.description import Placement
from models.schema import Description
from models.strong_form.description import Recipe, require_slab
from models.structure import Structure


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
        return self

    def checked(self, structure: Structure) -> tuple[str | None, Description | None]:
        """The method and its options, if the structure has what they need."""
        structure.require_trainable(self.task)
        if self.method != "strong_form":
            return None, None
        require_slab(structure.plate)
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

    def checked(self, structure: Structure) -> tuple[str | None, Description | None]:
        self.options.require_possible(structure)
        return None, self.options


JobRequest = Annotated[FieldJob | DamageJob | PlacementJob, Field(discriminator="task")]
