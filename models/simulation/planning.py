"""Decide what a `damage` job simulates, and which modes it follows."""

from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Array
from models.damage import identification
from models.damage.baseline import Baseline
from models.damage.features import ModeSet
from models.damage.model import Method
from models.damage.recording import Recording
from models.damage.spectra import USABLE, Spectrum
from models.mechanics.dynamics import Condition
from models.mechanics.reduction import Reduced
from models.progress import Progress
from models.reports import ReductionReport
from models.simulation.campaign import HEALTHY_REGION, Campaign, parts_of, simulate
from models.simulation.study import Study
from models.structure import Structure

# These three are by judgement: steadier statistics against the job's time.
GROUPS = 1200  # Scenarios, each simulated healthy and with four kinds of damage.
CHECKS_PER_CLASS = 12
MAX_CHECKS = 240
CONVOLUTIONAL_RECORDINGS = 15_000  # As in the paper that docs/methods.md names.
CONVOLUTIONAL_VALUES = 120_000_000  # 480 MB in single precision.
HEADROOM = 1.2  # On the sample rate, by judgement: a softer structure shows more modes than drawn.
_UNDAMAGED = [(HEALTHY_REGION, 0.0)]


@dataclass(frozen=True)
class Plan:
    campaign: Campaign
    real_modes: ModeSet | None
    """The campaign's modes as the baseline shows them."""
    pilots: list[Recording]
    """Healthy, with the declared noise."""
    reduction: ReductionReport

    def mesh_covariance(self) -> Array:
        """Tell how the features move on a mesh half as fine: the model as drawn is no surer."""
        campaign, study = self.campaign, self.campaign.study
        coarse = replace(study.mesh(0.5), count=study.full.count)
        [scenario] = study.scenarios(1, campaign.reduced.thermal.shape[1], seed=4)
        fine, rough = (
            campaign.observe(simulate(study, model, scenario, _UNDAMAGED, noisy=False)[0]).values
            for model in (campaign.reduced, coarse)
        )
        return np.asarray(np.outer(rough - fine, rough - fine))


def _study(structure: Structure, baseline: Baseline, method: Method) -> Study:
    if not baseline.is_enough:
        return Study.of(structure)
    study = Study.of(structure, baseline.sample_rate, baseline.duration)
    return replace(study, given_rate=HEADROOM * study.sample_rate) if method == "modal" else study


def _shown_modes(study: Study, reduced: Reduced, pilots: list[Recording]) -> ModeSet:
    """Give the modes that the sensors see and the excitation rouses."""
    drawn = reduced.modes(Condition(np.full(reduced.thermal.shape[1], reduced.reference)))
    frequencies, sizes = drawn.angular / (2 * np.pi), np.linalg.norm(drawn.shapes, axis=0)
    seen = (frequencies < 1.1 * USABLE * study.sample_rate) & (sizes > 0.02 * sizes.max())
    modes = ModeSet(frequencies[seen], (drawn.shapes[:, seen] / sizes[seen]).T)
    spectra = [Spectrum.of(each.signals[None], study.sample_rate) for each in pilots]
    return identification.near(modes, spectra, np.ones(len(drawn.shapes), bool))[0]


def plan(structure: Structure, baseline: Baseline, method: Method, progress: Progress) -> Plan:
    study = _study(structure, baseline, method)
    reduced, reduction = study.reduced(progress)
    scenarios = study.scenarios(48, reduced.thermal.shape[1], seed=3)
    pilots = [simulate(study, reduced, each, _UNDAMAGED, noisy=True)[0] for each in scenarios]
    modes, real = _shown_modes(study, reduced, pilots), None
    if baseline.is_enough:
        real, shared = baseline.identify(modes, study.duration)
        modes = ModeSet(modes.frequencies[shared], modes.shapes[shared])
    checks = min(CHECKS_PER_CLASS * (len(study.damage.zones) + 1), MAX_CHECKS)
    parts = parts_of("features", GROUPS, 60) + parts_of("full_order", checks, 9)
    if method == "convolutional":
        count = min(CONVOLUTIONAL_RECORDINGS, CONVOLUTIONAL_VALUES // pilots[0].signals.size)
        parts += parts_of("signals", count, max(count // 60, 1))
    return Plan(Campaign(study, reduced, modes, parts), real, pilots, reduction)
