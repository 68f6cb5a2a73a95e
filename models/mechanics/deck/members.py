"""The members of a deck, as users describe them. `z` is the depth below the road surface."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Discriminator, Field, Tag, model_validator

from models.description.base import Description, Interval, Name

Size = Annotated[float, Field(ge=0.002, le=50)]
Stiffness = Annotated[float, Field(gt=0, le=1e20)]
Places = Annotated[tuple[float, ...], Field(min_length=1, max_length=1000, fail_fast=True)]


class Stations(Description):
    """Straight between its stations and constant beyond them. A station given twice is a step."""

    u: Places | None = None
    y: Places | None = None
    value: tuple[Size, ...] = Field(max_length=1000, fail_fast=True)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.u is None) == (self.y is None):
            raise ValueError("a profile has its stations in either u or y")
        places = self.places
        if len(places) != len(self.value):
            raise ValueError(f"a profile has {len(places)} stations but {len(self.value)} values")
        for before, after in pairwise(places):
            if after < before:
                raise ValueError(f"a profile's stations must ascend, but {after:g} is too late")
        for first, third in zip(places, places[2:], strict=False):
            if first == third:
                raise ValueError(f"a profile gives the station {first:g} more than twice")
        return self

    @property
    def places(self) -> tuple[float, ...]:
        return self.u or self.y or ()


Profile = Annotated[
    Annotated[Size, Tag("one number")] | Annotated[Stations, Tag("by stations")],
    Discriminator(lambda v: "by stations" if isinstance(v, dict | Stations) else "one number"),
]


class Slab(Description):
    thickness: Profile
    """Down from the road surface."""
    material: Name


class Flange(Description):
    width: Profile
    thickness: Profile


class Properties(Description):
    """Of a beam alone, without the slab, as a catalogue of precast beams gives them."""

    area: float = Field(gt=0)
    second_moment: float = Field(gt=0)
    """m⁴, about its own centroid."""
    centroid: float = Field(gt=0)
    """Above its underside."""
    torsion_constant: float = Field(gt=0)
    """m⁴."""


class Girder(Description):
    id: Name
    y: float
    """Of the web's centre line, where it meets the slab's underside."""
    material: Name
    depth: Profile
    """From the road surface to the underside."""
    web: Profile | None = None
    """Its thickness."""
    top_flange: Flange | None = None
    bottom_flange: Flange | None = None
    section: Properties | None = None
    """In place of the web and the flanges."""
    inclination: float = Field(default=0, ge=-45, le=45)
    """Of the web from the vertical, degrees. Positive if its foot lies towards +`y`."""
    composite: bool = True
    """If not, the slab slides along it."""

    @model_validator(mode="after")
    def _one_section(self) -> Self:
        if self.section is None and self.web is None:
            raise ValueError(f"girder {self.id} needs the thickness of its web, or a section")
        if self.section and (self.web or self.top_flange or self.bottom_flange or self.inclination):
            raise ValueError(f"girder {self.id}: with a section it has no web, flange or slant")
        if any(isinstance(each, Stations) and each.y for each in self.profiles):
            raise ValueError(f"girder {self.id} is at one y, so give its profiles' stations in u")
        return self

    @property
    def profiles(self) -> list[float | Stations | None]:
        flanges = filter(None, (self.top_flange, self.bottom_flange))
        return [
            self.depth,
            self.web,
            *(v for each in flanges for v in (each.width, each.thickness)),
        ]


class BottomSlab(Description):
    between: tuple[Name, Name]
    """Two neighbouring girders' ids. It is flush with their underside."""
    thickness: Profile
    material: Name


class EdgeBeam(Description):
    """A kerb or a parapet that takes part in carrying load."""

    y: Interval
    height: Profile
    """Above the road."""
    material: Name


class CrossBeams(Description):
    """Parallel to the supports, between the outer girders."""

    u: Places
    thickness: Size | None = None
    """Of a wall of full depth."""
    area: float | None = Field(default=None, gt=0, le=10)
    """Of each of two crossed bars and a bottom bar in each bay."""
    material: Name

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.thickness is None) == (self.area is None):
            raise ValueError("cross beams have either a thickness, for walls, or an area, for bars")
        return self


class Bearing(Description):
    """It turns freely. Stiffnesses are in N/m."""

    line: int = Field(ge=0)
    y: float
    size: Size
    """Of a square under the deck."""
    vertical_stiffness: Stiffness | None = None
    """Absent: rigid."""
    longitudinal_stiffness: float = Field(default=0, ge=0, le=1e20)
    transverse_stiffness: float = Field(default=0, ge=0, le=1e20)
    """Absent: it slides."""
