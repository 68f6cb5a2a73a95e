"""What the service knows of a structure's history that bears on one answer."""

from datetime import datetime

from app.features.fields.schemas import MovedField
from app.features.movement import survey
from app.problems import Conflict
from app.storage.ready import Ready
from app.storage.structures import Site
from app.tables import Record
from models import times
from models.inference.estimator import Estimator
from models.reports import FieldReport
from models.structure import Structure


def movement_at(site: Site, version: Ready[Estimator], time: int) -> MovedField | None:
    try:
        found = survey.current(site)
    except Conflict:  # A past version was asked for, and none is live.
        return None
    if found.state != "moved" or abs(found.at(time)) < min(found.std, abs(found.size) / 2):
        return None
    gauges, moved = version.model.gauges, MovedField.of(found, time)
    learnt = {}
    for index, sensor in enumerate(gauges.sensors):
        calibrations = version.structure.calibrations_of(sensor)
        learnt[sensor.id] = [*filter(None, (gauges.learnt(index, each) for each in calibrations))]
    return moved.model_copy(update={"in_fields": found.outside_zeros(learnt, time)})


def _steps(report: FieldReport, structure: Structure, used: list[str], time: int) -> list[str]:
    """Warn of a gauge that has changed, and that too few others could overrule."""
    warnings = []
    for change in report.get("changes", []):
        if change["sensor"] not in used:
            continue
        start = times.to_micros(datetime.fromisoformat(change["time"]))
        explained = structure.calibrations(time)[change["sensor"]].since
        if start <= time and (explained is None or explained < start - times.DAY):
            warnings.append(f"{change['message']}, at {change['time']}; it is used as it reads")
    return warnings


def history_warnings(
    version: Ready[Estimator], held: Record | None, used: list[str], time: int
) -> list[str]:
    """`held` is a version that waits for an admin, and `used` the answer's sensors."""
    report: FieldReport = version.report
    warnings = _steps(report, version.structure, used, time)
    if used and report.get("zeros_in_doubt"):
        warnings.append(
            f"the gauges' zeros are as declared, and any error in them passes for load: "
            f"{report['gauges_not_learnt']}"
        )
    if held is not None and held.number > version.number:
        warnings.append(
            f"this model may no longer describe the structure: model {held.number} is held "
            f"because {'; '.join(held.objections)}"
        )
    return warnings
