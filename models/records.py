"""How a class is stored. Its stored names never change, whatever becomes of those in the code."""

from functools import cached_property
from typing import Any

from pydantic import ConfigDict, TypeAdapter


def adapter_of(kind: Any) -> TypeAdapter[Any]:
    """Adapt a list of them, because only there can a plain dataclass be given a configuration."""
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))


class Record:
    """`names` are stored under the attributes' own, and `renamed` gives the others' attributes."""

    def __init__(self, name: str, kind: type, names: str, /, **renamed: str) -> None:
        self.name, self.kind = name, kind
        self.attributes = {each: each for each in names.split()} | renamed

    def write(self, value: object) -> dict[str, object]:
        fields = {name: getattr(value, own) for name, own in self.attributes.items()}
        return {"$record": self.name} | fields

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return adapter_of(self.kind)

    def read(self, fields: dict[str, object]) -> object:
        given = {own: fields[name] for name, own in self.attributes.items() if name in fields}
        return self._adapter.validate_python([given])[0]
