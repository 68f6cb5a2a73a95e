"""Miner's sum, `D = Σ nᵢ/Nᵢ`, on the S–N curves of EN 1993-1-9 and EN 1992-1-1.

N = knee·(Δσ at the knee / Δσ)^m, with one slope `m` before the knee and another after it
"""

import math
from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.description.checks import Detail
from models.description.quantities import Quantity


@dataclass(frozen=True)
class _Curve:
    modulus: float
    reference: float
    """The cycles at which the detail's strength is given."""
    slope: float
    knee: float
    second_slope: float
    cutoff: float


# Steel's is of EN 1993-1-9. Those of straight and of welded bars are of EN 1992-1-1:2004.
_CURVES = {
    "steel": _Curve(210e9, 2e6, 3, 5e6, 5, 1e8),
    "reinforcement": _Curve(200e9, 1e6, 5, 1e6, 9, math.inf),
    "welded_reinforcement": _Curve(200e9, 1e7, 3, 1e7, 5, math.inf),
}


def stress_factor(detail: Detail, quantity: Quantity) -> float:
    detail.require_stress(quantity)
    usual = 1 if quantity.startswith("stress") else _CURVES[detail.curve].modulus
    return detail.stress_factor or usual


def miner_sum(detail: Detail, counts: Array, stress_ranges: Array) -> float:
    curve = _CURVES[detail.curve]
    slope, second_slope = detail.slope or curve.slope, detail.second_slope or curve.second_slope
    knee_stress = detail.strength * (curve.reference / curve.knee) ** (1 / slope)
    ratios = detail.partial_factor * stress_ranges.clip(0) / knee_stress
    each = ratios ** np.where(ratios >= 1, slope, second_slope) / curve.knee
    return float(counts @ (each * (each >= 1 / curve.cutoff)))
