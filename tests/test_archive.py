"""The archive's schema. The release test opens models that were stored in format 1."""

import dataclasses
from typing import get_args, get_type_hints

import numpy as np
import pytest

from models import archive
from models.archive.schema import BY_KIND
from models.damage.features import ModeSet
from models.description.loads import Load
from models.inference.instants import Instants
from models.records import Record


def dataclasses_in(hint):
    own = [hint] if dataclasses.is_dataclass(hint) else []
    return own + [each for part in get_args(hint) for each in dataclasses_in(part)]


@pytest.mark.parametrize("kind", BY_KIND)
def test_a_record_holds_all_of_its_class_and_only_records(kind):
    names, hints = [field.name for field in dataclasses.fields(kind)], get_type_hints(kind)
    assert sorted(BY_KIND[kind].attributes.values()) == sorted(names)
    assert {each for name in names for each in dataclasses_in(hints[name])} <= BY_KIND.keys()


def test_a_renamed_attribute_opens_what_was_stored_before(monkeypatch):
    stored = archive.dump(ModeSet(np.array([2.5]), np.ones((1, 3))))
    renamed = dataclasses.make_dataclass("Modes", [("hertz", np.ndarray), ("shapes", np.ndarray)])
    monkeypatch.setitem(
        archive.BY_NAME, "modes", Record("modes", renamed, "shapes", frequencies="hertz")
    )
    assert archive.load(ModeSet, stored).hertz == [2.5]


def test_names_that_look_like_the_archives_own_stay_names():
    value = {"$record": "strain x", "$array": "strain y"}
    assert archive.load(dict[str, str], archive.dump(value)) == value


def test_instants_keep_their_loads_and_open_without_any(monkeypatch):
    instants = Instants(["D1"], np.array([5, 7]), np.ones((2, 1)), {7: Load(pressure=1)})
    assert archive.load(Instants, archive.dump(instants)).known_loads == instants.known_loads
    earlier = Record("instants", Instants, "sensors times readings", loads="sensors")
    monkeypatch.setitem(BY_KIND, Instants, earlier)
    assert archive.load(Instants, archive.dump(instants)).known_loads == {}
