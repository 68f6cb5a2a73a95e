"""NumPy files: an array for each sensor by name, or a table [sample, channel] as declared."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from app.features.ingest.formats.traces import Lazy, Trace, require_small
from app.features.ingest.upload import Context, require_few
from models.arrays import Array
from models.description.labels import Label


def _column(path: Path, column: int, low: int, high: int) -> Array:
    """Map the file anew each time, so that what has been read leaves the memory."""
    return np.array(np.load(path, mmap_mode="r")[low:high, column])


def read(path: Path, context: Context, open_files: ExitStack) -> Iterator[Trace]:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        arrays = {"": loaded}
    else:
        open_files.enter_context(loaded)
        require_few(len(loaded) - 2, context.structure)
        require_small(sum(member.file_size for member in loaded.zip.infolist()), "an npz file")
        arrays = dict(loaded)
    given = arrays.pop("start", None)
    if given is not None and given.dtype.kind == "M":
        given = np.datetime_as_string(given.astype("datetime64[us]"), timezone="UTC")
    start = None if given is None else context.clock().read_one(np.asarray(given).item())
    rate = float(arrays.pop("sample_rate").item()) if "sample_rate" in arrays else None
    ids = [sensor.id for sensor in context.structure.channels]
    for name, array in arrays.items():
        is_table = array.ndim == 2 and array.shape[1] == len(ids)
        if array.dtype.kind not in "fiu" or not (is_table or (array.ndim == 1 and name)):
            reason = (
                f"the array {name} of shape {array.shape} is neither one sensor's samples nor a "
                f"table of samples with a column for each of the {len(ids)} channels"
            )
            context.tally.reject(0, None, reason, array.size)
        elif is_table:
            for k, sensor in enumerate(ids):
                samples = array[:, k] if name else Lazy(partial(_column, path, k), 0, len(array))
                yield Trace(Label(sensor), start, rate, samples)
        else:
            yield Trace(Label(name), start, rate, array)
