"""The verdict on a settled state. Pure functions of what anyone outside the controller could see."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from tenure.explorer.scenario import Object, State

HOLD = "explore.tenure.dev/hold"
"""The foreign finalizer."""
INCOMPLETE = "incomplete"
"""In place of an invariant: a status field is missing. That is waited for, and is then only a note."""

Key = tuple[str, str]


class Finding(NamedTuple):
    invariant: str
    detail: str
    cause: str
    """The same for all plans that went wrong in the same way."""
    size: int = 0
    """How many things have leaked."""
    final: bool = False

    @property
    def may_pass(self) -> bool:
        """Whether a later reconcile could put it right."""
        return not self.final and self.invariant not in ("destroyed", "foreign")

    def is_within(self, other: Finding) -> bool:
        same = self.cause == other.cause or self.invariant == "noisy"
        return self.invariant == other.invariant and same and self.size <= other.size


def against_clean(state: State, clean: State, *, deleting: bool) -> Iterator[Finding]:
    """How the end of a stage differs from the same moment in the clean run."""
    have, want = _by_role(state.objects), _by_role(clean.objects)
    surplus = "leak" if deleting else "duplicate"
    for role in dict.fromkeys([*want, *have]):
        name, ours, theirs = " ".join(role), have.get(role, []), want.get(role, [])
        going = [obj for obj in ours if _is_deleting(obj)]
        if going and not any(map(_is_deleting, theirs)):
            yield stuck(name, going[0])
        elif len(ours) > len(theirs):
            yield Finding(surplus, f"there is one {name} more than in the clean run", role[0])
        elif len(ours) < len(theirs):
            yield Finding("unrepaired", f"{name} is missing", f"{role[0]} is missing")
        else:
            yield from _unrepaired(name, _ties(ours[0], state), _ties(theirs[0], clean))
    counts = f"the provider has {_some(state.resources)}, and had {len(clean.resources)} in the clean run"
    if len(state.resources) > len(clean.resources):
        yield Finding(surplus, counts, "provider")
    elif len(state.resources) < len(clean.resources):
        yield Finding("unrepaired", counts, "provider")


def left_at_the_end(state: State, given: Collection[Key], retained: int) -> Iterator[Finding]:
    left = {" ".join(key): obj for key, obj in state.objects.items() if key not in given}
    # What a stuck object still holds has not leaked.
    if going := [stuck(name, obj) for name, obj in left.items() if _is_deleting(obj)]:
        yield from going
    elif len(left) + len(state.resources) > retained:
        things = [f"the provider still has {_some(state.resources)}"] if state.resources else []
        things += [f"{name} is still there" for name in left]
        kinds = sorted({obj["kind"] for obj in left.values()})
        cause, size = "provider" if state.resources else ", ".join(kinds), len(left) + len(state.resources)
        yield Finding("leak", "; ".join(things), cause, size, final=not left)


def harmed(before: Mapping[str, object], now: Mapping[str, object]) -> Iterator[Finding]:
    for name, was in before.items():
        if name not in now or now[name] != was:
            how = "changed" if name in now else "deleted"
            yield Finding("foreign", f"{name}, which is not the controller's, was {how}", how)


def changed_by_a_copy(before: Mapping[str, object], now: Mapping[str, object]) -> Iterator[Finding]:
    for id in before.keys() & now.keys():
        if before[id] != now[id]:
            yield Finding("foreign", f"{id} was changed from the second cluster", "changed by a copy")


def broken(invariants: Sequence[Callable[[State], object]], state: State) -> Iterator[Finding]:
    for invariant in invariants:
        try:
            if invariant(state) is False:
                yield Finding(invariant.__name__, "it returned False", "")
        except AssertionError as error:
            yield Finding(invariant.__name__, str(error) or "an assertion failed", "")


def noisy(latest_writes: Sequence[str]) -> Finding:
    [(text, _)] = Counter(latest_writes).most_common(1)
    return Finding("noisy", f"writes never cease: {text}", text)


def _by_role(objects: Mapping[Key, Object]) -> dict[Key, list[Object]]:
    """Generated names differ from run to run, so such objects go by their stem."""
    roles: dict[Key, list[Object]] = {}
    for (kind, name), obj in objects.items():
        roles.setdefault((kind, name[:-5] if obj["metadata"].get("generateName") else name), []).append(obj)
    return roles


def _ties(obj: Object, state: State) -> dict[str, list[str]]:
    roles = {
        o["metadata"]["uid"]: " ".join(role) for role, all in _by_role(state.objects).items() for o in all
    }
    owners = [
        roles.get(owner["uid"], f"an unknown {owner['kind']}")
        + (" (controller)" if owner.get("controller") else "")
        for owner in obj["metadata"].get("ownerReferences", ())
    ]
    return {
        "finalizers": sorted(set(obj["metadata"].get("finalizers", ())) - {HOLD}),
        "owners": sorted(owners),
    }


def _unrepaired(name: str, have: dict[str, list[str]], want: dict[str, list[str]]) -> Iterator[Finding]:
    for part in have:
        if have[part] != want[part]:
            listed = [", ".join(ties[part]) or "none" for ties in (have, want)]
            detail = f"the {part} of {name} are {listed[0]}; in the clean run, {listed[1]}"
            yield Finding("unrepaired", detail, f"{part} of {name.partition(' ')[0]}")


def stuck(name: str, obj: Object) -> Finding:
    holders = ", ".join(obj["metadata"].get("finalizers", ()))
    detail = (
        f"{name} is still terminating, held by {holders}" if _is_deleting(obj) else f"{name} is still there"
    )
    return Finding("stuck", detail + says(obj), f"{obj['kind']} {holders}")


def says(obj: Object) -> str:
    conditions = (obj.get("status") or {}).get("conditions") or ()
    said = [f"{c.get('reason') or c.get('type')}: {c['message']}" for c in conditions if c.get("message")]
    return f" (it says {said[0]})" if said else ""


def _is_deleting(obj: Object) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def _some(resources: Collection[str]) -> str:
    named = ", ".join(sorted(resources)[:8]) + (", ..." if len(resources) > 8 else "")
    return f"{len(resources)} ({named})" if resources else "0"
