from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel

from app.condition.assessment import SensorCondition, assess
from app.fields.estimators import estimator_of
from app.fields.instants import measured_time
from app.structures import store as structures
from app.times import to_datetime
from app.versions import store as versions
from app.web import Db, StructureId

router = APIRouter(prefix="/structures/{id}/condition", tags=["fields"])


class Condition(BaseModel):
    model: int
    as_of: datetime
    sensors: dict[str, SensorCondition]
    retrain_suggested: bool
    """The residuals have drifted, or sensors have changed, since the live model was trained."""


@router.get("")
def read_condition(database: Db, structure_id: StructureId) -> Condition:
    """How each gauge has agreed with the others over the last week of stored readings."""
    with database.read() as connection:
        live = estimator_of(connection, structure_id, structures.get(connection, structure_id))
        time = measured_time(connection, structure_id, live.structure, None)
        trained = versions.get(connection, structure_id, live.number).report["validation"]
        sensors = assess(connection, structure_id, live.structure, live.model, trained, time)
    suggested = any(each.status in ("drifting", "untrained") for each in sensors.values())
    return Condition(
        model=live.number, as_of=to_datetime(time), sensors=sensors, retrain_suggested=suggested
    )
