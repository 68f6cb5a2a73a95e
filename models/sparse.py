"""Sparse matrices."""

from typing import Any

from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

type Sparse = Any
"""Any of SciPy's sparse arrays, or a NumPy array where that is as small."""


def factorise(matrix: Sparse) -> Any:
    """Give a solver for a symmetric positive definite matrix."""
    return splu(csc_array(matrix), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve
