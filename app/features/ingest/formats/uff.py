"""Universal File Format, by pyuff: time responses in dataset 58, and their units in 164."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from app.features.ingest.formats.traces import Trace, require_small
from app.features.ingest.upload import Context, require_few
from app.problems import Invalid
from models.description.labels import Label
from models.times import SECOND

# Bytes of one dataset. By judgement: pyuff makes a Python object of each of its numbers.
_MAX_SET = 16 * 2**20
_PADDED = re.compile(rb"(    -1|[-+. \dEe]{1,80}[Ee][-+]\d+)\s+")
_DIRECTIONS = ["", "X", "Y", "Z", "RX", "RY", "RZ"]
_OF_LENGTH = {8: "m", 11: "m/s", 12: "m/s^2"}
"""The SI units of displacement, velocity and acceleration, by the ordinate's data type."""
_TEMPERATURE, _FORCES = 5, (9, 13)  # Dataset 58's codes for the ordinate's data type.


def _given(text: str) -> str:
    return "" if text.strip().upper() == "NONE" else text.strip()


def _place(signal: dict[str, Any]) -> str:
    """Give its node and direction, such as `12+Z`, by which the format knows a channel."""
    node, way = signal["rsp_node"], signal["rsp_dir"]
    direction = "+-"[way < 0] + _DIRECTIONS[abs(way)] if 0 < abs(way) < 7 else ""
    return f"{node}{direction}" if node or direction else ""


def _names(signal: dict[str, Any]) -> list[str]:
    titles = signal["id1"].partition(" : ")[0], signal["id1"], signal["ordinate_axis_lab"]
    entity, place = _given(signal["rsp_ent_name"]), _place(signal)
    return [*filter(None, [*map(_given, titles), entity, place, entity and f"{entity}:{place}"])]


def _in_unit(signal: dict[str, Any], system: dict[str, Any] | None) -> tuple[str, Any]:
    """Its own label comes before the file's system of units, whose factors divide to give SI."""
    unit, kind = _given(signal["ordinate_axis_units_lab"]), signal["ordinate_spec_data_type"]
    data = signal["data"]
    if unit or system is None:
        return unit, data
    if kind in _OF_LENGTH and abs(signal["rsp_dir"]) < 4:
        return _OF_LENGTH[kind], data / system["length"]
    if kind in _FORCES and abs(signal["rsp_dir"]) < 4:
        return "N", data / system["force"]
    if kind == _TEMPERATURE and system["temp_offset"] in (273.15, 459.67):
        return "degC" if system["temp"] == 1 else "degF", data
    return "", data


def _start(signal: dict[str, Any], label: Label, context: Context) -> int | None:
    """By convention its third line of text is its date and time."""
    try:
        start: int | None = context.clock().read_one(signal["id3"].strip() * (":" in signal["id3"]))
    except ValueError:
        if start := context.hints.start:
            context.count_from_start([label])
    return start and start + round(signal["abscissa_min"] * SECOND)


def _signals(path: Path, context: Context) -> Iterator[tuple[int, dict[str, Any], Any]]:
    """Yield the time responses, each with its number and the system of units in force."""
    import pyuff

    file, system = pyuff.UFF(str(path)), None
    kinds = file.get_dataset_types().tolist()
    require_few(len(kinds), context.structure)
    if not kinds or 0 in kinds:
        raise Invalid("a line of -1 around its datasets is missing")
    with path.open("rb") as raw:
        raw.seek(max(path.stat().st_size - 200, 0))
        if not raw.read().rstrip().endswith(b"    -1"):
            context.tally.warn("the file is cut short, and its last dataset could not be read")
    for number, kind in enumerate(kinds, 1):
        first, last = file._block_ind[number - 1]
        require_small((last - first) * (kind in (58, 164)), "one UFF dataset", _MAX_SET)
        if kind == 164:
            system = file.read_datasets(number - 1)
        elif kind == 58:
            try:
                signal = file.read_datasets(number - 1)
            except Exception:
                context.tally.reject(0, None, f"UFF dataset {number} is damaged", 0)
                continue
            count = len(signal.pop("x"))
            is_even = signal["func_type"] in (0, 1) and signal["abscissa_spacing"]
            if is_even and signal["data"].dtype.kind == "f":
                if count < signal["num_pts"]:
                    context.tally.warn(f"UFF dataset {number} is cut short")
                signal["data"] = signal["data"][: signal["num_pts"]]  # The last line may be padded.
                yield number, signal, system
            else:
                reason = f"UFF dataset {number} is not an evenly sampled time response"
                context.tally.reject(0, None, reason, count)


def read(path: Path, context: Context, open_files: ExitStack) -> Iterator[Trace]:
    """A signal goes by a name that no other channel of the file has; a declared one if it can."""
    require_small(path.stat().st_size, "a UFF file")
    with path.open("rb") as lines, NamedTemporaryFile() as copy:
        # pyuff fails at spaces after a line of -1 or of samples.
        copy.writelines(row.rstrip() + b"\n" if _PADDED.fullmatch(row) else row for row in lines)
        copy.flush()
        signals = list(_signals(Path(copy.name), context))
    structure, bearers, seen = context.structure, defaultdict(set), Counter[object]()
    for _number, signal, _system in signals:
        channel = _place(signal), *_names(signal)
        seen[key := (channel, signal["id3"], signal["abscissa_min"])] += 1
        for name in _names(signal):
            bearers[name].add((channel, seen[key]))
    for number, signal, system in signals:
        own = [name for name in _names(signal) if len(bearers[name]) == 1] or [f"dataset {number}"]
        name = next(filter(structure.sensor_named, own), own[0])
        for shared in filter(structure.sensor_named, _names(signal)):
            if shared not in own and not structure.sensor_named(name):
                context.tally.warn(
                    f"several signals are called {shared!r}; one is kept as {name!r}"
                )
        if signal.get("abscissa_axis_units_lab", "").strip() == "ms":
            signal |= {key: signal[key] / 1000 for key in ("abscissa_min", "abscissa_inc")}
        (unit, data), step = _in_unit(signal, system), signal["abscissa_inc"]
        del signal["data"]
        label = Label(name, unit)
        yield Trace(label, _start(signal, label, context), step and 1 / step, data)
