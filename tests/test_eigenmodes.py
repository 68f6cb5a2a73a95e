"""Reanalysis against LAPACK's dense solver."""

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import eigh

from models.mechanics.eigenmodes import Reanalysis


def membrane(side, moduli):
    """Masses on a square grid, tied to each other and to its edge. Many of its modes are pairs."""
    line = sparse.eye_array(side + 1, side) - sparse.eye_array(side + 1, side, k=-1)
    same = sparse.eye_array(side)
    strains = sparse.vstack([sparse.kron(line, same), sparse.kron(same, line)])
    places = (
        abs(strains) @ np.indices((side, side)).reshape(2, -1).T / strains.power(2).sum(1)[:, None]
    )
    return sparse.csc_array(strains.T @ sparse.diags_array(moduli(places / side)) @ strains)


@pytest.mark.parametrize("side", [4, 24])
@pytest.mark.parametrize("loss", [0, 0.02, 0.4, 0.9])
def test_a_changed_structure_has_the_modes_of_a_dense_solver(side, loss):
    rng, count = np.random.default_rng(side), 13
    mass = sparse.diags_array(np.full(side**2, 3.0))
    healthy = Reanalysis.of(membrane(side, lambda places: np.ones(len(places))), mass, count)
    for centre in rng.random((10, 2)):
        stiffness = membrane(side, lambda p, c=centre: 1.0 - loss * (abs(p - c).max(axis=1) < 0.15))
        angular, vectors = healthy.lowest(stiffness)
        squares = eigh(stiffness.toarray(), mass.toarray(), eigvals_only=True)[:count]
        assert angular == pytest.approx(np.sqrt(squares), rel=1e-5)
        assert vectors.T @ mass @ vectors == pytest.approx(np.eye(count), abs=1e-8)
        forces = stiffness @ vectors
        assert np.linalg.norm(forces - mass @ vectors * squares) < 5e-3 * np.linalg.norm(forces)
