"""Send something to a new structure, and see what became of it."""

import io
import json
import zipfile

from openpyxl import Workbook

from tests.conftest import Bridge

NOON = "2026-05-16T10:00:00Z"
"""In Berlin."""


def sensor(name, quantity="strain", unit="microstrain", channel=None, **more):
    return {
        "id": name,
        "quantity": quantity,
        "unit": unit,
        "channel": channel,
        "x": 0,
        "y": 0,
    } | more


GAUGES = [sensor(name) for name in ("A", "B", "C", "E1", "E2")] + [sensor("D1", "deflection", "mm")]


class Site(Bridge):
    """In Berlin, with no model."""

    def __init__(self, service, sensors=GAUGES, **more):
        super().__init__(service, {"sensors": sensors, "timezone": "Europe/Berlin"} | more)

    def describe(self, sensors, **more):
        self.call("PUT", json={"sensors": sensors, "timezone": "Europe/Berlin"} | more)

    def values(self, **params):
        """By time and sensor."""
        return {(r["time"], k): v for r in self.stored(**params) for k, v in r["values"].items()}

    def columns(self, **params):
        found = {}
        for (_, name), value in self.values(**params).items():
            found.setdefault(name, []).append(value)
        return found

    def times(self):
        return [row["time"] for row in self.stored()]

    def post_json(self, body, media_type="application/json", **params):
        text = body if isinstance(body, str) else json.dumps(body)
        return self.service.send("POST", f"{self.path}/readings", text, media_type, params=params)

    def write(self, *lines, agent="test"):
        return self.service.http.post(
            f"{self.service.url}/api/v2/write",
            params={"bucket": self.id, "precision": "s", "org": "any"},
            content="\n".join(lines),
            headers={"User-Agent": agent},
        )

    def recordings(self):
        """Oldest first."""
        listed = self.call("GET", "/recordings")["recordings"]
        return [self.call("GET", f"/recordings/{each['id']}") for each in reversed(listed)]


def accounted(receipt):
    return sum(receipt[name] for name in ("stored", "duplicates", "gaps", "rejected_values"))


def zipped(files):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()
