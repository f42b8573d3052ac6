"""Structured logs: readable on a terminal, one JSON object a line otherwise."""

from __future__ import annotations

import logging
import sys
from typing import Any, Literal

import msgspec
import structlog

log: structlog.typing.FilteringBoundLogger = structlog.get_logger("tenure")

Level = Literal["debug", "info", "warning", "error"]
Format = Literal["auto", "text", "json"]


def configure_logs(level: Level = "info", format: Format = "auto") -> None:
    """Sends the logs to standard error."""
    terminal = sys.stderr.isatty()
    processors: list[Any] = [structlog.processors.add_log_level, structlog.processors.format_exc_info]
    if format == "text" or (format == "auto" and terminal):
        processors += [
            structlog.processors.TimeStamper(fmt="%H:%M:%S", utc=False),
            _escape_controls,
            # The default formatter would print local variables, which may hold credentials.
            structlog.dev.ConsoleRenderer(colors=terminal, exception_formatter=structlog.dev.plain_traceback),
        ]
    else:
        processors += [structlog.processors.TimeStamper(fmt="iso", key="time"), _as_json]
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[level.upper()]),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )


def _as_json(_logger: object, _level: str, entry: dict[str, Any]) -> str:
    entry["message"] = entry.pop("event")
    return msgspec.json.encode(entry, enc_hook=str).decode()


def _escape_controls(_logger: object, _level: str, entry: dict[str, Any]) -> dict[str, Any]:
    """Text from a cluster or a provider must not steer the terminal."""
    for key, value in entry.items():
        if key != "exception" and isinstance(value, str) and not value.isprintable():
            entry[key] = "".join(c if c.isprintable() else repr(c)[1:-1] for c in value)
    return entry
