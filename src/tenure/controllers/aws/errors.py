"""What AWS's errors mean."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tenure import Failure, Ref, Wait

# The rest of such a message changes with every request, or quotes the request with its session token.
_VOLATILE = re.compile(r"\s*(\n|Encoded authorization failure message).*", re.DOTALL)
_USERS_NAMED = 5
_MAY_HAVE_WORKED = frozenset({"IdempotentParameterMismatch", "RequestTimeout"})
# EC2 and S3 send theirs with status 503.
_THROTTLES = frozenset(
    {"RequestLimitExceeded", "EC2ThrottledException", "SlowDown", "Throttling", "ThrottlingException"}
)


class AwsError(Failure):
    """AWS answered with an error. A status of 0 means that the SDK refused to send the request."""

    def __init__(self, operation: str, code: str, message: str, status: int) -> None:
        self.code = code
        self.status = status
        reason = re.sub(r"[^A-Za-z0-9]", "", code) if code[:1].isalpha() else "AwsError"
        text = f"{operation}: {code or status}: {_VOLATILE.sub('', message)[:1000]}"
        super().__init__(reason, text, permanent=status == 0)

    @property
    def definite(self) -> bool:
        """Whether the request certainly had no effect. A 4xx without a code may be a proxy's."""
        refused = 400 <= self.status < 500 and self.code[:1].isalpha()
        return self.status == 0 or self.throttled or (refused and self.code not in _MAY_HAVE_WORKED)

    @property
    def throttled(self) -> bool:
        return self.code in _THROTTLES


class NotSent(AwsError):
    """No connection could be made, so AWS never saw the request."""

    def __init__(self, operation: str, cause: BaseException) -> None:
        super().__init__(operation, "CannotConnect", str(cause), 0)
        self.permanent = False


class InUse(Wait):
    """AWS will not delete the resource until something else has gone."""

    def __init__(self, error: AwsError, users: Sequence[Ref]) -> None:
        named = f" (referred to by {', '.join(map(str, users[:_USERS_NAMED]))})" if users else ""
        # A change to a referring object triggers a reconcile. Without such an object, poll AWS.
        super().__init__(error.reason, f"{error}{named}", seconds=15 if users else None)


def terminal(reason: str, message: str) -> Failure:
    """A failure that only an edit can fix."""
    return Failure(reason, message, permanent=True)
