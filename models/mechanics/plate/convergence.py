"""Refine a network until `‖w − w′‖ / ‖w′‖`, and the same for its moments, is within tolerance.

The reference `w′` is from a network that is `GROWTH` times as fine each way.
"""

import numpy as np
import tensorflow.experimental.numpy as tnp

from models.arrays import Array
from models.description.loads import Load, Patch
from models.description.quantities import MOMENTS
from models.errors import NotConvergedError
from models.mechanics.plate.description import Plate
from models.mechanics.plate.hidden import train_hidden_layer, wheel_size
from models.mechanics.plate.statics import RitzPlate
from models.mechanics.statics import GRADIENT, Discretisation, excesses
from models.progress import Progress, within
from models.reports import Convergence

# By judgement: a finer start spares refinements, and a larger growth gives a surer reference.
FIRST_DENSITY = 27
GROWTH = 1.5
# By judgement: these bound a job's time and memory.
MAX_WEIGHTS_PER_SPAN = 40_000
MAX_WEIGHTS = 200_000
MAX_ASPECT = 300
WORTH_TRAINING = 1.3  # Times the tolerance. By judgement, training cannot rescue a worse network.
# Relative L2 errors, by judgement far below the parameters' priors. Moments count as one tensor.
TOLERANCES = {
    "pressure_deflection": 2e-4,
    "pressure_moments": 2e-3,
    "wheel_deflection": 4e-4,
    "wheel_moments": 8e-3,
    "thermal_deflection": 2e-3,
}


def sample_fields(network: RitzPlate) -> tuple[Array, Array]:
    """Give deflections and moments [point, load] under a pressure, a thermal gradient and wheels.

    The points keep clear of the edges, where the exact moments can be infinite.
    """
    plate = network.plate
    margin = 0.04 * min(*plate.spans, plate.width)
    u = np.linspace(plate.u_lines[:-1] + margin, plate.u_lines[1:] - margin, 47, axis=1).ravel()
    points = plate.to_xy(u, np.linspace(margin, plate.width - margin, 31))
    longest = int(np.argmax(plate.spans))
    along = plate.u_lines[longest] + plate.spans[longest] * np.array([0.27, 0.56])
    wheels = plate.to_xy(along, plate.width * np.array([0.24, 0.58]))
    loads = [Load(pressure=1), GRADIENT] + [
        Load(patches=(Patch(x=x, y=y, size=wheel_size(plate), force=1),)) for x, y in wheels
    ]
    states = network.respond(loads, xp=tnp)
    moments = [network.observe(quantity, points, states) for quantity in MOMENTS]
    return network.observe("deflection", points, states), np.vstack(moments)


def errors_of(network: RitzPlate, reference: tuple[Array, Array]) -> dict[str, float]:
    """`reference` is the `sample_fields` of a finer network, which stand in for the exact ones."""
    plate, (exact_deflections, exact_moments) = network.plate, reference
    deflections, moments = sample_fields(network)
    sizes = np.linalg.norm(exact_deflections, axis=0)
    # A plate clamped all round stays flat when heated, so compare with a free one.
    bow = plate.thermal_curvature(1) * min(*plate.spans, plate.width) ** 2 / 16
    sizes[1] = max(sizes[1], bow * len(deflections) ** 0.5, np.finfo(float).tiny)
    w = np.linalg.norm(deflections - exact_deflections, axis=0) / sizes
    m = np.linalg.norm(moments - exact_moments, axis=0)
    m /= np.linalg.norm(exact_moments, axis=0).clip(np.finfo(float).tiny)
    measured = w[0], m[0], w[2:].max(), m[2:].max(), w[1]
    return dict(zip(TOLERANCES, map(float, measured), strict=True))


def shortfall(errors: dict[str, float]) -> float:
    """Give the worst error as a multiple of its tolerance."""
    return max(error / TOLERANCES[name] for name, error in errors.items())


def converged(plate: Plate, progress: Progress) -> Discretisation:
    """Each refinement is in the direction that needs it, unless training the neurons spares it."""
    if max(max(plate.spans) / plate.width, plate.width / min(plate.spans)) > MAX_ASPECT:
        raise NotConvergedError(f"a span is too slender: its sides differ over {MAX_ASPECT} times")
    limit = min(MAX_WEIGHTS, MAX_WEIGHTS_PER_SPAN * len(plate.spans))
    along = across = float(FIRST_DENSITY)
    network, reason = RitzPlate.initial(plate, (along, across)), "even the coarsest is too large"
    level, rng = 0, np.random.default_rng(0)
    while network.size - 1 <= limit:
        reference = sample_fields(RitzPlate.initial(plate, (along * GROWTH, across * GROWTH)))
        step = within(progress, 0.7 - 0.65 * 0.7**level, 0.7 - 0.65 * 0.7 ** (level + 1))
        step(0, f"checking {network.neurons} neurons")
        errors = errors_of(network, reference)
        reason = excesses(errors, TOLERANCES, "the {} error")
        if is_trained := 1 < shortfall(errors) <= WORTH_TRAINING:
            network = train_hidden_layer(network, rng, step)
            errors = errors_of(network, reference)
        if shortfall(errors) <= 1:
            coarse = RitzPlate.initial(plate, (along / GROWTH, across / GROWTH))
            report: Convergence = {
                "neurons": network.neurons,
                "hidden_layer_trained": is_trained,
                "output_weights": network.size - 1,
                "errors": errors,
                "tolerances": TOLERANCES,
            }
            return Discretisation(network, coarse, report)
        densities = (along * GROWTH, across), (along, across * GROWTH)
        finer = {density: RitzPlate.initial(plate, density) for density in densities}
        along, across = min(finer, key=lambda each: shortfall(errors_of(finer[each], reference)))
        network, level = finer[along, across], level + 1
    raise NotConvergedError(
        f"the network did not converge at the largest size allowed: {reason}. Strong skew at "
        "clamped edges and very slender bays need the most; check the geometry and the supports"
    )
