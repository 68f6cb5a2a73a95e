"""CSV that a spreadsheet takes for text, and never for a formula."""

import csv
import io
import re

import numpy as np
import orjson

from models.arrays import Array

_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\ufeff\u200b\"']*[=+\-@＝＋－＠])")
"""Where a spreadsheet would begin to run a name, whether it splits at commas or semicolons."""


def csv_header(names: list[str]) -> bytes:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(_FORMULA.sub("'", name) for name in names)
    return header.getvalue().encode()


def unescaped(heading: str) -> str:
    """Recover the name that `csv_header` wrote so."""
    if "'" not in heading:
        return heading
    name = re.sub("(?:^|(?<=;))'", "", heading)
    return name if _FORMULA.sub("'", name) == heading else heading


def csv_rows(table: Array) -> list[bytes]:
    """Write a table [column, row], with NaN left empty."""
    text = orjson.dumps(np.ascontiguousarray(table.T), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"null", b"").split(b"],[")
