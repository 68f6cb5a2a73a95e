"""A plate deck's `K` and `M` for `K·φ = ω²·M·φ`, by quadrature on the splines of `elements`."""

import numpy as np
from scipy import sparse
from scipy.linalg import khatri_rao

from models.arrays import Array
from models.mechanics.dynamics import FullOrder, Heat, Instruments
from models.mechanics.plate.description import Plate
from models.mechanics.plate.elements import SplineElements
from models.mechanics.plate.supports import spring_changes
from models.mechanics.plate.terms import bending_terms
from models.sparse import Sparse


def plate_dynamics(plate: Plate, instruments: Instruments, fineness: float) -> FullOrder:
    channels, thermometers, stations, _ = instruments
    elements = SplineElements.for_modes(plate, fineness)
    u, du = elements.u.rule
    along = [sparse.csr_array(elements.u.at(u, order)) for order in range(3)]

    def field(weights: Array, across: Array) -> Sparse:
        """Map the unknowns to a sum of derivatives on the grid `u` × `across`."""
        return sum(
            weights[a, c] * sparse.kron(along[a], sparse.csr_array(elements.y.at(across, c)), "csr")
            for a, c in np.argwhere(weights)
        )

    def at_points(points: Array) -> Array:
        at_u, at_y = plate.to_uy(points)
        return np.asarray(khatri_rao(elements.u.at(at_u).T, elements.y.at(at_y).T).T)

    rows, places, bowing, masses = [], [], [], []
    densities = [plate.material.density * plate.thickness, *(each.mass for each in plate.girders)]
    for (line, terms), density in zip(bending_terms(plate), densities, strict=True):
        y, dy = elements.y.rule_at(line)
        area = np.outer(du, dy).ravel()
        masses.append((field(elements.derivatives[""], y), density * area))
        for term in terms:
            root = np.sqrt(term.stiffness * area)
            rows.append(sparse.diags_array(root) @ field(term.strain, y))
            places.append(plate.to_xy(u, y))
            bowing.append(plate.thermal_curvature(term.free) * root)
    weight = np.sum([w.T @ mass for w, mass in masses], axis=0)

    # The temperature is linear through the depth, so its unknowns are those of top and bottom.
    shares = np.array([{"top": 1, "bottom": 0, None: 0.5}[sensor.face] for sensor in thermometers])
    return FullOrder(
        plate.material,
        sparse.vstack(rows, "csr"),
        np.vstack(places),
        elements.springs(plate.u_supports, plate.y_supports),
        sum(w.T @ sparse.diags_array(mass) @ w for w, mass in masses),
        at_points(np.array([[sensor.x, sensor.y] for sensor in channels])),
        -weight[:, None] if stations is None else at_points(stations).T,
        Heat(
            np.eye(2),
            np.eye(2),
            np.full((sum(map(len, bowing)), 2), 0.5),
            np.column_stack([shares, 1 - shares]),
            np.outer(np.concatenate(bowing), [1, -1]),
        ),
        spring_slopes=lambda: [elements.springs(*change) for change in spring_changes(plate)],
    )
