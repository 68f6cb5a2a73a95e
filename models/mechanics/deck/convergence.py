"""Refine a deck's mesh until quadratic and cubic elements on it agree: `‖w₂ − w₃‖ / ‖w₃‖`.

The cubic ones then answer for known loads, and are several times nearer to the truth than that.
"""

from dataclasses import replace

import numpy as np

from models.arrays import Array
from models.description.loads import Load, Patch
from models.description.quantities import Quantity
from models.errors import NotConvergedError
from models.mechanics.deck.description import Deck
from models.mechanics.deck.statics import SolidDeck
from models.mechanics.dynamics import Instruments
from models.mechanics.statics import Discretisation, excesses
from models.progress import Progress
from models.reports import Convergence

GROWTH = 1.4  # By judgement: each refinement is then about twice the size.
MAX_NODES = 150_000  # By judgement: it bounds a job's time and memory.
# Relative L2 errors of the quadratic elements, by judgement well below the parameters' priors.
TOLERANCES = {"deflection": 0.015, "strain": 0.04, "reactions": 0.02}
PATCH = 1.0  # m: a pair of wheels, spread by the surfacing.


def _loads(deck: Deck) -> list[Load]:
    """Give a pressure, and a bogie on each side of the longest span."""
    longest = int(np.argmax(deck.spans))
    start, span = deck.u_lines[longest], deck.spans[longest]
    loads = [Load(pressure=1)]
    for along, across in ((0.27, 0.24), (0.56, 0.62)):
        u, y = (
            start + span * (along + np.array([0, 0.06])),
            deck.width * (across + np.array([0, 0.15])),
        )
        size = min(PATCH, deck.width / 4)
        loads.append(
            Load(patches=tuple(Patch(x=x, y=y, size=size, force=1) for x, y in deck.to_xy(u, y)))
        )
    return loads


def _fields(solid: SolidDeck) -> dict[str, Array]:
    """Give fields [point, load] clear of bearings and steps, where exact strains are infinite."""
    deck, states = solid.drawn, solid.respond(_loads(solid.drawn))
    points = deck.survey("strain_x")
    gaps = abs(deck.u_of(points)[:, None] - np.append(deck.u_lines, deck.parts.steps)).min(axis=1)
    points = points[gaps > min(deck.height, min(deck.spans) / 10)]
    has_bearings = "bearing_reaction" in deck.quantities
    reactions: Quantity = "bearing_reaction" if has_bearings else "reaction"
    return {
        "deflection": solid.observe("deflection", points, states),
        "strain": solid.observe("strain_x", points, states),
        "reactions": solid.observe(reactions, deck.survey(reactions), states),
    }


def _errors(coarse: SolidDeck, fine: SolidDeck) -> dict[str, float]:
    rough, exact = _fields(coarse), _fields(fine)
    return {
        name: float(
            (np.linalg.norm(rough[name] - each, axis=0) / np.linalg.norm(each, axis=0)).max()
        )
        for name, each in exact.items()
    }


def _frequencies(deck: Deck) -> list[float]:
    """Give the three lowest vertical frequencies, Hz: an engineer's first check of a deck."""
    angular = replace(deck.dynamics(Instruments([])), count=3).upright_vectors()[0]
    return [float(each) for each in angular / (2 * np.pi)]


def converged(deck: Deck, progress: Progress) -> Discretisation:
    level, reason = 0, "even the coarsest is too large; describe its lengths between joints apart"
    while (fine := SolidDeck.of(deck, GROWTH**level, 3)).nodes <= MAX_NODES:
        progress(0.7 - 0.65 * 0.7**level, f"checking a mesh of {fine.nodes:,} nodes")
        coarse = SolidDeck.of(deck, GROWTH**level, 2)
        errors = _errors(coarse, fine)
        if not (reason := excesses(errors, TOLERANCES, "the error in the {}")):
            progress(0.75, "finding the lowest modes")
            report: Convergence = {
                "unknowns": fine.mesh.size,
                "errors": errors,
                "tolerances": TOLERANCES,
                "drawn_frequencies": _frequencies(deck),
            }
            return Discretisation(fine.weighed(), coarse, report)
        level += 1
    raise NotConvergedError(f"the mesh did not converge at the largest size allowed: {reason}")
