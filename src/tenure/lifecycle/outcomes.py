"""The ways in which a reconcile ends, and how they are shown in a status."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any, Generic, Literal, TypeVar

from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model, replace
from tenure.kube.model.conditions import Condition, merge_conditions
from tenure.kube.model.resource import Resource

S = TypeVar("S", bound=Model)


class Wait(TenureError):
    """Ends a reconcile that cannot go on yet, and says what for. Waiting is not failing.

    The next reconcile comes when anything that this one read changes, and otherwise after `seconds`, or a
    minute without them. A deleting object never waits longer than a minute.
    """

    def __init__(self, reason: str, message: str, *, seconds: float | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.seconds = seconds


class ProviderWait(Wait):
    """A wait on a provider. Providers send no events, so the runtime polls."""


class OutcomeUnknown(ProviderWait):
    """Raised by `ctx.external` while it waits to see whether a create without an answer made a resource."""

    def __init__(self, message: str) -> None:
        super().__init__("OutcomeUnknown", message)


class Queued(Wait):
    """A wait for Tenure's own turn. It says nothing about the object, so a ready one stays ready."""


class Deferred(Queued):
    """A short pause that Tenure takes by itself. It is never shown."""


class NotInstalled(Wait):
    """Raised by a read of a kind whose CRD is missing. List the kind in `optional=` if that means "none"."""

    def __init__(self, message: str) -> None:
        super().__init__("NotInstalled", message)


class Failure(TenureError):
    """A failure with a reason of your own. Any other exception fails a reconcile too.

    Failures are retried with backoff. A `permanent` one waits for a change instead, except during
    deletion, when nothing is permanent.
    """

    def __init__(self, reason: str, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        self.reason = reason
        self.permanent = permanent


class InvalidSpec(Failure):
    """The spec is wrong. Tenure raises it for an object that has `problems`, and so may a controller."""

    def __init__(self, message: str, *, permanent: bool = True) -> None:
        super().__init__("InvalidSpec", message, permanent=permanent)


class AlreadyExists(Failure):
    """Raised by `ctx.external` when a resource that is not ours has the name."""

    def __init__(self, message: str) -> None:
        super().__init__("AlreadyExists", message)


class Missing(Failure):
    """Raised by `ctx.external` when the resource does not exist, and Tenure will not create it."""

    def __init__(self, message: str, *, lost: bool = False, ever_seen: bool = True) -> None:
        super().__init__(("Vanished" if ever_seen else "NeverSeen") if lost else "NotFound", message)
        self.lost = lost
        """True if the slot had a resource that was ours to create. False if creating was not asked for."""
        self.ever_seen = ever_seen
        """For a lost resource: False if its create was answered, but the provider has never shown it."""


class Paused(TenureError):
    """Ends a reconcile without another write to the object, not even to its status.

    Only an object that is being deleted shows the pause in its status, as it would otherwise hang silently.

    A `pause` hook can pass `meanwhile`: work that a paused object still has to do, such as pausing something
    else in turn. That function may use the hook's `ctx` to read and to `patch`, and may raise `Wait`. The
    outcome then goes through `report` into the status, and `clusterctl move` waits until it has returned.
    """

    def __init__(self, *message: object, meanwhile: Callable[[], Awaitable[object]] | None = None) -> None:
        super().__init__(*message)
        self.meanwhile = meanwhile


@dataclasses.dataclass(frozen=True, kw_only=True)
class Outcome(Generic[S]):
    """How a reconcile ended. A controller's `report` turns this into the status to store."""

    object: Resource
    state: Literal["ready", "waiting", "failed"]
    reason: str
    message: str
    """For a wait or a failure, the whole chain of causes."""
    error: Exception | None
    status: S
    """What the reconcile returned or published; failing that, what is stored."""
    stored: S
    unsupported: tuple[str, ...] = ()
    """Paths of spec fields that are set but that the model lacks."""
    steps: tuple[Condition, ...] = ()
    """The condition of each `ctx.step` that the reconcile began."""

    @property
    def full_message(self) -> str:
        """The message for a condition: it names the unsupported fields too."""
        return "; ".join(filter(None, [self.message, describe_unsupported(self.unsupported)]))


def report_ready(outcome: Outcome[S]) -> S:
    """The default report: Ready, the steps' conditions and observedGeneration, where the status has room."""
    status: Any = outcome.status
    generation = outcome.object.metadata.generation
    changes: dict[str, Any] = {}
    if hasattr(status, "observed_generation"):
        changes["observed_generation"] = generation
    if hasattr(status, "conditions"):
        ready = Condition(
            type="Ready",
            status="True" if outcome.state == "ready" else "False",
            reason=outcome.reason,
            message=outcome.full_message,
        )
        own = [condition for condition in status.conditions or () if condition.type != "Ready"]
        stored = getattr(outcome.stored, "conditions", None) or ()
        changes["conditions"] = merge_conditions(stored, [*own, *outcome.steps, ready], generation)
    return replace(outcome.status, **changes)


def is_bug(error: Exception) -> bool:
    """Whether a traceback would tell more than the message does."""
    bugs = TypeError, AttributeError, LookupError, NameError, AssertionError
    return not isinstance(error, TenureError) or isinstance(error.__cause__, bugs)


def drop_tracebacks(error: BaseException | None) -> None:
    """Frees an error's frames now. They form a cycle with it, and may hold a provider's whole reply."""
    while error and error.__traceback__:
        error.__traceback__ = None
        error = error.__cause__ or error.__context__


def describe_unsupported(paths: tuple[str, ...]) -> str:
    return f"not implemented, and without effect: {', '.join(paths)}" if paths else ""


def describe(error: BaseException) -> str:
    """An error and its causes in one line, ending with the root cause."""
    parts: list[str] = []
    seen: set[int] = set()
    link: BaseException | None = error
    while link and id(link) not in seen:
        seen.add(id(link))
        text = str(link)
        if not any(text in part for part in parts):
            parts.append(text if isinstance(link, TenureError) else f"{type(link).__name__}: {text}")
        elif not text and link.__cause__ is None:
            parts.append(type(link).__name__)
        if isinstance(link, BaseExceptionGroup):
            link = link.exceptions[0]
        else:
            link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return ": ".join(part.removesuffix(": ") for part in parts)
