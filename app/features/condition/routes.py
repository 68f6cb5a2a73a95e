from fastapi import APIRouter
from pydantic import BaseModel

from app.access.policy import Access
from app.features.condition.assessment import WEEK, SensorCondition, assess
from app.features.condition.silence import silences
from app.features.movement import survey
from app.features.movement.schemas import Finding
from app.storage import structures
from app.storage.readings.queries import measured_time
from app.storage.ready import estimator_of
from app.web import Db, StructureId
from models.times import FUTURE, HOUR, Moment, now, to_text

router = APIRouter(prefix="/structures/{id}/condition", tags=["fields"])


class Condition(BaseModel):
    model: int
    as_of: Moment
    """When a gauge was last read."""
    current: bool
    """False if that is long ago, or yet to come: this then says nothing of today."""
    sensors: dict[str, SensorCondition]
    """The gauges."""
    thermometers: dict[str, SensorCondition]
    retrain_suggested: bool
    """The residuals have drifted, or sensors have changed, since the live model was trained."""
    warnings: list[str]


def _out_of_time(time: int, patience: float) -> list[str]:
    if time > now() + FUTURE:
        return [f"every reading is dated ahead, from {to_text(time)}: check the logger's clock"]
    if (age := now() - time) > patience:
        return [
            f"no gauge has been read for {age / HOUR:,.1f} hours: this is how the sensors were "
            f"at {to_text(time)}, and not how they are"
        ]
    return []


@router.get("")
@Access("viewer")
def read_condition(database: Db, structure_id: StructureId) -> Condition:
    """How each gauge and thermometer has behaved over the last week of stored readings."""
    with structures.reading(database, structure_id) as site:
        live, time = estimator_of(site), measured_time(site, None)
        silent, patience = silences(site, time - WEEK, time)
        sensors = assess(site, live.model, live.report["validation"], silent, time)
        movement = survey.current(site)
    thermometers = {each.id: sensors.pop(each.id) for each in live.structure.thermometers}
    late = _out_of_time(time, patience)
    out = [
        f"thermometer {name} is out; a drift or a changed response since then can go unseen"
        for name, each in thermometers.items()
        if each.status != "sound"
    ]
    moved = [Finding.of(movement).message] if movement.state in ("moved", "unclear") else []
    for each in sensors.values():
        if each.status == "drifting" and movement.state == "moved":
            each.detail = f"it may only be following the structure's movement; {each.detail}"
    return Condition(
        model=live.number,
        as_of=time,
        current=not late,
        sensors=sensors,
        thermometers=thermometers,
        retrain_suggested=any(s.status in ("drifting", "untrained") for s in sensors.values()),
        warnings=late + moved + out,
    )
