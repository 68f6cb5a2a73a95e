"""Logs as one JSON object a line, on standard error."""

import logging

from pythonjsonlogger.json import JsonFormatter


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(
        JsonFormatter("{levelname}{name}{message}", style="{", rename_fields=names, timestamp=True)
    )
    logging.basicConfig(level=level, handlers=[handler], force=True)
    for chatty in ("alembic", "httpx", "httpcore"):  # A webhook's address may hold a secret.
        logging.getLogger(chatty).setLevel(logging.WARNING)
    logging.captureWarnings(True)
