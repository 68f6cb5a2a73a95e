"""The `field` job: from a structure's description to a model that is known to have converged."""

from dataclasses import replace

import numpy as np

from models.inference.estimator import Estimator
from models.inference.instants import Instants
from models.inference.model import FieldModel, gauge_of
from models.inference.unknown_load import LOAD_SCALES
from models.inference.validation import Validation
from models.mechanics.discretise import converged
from models.progress import Progress, within
from models.reports import Additions, Convergence, DataUsed, FieldReport
from models.structure import Structure
from models.times import to_text
from models.training.calibration import calibrate
from models.training.prior import with_prior
from models.updating.history import History
from models.updating.load_tests import change_during, since_the_change

MIN_LOADED = 50  # Instants. By judgement, fewer tell too little of the load's usual size.


def _with_load_odds(
    model: FieldModel, structure: Structure, traffic: Instants
) -> tuple[FieldModel, dict[str, float] | None]:
    """Learn how large the unknown load tends to be, from the instants when there was one."""
    scales = Validation.of(Estimator(model, structure), [traffic.spread(400)]).load_scales
    logs = np.log(scales[scales > 0.05 * np.nanmax(scales, initial=0)])
    if len(logs) < MIN_LOADED:
        return model, None
    odds = np.exp(-2 * (np.log(LOAD_SCALES) - logs[:, None]) ** 2).sum(axis=0)
    typical = float(np.exp(logs.mean()))
    found = {
        "value": typical,
        "std": typical * logs.std() / len(logs) ** 0.5,
        "spread_factor": np.exp(logs.std()),
    }
    return replace(model, load_odds=odds / odds.sum()), found


def as_drawn(structure: Structure, progress: Progress) -> tuple[FieldModel, Convergence]:
    """Give the uncalibrated model, and the figures of its discretisation."""
    fine, coarse, figures = converged(structure.deck, within(progress, 0, 0.6))
    progress(0.45, "training on the expected loads")
    gauges = {sensor.id: gauge_of(sensor) for sensor in structure.gauges}
    return with_prior(FieldModel(fine, coarse, np.empty(0), gauges), structure), figures


def train_field(
    structure: Structure, progress: Progress, history: History, live: FieldModel | None = None
) -> tuple[FieldModel, FieldReport]:
    """Give the model, and a report of what it learnt and how well it does beside the `live` one."""
    (drawn, figures), (training, held_out) = as_drawn(structure, progress), history.split()
    model, learnt = calibrate(drawn, structure, training, within(progress, 0.55, 0.7))
    change = change_during(model, structure, history.tests)
    if len(tests := since_the_change(history.tests, change)) < len(history.tests):
        training, held_out = replace(history, tests=tests).split()
        model, learnt = calibrate(drawn, structure, training, within(progress, 0.7, 0.8))
    learnt["changes"] += [change.reported()] if change else []
    if model.calibrated_root is not None:
        progress(0.8, "training on the expected loads as built")
        model = with_prior(model, structure)
    progress(0.9, "checking on held-out readings")
    model, load_scale = _with_load_odds(model, structure, training.traffic)
    validation = Validation.of(Estimator(model, structure), held_out)
    rival = None if live is None else Validation.of(Estimator(live, structure), held_out)
    moments = [*history.traffic.times.tolist(), *history.tests.times.tolist()]
    return model, {
        **figures,
        **learnt,
        **Additions(),
        "data": DataUsed(
            instants=len(training.traffic),
            known_loads=len(training.tests),
            recordings=len(history.recordings),
            held_out_instants=sum(map(len, held_out)),
            first=to_text(min(moments)) if moments else None,
            last=to_text(max(moments)) if moments else None,
        ),
        "load_scale": load_scale,
        "validation": validation.by_sensor(),
        "comparison": validation.against(rival) if rival else None,
    }
