"""Bridges as conforming 27-node bricks by scikit-fem, in Cartesian axes: the truth for decks.

They share no code with the product, and are built from boxes rather than from its descriptions.
"""

from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu
from skfem import Basis, ElementHex2, MeshHex

GAP = 1e-4  # Half of a joint's, m.


class Box(NamedTuple):
    u: tuple
    y: tuple
    z: tuple
    material: dict


def _ticks(edges, longest):
    edges = np.unique(np.round(edges, 7))
    pieces = (np.linspace(a, b, int((b - a) / longest + 0.999) + 1) for a, b in pairwise(edges))
    return np.unique(np.concatenate([edges, *pieces]))


class Solid:
    """Points are (u, y, z) before `warp`, which gives the `y` and `z` that they move to."""

    def __init__(self, model, boxes, bearings, bars=(), warp=None, size=1.5):
        self.width, self.radius = model["width"], model.get("radius")
        self.lines, self.warp = np.cumsum([0, *model["spans"]]), warp or (lambda u, y, z: (y, z))
        self.leans = np.tan(np.radians(np.broadcast_to(model.get("skew", 0), len(self.lines))))
        self.joints, self.bearings = self.lines[model.get("joints", [])], bearings
        near = np.add.outer(self.lines, [-0.9, 0.9]).ravel()
        near = [u for u in near if 0 < u < self.lines[-1]]
        gaps = np.add.outer(self.joints, [-GAP, GAP]).ravel()
        edges = [*(u for box in boxes for u in box.u), *self.lines, *near]
        edges = [*(u for u in edges if not np.isclose(u, self.joints).any()), *gaps]
        self.ticks = [
            _ticks(edges + [bar[0][0] for bar in bars], size),
            _ticks([y for box in boxes for y in box.y], size),
            _ticks([z for box in boxes for z in box.z], size / 2),
        ]
        grid = MeshHex.init_tensor(*self.ticks)
        centres, owner = grid.p[:, grid.t].mean(axis=1), np.full(grid.nelements, -1)
        for k, box in enumerate(boxes):
            low, high = np.transpose(box[:3])[..., None]
            owner[((low < centres) & (centres < high)).all(axis=0)] = k
        owner[(abs(centres[0][:, None] - self.joints) < GAP).any(axis=1)] = -1
        kept = np.flatnonzero(owner >= 0)
        used, corners = np.unique(grid.t[:, kept], return_inverse=True)
        self.plain = MeshHex(np.ascontiguousarray(grid.p[:, used]), corners.reshape(8, -1))
        self.cells = np.full([len(each) - 1 for each in self.ticks], -1)
        self.cells[self._cell(centres[:, kept].T)] = range(len(kept))
        self.materials = [boxes[k].material for k in owner[kept]]
        self.basis = Basis(
            MeshHex(np.ascontiguousarray(self.in_space(self.plain.p.T).T), self.plain.t),
            ElementHex2(),
            intorder=4,
        )
        self.bars = bars

    def as_asked(self, points):
        """(x, y, z) as the product takes them."""
        u, y, z = np.transpose(points)
        y, z = self.warp(u, y, z)
        return np.column_stack([u + y * np.interp(u, self.lines, self.leans), y, z])

    def in_space(self, points):
        x, y, z = self.as_asked(points).T
        if not self.radius:
            return np.column_stack([x, y, z])
        arm, turn = self.radius + self.width / 2 - y, x / self.radius
        return np.column_stack([arm * np.sin(turn), self.radius - arm * np.cos(turn), z])

    def _cell(self, points):
        return tuple(
            (np.searchsorted(ticks, each) - 1).clip(0, len(ticks) - 2)
            for ticks, each in zip(self.ticks, points.T, strict=True)
        )

    def along(self, points, directions):
        """[point, unknown] of the displacement in these directions."""
        points, cells = np.array(points, float), np.full(len(points), -1)
        for nudge in product([-1e-6, 1e-6], repeat=3):
            cells = np.maximum(cells, self.cells[self._cell(points + nudge)])
        assert cells.min() >= 0, points[cells.argmin()]
        corners = self.plain.p[:, self.plain.t[:, cells]]
        element, unit = self.basis.elem, MeshHex.elem.doflocs
        origin = corners[:, (unit == 0).all(axis=1).argmax()]
        axes = np.stack([corners[:, (unit == e).all(axis=1).argmax()] - origin for e in np.eye(3)])
        local = np.linalg.solve(axes.T, (points - origin.T)[..., None])[..., 0].T
        values = np.array([element.lbasis(local, k)[0] for k in range(27)]).T
        weights = values[..., None] * np.broadcast_to(directions, points.shape)[:, None]
        columns = 3 * self.basis.element_dofs[:, cells].T[..., None] + np.arange(3)
        where = np.arange(len(points)).repeat(81), columns.ravel()
        return sparse.csr_array((weights.ravel(), where), (len(points), 3 * self.basis.N))

    def deflections(self, points):
        return self.along(points, [0, 0, 1])

    def _stretch(self, starts, ends):
        chords = self.in_space(ends) - self.in_space(starts)
        scaled = chords / (chords**2).sum(axis=1, keepdims=True)
        return self.along(ends, scaled) - self.along(starts, scaled)

    def strains(self, points, length=0.6):
        """Along `u`, as means over a length."""
        half = np.array([length / 2, 0, 0])
        return self._stretch(points - half, points + half)

    @cached_property
    def _seats(self):
        """For each: its bearing's number, and for each direction its movement and stiffness."""
        seats, steps = [], np.linspace(-0.4, 0.4, 5)
        for number, (line, y, z, size, springs) in enumerate(self.bearings):
            u = self.lines[line]
            sides = [[u - 2 * GAP], [u + 2 * GAP]] if u in self.joints else [u + size * steps]
            turn = self.as_asked([[u, y, z]])[0, 0] / (self.radius or np.inf)
            cos, sin = np.cos(turn), np.sin(turn)
            for side in sides:
                points = [(each, y + size * step, z) for each in side for step in steps]
                mean = sparse.csr_array(np.full((1, len(points)), 1 / len(points)))
                axes = [cos, sin, 0], [-sin, cos, 0], [0, 0, 1]
                seats.append((number, [mean @ self.along(points, e) for e in axes], springs))
        return seats

    def reactions(self):
        rows = [sparse.csr_array((1, 3 * self.basis.N)) for _ in self.bearings]
        for number, movements, springs in self._seats:
            rows[number] = rows[number] + springs[2] * movements[2]
        return sparse.vstack(rows, "csr")

    def _assembled(self, matrices):
        own = (3 * self.basis.element_dofs.T[..., None] + np.arange(3)).reshape(-1, 81)
        where = own.repeat(81, axis=1).ravel(), np.tile(own, 81).ravel()
        return sparse.csc_array((matrices.ravel(), where))

    def _of(self, name):
        return np.array([material[name] for material in self.materials])[:, None, None, None, None]

    @cached_property
    def stiffness(self):
        slopes = np.array([each[0].grad for each in self.basis.basis])
        pairs = np.einsum("aieq,bjeq,eq->eaibj", slopes, slopes, self.basis.dx, optimize=True)
        nu = self._of("poisson_ratio")
        shear = self._of("youngs_modulus") / (2 + 2 * nu)
        dots = np.einsum("eakbk,ij->eaibj", pairs, np.eye(3))
        total = self._assembled(
            shear * (2 * nu / (1 - 2 * nu) * pairs + pairs.swapaxes(2, 4) + dots)
        )
        rows = [
            each * k**0.5 for _, moves, ks in self._seats for each, k in zip(moves, ks, strict=True)
        ]
        for start, end, rigidity in self.bars:
            length = np.linalg.norm(np.diff(self.in_space([start, end]), axis=0))
            rows.append(self._stretch([start], [end]) * (rigidity * length) ** 0.5)
        springs = sparse.vstack(rows, "csr")
        return sparse.csc_array(total + springs.T @ springs)

    @cached_property
    def solve(self):
        return splu(self.stiffness, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve

    def forces(self, loads):
        """[unknown, load] of lists of patches."""
        steps, columns = (np.arange(4) - 1.5) / 4, []
        for patches in loads:
            x, y, force = np.transpose(
                [
                    (p["x"] + a * p["size"], p["y"] + b * p["size"], p["force"] / 16)
                    for p in patches
                    for a, b in product(steps, steps)
                ]
            )
            ticks = np.array([-1e3, *self.lines, 1e4])
            u = [
                np.interp(a, ticks + b * np.pad(self.leans, 1, "edge"), ticks)
                for a, b in zip(x, y, strict=True)
            ]
            points = np.column_stack([u, y, 0 * y])
            on = (points[:, 0] > self.ticks[0][0]) & (points[:, 0] < self.ticks[0][-1])
            on &= (y > 0) & (y < self.width) & (abs(points[:, :1] - self.joints) > GAP).all(axis=1)
            columns.append(sparse.csr_array(force[on][None]) @ self.deflections(points[on]))
        return sparse.vstack(columns).T

    def influence(self, rows):
        """[row, unknown]: by reciprocity, of forces."""
        return self.solve(rows.T.toarray()).T

    def frequencies(self, count=3):
        """Of the lowest modes that are mostly vertical, Hz."""
        values = np.array([np.asarray(each[0]) for each in self.basis.basis])
        pairs = np.einsum("aeq,beq,eq->eab", values, values, self.basis.dx, optimize=True)
        mass = self._assembled(self._of("density") * np.einsum("eab,ij->eaibj", pairs, np.eye(3)))
        inverse = LinearOperator(mass.shape, self.solve)
        wanted = count + 3 * len(self.joints) + 5
        squares, modes = eigsh(self.stiffness, wanted, mass, sigma=0, OPinv=inverse, tol=1e-6)
        is_vertical = (modes * (mass @ modes))[2::3].sum(axis=0) > 0.25
        return squares[is_vertical][:count] ** 0.5 / (2 * np.pi)
