"""What each role may do. Whatever is not allowed here is refused."""

import re

from app.access.keys import Key

INFLUX = "/api/v2/write"
_STRUCTURE = re.compile(r"/v1/structures/([^/]+)(/.*)?", re.DOTALL)
_JOB = re.compile(r"/v1/jobs(/[^/]+(/cancel)?)?")
_WRITES = {"/readings", "/files", "/recordings", "/loads"}
_QUESTIONS = {"/field", "/diagnose"}


def _needs(method: str, route: str) -> str:
    """The role, short of admin, that may use one of a structure's routes."""
    if method == "POST" and route in _WRITES:
        return "gateway"
    return "viewer" if method == "GET" or (method == "POST" and route in _QUESTIONS) else "admin"


def allows(key: Key, method: str, path: str, bucket: str) -> bool:
    if path == INFLUX:
        return key.role != "viewer" and key.covers(bucket)
    if match := _STRUCTURE.fullmatch(path):
        return key.covers(match[1]) and key.role in ("admin", _needs(method, match[2] or ""))
    if path == "/v1/structures" or _JOB.fullmatch(
        path
    ):  # These routes keep to the key's structures.
        return key.role in ("admin", _needs(method, ""))
    return key.structures is None and key.role in ("admin", "viewer" if path == "/metrics" else "")


def is_admin_action(method: str, path: str) -> bool:
    match = _STRUCTURE.fullmatch(path)
    return path != INFLUX and _needs(method, match[2] or "" if match else "") == "admin"


def is_file_upload(path: str) -> bool:
    match = _STRUCTURE.fullmatch(path)
    return match is not None and match[2] == "/files"
