"""The network's tanh features against polynomial elements, as the basis along a deck.

Both have the same cross-section, and are judged on the shared decks under known loads, in-process.
"""

import json
from functools import cached_property
from unittest.mock import patch

import numpy as np
from scipy.linalg import qr

from benchmarks.harness import chosen, report, timed
from models.description.loads import Load
from models.mechanics.deck import division
from models.mechanics.deck.description import Deck
from models.mechanics.deck.shapes import Line, Shapes
from models.mechanics.deck.statics import SolidDeck
from models.mechanics.plate.features import Panel
from tests.references import CASES, case, relative_error


class Features(Line):
    """A panel of the plate's network between breaks, combined so that it interpolates at nodes."""

    def __init__(self, breaks, panel):
        super().__init__(breaks, panel.size - 1)
        vars(self)["panel"] = panel

    @cached_property
    def _places(self):
        """The ends, and the places at which interpolation is best conditioned."""
        grid = (1 - np.cos(np.linspace(0, np.pi, 2001))) / 2
        basis = np.linalg.qr(self.panel.features(grid, 1.0)[0]).Q
        basis[[0, -1]] *= 1e3
        return np.sort(grid[qr(basis.T, pivoting=True)[2][: self.order + 1]])

    @cached_property
    def nodes(self):
        inner = self.breaks[:-1, None] + np.outer(np.diff(self.breaks), self._places[:-1])
        return np.append(inner, self.breaks[-1])

    def shapes(self, positions):
        element, xi = self.local(positions)
        unique, each = np.unique((1 + xi) / 2, return_inverse=True)
        nodal = np.linalg.inv(self.panel.features(self._places, 1.0)[0])
        values, slopes, _ = (self.panel.features(unique, 1.0) @ nodal)[:, each]
        nodes = self.order * element[:, None] + np.arange(self.order + 1)
        return Shapes(nodes, values, slopes / np.diff(self.breaks)[element, None], values)

    def rule(self, count):
        return super().rule(2 * count)


def measure(name, title, solid):
    known = json.loads((CASES / "decks" / name / "known-loads.json").read_text())
    loads, states = [Load(patches=each["patches"]) for each in known["cases"]], []
    seconds = timed(lambda: states.append(solid.respond(loads)))
    print(f"{name}, {title}: {solid.mesh.along.size} stations")
    report("  assembling and solving, s", seconds)
    report("  factors, MB", solid._solver.size / 1e6)
    for quantity, points in known["points"].items():
        values = solid.observe(quantity, np.array(points), states[0]).T
        truth = [each["drawn"][quantity] for each in known["cases"]]
        report(f"  {quantity}, worst, %", 100 * relative_error(values, truth, axis=1).max())


if __name__ == "__main__":
    for name in chosen("composite", "box", "columns"):
        deck = Deck(**case(f"decks/{name}")["model"])
        for order in (2, 3):
            measure(name, f"elements of order {order}", SolidDeck.of(deck, 1, order))
        inner = np.concatenate([deck.u_lines[1:-1], deck.parts.kinks("u")[0]])
        breaks = np.unique([*deck.extent, *inner])
        # About as many stations as the quadratic elements have, or more.
        spacing = (len(breaks) - 1) / 60
        line = Features(breaks, Panel.graded(spacing, spacing / 2, spacing / 2))
        with patch.object(division, "along", return_value=line):
            measure(name, "tanh features", SolidDeck.of(deck, 1, 2))
