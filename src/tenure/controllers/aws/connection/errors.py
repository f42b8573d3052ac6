"""What AWS's errors mean."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tenure import Failure, Ref, Wait, to_json
from tenure.controllers.aws.models.annotations import DELETION_POLICY

# The rest of such a message changes with every request, or quotes the request with its session token.
_VOLATILE = re.compile(r"\s*(\n|Encoded authorization failure message).*", re.DOTALL)
_USERS_NAMED = 5
# EC2 and S3 send theirs with status 503.
_THROTTLES = frozenset(
    {"RequestLimitExceeded", "EC2ThrottledException", "SlowDown", "Throttling", "ThrottlingException"}
    | {"Throttled", "TooManyRequestsException", "PriorRequestNotComplete"}
    | {"RequestThrottled", "ProvisionedThroughputExceededException"}
)
# EC2 sends these with status 500. It remembers the client token, so the next request needs a new one.
_NO_CAPACITY = re.compile(r"(Server\.)?Insufficient\w*Capacity\w*")
# Their codes usually mean a wrong spec. Manifests are applied in any order, and IAM takes time to spread.
_PASSING = re.compile(
    "invalid principal|unable to assume|IAM role ARN value is invalid|ENHANCED_MONITORING"
    "|value for the parameter Policy|dead.letter target does not exist"
    "|storage change is being optimized|PrincipalNotFound|not a valid role|cannot be assumed"
    "|Role provided in the request does not exist"
    "|could not deliver test message|could not execute the lambda",
    re.IGNORECASE,
)


class AwsError(Failure):
    """AWS answered with an error. A status of 0 means that the SDK refused to send the request."""

    def __init__(self, operation: str, code: str, message: str, status: int) -> None:
        self.operation = operation
        self.code = code
        self.status = status
        reason = re.sub(r"[^A-Za-z0-9]", "", code) if code[:1].isalpha() else "AwsError"
        text = f"{operation}: {code or status}: {_VOLATILE.sub('', message)[:1000]}"
        super().__init__(reason, text, permanent=status == 0)

    @property
    def changed_nothing(self) -> bool:
        """Whether the request certainly had no effect. A 4xx without a code may be a proxy's."""
        refused = 400 <= self.status < 500 and self.code[:1].isalpha()
        if self.status == 0 or self.throttled or _NO_CAPACITY.fullmatch(self.code):
            return True
        return refused and self.code != "RequestTimeout"

    @property
    def passes(self) -> bool:
        """Whether the same request may well be accepted soon, whatever the code says."""
        return bool(_PASSING.search(str(self)))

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


def blocked(operation: str, why: str, code: str = "DependencyViolation") -> AwsError:
    """The refusal of a delete that is not sent, because what prepares it would do harm."""
    error = AwsError(operation, code, why, 0)
    error.permanent = False
    return error


def protected(field: str, value: bool | None) -> Wait:
    """`value` is the field's in the spec."""
    if value is False:
        remedy = f"spec.{field} was false already, which does not lift it. Turn it off in AWS"
    else:
        remedy = f"set spec.{field} to false"
    return Wait(
        "Protected",
        f"deletion protection is on; {remedy}, or keep the resource with the annotation "
        f"{DELETION_POLICY}=retain",
        seconds=30,
    )


def not_empty(what: str, consent: str = f"{DELETION_POLICY}=delete", *, reason: str = "NotEmpty") -> Wait:
    """The message has no count, or every change of that would be a write to the status."""
    return Wait(
        reason,
        f"{what}. To delete it all the same, annotate this object with {consent}; to keep it, with "
        f"{DELETION_POLICY}=retain",
        seconds=30,
    )


def still_used(how: str, users: Sequence[str]) -> Wait:
    """Where AWS would delete the resource, and so break its users."""
    return not_empty(f"{how} {', '.join(sorted(users)[:_USERS_NAMED])}", reason="InUse")


def terminal(reason: str, message: str) -> Failure:
    """A failure that only an edit can fix."""
    return Failure(reason, message, permanent=True)


def unchangeable(field: str, actual: object) -> Failure:
    was = "left out" if actual is None else repr(to_json(actual))
    return terminal(
        "Unchangeable",
        f"spec.{field} cannot be changed from {was}; change it back, or delete the object and make a new one",
    )
