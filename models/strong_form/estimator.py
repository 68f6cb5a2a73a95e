"""Answers from the deep network, which has no uncertainty of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Array
from models.description.loads import Load
from models.description.quantities import CUT_FORCES, Quantity
from models.errors import ModelError
from models.inference.estimator import Estimate, Estimator
from models.inference.model import FieldModel
from models.mechanics.combinations import combine, parts_of
from models.mechanics.plate.probes import probes
from models.strong_form.network import DeepNetwork
from models.structure import Structure


@dataclass(frozen=True, eq=False, kw_only=True)
class StrongFormModel(FieldModel):
    """The default method's model gives what the deep network cannot: std, and unknown loads."""

    deep: DeepNetwork


class StrongFormEstimator(Estimator):
    """`std` is the default method's, widened by how far the two are apart."""

    def __init__(self, model: StrongFormModel, structure: Structure) -> None:
        super().__init__(model, structure)
        self._deep = model.deep

    def estimate(
        self,
        points: Array,
        quantities: Sequence[Quantity],
        readings: Mapping[str, float],
        load: Load | None = None,
        depth: float | None = None,
        time: int | None = None,
    ) -> Estimate:
        if load is not None and load.patches:
            raise ModelError(
                "a strong_form model answers for a uniform pressure, and not for patches"
            )
        usual = super().estimate(points, quantities, readings, load, depth, time)
        plate = self._deep.scales.plate
        if load is None:
            total = super().estimate(points[:1], ["total_load"], readings, time=time)
            pressure = total.fields["total_load"][0][0] / plate.length / plate.width
        else:
            pressure = load.pressure
        fields = dict(usual.fields)
        for quantity in set(quantities) - set(CUT_FORCES):
            parts = [
                self._deep(probes(plate, part, points, depth=depth), pressure)
                for part in parts_of(quantity)
            ]
            value, (theirs, std) = combine(quantity, np.array(parts)), fields[quantity]
            fields[quantity] = value, np.hypot(std, value - theirs)
        return replace(usual, fields=fields)
