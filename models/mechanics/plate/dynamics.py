"""A plate deck for dynamics, on the spline elements of `models.mechanics.plate.elements`."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from models.arrays import Array
from models.mechanics.dynamics import FullOrder, Heat, Instruments
from models.mechanics.plate.elements import FiniteElements
from models.mechanics.plate.supports import spring_changes
from models.sparse import Sparse

if TYPE_CHECKING:
    from models.mechanics.plate.description import Plate


def dynamic_elements(plate: Plate, fineness: float = 1) -> FiniteElements:
    return FiniteElements(plate, min(*plate.spans, 2 * plate.width) / 20 / fineness, grading=2)


def plate_dynamics(plate: Plate, instruments: Instruments, fineness: float) -> FullOrder:
    channels, thermometers, stations, _ = instruments
    elements = dynamic_elements(plate, fineness)
    (u, du), (y, dy) = elements.u.rule, elements.y.rule

    def field(name: str, across: Array) -> Sparse:
        """From the unknowns to a derivative on the grid `u` × `across`."""
        return sum(
            factor
            * sparse.kron(
                sparse.csr_array(elements.u.at(u, a)),
                sparse.csr_array(elements.y.at(across, b)),
                "csr",
            )
            for factor, a, b in elements.forms[name]
        )

    def at_points(points: Array) -> Array:
        along, across = plate.to_uy(points)
        products = np.einsum("pi,pj->pij", elements.u.at(along), elements.y.at(across))
        return np.asarray(products.reshape(len(points), -1))

    xx, yy, xy = (field(name, y) for name in ("xx", "yy", "xy"))
    area, d, nu = np.outer(du, dy).ravel(), plate.rigidity, plate.material.poisson_ratio
    grid = plate.to_xy(u, y)
    # Each term of the energy: its strain, its stiffness, its place, and its strain under a unit κ.
    terms = [
        (xx + yy, d * (1 + nu) / 2 * area, grid, 2),
        (xx - yy, d * (1 - nu) / 2 * area, grid, 0),
        (xy, 2 * d * (1 - nu) * area, grid, 0),
    ]
    masses = [(field("", y), plate.material.density * plate.thickness * area)]
    for girder in plate.girders:
        line = np.array([girder.y])
        terms.append((field("xx", line), girder.bending_stiffness * du, plate.to_xy(u, line), 1))
        terms.append((field("xy", line), girder.torsional_stiffness * du, plate.to_xy(u, line), 0))
        masses.append((field("", line), girder.mass * du))
    strains = sparse.vstack(
        [sparse.diags_array(k**0.5) @ strain for strain, k, _, _ in terms], "csr"
    )
    bowing = plate.thermal_curvature(1) * np.concatenate([free * k**0.5 for _, k, _, free in terms])
    weight = np.sum([w.T @ mass for w, mass in masses], axis=0)

    # The temperature is linear through the depth, so its unknowns are those of top and bottom.
    shares = np.array([{"top": 1, "bottom": 0, None: 0.5}[sensor.face] for sensor in thermometers])
    return FullOrder(
        plate.material,
        strains,
        np.vstack([places for _, _, places, _ in terms]),
        elements.springs(plate.u_supports, plate.y_supports),
        sum(w.T @ sparse.diags_array(mass) @ w for w, mass in masses),
        at_points(np.array([[sensor.x, sensor.y] for sensor in channels])),
        -weight[:, None] if stations is None else at_points(stations).T,
        Heat(
            np.eye(2),
            np.eye(2),
            np.full((len(bowing), 2), 0.5),
            np.column_stack([shares, 1 - shares]),
            np.outer(bowing, [1, -1]),
        ),
        spring_slopes=lambda: [elements.springs(*change) for change in spring_changes(plate)],
    )
