"""What the drawings may have wrong, as first-order changes to a deflected shape.

Each doubt is one standard deviation of an independent cause.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.network.network import Network
from models.plate.description import Plate
from models.plate.profile import WAVES, profile_shapes

STIFFNESS = 0.09
"""Of the whole structure, as a fraction."""
LOCAL_STIFFNESS = 0.04
"""Of each cosine wave along each span."""
COMMON_FIXITY = 0.4
"""Rotational restraint shared by the outer supports, as a fraction of the span's own 3D/L."""
FIXITY = 0.08
"""The same for each support alone."""
SPRINGS = 0.3
"""Of a declared vertical spring's stiffness."""
SETTLEMENT = 0.012
"""Movement of a rigid support under load, as a fraction of the largest deflection."""
GAIN = {"deflection": 0.01, "tilt": 0.015, "strain": 0.02}
"""Error of a sensor in proportion to its signal: calibration, position and local material."""


@dataclass(frozen=True)
class Disturbance:
    """Forces on the plate and movements of its supports, each [i, shape, j]."""

    forces: Array
    imposed: Array


def spring_changes(plate: Plate) -> Iterator[tuple[Array, Array]]:
    """Changes to the support stiffnesses, laid out like `u_supports` and `y_supports`."""
    supports = np.vstack([plate.u_supports, plate.y_supports])
    ends = len(plate.u_lines)
    held = supports.sum(axis=1) > 0
    bays = np.array([plate.spans[0], *plate.spans])
    if held[ends:].sum() == 2:
        bays = np.minimum(bays, plate.width)
    across = np.full(len(plate.y_lines), plate.rigidity / min(*plate.spans, plate.width))
    own = 3 * np.concatenate([plate.longitudinal_rigidity / bays, across])
    sizes = np.column_stack([SPRINGS * supports[:, 0], FIXITY * (own + supports[:, 1])])
    sizes[np.isinf(supports) | ~held[:, None]] = 0
    common = sizes * [0, COMMON_FIXITY / FIXITY]
    common[1 : ends - 1] = 0
    yield common[:ends], common[ends:]
    for line, motion in np.argwhere(sizes):
        change = np.zeros_like(sizes)
        change[line, motion] = sizes[line, motion]
        yield change[:ends], change[ends:]


def _movements(network: Network, shapes: Array) -> Iterator[Array]:
    """Rigid supports sinking and rocking, and clamped ones letting go a little."""
    plate, axes = network.plate, (network.along, network.across)
    along, across = (table.features[0][::3] for table in network.tables)
    largest = abs(np.tensordot(along, shapes, 1) @ across.T).max(axis=(0, 2))
    for side, supports in enumerate((plate.u_supports, plate.y_supports)):
        axis, other = axes[side], axes[1 - side]
        turned = shapes.swapaxes(0, 2) if side else shapes
        level, rocked = np.zeros((2, other.size))
        level[other.line_features[:, 0]] = 1
        rocked[other.line_features.T] = np.stack(
            np.broadcast_arrays(2 * other.lines / other.lines[-1] - 1, 2 / other.lines[-1])
        )
        for line, motion in np.argwhere(np.isinf(supports)):
            if motion == 0:
                profiles = [SETTLEMENT * np.outer(largest, shape) for shape in (level, rocked)]
            else:
                neighbours = axis.lines[np.clip([line - 1, line + 1], 0, len(axis.lines) - 1)]
                quarters = (3 * axis.lines[line] + neighbours) / 4
                chord = np.diff(axis.features(quarters)[0], axis=0)[0] / np.diff(quarters)
                profiles = [np.tensordot(chord, turned, 1)]
            for profile in profiles:
                imposed = np.zeros_like(turned)
                imposed[axis.line_features[line, motion]] = profile
                yield imposed.swapaxes(0, 2) if side else imposed


def support_doubts(network: Network, shapes: Array) -> Iterator[Disturbance]:
    """How each doubt about a support disturbs these shapes. The common fixity comes first."""
    nothing = np.zeros_like(shapes)
    for change in spring_changes(network.plate):
        yield Disturbance(nothing - network.springs(*change)(shapes), nothing)
    for imposed in _movements(network, shapes):
        yield Disturbance(nothing, imposed)


def stiffness_sizes(plate: Plate) -> Array:
    return np.array([STIFFNESS, *[LOCAL_STIFFNESS] * (WAVES * len(plate.spans))])


def stiffness_shapes(plate: Plate, u: Array, *, slope: bool = False) -> Array:
    """[doubt, position]: the fractional change of stiffness at `u`. The overall one comes first."""
    return np.asarray(stiffness_sizes(plate)[:, None] * profile_shapes(plate, u, slope=slope))


def stiffness_forces(network: Network, shape: Array, curvature: float) -> Array:
    """Forces [i, doubt, j] that each of `stiffness_shapes` leaves unbalanced in one shape."""
    along, section = network.elastic, network.section
    resultants = np.einsum(
        "abjk,bqk->aqj", section.stiffness, along.features @ shape, optimize=True
    )
    resultants -= curvature * section.thermal[:, None]
    features = along.features.reshape(-1, network.along.size)
    forces = []
    for wave in stiffness_shapes(network.plate, along.points) * along.weights:
        inside = np.tile(wave != 0, 3)
        weighted = (wave[:, None] * resultants).reshape(len(features), -1)
        forces.append(-features[inside].T @ weighted[inside])
    return np.stack(forces, axis=1)
