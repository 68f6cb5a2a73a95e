"""From a model of the structure as drawn to one of the structure and its gauges as they are.

A gauge reads `gain·c·q(θ) + zero(t) + warming·T + gradient·ΔT`. The last three terms are fitted to
the unloaded periods, and then `θ` and the gains to load tests, gradients and frequencies.
"""

from dataclasses import replace

import numpy as np

from models.arrays import Array
from models.description.loads import Load
from models.inference.model import FieldModel, SensorCalibration
from models.inference.observations import GAIN_ERROR
from models.mechanics.statics import GRADIENT
from models.progress import Progress
from models.reports import CalibrationReport
from models.structure import Structure
from models.training.parameters import Measurements, Update, update
from models.updating.changes import find_changes, unchecked
from models.updating.findings import gauge_findings, structure_findings
from models.updating.frequencies import Frequencies
from models.updating.history import History
from models.updating.movement import movement_of
from models.updating.series import Series
from models.updating.unloaded import TOO_LITTLE, Fit, learn_gauges

# By judgement: smaller ones trust a load test more, and narrow the band.
GAIN_PRIOR = 2  # Times `GAIN_ERROR`: a gain also takes up local stiffness that the profile misses.
SHAPE_ERROR = 0.015  # Of each reading in a load test, as a fraction of it.
LASTING_SHARE = 0.2  # Of the prior, which no calibration removes: structures go on changing.


def _measurements(
    structure: Structure,
    history: History,
    tests: Series,
    fits: dict[tuple[int, int], Fit],
    thermal: Array,
    varied: bool,
) -> Measurements:
    deck, gauges = structure.deck, structure.gauges
    warmer, difference = np.nan_to_num([tests.warmer, tests.difference])
    loads = [*history.tests.known_loads.values()]
    for row, load in enumerate(loads):
        if load.temperature_difference is not None:
            difference[row] = load.temperature_difference
    readings = np.column_stack(
        [np.full(len(gauges), np.nan), tests.values.T - np.outer(thermal, difference)]
    )
    # Until a gauge's response to the gradient is learnt, only the drawings can take it out.
    errors = np.hypot([[s.si_noise] for s in gauges], 0.1 * np.outer(thermal, [0, *difference]))
    for (gauge, period), fit in fits.items():
        within = np.flatnonzero(tests.periods[:, gauge] == period)
        readings[gauge, 1 + within] -= fit(tests.times[within], warmer[within], difference[within])
        errors[gauge, 1 + within] = 1.5 * fit.noise
        if varied and period == len(tests.calibrations[gauge]) - 1:
            # A gauge may answer to the temperature of its own face, which is half a gradient away.
            readings[gauge, 0] = thermal[gauge] + fit.gradient
            errors[gauge, 0] = np.hypot(0.3 * fit.warming, 0.1 * fit.noise)
    readings[:, 1:] *= deck.material.softening(deck.material.reference_temperature + warmer)
    return Measurements(
        gauges,
        GAIN_PRIOR * np.array([GAIN_ERROR[sensor.quantity] for sensor in gauges]),
        [Load(pressure=load.pressure, patches=load.patches) for load in loads],
        readings,
        np.hypot(errors, SHAPE_ERROR * readings),
        Frequencies.of(structure, history.recordings),
    )


def _learnt(
    structure: Structure,
    fits: dict[tuple[int, int], Fit],
    drawn: Array,
    built: Array,
    found: Update | None,
    tested: Array,
) -> dict[str, list[SensorCalibration]]:
    """`drawn` and `built` are each gauge's reading under 1 K of gradient. `tested` is the
    calibration period in which a load test found its gain."""
    learnt: dict[str, list[SensorCalibration]] = {}
    for gauge, sensor in enumerate(structure.gauges):
        for period, calibration in enumerate(structure.calibrations_of(sensor)):
            fit, usual = fits.get((gauge, period)), GAIN_ERROR[sensor.quantity]
            each = SensorCalibration(calibration, sensor.si_noise, usual)
            if found is not None and period == tested[gauge]:
                error = min(np.hypot(found.gain_errors[gauge], usual / 2), usual)
                each = replace(each, gain=found.gains[gauge], gain_error=error)
            elif fit is None:
                continue
            if fit is not None:
                gradient = drawn[gauge] + fit.gradient - each.gain * built[gauge]
                each = replace(
                    each,
                    noise=fit.noise,
                    knots=fit.knots,
                    zeros=fit.zeros,
                    warming=fit.warming,
                    gradient=gradient,
                )
            learnt.setdefault(sensor.id, []).append(each)
    return learnt


def calibrate(
    model: FieldModel, structure: Structure, history: History, progress: Progress
) -> tuple[FieldModel, CalibrationReport]:
    """The model's `shapes` are still those of the structure as drawn."""
    progress(0, "learning the gauges from the quiet moments")
    gauges, drawn = structure.gauges, model.coarse
    responses, warmth = np.hsplit(drawn.read(gauges, model.shapes).astype(float), [model.uncertain])
    series, thermal = Series.of(structure, history.traffic, warmth), responses[:, 0]
    has_moved = movement_of(model, structure, history.levels).state == "moved"
    noise = np.array([sensor.si_noise for sensor in gauges])
    outcome = learn_gauges(series, noise, thermal, responses[:, 1:], has_moved)
    unloaded, why_not = (None, outcome) if isinstance(outcome, str) else (outcome, None)
    changes = find_changes(gauges, series, unloaded, thermal)
    fits, tests = unloaded.fits if unloaded else {}, Series.of(structure, history.tests, warmth)
    varied = unloaded is not None and bool(series.difference[unloaded.instants].std() > 1)
    data = _measurements(structure, history, tests, fits, thermal, varied)
    found, built = None, thermal
    if not data.is_empty:
        found = update(model.coarse, data, progress)
        lasting = np.hstack([found.root, LASTING_SHARE * np.eye(len(found.root))])
        model = replace(
            model,
            fine=model.fine.as_built(found.parameters, found.expansion),
            coarse=model.coarse.as_built(found.parameters, found.expansion),
            calibrated_root=np.linalg.cholesky(lasting @ lasting.T),
            gradient_error=min(max(found.expansion_std, 0.03), model.gradient_error),
        )
        built = model.coarse.read(gauges, model.coarse.respond([GRADIENT]))[:, 0]
    tested = tests.periods[-1] if len(tests.periods) else np.full(len(gauges), -1)
    model = replace(model, learnt=_learnt(structure, fits, thermal, built, found, tested))
    return model, {
        **structure_findings(drawn, model, len(data.loads) > 0 or data.frequencies is not None),
        "gauges": gauge_findings(structure, model),
        "quiet_instants": int(unloaded.instants.sum()) if unloaded else 0,
        "gauges_not_learnt": why_not,
        "zeros_in_doubt": why_not not in (None, TOO_LITTLE),
        "frequencies": data.frequencies.measured.frequencies.tolist() if data.frequencies else [],
        "changes": [change.reported() for change in changes],
        "unchecked": unchecked(series),
        "loss": found.loss if found else {},
    }
