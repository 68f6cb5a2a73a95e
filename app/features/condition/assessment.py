"""Compare recent readings with what the live model expects of them."""

from typing import Any, Final, Literal

import numpy as np
from pydantic import BaseModel

from app.features.condition.faults import faults
from app.storage.readings import sampling
from app.storage.structures import Site
from models.alarms.disagreement import DISAGREES, without
from models.alarms.faults import LOGGER, VOTES
from models.inference.conversion import possible_readings
from models.inference.estimator import Estimator
from models.inference.validation import Validation
from models.times import DAY

LASTING: Final = "sensor fault or local damage"
WEEK = 7 * DAY
INSTANTS, KNOWN_LOADS, ENOUGH = 400, 40, 30  # By judgement: precision against waiting.
BIAS, RESPONSE, COVERAGE = 1.5, 0.12, 0.75  # By judgement: well beyond a sound gauge's.
"""Limits on the residuals: their median in standard deviations, their share of the signal, and
how often the 95% band holds."""
Figures = dict[str, Any]


class SensorCondition(BaseModel):
    status: Literal[
        "sound", "silent", "drifting", "sensor fault", "sensor fault or local damage", "untrained"
    ]
    detail: str | None = None
    """Of a sound one: what could not be checked."""
    figures: dict[str, float] | None = None
    """With the sensor hidden, over the last week: as in a version's `validation`."""


def lasting(site: Site, estimator: Estimator, time: int) -> dict[str, str]:
    """Give each sensor's `faults`, with stored loads counted, in words that can stand alone."""
    found = faults(site, estimator, time, VOTES)
    if LOGGER in found:
        return dict.fromkeys(site.structure.reaches, f"its logger {found[LOGGER]}")
    return {sensor: f"it {why}" for sensor, why in found.items()}


def _figures(site: Site, estimator: Estimator, broken: list[str], time: int) -> dict[str, Figures]:
    """Validate the gauges over those instants of the week at which every thermometer worked.

    With one missing, a gauge would be corrected for the wrong temperature, and take the blame.
    """
    week = sampling.spread(site, INSTANTS, time - WEEK, time)
    week = sampling.with_loads(site, week.spread(INSTANTS), KNOWN_LOADS)
    thermometers = [sensor.id for sensor in site.structure.thermometers]
    for name in broken:
        [own] = week.columns([name])
        is_stuck = np.isin(own, own[np.isfinite(own)][-1:])
        week = without(week, [name], is_stuck if name in thermometers else True)
    low, high = possible_readings(site.structure, site.structure.thermometers, time)
    degrees = week.columns(thermometers)
    calibrations, gauges = site.structure.calibrations(time), estimator.gauges
    if any(gauges.learnt(k, calibrations[s.id]) for k, s in enumerate(gauges.sensors)):
        week = week[np.all((low <= degrees) & (degrees <= high), axis=0)]
    return Validation.of(estimator, [week]).by_sensor()


def _condition(now: Figures, trained: Figures) -> SensorCondition:
    """`trained` holds the same figures from the version's report, if it had data."""
    if (count := now.get("instants", 0)) < ENOUGH:
        detail = f"not checked for drift: {count} instants could be judged, and it takes {ENOUGH}"
        return SensorCondition(status="sound", detail=detail)
    change = now["response"] - trained.get("response", 1)
    doubt = np.hypot(now["response_std"], trained.get("response_std", 0))
    if trained and abs(change) > max(RESPONSE, 6 * doubt):
        detail = f"its response to load has changed by {change:+.0%} since the training"
        return SensorCondition(status=LASTING, detail=detail)
    if abs(now["bias"]) > BIAS or now["coverage"] < COVERAGE:
        detail = f"its band holds {now['coverage']:.0%} of the time; bias {now['bias']:+.1f} std"
        return SensorCondition(status="drifting", detail=detail)
    return SensorCondition(status="sound")


def assess(
    site: Site, estimator: Estimator, trained: dict[str, Figures], silent: dict[str, str], time: int
) -> dict[str, SensorCondition]:
    """Judge the gauges and the thermometers. Each finding overrules those before it."""
    faulty = lasting(site, estimator, time)
    broken = [sensor for sensor, why in faulty.items() if not why.endswith(DISAGREES)]
    now = _figures(site, estimator, broken, time)
    conditions = {
        gauge.id: _condition(now.get(gauge.id, {}), trained.get(gauge.id, {}))
        for gauge in site.structure.gauges
    }
    drifting = [each for each in conditions.values() if each.status == "drifting"]
    if trained and 3 * len(drifting) <= len(conditions):  # Weather or age would move most of them.
        for each in drifting:
            each.detail = f"{each.detail}: {LASTING}"
    conditions |= {s.id: SensorCondition(status="sound") for s in site.structure.thermometers}
    for sensor, why in faulty.items():
        status = "sensor fault" if sensor in broken else LASTING
        conditions[sensor] = SensorCondition(status=status, detail=why)
    for sensor, why in silent.items():
        conditions[sensor] = SensorCondition(status="silent", detail=why)
    for sensor, condition in conditions.items():
        condition.figures = now.get(sensor)
    for sensor, why in estimator.gauges.out_of_date(time).items():
        if sensor not in broken:
            conditions[sensor] = SensorCondition(status="untrained", detail=why)
    return conditions
