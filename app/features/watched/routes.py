"""Virtual sensors, checks and limits, without sending the rest of the description again."""

from typing import Annotated

from fastapi import APIRouter, Path

from app.access.bodies import DESCRIPTIONS
from app.access.policy import Access
from app.problems import NotFound
from app.storage import structures
from app.web import Db, StructureId
from models.description.base import Description, Name
from models.description.checks import Check, VirtualSensor
from models.description.limits import Limit

router = APIRouter(prefix="/structures/{id}", tags=["structures"])

PartName = Annotated[Name, Path()]


class Watched(Description):
    virtual_sensors: dict[Name, VirtualSensor] | None = None
    checks: dict[Name, Check] | None = None
    limits: dict[Name, Limit] | None = None


@router.put("/watched")
@Access("admin", DESCRIPTIONS)
def set_watched(database: Db, structure_id: StructureId, body: Watched) -> dict[str, int]:
    """Replace those of the three that are given, and count them all."""
    given = {name: parts for name, parts in body if parts is not None}
    with structures.writing(database, structure_id) as site:
        structure = structures.amend(site, **given)
    return {name: len(getattr(structure, name)) for name in Watched.model_fields}


def _add_routes(field: str, kind: type[Description], shown: str | None = None) -> None:
    path = "/" + field.replace("_", "-")

    @router.get(path, name=f"list_{field}", response_model=dict[str, kind])  # type: ignore[valid-type]
    @Access("viewer")
    def every(database: Db, structure_id: StructureId) -> object:
        return getattr(structures.read(database, structure_id), shown or field)

    @router.put(path + "/{name}", name=f"set_one_of_{field}", response_model=kind)
    @Access("admin")
    def put(database: Db, structure_id: StructureId, name: PartName, part: kind) -> object:  # type: ignore[valid-type]
        with structures.writing(database, structure_id) as site:
            structures.amend(site, **{field: getattr(site.structure, field) | {name: part}})
        return part

    @router.delete(path + "/{name}", name=f"delete_one_of_{field}", status_code=204)
    @Access("admin")
    def remove(database: Db, structure_id: StructureId, name: PartName) -> None:
        with structures.writing(database, structure_id) as site:
            parts = dict(getattr(site.structure, field))
            if parts.pop(name, None) is None:
                raise NotFound(f"{name!r} is not among the structure's {field}")
            structures.amend(site, **{field: parts})


_add_routes("virtual_sensors", VirtualSensor)
_add_routes("checks", Check)
_add_routes("limits", Limit, shown="limits_in_force")
