"""Compare recent readings with what the live model expects of them."""

from typing import Any, Final, Literal

import numpy as np
from pydantic import BaseModel
from sqlalchemy import Connection

from app.readings import sampling
from app.times import DAY
from models.calibration.validation import Validation
from models.field.estimator import Estimator
from models.structure import Structure

LASTING: Final = "sensor fault or local damage"
RECENT = 12
"""Instants. A sensor that is overruled in half of them disagrees lastingly."""
WEEK = 7 * DAY
ENOUGH = 30
BIAS, RESPONSE, COVERAGE = 1.5, 0.12, 0.75
"""Limits on the residuals: their median in standard deviations, their share of the signal, and
how often the 95% band holds."""


class SensorCondition(BaseModel):
    status: Literal["sound", "silent", "drifting", "sensor fault or local damage", "untrained"]
    detail: str | None = None
    figures: dict[str, float] | None = None
    """With the sensor hidden, over the last week: as in a version's `validation`."""


def lasting(
    connection: Connection, structure_id: str, structure: Structure, estimator: Estimator, time: int
) -> dict[str, str]:
    """The sensors that have been overruled for some time, and in what way."""
    instants = sampling.last(connection, structure_id, structure, RECENT, time)
    validation, found = Validation.of(estimator, [instants]), {}
    for sensor, dropped in zip(validation.sensors, validation.dropped.T, strict=True):
        readings = instants.readings[:, instants.sensors.index(sensor)]
        count, overruled = int(np.isfinite(readings).sum()), int(np.nansum(dropped))
        is_stuck = count >= RECENT / 2 and len(np.unique(readings[np.isfinite(readings)])) == 1
        if overruled >= max(count / 2, 3) or (is_stuck and overruled):
            found[sensor] = (
                f"{'stuck, and ' * is_stuck}overruled at {overruled} of the last {count} instants"
            )
    return found


def _condition(now: dict[str, Any] | None, trained: dict[str, Any]) -> SensorCondition:
    """`trained` holds the same figures from the version's report, if it had data."""
    if now is None:
        return SensorCondition(status="silent", detail="no reading in the last week of data")
    if now["instants"] >= ENOUGH:
        change = now["response"] - trained.get("response", 1)
        doubt = np.hypot(now["response_std"], trained.get("response_std", 0))
        if trained and abs(change) > max(RESPONSE, 6 * doubt):
            detail = f"its response to load has changed by {change:+.0%} since the training"
            return SensorCondition(status=LASTING, detail=detail, figures=now)
        if abs(now["bias"]) > BIAS or now["coverage"] < COVERAGE:
            detail = (
                f"its band holds {now['coverage']:.0%} of the time; bias {now['bias']:+.1f} std"
            )
            return SensorCondition(status="drifting", detail=detail, figures=now)
    return SensorCondition(status="sound", figures=now)


def assess(
    connection: Connection,
    structure_id: str,
    structure: Structure,
    estimator: Estimator,
    trained: dict[str, Any],
    time: int,
) -> dict[str, SensorCondition]:
    week = sampling.sample(connection, structure_id, structure, 400, time - WEEK, time)
    figures = Validation.of(estimator, [week.spread(400)]).by_sensor()
    conditions = {
        s.id: _condition(figures.get(s.id), trained.get(s.id, {})) for s in structure.gauges
    }
    drifting = [each for each in conditions.values() if each.status == "drifting"]
    if trained and 3 * len(drifting) <= len(conditions):  # Weather or age would move most of them.
        for each in drifting:
            each.detail = f"{each.detail}: {LASTING}"
    for sensor, detail in lasting(connection, structure_id, structure, estimator, time).items():
        conditions[sensor] = SensorCondition(
            status=LASTING, detail=detail, figures=figures.get(sensor)
        )
    for sensor, detail in estimator.gauges.out_of_date(time).items():
        conditions[sensor] = SensorCondition(status="untrained", detail=detail)
    return conditions
