"""A frame in plane stress, `∇·σ = ρ·ü`, with steady conduction, `∇²T = 0`.

Both are on the same biquadratic elements from scikit-fem.
"""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
import skfem
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from skfem.models import laplace, mass

from models.arrays import Array
from models.description.base import EDGE_TOLERANCE, Rectangle
from models.description.sensors import Sensor
from models.errors import ModelError
from models.mechanics.dynamics import FullOrder, Heat, Instruments
from models.mechanics.frame.description import Frame
from models.sparse import Sparse

MAX_ELEMENTS = 30_000  # By judgement: it bounds a job's time and memory.
FILM = 1e4  # Surface conductance over conductivity, 1/m. Any so high gives edges their temperature.


def _lines(members: Array, others: Array, size: float) -> Array:
    """Place mesh lines on one axis: at every edge, finer across thin members and near joints."""
    edges = np.union1d(members.round(6), others.clip(members.min(), members.max()).round(6))
    lines = [edges[:1]]
    for start, end in pairwise(edges):
        count = max(1 + (end - start > size), round((end - start) / (2.5 * size)))
        even = np.linspace(0, 1, count + 1)[1:]
        lines.append(start + (end - start) * (even - 0.1 * np.sin(2 * np.pi * even)))
    return np.concatenate(lines)


def _mesh(frame: Frame, zones: Sequence[Rectangle], fineness: float) -> skfem.MeshQuad:
    boxes, cuts = (
        np.array([[r.x, r.y] for r in each]).reshape(-1, 2, 2) for each in (frame.members, zones)
    )
    extent = np.ptp(boxes, axis=(0, 2)).max()
    size = min(np.diff(boxes).min() / 6, extent / 150) / fineness
    lines = [_lines(boxes[:, axis], cuts[:, axis], size) for axis in (0, 1)]
    if len(lines[0]) * len(lines[1]) < 100 * MAX_ELEMENTS:
        whole = skfem.MeshQuad.init_tensor(*lines)
        centres = whole.p[:, whole.t].mean(axis=1)
        kept = np.flatnonzero(np.any([m.contains(*centres) for m in frame.members], axis=0))
        if len(kept) <= MAX_ELEMENTS:
            return whole.restrict(kept)
    raise ModelError(
        f"the frame needs over {MAX_ELEMENTS} elements; leave out its thinnest members"
    )


def _at_quadrature(basis: skfem.Basis, axis: int | None = None) -> Sparse:
    """Map nodal values to the value, or a derivative, at every quadrature point."""
    data = np.array([np.asarray(f) if axis is None else f.grad[axis] for (f,) in basis.basis])
    rows = np.broadcast_to(np.arange(basis.dx.size).reshape(basis.dx.shape), data.shape)
    columns = np.broadcast_to(basis.element_dofs[..., None], data.shape)
    entries = data.ravel(), (rows.ravel(), columns.ravel())
    return sparse.csr_array(entries, (basis.dx.size, basis.N))


def _at_sensors(basis: skfem.Basis, sensors: Sequence[Sensor]) -> Array:
    """Interpolate at each sensor, or at the nearest point of the frame."""
    corners = basis.mesh.p[:, basis.mesh.t]
    low, high = corners.min(axis=1).T, corners.max(axis=1).T
    rows = np.zeros((len(sensors), basis.N))
    for row, sensor in zip(rows, sensors, strict=True):
        nearest = np.clip([sensor.x, sensor.y], low, high)
        element = np.linalg.norm(nearest - [sensor.x, sensor.y], axis=1).argmin()
        local = basis.mapping.invF(nearest[element, :, None, None], tind=np.array([element]))[:, 0]
        for k, dof in enumerate(basis.element_dofs[:, element]):
            row[dof] = basis.elem.lbasis(local, k)[0].item()
    return rows


def _held(frame: Frame, basis: skfem.Basis) -> Array:
    held = np.zeros(basis.N, bool)
    for support in frame.supports:
        axis, line = (1, support.y) if support.x is None else (0, support.x)
        held |= abs(basis.doflocs[axis] - line) <= EDGE_TOLERANCE
    # Elements that meet only at a corner would hinge there, so they do not count as joined.
    left, right = basis.mesh.f2t[:, basis.mesh.f2t[1] >= 0]
    count = basis.mesh.nelements
    joints = sparse.coo_array((np.ones(len(left)), (left, right)), (count, count))
    _, parts = connected_components(joints, directed=False)
    for element in np.flatnonzero(~np.isin(parts, parts[held[basis.element_dofs].sum(0) > 1]))[:1]:
        x, y = basis.doflocs[:, basis.element_dofs[-1, element]]
        raise ModelError(f"the member near ({x:.3g}, {y:.3g}) is not joined to any support")
    return held


def _boundary_sources(frame: Frame, basis: skfem.Basis, held: Array) -> Array:
    """Interpolate edge temperatures between members' corners and mid-edges, and the ground."""
    grids = [product(np.linspace(*m.x, 3), np.linspace(*m.y, 3)) for m in frame.members]
    controls = [point for grid in grids for k, point in enumerate(grid) if k != 4]
    nearness = (cdist(basis.doflocs.T, np.unique(controls, axis=0)) + 1e-3) ** -3
    weights = np.column_stack([nearness / nearness.sum(1, keepdims=True), held])
    weights[held, :-1] = 0
    return weights


def frame_model(frame: Frame, instruments: Instruments, fineness: float) -> FullOrder:
    """Its one input is the ground's acceleration along `x`."""
    channels, thermometers, _, zones = instruments
    basis = skfem.Basis(_mesh(frame, zones, fineness), skfem.ElementQuad2(), intorder=4)
    held, material = _held(frame, basis), frame.material
    free, nu = np.flatnonzero(np.tile(~held, 2)), material.poisson_ratio
    value, dx, dy = (_at_quadrature(basis, axis) for axis in (None, 0, 1))
    # The energy density is E/2(1−ν)·(εx+εy)² + E/2(1+ν)·((εx−εy)² + γ²), halved.
    moduli = material.youngs_modulus / (2 * np.array([1 - nu, 1 + nu, 1 + nu]))
    roots = np.sqrt(np.outer(moduli, frame.thickness * basis.dx.ravel()))
    measures = sparse.block_array([[dx, dy], [dx, -dy], [dy, dx]], format="csc")[:, free]
    strains = sparse.csr_array(sparse.diags_array(roots.ravel()) @ measures)
    inertia = material.density * frame.thickness * mass.assemble(basis)
    inertia = sparse.csr_array(sparse.block_diag([inertia, inertia]))[free]
    film = FILM * mass.assemble(basis.boundary())
    dilatation = sparse.diags_array(2 * material.thermal_expansion * roots[0]) @ value
    vertical = np.array([[sensor.direction == "y"] for sensor in channels])
    at_channels = _at_sensors(basis, channels)
    return FullOrder(
        material,
        strains,
        np.tile(np.asarray(basis.global_coordinates()).reshape(2, -1).T, (3, 1)),
        sparse.csr_array((len(free), len(free))),
        inertia[:, free],
        np.hstack([at_channels * ~vertical, at_channels * vertical])[:, free],
        -inertia @ np.repeat([[1.0], [0.0]], basis.N, axis=0),
        Heat(
            laplace.assemble(basis) + film,
            film @ _boundary_sources(frame, basis, held),
            sparse.vstack([value] * 3, "csr"),
            _at_sensors(basis, thermometers),
            sparse.vstack([dilatation, 0 * value, 0 * value], "csr"),
        ),
    )
