"""From the archive's format 1 to format 2, on the stored data alone."""

from typing import Any

import numpy as np

_PARTS = {
    "field_model": {"network": "ritz_plate", "coarse": "ritz_plate", "strong_form": "deep_network"},
    "ritz_plate": {"along": "axis", "across": "axis"},
    "axis": {"panels": "panel"},
    "sensor_calibration": {"calibration": "declared_calibration"},
    "deep_network": {"scales": "scales"},
    "damage_model": {k: k for k in ("reference", "signatures", "scorer", "convolutional")},
    "reference": {"modes": "modes", "spread": "spread", "alarms": "spread"},
}
"""Format 1 did not name its records. These are the ones inside each."""


def _field_model(model: dict[str, Any]) -> dict[str, Any]:
    """Upgrade one whose shapes were weights [i, shape, j], the first's 1 K of gradient implied."""
    count = model["shapes"].shape[1]
    weights = model["shapes"].swapaxes(1, 2).reshape(-1, count)
    return model | {
        "$record": "strong_form_model" if model["strong_form"] else "field_model",
        "fine": model["network"],
        "deep": model["strong_form"],
        "shapes": np.vstack([weights, np.eye(1, count, dtype=weights.dtype)]),
        "learnt": {k: upgraded("sensor_calibration", v) for k, v in model["learnt"].items()},
        "calibrated_root": model["doubt_root"],
    }


def upgraded(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [upgraded(name, each) for each in value]
    if value is None:
        return None
    parts = {key: upgraded(part, value[key]) for key, part in _PARTS.get(name, {}).items()}
    record = value | parts | {"$record": name}
    return _field_model(record) if name == "field_model" else record
