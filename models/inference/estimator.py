"""Answer for one instant: readings and perhaps a load in, fields with their uncertainty out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from models.arrays import Array, slices
from models.description.loads import Load, UniformLoad
from models.description.quantities import Quantity
from models.errors import ModelError
from models.inference.batch import Batch
from models.inference.influence import PIECE, Influence, Influences
from models.inference.instants import Instants
from models.inference.known_load import KnownLoad
from models.inference.model import FieldModel
from models.inference.observations import MAY_EXPAND, Observations
from models.inference.temperature import Temperature
from models.inference.unknown_load import UnknownLoad
from models.inference.update import ALL
from models.structure import Structure
from models.times import now

_ONLY = np.zeros(1, int)


@dataclass(frozen=True)
class Estimate:
    fields: dict[Quantity, tuple[Array, Array]]
    """Value and standard deviation at each point."""
    used: list[str]
    unused: dict[str, str]
    """Why each other sensor was left out."""
    suspects: list[str]
    """The unused sensors that disagreed with the others."""
    temperature: Temperature
    """An unknown gradient is given as the gauges imply it."""
    warnings: list[str]


def _fields(
    batch: Batch, shapes: Influences, names: Sequence[Quantity], points: Array, depth: float | None
) -> dict[Quantity, tuple[Array, Array]]:
    table = {quantity: np.empty((2, len(points))) for quantity in names}
    for piece in slices(len(points), PIECE):
        for quantity, own in table.items():
            own[:, piece] = batch.estimates(shapes.of(quantity, points[piece], depth), ALL, _ONLY)
    return {quantity: (value, std) for quantity, (value, std) in table.items()}


class Estimator(UnknownLoad):
    """A trained model with the structure's sensors as they are declared today."""

    def __init__(self, model: FieldModel, structure: Structure) -> None:
        super().__init__(model, structure)
        self.effects, self._structure, gauges = model.effects, structure, self.gauges
        self._known = lru_cache(4)(lambda load, heat: KnownLoad(model, gauges, load, heat))
        self._caveats, self._fine, self._coarse = self.deck.caveats(), model.fine, model.coarse

    def batches(self, instants: Instants) -> Iterator[Batch]:
        """Yield the batches under unknown loads, then one for each instant with a stored load."""
        yield from super().batches(instants)
        for time, load in instants.known_loads.items():
            instant = instants[instants.times == time]
            with suppress(ModelError):  # The description has changed, and it is off the deck.
                observed = self.gauges.observe(instant).stated(load.temperature_difference)
                yield Batch(self._known(load, observed.heat[0]), instant, observed)

    def _warnings(self, batch: Batch, observed: Observations, used: Array) -> list[str]:
        warnings = [*batch.model.warnings(observed, used)]
        if batch.fits_no_load[0]:
            warnings.append(
                f"the readings fit no load: they disagree by about {batch.noise_factors[0]:.0f} "
                "times their noise, and std is widened for it; check units, signs, zeros and "
                "the load"
            )
        unsure = np.isfinite(observed.values[:, 0]) & observed.uncorrected[:, observed.regimes[0]]
        if names := [self.gauges.inputs[k] for k in np.flatnonzero(unsure)]:
            warnings.append(
                f"std is widened because {', '.join(names)} cannot be corrected for "
                "temperature: a thermometer did not report, or the sensor changed since the "
                "training"
            )
        if observed.mistaken[0]:
            warnings.append(f"std is widened because {MAY_EXPAND}")
        return warnings + self._caveats

    def _suspects(self, batch: Batch) -> dict[str, str]:
        rejected, sensors = np.flatnonzero(batch.rejected), self.gauges.sensors
        errors = batch.residuals()[0, :, 0] if len(rejected) else np.empty(0)
        return {
            sensors[k].id: f"it is {errors[k] / sensors[k].gain:+.3g} {sensors[k].unit} "
            "from what the other sensors imply"
            for k in rejected
        }

    def estimate(
        self,
        points: Array,
        quantities: Sequence[Quantity],
        readings: Mapping[str, float],
        load: Load | None = None,
        depth: float | None = None,
        time: int | None = None,
    ) -> Estimate:
        """`readings` are by sensor id, in each sensor's own unit. No `time` means now."""
        gauges = self.gauges
        instant = Instants.one(gauges.inputs, now() if time is None else time, readings)
        observed = gauges.observe(instant)
        unused, usable = gauges.unused(instant, observed), np.isfinite(observed.values[:, 0])
        if load is None and not usable.any():
            reasons = [f"{name}: {why}" for name, why in unused.items() if name in readings]
            raise ModelError(
                "cannot tell: the load is unknown and no deflection, strain or tilt sensor has a "
                "usable reading" + (f" ({'; '.join(reasons[:5])})" if reasons else "")
            )
        if load and load.temperature_difference is not None:
            observed = observed.stated(load.temperature_difference)
        elif time is None and not usable.any() and observed.heat.is_blind[0]:
            observed = observed.stated(0)  # What this load would do, whatever the weather does.
        heat = observed.heat[0]
        model = self._known(load, heat) if load else self
        batch, key = Batch(model, instant, observed), (self._identity, load and (load, heat))
        influences = Influences(model.effects, key, len(points) * len(quantities))
        fields = _fields(batch, influences, quantities, points, depth)
        used, suspects = np.flatnonzero(usable & ~batch.rejected[:, 0]), self._suspects(batch)
        warnings = self._warnings(batch, observed, used)
        for quantity, (values, stds) in fields.items():
            warnings += self.caveats(quantity, points[abs(values).argmax()], load)
            warnings += self.uplift(quantity, points, values, stds)
        if heat.is_gradient_unknown:
            difference, std = batch.gradient(0)
            heat = replace(heat, difference=difference, difference_std=std)
            warnings.append(
                "the thermal gradient was not measured, and std is widened for it: the gauges "
                f"imply {difference:z.1f} ± {std:.2g} K, top minus bottom"
            )
        inputs = [*used, *(len(usable) + np.flatnonzero(observed.thermometers))]
        return Estimate(
            fields,
            [gauges.inputs[k] for k in inputs],
            unused | suspects,
            [*suspects],
            heat,
            [*dict.fromkeys(warnings)],
        )

    def caveats(self, quantity: Quantity, point: Array, load: Load | None = None) -> list[str]:
        """Say what the theory cannot answer for in a peak at this point."""
        answering = self._coarse if load is None else self._fine
        found, deck = answering.peak_caveats(quantity, point, load), self.deck
        if load is not None or isinstance(self._structure.load, UniformLoad):
            return found
        if quantity.endswith("reaction") or (
            "shear" in quantity
            and (abs(deck.u_lines[deck.support_lines] - deck.u_of(point)) < 2 * deck.height).any()
        ):
            found.append(
                "a wheel beside a support hardly bends the deck, so under an unknown load the "
                "shear and the reaction there may be larger than std allows"
            )
        return found

    def uplift(self, quantity: Quantity, points: Array, value: Array, std: Array) -> list[str]:
        """Give the bearings that these reactions may lift."""
        is_reaction = quantity == "bearing_reaction"
        return self._fine.uplift(points, value - 2 * std) if is_reaction else []

    def influence(self, quantity: Quantity, points: Array, depth: float | None = None) -> Influence:
        """Give a quantity's influence under an unknown load."""
        influences = Influences(self.effects, (self._identity, None), len(points))
        return influences.of(quantity, points, depth)
