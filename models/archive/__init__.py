"""Values as data only: NumPy's `npz`, with a JSON header for all that is not an array.

What users keep is written as the records of `schema`. Working data, which no other release has to
read, may be any dataclass.
"""

import dataclasses
import io
import json
from typing import Any, cast

import numpy as np
from pydantic import BaseModel

from models.archive import version_1
from models.archive.schema import BY_KIND, BY_NAME
from models.records import adapter_of

FORMAT = 2


def dump(value: object) -> bytes:
    arrays: dict[str, Any] = {}

    def encode(part: Any) -> object:
        if isinstance(part, np.ndarray):
            arrays[key := str(len(arrays))] = part
            return {"$array": key}
        if isinstance(part, BaseModel):
            return part.model_dump(mode="json")
        if type(part) in BY_KIND:
            return BY_KIND[type(part)].write(part)
        if dataclasses.is_dataclass(part):
            return {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
        return part.item()  # a NumPy scalar

    header = json.dumps({"format": FORMAT, "value": value}, default=encode).encode()
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, header=np.frombuffer(header, np.uint8), **arrays)
    return buffer.getvalue()


def _built(part: Any) -> object:
    if isinstance(part, list):
        return [*map(_built, part)]
    if not isinstance(part, dict):
        return part
    fields = {name: _built(each) for name, each in part.items()}
    # A sensor could be called "$record", but its value is then no record's name.
    name = part.get("$record")
    return BY_NAME[name].read(fields) if isinstance(name, str) and name in BY_NAME else fields


def load[T](kind: type[T], data: bytes) -> T:
    arrays = np.load(io.BytesIO(data), allow_pickle=False)

    def decode(part: dict[str, Any]) -> object:
        key = part.get("$array")
        return arrays[key] if isinstance(key, str) and key in arrays else part

    header = json.loads(arrays["header"].tobytes(), object_hook=decode)
    if header["format"] > FORMAT:
        raise ValueError(f"format {header['format']} is from a newer release of spansense")
    if header["format"] == 1 and kind in BY_KIND:
        header["value"] = version_1.upgraded(BY_KIND[kind].name, header["value"])
    value = _built(header["value"])
    if kind not in BY_KIND:
        value = adapter_of(kind).validate_python([value])[0]
    return cast(T, value)
