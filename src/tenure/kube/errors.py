"""What can go wrong between a program and the API server."""

from __future__ import annotations

from typing import Any

import msgspec


class TenureError(Exception):
    """An error whose message explains it fully: the command line shows it without a traceback."""

    @property
    def changed_nothing(self) -> bool:
        """Whether the request that failed certainly had no effect. Override it in a provider's own error."""
        return False


class Unreachable(TenureError):
    """No answer came. Unless `sent` is False, the request may have taken effect, or may yet."""

    def __init__(self, message: str, *, sent: bool = True) -> None:
        super().__init__(message)
        self.sent = sent


class ApiError(TenureError):
    """The API server answered with an error."""

    def __init__(self, code: int, body: bytes) -> None:
        status = _status(body)
        details = status.get("details") or {}
        self.code = code
        self.reason: str = status.get("reason", "")
        self.causes = frozenset(cause.get("reason", "") for cause in details.get("causes") or ())
        # A missing CRD or a proxy's page is a 404 too, but names no object.
        self.object_missing = code == 404 and bool(details.get("name"))
        message = status.get("message") or " ".join(body[:200].decode(errors="replace").split())
        if code == 401:
            message += "; the credentials are wrong, or have expired"
        super().__init__(f"the API server answered {code}: {message}")

    @property
    def changed_nothing(self) -> bool:
        """True if the API server refused the request. After a 5xx, a write may have been stored."""
        return self.code < 500


class TooLarge(TenureError):
    """A reply was longer than the request allowed, and was not read to its end."""


def outcome_unknown(error: BaseException) -> bool:
    """Whether a write that ended in this error may have been stored all the same."""
    if isinstance(error, ApiError):
        return not error.changed_nothing
    return error.sent if isinstance(error, Unreachable) else True


def _status(body: bytes) -> dict[str, Any]:
    try:
        status = msgspec.json.decode(body)
    except msgspec.DecodeError:
        return {}
    return status if isinstance(status, dict) and status.get("kind") == "Status" else {}
