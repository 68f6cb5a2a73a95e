"""The kinds of structure that a description may hold, and their discretisations' stored form."""

from typing import Annotated

from pydantic import Field

from models.mechanics.deck.description import Deck
from models.mechanics.deck.shapes import Line
from models.mechanics.deck.statics import SolidDeck
from models.mechanics.frame.description import Frame
from models.mechanics.plate.description import Plate
from models.mechanics.plate.features import Axis, Panel
from models.mechanics.plate.statics import RitzPlate
from models.records import Record

AnyKind = Annotated[Plate | Deck | Frame, Field(discriminator="kind")]
RECORDS = [
    Record("ritz_plate", RitzPlate, "plate along across profile"),
    Record("axis", Axis, "lines panels"),
    Record("panel", Panel, "centres slopes mixing"),
    Record("solid_deck", SolidDeck, "drawn division profile supports expansion self_weight"),
    Record("line", Line, "breaks order cuts"),
]
