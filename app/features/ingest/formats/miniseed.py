"""Seismometers' miniSEED, by pymseed."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from app.features.ingest.formats.traces import MAX_WHOLE, Trace, require_small
from app.features.ingest.upload import Context, of_device, require_few
from models.description.labels import Label


def read(path: Path, context: Context, open_files: ExitStack) -> Iterator[Trace]:
    import pymseed

    size, unpacked, sources = path.stat().st_size, 0, set()
    require_small(size, "a miniSEED file", MAX_WHOLE // 2)
    with pymseed.MS3Record.from_file(str(path), skip_not_data=True) as records:
        for record in records:
            size, unpacked = size - record.reclen, unpacked + 4 * record.samplecnt
            sources.add(record.sourceid)
            require_few(len(sources), context.structure)
            require_small(unpacked, "a miniSEED file, once unpacked,")
    if size:
        context.tally.warn(f"the file is cut short or damaged: {size} bytes are no whole record")
    found = pymseed.MS3TraceList.from_file(str(path), unpack_data=True, skip_not_data=True)
    for source in open_files.enter_context(found):
        *station, channel = pymseed.sourceid2nslc(source.sourceid)
        label = of_device(channel, "", ".".join(station) + ".")
        label = Label(source.sourceid) if context.structure.sensor_named(source.sourceid) else label
        for segment in source:
            if segment.sampletype == "t":
                context.tally.warn(f"{label.full} is a log of text, and was not read")
            else:
                start, samples = segment.starttime // 1000, segment.take_np_datasamples()
                yield Trace(label, start, segment.samprate, samples)
