"""The error of a provider's HTTP API."""

from __future__ import annotations

from typing import Any

from tenure.kube.errors import TenureError

_LONGEST_CHAIN = 10


class HttpError(TenureError):
    """A request of an `HttpClient` failed. The message names its method and path, and no credentials."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        body: Any = None,
        sent: bool = True,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        """None if no answer came."""
        self.body = body
        """The answer, if it was JSON."""
        self.sent = sent
        """False if the request certainly never left."""
        self.retry_after = retry_after
        """The seconds that a 429 or a 503 asked us to wait."""

    @property
    def changed_nothing(self) -> bool:
        """Whether the request certainly had no effect. A 408 or a 5xx may come from a proxy that gave up."""
        return not self.sent or (self.status is not None and 400 <= self.status < 500 and self.status != 408)


def throttling_behind(error: BaseException | None) -> HttpError | None:
    """The request to slow down that led to an error, even if the driver has wrapped it in one of its own."""
    for _ in range(_LONGEST_CHAIN):
        if isinstance(error, HttpError):
            return error if error.status == 429 or error.retry_after is not None else None
        error = error and (error.__cause__ or error.__context__)
    return None
