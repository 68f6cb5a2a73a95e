"""The `damage` job: simulate, adapt the simulation to stored recordings, and train a classifier."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import cast

import numpy as np

from models.arrays import Array
from models.damage import comparison, examples, fitting, identification
from models.damage.adaptation import Adaptation, adapt
from models.damage.baseline import MIN_HEALTHY, Baseline
from models.damage.diagnosis import diagnose
from models.damage.examples import Example
from models.damage.fitting import Case
from models.damage.model import DamageModel, Method
from models.damage.networks import Convolutional, Scorer
from models.damage.recording import HEALTHY, UNKNOWN, Recording, loudness_shares
from models.damage.reference import Reference, Signatures
from models.errors import ModelError
from models.progress import Progress, within
from models.reports import Confusion, DamageReport, SimulationReport
from models.simulation.campaign import Campaign, Run
from models.simulation.planning import plan
from models.structure import Structure
from models.training.classifiers import train_convolutional, train_scorer

FanOut = Callable[[Campaign, Progress], list[list[Run]]]
"""Runs every part of a campaign, wherever it likes."""

# Healthy simulations that set the detector's thresholds, and so do not fit the reference. By
# judgement: a sixth of them.
HELD_OUT = 200
# The most by which training bends a damage's effect, by whether the model is tied. By judgement:
# tolerance of a wrong model against telling zones apart.
BENDING = {True: 0.5, False: 0.1}


def _scorer(
    cases: Iterable[Case],
    reference: Reference,
    signatures: Signatures,
    noises: list[Array],
    real: list[Example],
    progress: Progress,
) -> Scorer:
    rng, made, error = np.random.default_rng(0), list(real), BENDING[bool(real)]
    for observation, region, size in cases:
        progress(0, "weighing the evidence of each example")
        rough = examples.roughened(observation, signatures.at(region, size), noises, error, rng)
        if rough.usable.any():
            made.append(examples.example(rough, reference, signatures, region))
    data = examples.balanced(made, len(signatures.classes))
    return train_scorer(*data, within(progress, 0.5, 1))


def _convolutional(
    runs: list[Run], baseline: Baseline, model: DamageModel, progress: Progress
) -> Convolutional:
    names = [HEALTHY, *model.signatures.classes]
    cases = [(run.recording, run.region + 1) for run in runs if run.recording]
    shape = cases[0][0].signals.shape
    cases += [
        (each, names.index(each.label))
        for each in baseline.healthy + baseline.damaged
        if each.label in names and each.signals.shape == shape and not baseline.excluded
    ]
    recordings, labels = zip(*cases, strict=True)
    return train_convolutional(recordings, np.array(labels), model.shares, progress)


def _confusion(model: DamageModel, structure: Structure, checks: list[Run]) -> Confusion:
    names, ids = [HEALTHY, *model.signatures.classes, UNKNOWN], [s.id for s in structure.channels]
    counts = np.zeros((len(names) - 1, len(names)), int)
    for run in checks:
        assert run.recording is not None
        counts[run.region + 1, names.index(diagnose(model, ids, run.recording).state)] += 1
    accuracy = float(counts.trace() / counts.sum())
    return {"true": names[:-1], "answered": names, "counts": counts.tolist(), "accuracy": accuracy}


def _real_model(baseline: Baseline, adapted: Adaptation, model: DamageModel) -> DamageModel:
    return replace(
        model,
        shares=loudness_shares(baseline.healthy),
        reference=adapted.reference,
        signatures=adapted.signatures,
        temperatures=baseline.temperatures,
        baseline=len(adapted.healthy),
        excluded=baseline.excluded,
    )


def _from_recordings(baseline: Baseline, progress: Progress) -> DamageModel:
    if not baseline.is_enough:
        raise ModelError(
            f"with no model and damage zones to simulate, at least {MIN_HEALTHY} sound recordings "
            f"labelled healthy are needed; there are {len(baseline.healthy)}"
        )
    progress(0.1, "finding the modes")
    duration, scorer = baseline.duration, None
    modes = identification.frequency_domain_decomposition(
        baseline.spectra(duration), baseline.sound
    )
    adapted = adapt(baseline, modes, duration)
    known = adapted.reference, adapted.signatures
    if adapted.signatures.classes:
        cases = examples.drawn(*known, adapted.healthy, np.random.default_rng(1))
        noises = [observation.noise for observation in adapted.healthy]
        scorer = _scorer(cases, *known, noises, adapted.examples, within(progress, 0.3, 1))
    unadapted = DamageModel(baseline.sample_rate, duration, np.empty(0), *known, scorer, None)
    return _real_model(baseline, adapted, unadapted)


def _from_simulation(
    structure: Structure, baseline: Baseline, method: Method, fan_out: FanOut, progress: Progress
) -> tuple[DamageModel, SimulationReport, tuple[Reference, Signatures]]:
    """Give the model, its report, and what was simulated."""
    modal = within(progress, 0, 1 if method == "modal" else 0.2)
    planned = plan(structure, baseline, method, within(modal, 0, 0.2))
    campaign, study = planned.campaign, planned.campaign.study
    runs: dict[str, list[Run]] = defaultdict(list)
    for part, made in zip(campaign.parts, fan_out(campaign, within(modal, 0.2, 0.8)), strict=True):
        runs[part.kind] += made

    modal(0.8, "fitting the healthy reference")
    cases = [
        (r.observation, r.region, r.severity / (1 - r.severity))
        for r in runs["features"]
        if r.observation
    ]
    signatures = fitting.simulated_signatures(
        list(study.damage.zones), study.damage.severity, cases
    )
    healthy, rng = [o for o, region, _ in cases if region < 0], np.random.default_rng(2)
    pilots = [examples.at_any_noise(each, structure, rng) for each in planned.pilots]
    noises = [campaign.observe(each).noise for each in pilots]
    simulated = fitting.simulated_reference(campaign.modes, healthy[HELD_OUT:])
    drawn = replace(simulated, covariance=simulated.covariance + planned.mesh_covariance())
    unseen = [(examples.imprecise(o, rng.choice(noises), rng), drawn) for o in healthy[:HELD_OUT]]
    drawn = fitting.calibrated(drawn, signatures, unseen)
    adapted, real = None, []
    if planned.real_modes is not None:
        adapted = adapt(baseline, planned.real_modes, study.duration, (simulated, signatures))
        noises, real = [observation.noise for observation in adapted.healthy], adapted.examples

    model = DamageModel(
        sample_rate=study.sample_rate,
        duration=study.duration,
        shares=loudness_shares(planned.pilots),
        reference=drawn,
        signatures=signatures,
        scorer=_scorer(cases, drawn, signatures, noises, real, within(modal, 0.85, 0.99)),
        temperatures=study.climate.range,
    )
    if method == "convolutional":
        network = _convolutional(runs["signals"], baseline, model, within(progress, 0.2, 0.99))
        model = replace(model, convolutional=network)
    report: SimulationReport = {
        "drawn_frequencies": campaign.modes.frequencies.tolist(),
        "reduction": planned.reduction,
        "confusion": _confusion(model, structure, runs["full_order"]),
    }
    if adapted:
        model = _real_model(baseline, adapted, model)
    return model, report, (simulated, signatures)


def train_damage(
    structure: Structure,
    recordings: Iterable[Recording],
    method: Method,
    fan_out: FanOut,
    progress: Progress,
    live: DamageModel | None = None,
) -> tuple[DamageModel, DamageReport]:
    """Give the model, and a report of what it was made from and how well it does."""
    labelled = [each for each in recordings if each.label]
    new = [each for each in labelled if live and each.id not in live.trained_on]
    # Hold some out to compare with the live model, unless the baseline cannot spare them.
    held_out = new[comparison.HELD_OUT // 2 :: comparison.HELD_OUT]
    spared = set(map(id, held_out))
    baseline = Baseline.of(each for each in labelled if id(each) not in spared)
    whole = Baseline.of(labelled)
    if not baseline.is_enough:
        baseline, held_out = whole, []
    if structure.model is not None and structure.zones:
        model, report, simulated = _from_simulation(structure, baseline, method, fan_out, progress)
    elif method == "modal":
        model, report, simulated = _from_recordings(baseline, progress), {}, None
    else:
        raise ModelError(f"the {method} method needs a model and damage zones to simulate")
    tally = None
    if live is not None:
        tally = comparison.tally(model, live, structure, held_out)
        tally["new_healthy_rejected"] = comparison.rejected_share(live, structure, new)
    if held_out:
        baseline = replace(whole, excluded=baseline.excluded)
        adapted = adapt(baseline, model.reference.modes, model.duration, simulated)
        model = _real_model(baseline, adapted, model)
    model = replace(model, trained_on=tuple(each.id for each in labelled if model.baseline))
    is_adapted = model.baseline > 0
    found: DamageReport = {
        "comparison": tally,
        "method": method,
        "tied": is_adapted,
        "healthy_recordings": model.baseline,
        "damaged_recordings": len(baseline.damaged) if is_adapted else 0,
        "skipped_recordings": baseline.skipped,
        "frequencies": model.reference.frequencies_at(15).tolist(),
        "temperatures": model.temperatures,
        "excluded_sensors": {structure.channels[k].id: why for k, why in model.excluded.items()},
    }
    return model, cast(DamageReport, found | report)
