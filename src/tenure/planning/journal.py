"""What the reconciles of a plan have done and have found they cannot know."""

from __future__ import annotations

import contextvars
import dataclasses
from collections.abc import Hashable, Iterable
from typing import Any

from tenure.kube.model.resource import Ref
from tenure.lifecycle.declare.driver import Difference
from tenure.lifecycle.external.audit import shown
from tenure.lifecycle.outcomes import Wait
from tenure.lifecycle.state.scope import Scope
from tenure.planning.changes import Action, PlannedChange, Remark


@dataclasses.dataclass
class Trace:
    """One reconcile."""

    scope: Scope
    stopped: Wait | None = None
    """Why the plan cannot follow it further. It holds even if the function catches that."""
    guessed: str = ""
    """The reason to give, if the function got a stand-in for something that does not exist yet."""
    updated: str = ""
    """A slot that was handed to the function as it is before its planned update."""
    asked: set[str] = dataclasses.field(default_factory=set)
    """The slots that the function has asked for."""
    remarks: list[Remark] = dataclasses.field(default_factory=list)

    def remark(self, reason: str, message: str, *, error: bool = False) -> None:
        remark = Remark(str(self.scope.obj.ref), reason, self.scope.reads.redact(message), error)
        if remark not in self.remarks:
            self.remarks.append(remark)

    def stop(self, reason: str, message: str) -> Wait:
        self.stopped = self.stopped or Wait(reason, message)
        return self.stopped


TRACE: contextvars.ContextVar[Trace] = contextvars.ContextVar("trace")


class Journal:
    def __init__(self) -> None:
        self.changes: dict[Hashable, PlannedChange] = {}
        self.unknown: dict[tuple[str, Ref], list[Remark]] = {}
        """By controller and object, after its last reconcile. An empty list means that all is known."""
        self.warnings: dict[Remark, None] = {}
        self.unsure: dict[Ref, set[str]] = {}
        """Objects whose status or contents are not known, with the controllers that left them so."""

    def record(
        self, scope: Scope, action: Action, differences: Iterable[Difference] = (), **about: Any
    ) -> None:
        """An object is reconciled several times, so a change is entered once, as it was last seen."""
        fields = tuple(shown(difference, scope.reads.redact) for difference in differences)
        if about.get("detail"):
            about["detail"] = scope.reads.redact(about["detail"])
        self.add(PlannedChange(object=str(scope.obj.ref), action=action, fields=fields, **about))

    def add(self, change: PlannedChange) -> None:
        self.changes[change.object, change.action, change.slot, change.child, change.id, change.detail] = (
            change
        )
