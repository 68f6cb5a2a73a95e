"""POD-Galerkin models: `Vᵀ·K·V·a = ω²·Vᵀ·M·V·a`, where `V` holds the snapshots' main directions.

They choose their own size, and are checked on runs that they have not seen.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular

from models.arrays import Array
from models.errors import NotConvergedError
from models.mechanics.dynamics import Condition, FullOrder, Modes
from models.progress import Progress
from models.reports import ReductionReport

# By judgement: below a thermometer's noise and a channel's error of gain.
THERMAL_TOLERANCE = 0.05  # Root-mean-square error of the temperature field, K.
SIGNAL_TOLERANCE = 0.005  # Relative L2 error of the sensors' signals.


@dataclass(frozen=True)
class Reduced:
    """In coordinates of unit mass, the stiffness is a sum of stored terms."""

    thermal: Array
    """From boundary temperatures above the reference to the thermal coordinates."""
    thermometers: Array
    offsets: Array
    reference: float
    healthy: Array
    warming: Array
    """[thermal coordinate, :, :]: the stiffness that each takes away."""
    regions: Array
    """[region, :, :]: the stiffness that lies in each."""
    region_warming: Array
    """[region, thermal coordinate]: the fraction of that which each takes away."""
    sensors: Array
    inputs: Array
    residual: Array
    count: int

    def modes(self, condition: Condition) -> Modes:
        heat = self.thermal @ (condition.boundary - self.reference)
        stiffness = self.healthy - np.tensordot(heat, self.warming, 1)
        if (region := condition.region) is not None:
            left = 1 - self.region_warming[region] @ heat
            stiffness -= condition.severity * left * self.regions[region]
        squares, vectors = eigh(stiffness, subset_by_index=(0, self.count - 1), check_finite=False)
        return Modes(
            np.sqrt(squares),
            self.sensors @ vectors,
            vectors.T @ self.inputs,
            self.reference + self.thermometers @ heat,
            self.offsets @ heat,
            self.residual,
        )


def _thermal(full: FullOrder, built: Array, unseen: Array) -> tuple[Array, Array, float]:
    """Give the basis, the map from boundary temperatures [control, run] to it, and its error."""
    heat = full.heat
    vectors = np.linalg.svd(heat.influence @ built, full_matrices=False)[0]
    for size in range(1, vectors.shape[1] + 1):
        basis = vectors[:, :size]
        solve = np.linalg.solve(basis.T @ (heat.conduction @ basis), basis.T @ heat.sources)
        error = np.sqrt(np.mean(((basis @ solve - heat.influence) @ unseen) ** 2))
        if error <= THERMAL_TOLERANCE:
            return basis, solve, float(error)
    raise NotConvergedError(f"the reduced thermal model is still {error:.2g} K out")


def _proper_modes(full: FullOrder, snapshots: Array) -> tuple[Array, Array]:
    """Use the method of snapshots in the energy norm, which governs the frequencies' error."""
    squares, mixes = eigh(snapshots.T @ (full.stiffness() @ snapshots))
    kept = np.flatnonzero(squares > 1e-13 * squares[-1])[::-1]
    sizes = np.sqrt(squares[kept])
    return sizes / sizes[0], snapshots @ (mixes[:, kept] / sizes)


def _project(full: FullOrder, basis: Array, thermal_basis: Array, thermal: Array) -> Reduced:
    root = cholesky(basis.T @ (full.mass @ basis), lower=True)
    basis = solve_triangular(root, basis.T, lower=True).T
    strains = full.strains @ basis * np.sqrt(np.reshape(full.modulus, (-1, 1)))
    losses = full.softening_rates * (full.heat.at_strains @ thermal_basis)
    inside = [full.inside(region) for region in full.regions]
    return Reduced(
        thermal,
        full.heat.at_thermometers @ thermal_basis,
        full.thermal_offsets @ thermal_basis,
        full.material.reference_temperature,
        basis.T @ (full.stiffness() @ basis),
        np.array([strains.T @ (loss[:, None] * strains) for loss in losses.T]),
        np.array([strains[rows].T @ strains[rows] for rows in inside]),
        np.array([losses[rows].mean(axis=0) for rows in inside]),
        full.sensors @ basis,
        basis.T @ full.inputs,
        full.residual,
        full.count,
    )


def reduce(
    full: FullOrder,
    boundaries: Array,
    built: Sequence[Condition],
    unseen: Sequence[Condition],
    signals: Callable[[Modes], Array],
    heard: float,
    progress: Progress,
) -> tuple[Reduced, ReductionReport]:
    """Give the smallest model that reproduces `signals` for the `unseen` conditions, and a report.

    `boundaries` [run, control] and `built` give the thermal and mechanical snapshots. Modes above
    the angular frequency `heard` reach the sensors only faintly, and count for less.
    """
    reference = full.material.reference_temperature
    checks = np.array([condition.boundary for condition in unseen])
    thermal_basis, thermal, thermal_error = _thermal(
        full, boundaries.T - reference, checks.T - reference
    )
    snapshots = []
    for done, condition in enumerate(built):
        progress(done / (len(built) + len(unseen)), "solving the full-order model")
        angular, vectors = full.vectors(condition)
        snapshots.append(vectors / angular * np.minimum(1, heard / angular) ** 4)
    sizes, vectors = _proper_modes(full, np.hstack(snapshots))
    truths = [signals(full.modes(condition)) for condition in unseen]
    for tolerance in 10 ** -np.arange(3, 7, 0.5):
        size = max(int((sizes > tolerance).sum()), full.count)
        reduced = _project(full, vectors[:, :size], thermal_basis, thermal)
        error = max(
            float(np.linalg.norm(signals(reduced.modes(condition)) - truth) / np.linalg.norm(truth))
            for condition, truth in zip(unseen, truths, strict=True)
        )
        progress(1, "checking the reduced model")
        if error <= SIGNAL_TOLERANCE:
            return reduced, {
                "mechanical": {"full": len(vectors), "reduced": size, "signal_error": error},
                "thermal": {
                    "full": len(thermal_basis),
                    "reduced": len(thermal),
                    "error_kelvin": thermal_error,
                },
            }
    raise NotConvergedError(
        f"the reduced model's signals are still {error:.1%} out with all {size} vectors; "
        "check the zones and the range of severity"
    )
