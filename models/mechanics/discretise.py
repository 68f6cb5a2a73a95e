"""From each kind of superstructure to its `LinearStructure`. This needs TensorFlow."""

from functools import singledispatch

from models.mechanics.deck import convergence as meshes
from models.mechanics.deck.description import Deck
from models.mechanics.deck.statics import SolidDeck
from models.mechanics.geometry import Superstructure
from models.mechanics.plate import convergence
from models.mechanics.plate.description import Plate
from models.mechanics.plate.statics import RitzPlate
from models.mechanics.statics import Discretisation, LinearStructure
from models.progress import Progress

# Of a `rough` model. By judgement: finer ones rank layouts more surely, and take longer.
NEURONS = 14, 14  # Along and across a plate's square bay.
MESH = 0.6, 2  # A deck's density of elements, and their order.


@singledispatch
def converged(deck: Superstructure, progress: Progress) -> Discretisation:
    raise TypeError(f"a {deck.kind} has no discretisation")


@singledispatch
def rough(deck: Superstructure) -> LinearStructure:
    """Discretise enough to rank layouts of sensors, which differ by far more than its error."""
    raise TypeError(f"a {deck.kind} has no discretisation")


converged.register(Plate, convergence.converged)
rough.register(Plate, lambda plate: RitzPlate.initial(plate, NEURONS))
converged.register(Deck, meshes.converged)
rough.register(Deck, lambda deck: SolidDeck.of(deck, *MESH))
