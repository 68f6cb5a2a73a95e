"""JSON that gateways send."""

from typing import Any

import orjson
from pydantic_core import from_json


def loads(text: bytes) -> Any:
    """orjson is the quicker, but only the other reads the `NaN` that many gateways write."""
    try:
        return orjson.loads(text)
    except ValueError:
        return from_json(text)
