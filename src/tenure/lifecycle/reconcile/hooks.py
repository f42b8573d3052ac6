"""Running a controller's hooks, and finding the deletion policy that an object states now."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Resource
from tenure.lifecycle.declare.context import Context
from tenure.lifecycle.declare.controller import Policies
from tenure.lifecycle.ledger.format import DELETION_POLICY, Policy
from tenure.lifecycle.outcomes import Failure


class CannotRun(Failure):
    """A hook needs a part of the object that cannot be decoded."""

    def __init__(self, name: str, obj: Undecodable) -> None:
        super().__init__(
            "Undecodable",
            f"the object cannot be read ({obj.error}), so its {name} hook cannot run and nothing is deleted; "
            f"fix the object, or annotate it with {DELETION_POLICY}=retain",
        )


async def run_hook(name: str, hook: Callable[..., Any] | None, obj: Resource, *ctx: Context) -> Any:
    """A hook that cannot run might have forbidden the deletion, so only `retain` gets past it."""
    try:
        answer = hook(obj, *ctx) if hook else None
        return await answer if inspect.isawaitable(answer) else answer
    except AttributeError:
        if not isinstance(obj, Undecodable):
            raise
        if asked_policy(obj):
            return None
        raise CannotRun(name, obj) from None


def asked_policy(obj: Resource) -> Policy | None:
    value = obj.metadata.annotations.get(DELETION_POLICY)
    if value not in (None, "retain"):
        raise Failure(
            "InvalidAnnotation", f"annotation {DELETION_POLICY} can only be `retain`, not {value!r}"
        )
    return "retain" if value else None


def policy_for(slot: str, stated: Policies, recorded: Policy) -> Policy:
    """A resource that is only read stays so, whatever is stated."""
    if recorded == "observe":
        return recorded
    return (stated.get(slot) if isinstance(stated, Mapping) else stated) or recorded
