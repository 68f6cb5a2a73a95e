"""Ingestion by this checkout and by another, taking turns: `… ingestion_against FOLDER [FORMAT…]`.

The other checkout's dependencies must be installed too.
"""

import io
import json
import sys
from functools import partial
from itertools import count

import numpy as np
from nptdms import ChannelObject, TdmsWriter

from benchmarks.harness import chosen, from_checkout, installation, medians, report
from benchmarks.ingestion import DESCRIPTION, HEADER, IDS, START, csv_rows, table
from models.times import SECOND, to_datetime, to_text
from tests.conftest import Bridge
from tests.sending import workbook


def _rows(seconds):
    values = table(len(seconds)).tolist()
    return zip(seconds, (dict(zip(IDS, row, strict=True)) for row in values), strict=True)


def as_json(seconds):
    return json.dumps([{"time": to_text(t * SECOND), "values": v} for t, v in _rows(seconds)])


def as_thingsboard(seconds):
    return json.dumps([{"ts": t * 1000, "values": v} for t, v in _rows(seconds)])


def as_flat(seconds):
    return json.dumps([{"timestamp": t} | v for t, v in _rows(seconds)])


def as_senml(seconds):
    records = ({"n": k, "t": t, "v": x} for t, v in _rows(seconds) for k, x in v.items())
    return json.dumps([{"bn": "urn:dev:1:"}, *records])


def as_lines(seconds):
    fields = ((t, ",".join(f"{k}={x}" for k, x in v.items())) for t, v in _rows(seconds))
    return "\n".join(f"bridge,host=a,topic=b {each} {t}000000000" for t, each in fields)


def as_csv(seconds):
    return HEADER + csv_rows(seconds, table(len(seconds)))


def as_german(seconds):
    rows = (
        f"{to_datetime(t * SECOND):%d.%m.%Y %H:%M:%S};"
        + ";".join(map(str, v.values())).replace(".", ",")
        for t, v in _rows(seconds)
    )
    return HEADER.replace(",", ";") + "\n".join(rows)


def as_long(seconds):
    rows = (f"{to_text(t * SECOND)},{k},{x}" for t, v in _rows(seconds) for k, x in v.items())
    return "\n".join(["time,sensor,value", *rows])


def as_toa5(seconds):
    rows = (
        f'"{to_datetime(t * SECOND):%Y-%m-%d %H:%M:%S}",{",".join(map(str, v.values()))}\n'
        for t, v in _rows(seconds)
    )
    return f'"TOA5","x"\n"TIMESTAMP",{",".join(IDS)}\n"TS"\n"Smp"\n' + "".join(rows)


def as_workbook(seconds):
    rows = ([to_text(t * SECOND), *v.values()] for t, v in _rows(seconds))
    return workbook(data=[["time", *IDS], *rows])


def as_tdms(seconds):
    timing = {"wf_start_time": np.datetime64(seconds[0], "s"), "wf_increment": 0.01}
    columns = zip(IDS[:18], table(len(seconds)).T.copy(), strict=False)
    with TdmsWriter(file := io.BytesIO()) as writer:
        writer.write_segment([ChannelObject("g", name, data, timing) for name, data in columns])
    return file.getvalue()


def as_recording(seconds):
    channels = dict(zip(IDS, table(len(seconds)).T.tolist(), strict=True))
    return json.dumps({"start": seconds[0], "sample_rate": 100, "channels": channels})


JSON, CSV = "application/json", "text/csv"
CASES = [
    (as_json, JSON, [1, 1000, 30_000]),
    (as_thingsboard, JSON, [1, 1000]),
    (as_flat, JSON, [1000]),
    (as_senml, "application/senml+json", [1, 1000]),
    (as_lines, "lines", [1, 1000, 30_000]),
    (as_csv, CSV, [1, 1000, 30_000]),
    (as_german, CSV, [1000]),
    (as_long, CSV, [1000]),
    (as_toa5, "files", [10_000]),
    (as_workbook, "files", [1000]),
    (as_tdms, "files", [30_000]),
    (as_recording, "recordings", [10_000]),
]


def _send(bridge, kind, bodies):
    http, body = bridge.service.http, next(bodies)
    if kind == "files":
        answer = http.post(f"{bridge.path}/files", files={"file": body})
    elif kind == "lines":
        answer = http.post(f"{bridge.service.url}/api/v2/write?bucket={bridge.id}", content=body)
    elif kind == "recordings":
        answer = http.post(f"{bridge.path}/recordings", content=body)
    else:
        answer = http.post(f"{bridge.path}/readings", content=body, headers={"Content-Type": kind})
    assert '"rejected":[{' not in answer.raise_for_status().text, answer.text


def compare(ours, theirs):
    named = chosen()[1:]
    for make, kind, sizes in (case for case in CASES if not named or case[0].__name__[3:] in named):
        for size in sizes:
            repeats, firsts = min(max(40_000 // size, 5), 600), count(START, size)
            bodies = [make(range(first := next(firsts), first + size)) for _ in range(repeats)]
            bridges = [Bridge(api, DESCRIPTION | {"timezone": "UTC"}) for api in (ours, theirs)]
            sends = [partial(_send, bridge, kind, iter(bodies)) for bridge in bridges]
            own, other = medians(sends, repeats)
            name = f"{make.__name__[3:]}, {size:,} rows in {1e3 * own:.3g} ms"
            report(f"{name}: times the other's rate", other / own, at_least=0.9)
            for bridge in bridges:
                bridge.call("DELETE")


if __name__ == "__main__":
    with (
        installation("--no-worker") as (ours, _),
        from_checkout(sys.argv[1]),
        installation("--no-worker") as (theirs, _),
    ):
        compare(ours, theirs)
