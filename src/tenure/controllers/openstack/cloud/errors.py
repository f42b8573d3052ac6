"""What can go wrong in a call to OpenStack."""

from __future__ import annotations

from typing import Any

from tenure import Failure, TenureError, Wait

AUTHENTICATION_FAILED = "OpenStackAuthenticationFailed"

_LONGEST_CAUSE = 500


class LoginFailed(Failure):
    def __init__(self, message: str) -> None:
        super().__init__(AUTHENTICATION_FAILED, message)


class CredentialsMissing(Wait):
    """The Secret or the OpenStackClusterIdentity does not exist."""

    def __init__(self, message: str) -> None:
        # A watch ends this wait. Without a time, Tenure would poll as it does for a provider.
        super().__init__(AUTHENTICATION_FAILED, message, seconds=60)


class NoSingleMatch(Failure):
    """A reference in the spec matches no resource, or several."""

    def __init__(self, message: str, *, several: bool = False) -> None:
        super().__init__("Ambiguous" if several else "NotFound", message)


class ApiError(TenureError):
    """An error reply. Only one in the service's own format is quoted, since a tenant chooses the URL."""

    def __init__(self, request: str, status: int, body: Any) -> None:
        cause = _cause(body)
        super().__init__(f"{request} gave {status}" + (f" {cause[:_LONGEST_CAUSE]}" if cause else ""))
        self.status = status
        self.from_service = bool(cause)
        """False if a proxy, or something at a wrong endpoint, may have answered."""

    @property
    def says_missing(self) -> bool:
        return self.status == 404 and self.from_service

    @property
    def changed_nothing(self) -> bool:
        """Whether the service certainly did not carry out the request."""
        return self.status in (401, 403, 429) or (
            self.from_service and (self.status < 500 or self.status == 501)
        )


def _cause(body: Any) -> str:
    match body:
        case {"NeutronError": {"type": str(kind), "message": str(message)}}:
            return f"{kind}: {message}"
        case {"faultstring": str(message)}:
            return message
        case dict() if len(body) == 1:
            # Nova names the only key after the error, as in `itemNotFound`.
            match [*body.items()]:
                case [(kind, {"code": int(), "message": str(message)})] if kind != "error":
                    return f"{kind}: {message}"
    return ""
