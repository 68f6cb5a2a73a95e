"""Baseline adaptation: fit what is known of damage to the real structure's labelled recordings.

Healthy recordings correct the reference as far as cross-validation allows, and damaged ones bend
their classes' signatures. Thresholds come from healthy ones, each judged by a fit made without it.
"""

from dataclasses import dataclass, replace

from models.damage import fitting
from models.damage.baseline import MIN_HEALTHY, Baseline
from models.damage.examples import REAL_WEIGHT, Example, example
from models.damage.features import ModeSet, Observation
from models.damage.reference import Reference, Signatures
from models.errors import ModelError


@dataclass(frozen=True)
class Adaptation:
    reference: Reference
    signatures: Signatures
    healthy: list[Observation]
    examples: list[Example]
    """The real recordings, for the classifier to train on."""


def adapt(
    baseline: Baseline,
    modes: ModeSet,
    duration: float,
    simulated: tuple[Reference, Signatures] | None = None,
) -> Adaptation:
    healthy, labelled = baseline.observe(modes, duration)
    if len(healthy) < MIN_HEALTHY:
        raise ModelError(
            f"only {len(healthy)} healthy recordings show every mode; {MIN_HEALTHY} are needed"
        )
    prior, signatures = simulated or (
        fitting.blank_reference(modes, healthy),
        fitting.no_signatures(len(modes.channel_of)),
    )
    reference, unseen = fitting.real_reference(replace(prior, modes=modes), healthy)
    if labelled:
        signatures = fitting.with_labelled(signatures, reference, labelled)
    reference, classes = fitting.calibrated(reference, signatures, unseen), signatures.classes
    cases = [(o, replace(fold, spread=reference.spread), -1) for o, fold in unseen]
    cases += [(o, reference, classes.index(label)) for label, o in labelled if label in classes]
    examples = [example(o, fitted, signatures, region, REAL_WEIGHT) for o, fitted, region in cases]
    return Adaptation(reference, signatures, healthy, examples)
