"""Structured logs: readable on a terminal, one JSON object a line otherwise."""

from __future__ import annotations

import json
import logging
import sys
from typing import Any, Literal, cast

import structlog

_JSON = json.JSONEncoder(default=str, skipkeys=True, separators=(",", ":"))

Level = Literal["debug", "info", "warning", "error", "critical"]
Format = Literal["auto", "text", "json"]


class _Log:
    """Writes to structlog once that is configured, and until then to the standard logger `tenure`.

    Left to itself structlog would print the local variables of a failed reconcile, credentials included.
    """

    def __init__(self) -> None:
        self._structured = structlog.get_logger("tenure")
        processors: list[Any] = [structlog.stdlib.filter_by_level, structlog.processors.format_exc_info]
        processors += [_escape_controls, _as_line]
        self._standard = structlog.wrap_logger(
            logging.getLogger("tenure"), processors, structlog.stdlib.BoundLogger
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._structured if structlog.is_configured() else self._standard, name)


def configure_logs(level: Level = "info", format: Format = "auto") -> None:
    """Sends the logs to standard error, with the warnings and errors of other libraries."""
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
    logging.lastResort = _LibraryLogs(logging.WARNING)


class _LibraryLogs(logging.Handler):
    """Never use it below WARNING: SDKs log whole requests, credentials included."""

    def emit(self, record: logging.LogRecord) -> None:
        write = log.warning if record.levelno < logging.ERROR else log.error
        try:
            write(record.getMessage(), logger=record.name, exc_info=record.exc_info)
        except Exception:
            self.handleError(record)


def _as_json(_logger: object, _level: str, entry: dict[str, Any]) -> str:
    entry["message"] = entry.pop("event")
    return _JSON.encode(entry)


def _as_line(_logger: object, _level: str, entry: dict[str, Any]) -> str:
    message, traceback = entry.pop("event"), entry.pop("exception", "")
    line = " ".join([message, *(f"{key}={value}" for key, value in entry.items())])
    return f"{line}\n{traceback}" if traceback else line


def _escape_controls(_logger: object, _level: str, entry: dict[str, Any]) -> dict[str, Any]:
    """Text from a cluster or a provider must not steer the terminal."""
    for key, value in entry.items():
        if isinstance(value, str) and not value.isprintable():
            kept = "\n" if key == "exception" else ""
            entry[key] = "".join(c if c.isprintable() or c == kept else repr(c)[1:-1] for c in value)
    return entry


log = cast(structlog.typing.FilteringBoundLogger, _Log())
