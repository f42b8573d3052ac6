"""Running a controller's hooks, and finding the deletion policy that an object states now."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Resource
from tenure.lifecycle.declare.controller import Policies
from tenure.lifecycle.ledger.format import Entry, Policy
from tenure.lifecycle.ledger.instructions import instructions_in
from tenure.lifecycle.ledger.policies import DELETION_POLICY
from tenure.lifecycle.outcomes import Failure


class CannotRun(Failure):
    """A hook needs a part of the object that cannot be decoded."""

    def __init__(self, name: str, obj: Undecodable) -> None:
        super().__init__(
            "Undecodable",
            f"the object cannot be read ({obj.error}), so its {name} hook cannot run and nothing is deleted; "
            f"fix the object, or annotate it with {DELETION_POLICY}=retain",
        )


async def run_hook(name: str, hook: Callable[..., Any] | None, obj: Resource, ctx: object) -> Any:
    """A hook that cannot run might have forbidden the deletion, so only `retain` gets past it."""
    try:
        return await hook(obj, ctx) if hook else None
    except AttributeError:
        if not isinstance(obj, Undecodable):
            raise
        if asked_policy(obj):
            return None
        raise CannotRun(name, obj) from None


def asked_policy(obj: Resource) -> Policy | None:
    """`retain` if the object is annotated so. `delete` is no policy of its own: it overrides no `retain`.

    Raises a Failure if any instruction on the object is wrong, so that nothing is deleted.
    """
    return "retain" if instructions_in(obj.metadata).policy == "retain" else None


def stated_policy(stated: Policies, *names: str | None) -> Policy | None:
    """What a `policy=` function has said about a slot, under the first of its names that it mentions."""
    if isinstance(stated, Mapping):
        return next((stated[name] for name in names if name and stated.get(name)), None)
    return stated


def policy_for(entry: Entry, stated: Policies) -> Policy:
    """A resource that is only read stays so, whatever is stated."""
    if entry.policy == "observe":
        return entry.policy
    return stated_policy(stated, entry.replaced or entry.slot, entry.place) or entry.policy
