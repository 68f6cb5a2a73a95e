"""Seeded properties: a fault stays where it is, order does not matter, every value is counted."""

import json
import random
from datetime import datetime, timedelta

import pytest

from tests.sending import Site, accounted, workbook

NAMES = ["A", "B", "C"]
START = datetime(2026, 5, 16, 12)
NOISE = ["", "x", "41,5", "41.5", "1,234", "1.234", "1.234,5", "1,234.5", '"', '"7', '7"', "m"]
NOISE += ["time", "A", "NAN", "-9999", "1e999", "#VALUE!", "\0", "é", "05/13/2026 10:00", "7"]


def _cells(rng, comma):
    """Often with three decimals, which could as well be thousands."""
    digits = rng.choice([3, 3, 1])
    table = [[round(rng.uniform(1, 900), digits) for _ in NAMES] for _ in range(8)]
    return table, [
        [f"{x:.{digits}f}".replace(".", "," if comma else ".") for x in r] for r in table
    ]


def _stamps(form):
    return [(START + timedelta(days=k)).strftime(form) for k in range(8)]


def wide(rng):
    separator = rng.choice(",;\t")
    table, cells = _cells(rng, separator == ";" and rng.random() < 0.7)
    stamps = _stamps(rng.choice(["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M %p"]))
    rows = [[stamp, *row] for stamp, row in zip(stamps, cells, strict=True)]
    return (
        table,
        [["time", *NAMES]],
        rows,
        lambda every: "\n".join(map(separator.join, every)) + "\n",
    )


def long(rng):
    table, cells = _cells(rng, rng.random() < 0.5)
    stamps = _stamps("%Y-%m-%d %H:%M")
    rows = [[stamps[k], name, cells[k][j]] for k in range(8) for j, name in enumerate(NAMES)]
    return table, [["time", "sensor", "value"]], rows, lambda every: "\n".join(map(";".join, every))


def toa5(rng):
    table, cells = _cells(rng, False)
    rows = [[stamp, *row] for stamp, row in zip(_stamps('"%Y-%m-%d %H:%M:%S"'), cells, strict=True)]
    header = [['"TOA5"', '"x"'], ['"TIMESTAMP"', *NAMES], ['"TS"', *[""] * 3], ["", *["Smp"] * 3]]
    return table, header, rows, lambda every: "\r\n".join(map(",".join, every)) + "\r\n"


def sheet(rng):
    table, _ = _cells(rng, False)
    rows = [[START + timedelta(days=k), *row] for k, row in enumerate(table)]

    def saved(every):
        return workbook(data=[[cell if cell != "\0" else "?" for cell in row] for row in every])

    return table, [["time", *NAMES]], rows, saved


def objects(rng):
    table, _ = _cells(rng, False)
    rows = [[stamp, *row] for stamp, row in zip(_stamps("%d/%m/%Y %H:%M"), table, strict=True)]

    def saved(every):
        header, *body = every
        return json.dumps([dict(zip(header, row, strict=True)) for row in body])

    return table, [["time", *NAMES]], rows, saved


FORMATS = [wide, long, toa5, sheet, objects]


def right_values(table):
    stamps = _stamps("%Y-%m-%dT10:00:00Z")
    return {
        (stamps[k], name): row[j] for k, row in enumerate(table) for j, name in enumerate(NAMES)
    }


def sent(site, content):
    return site.upload(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("form", FORMATS)
def test_one_corrupt_cell_or_row_changes_no_other_value(api, form):
    for seed in range(60):
        rng, site = random.Random(seed), Site(api)
        table, header, rows, saved = form(rng)
        right, row = right_values(table), rng.randrange(len(rows))
        keys, size = list(right), len(right) // len(rows)
        affected, column = keys[row * size :][:size], rng.randrange(len(rows[row]))
        if form in (sheet, objects) or rng.random() < 0.7:
            rows[row][column] = noise = rng.choice(NOISE)
            splits_row = form not in (sheet, objects) and ('"' in noise or "," in noise)
            if column and form is not long and not splits_row:
                affected = affected[column - 1 : column]
        else:
            cut = [*rows[row][:column], rows[row][column][:2]][: len(rows[row]) - 1]
            rows[row] = rng.choice(
                [cut, [*rows[row], "7"], rows[row][:column] + rows[row][column + 1 :]]
            )
            noise = None
        receipt = sent(site, saved(header + rows))
        found = site.values()
        assert accounted(receipt) == len(right), (seed, rows[row])
        if noise == "A" and form is long:  # It is then a second, and equally likely, value of A.
            affected.append((affected[0][0], "A"))
        assert {k: found.get(k) for k in right if k not in affected} == {
            k: value for k, value in right.items() if k not in affected
        }, (seed, rows[row])
        assert noise is not None or not found.keys() & set(affected), (seed, rows[row])


@pytest.mark.parametrize("form", FORMATS)
def test_the_order_of_columns_rows_and_requests_changes_nothing(api, form):
    for seed in range(12):
        rng, site = random.Random(seed), Site(api)
        table, header, rows, saved = form(rng)
        order = rng.sample(range(len(rows[0])), len(rows[0]))
        header, rows = (
            [[row[k] for k in order] if len(row) == len(order) else row for row in part]
            for part in (header, rows)
        )
        rng.shuffle(rows)
        half = len(rows) // 2
        requests = rng.sample([rows[:half], rows[half:], rows[half - 2 : half + 2]], 3)
        receipts = [sent(site, saved(header + part)) for part in requests]
        size = len(NAMES) * len(table) // len(rows)
        assert [accounted(each) for each in receipts] == [size * len(part) for part in requests]
        assert site.values() == right_values(table), seed
        assert sum(each["stored"] for each in receipts) == len(NAMES) * len(table)


def test_line_protocol_and_senml_in_any_order_with_one_line_corrupt(api):
    for seed in range(30):
        rng, influx, senml = random.Random(seed), Site(api), Site(api)
        right = right_values(_cells(rng, False)[0])
        entries = [(datetime.fromisoformat(t).timestamp(), k, x) for (t, k), x in right.items()]
        rng.shuffle(entries)
        lines = [f"strain,sensor={name} value={x} {time:.0f}" for time, name, x in entries]
        records = [{"n": name, "t": time, "v": x} for time, name, x in entries]
        lines[5] = lines[5].replace(
            f"={entries[5][2]}", "=" + rng.choice(['"', '"x', "x", "1,5", ""])
        )
        records[5][rng.choice("tv")] = rng.choice(["x", [], True, {}])
        receipts = influx.write(*lines).json(), senml.post_json(records, "application/senml+json")
        for site, receipt in zip((influx, senml), receipts, strict=True):
            assert (accounted(receipt), receipt["rejected_values"]) == (len(right), 1), seed
            assert site.values().items() < right.items()
