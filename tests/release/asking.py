"""Requests as data, so that those put to the release can be put again to today's code."""

import csv
import io
from base64 import b64decode, b64encode

from pyarrow.parquet import read_table


def request(method, path, key="first", *, body=None, media_type=None, **more):
    """`key` is a key's name. A body without a media type is uploaded as a file."""
    if body is not None:
        more |= {"body": b64encode(body).decode(), "media_type": media_type}
    return {"method": method, "path": path, "key": key} | more


def _cell(text):
    try:
        return float(text)
    except ValueError:
        return text


def _content(response):
    kind = response.headers.get("content-type", "")
    if "csv" in kind:
        return [list(map(_cell, row)) for row in csv.reader(io.StringIO(response.text))]
    if "parquet" in kind:
        table = read_table(io.BytesIO(response.content))
        rows = [list(row.values()) for row in table.to_pylist()]
        return [table.column_names, *([time.isoformat(), *rest] for time, *rest in rows)]
    return response.json() if response.content else None


def ask(service, keys, asked):
    """The status and, unless it is a refusal, the answer with all its further pages."""
    headers, sent = {"Authorization": f"Bearer {keys[asked['key']]}"}, {"json": asked.get("json")}
    if asked.get("media_type"):
        headers["Content-Type"], sent = asked["media_type"], {"content": b64decode(asked["body"])}
    elif "body" in asked:
        sent = {"files": {"file": ("file", b64decode(asked["body"]))}}
    url = service.url + asked["path"]
    response = service.http.request(asked["method"], url, headers=headers, **sent)
    answer = _content(response) if response.is_success else None
    if isinstance(answer, dict) and answer.get("next"):
        later = asked | {"path": answer["next"].removeprefix(service.url)}
        answer["next"] = ask(service, keys, later)
    return {"status": response.status_code, "answer": answer}
