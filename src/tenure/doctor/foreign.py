"""Another controller's finalizer: what it may be waiting for, and whether that controller is still there."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

from tenure.doctor import liveness, logs, nodes, references, suspects
from tenure.doctor.events import last_warning
from tenure.doctor.fields import condition, text, value
from tenure.doctor.finalizers import Awaited, Known, known
from tenure.doctor.graph import Cause, Edge
from tenure.doctor.ledgers import guarded_by
from tenure.doctor.source import Item, Source
from tenure.doctor.statuses import statements
from tenure.doctor.suspects import Suspect
from tenure.kube.model.resource import Ref, is_builtin

_WAITS = re.compile(r"(?i)\b(wait|block|pending|remain|still|until|deleting)")
_IS_USED = re.compile(r"(?i)\b(in use|used by|dependents|referenced by|referred to by|still exists?)\b")
# No controller acts on these, so a finalizer on one can only keep it for the sake of another object.
_INPUTS = (("", "Secret"), ("", "ConfigMap"), ("", "ServiceAccount"))
_STATES = {
    "running": "appears to be running",
    "down": "is not running",
    "gone": "is gone, unless it runs outside the cluster",
    "unknown": "cannot be found",
}
_STEPS = {
    "running": "read the controller's log; restart it if that does not mention the object",
    "down": "get the controller running again; it then finishes the deletion",
    "gone": "install the controller again, and it finishes the deletion. "
    "Only if it is gone for good, see what `tenure abandon` would leave behind",
    "unknown": "find the finalizer's controller and read its log; if it was removed, install it again",
}


async def waits(source: Source, item: Item, finalizer: str) -> list[Edge]:
    quoted, ready = await last_warning(source, item), condition(await source.body(item), "Ready")
    if text(ready, "status") == "False" and text(ready, "message"):
        quoted.append(f"its Ready condition says: {text(ready, 'message')}")
    if owners := await _kept_for(source, item, finalizer):
        return [Edge(finalizer, owner, quoted=tuple(quoted)) for owner in owners]
    return [replace(edge, quoted=tuple(quoted)) for edge in await _waits(source, item, finalizer)]


async def _waits(source: Source, item: Item, finalizer: str) -> list[Edge]:
    entry = known(finalizer, item.kind.group)
    edges = await _documented(source, item, finalizer, entry) if entry else []
    sure = {edge.to.ref for edge in edges if isinstance(edge.to, Item)}
    edges += [Edge(finalizer, each) for ref, each in (await _likely(source, item)).items() if ref not in sure]
    life = await liveness.behind(source, item, finalizer)
    found = (
        await _suspects(source, item, finalizer, life, edges)
        if life.state in ("running", "unknown")
        else None
    )
    if edges and found == []:
        return edges
    summary = f"its controller{f' ({entry.project})' if entry else ''} {_STATES[life.state]}"
    step = _STEPS[life.state]
    if life.state == "running" and life.runs_in and source.reads_logs:
        step = "restart the controller, and check that it watches the object's namespace"
    elif life.state == "running" and life.runs_in and source.live:
        step = "run this again with --logs; if the controller's log does not name the object, restart it"
    if life.state in ("gone", "unknown") and await source.terminating_namespace(item):
        summary += ", and may have been deleted with this namespace" if life.state == "unknown" else ""
        step += ". A terminating namespace takes no new pods, so the controller has to run in another"
    if likely := [each for each in found or () if each.summary]:
        summary = "; ".join([summary, *(each.summary for each in likely)])
        steps = [each.next_step for each in likely]
        is_settled = life.state == "running" and any(each.is_certain for each in likely)
        step = ". If the object stays, ".join(steps if is_settled else [*steps, step])
    elif edges:
        # Forcing an owner would strand what is still being deleted below it.
        summary += "; it waits for other objects too"
        step = "get the controller running again, and resolve what the object waits for"
    evidence = await _about_controller(source, item, finalizer, life)
    cause = Cause("foreign-finalizer", finalizer, summary, evidence, step, life.workload)
    return [*edges, Edge(finalizer, cause, tuple(line for each in found or () for line in each.evidence))]


async def _about_controller(
    source: Source, item: Item, finalizer: str, life: liveness.Clue
) -> tuple[str, ...]:
    managers = liveness.managers_of(await source.body(item), finalizer)
    evidence = [f"it was set by {', '.join(managers)}"] if managers else []
    if not managers and not source.live:
        evidence.append("dump with --show-managed-fields to see who set it")
    evidence += [*life.lines, *await logs.why_down(source, life)]
    if entry := known(finalizer, item.kind.group):
        evidence += [f"it is there for {entry.protects}", f"forcing it leaves behind {entry.leaks}"]
        evidence.append(f"the safe way out: {entry.way_out}")
    return tuple(evidence)


async def _suspects(
    source: Source, item: Item, finalizer: str, life: liveness.Clue, edges: list[Edge]
) -> list[Suspect]:
    """The likeliest comes first. Guesses are left out where the object itself says what is wrong."""
    if life.state == "running" and (rights := await suspects.lost_rights(source, item, life)):
        return [rights]
    paused = await suspects.paused(source, item, finalizer)
    if failure := await _own_failure(source, item, edges):
        reported = Suspect(f"the object reports {failure}", "fix the error above", is_certain=True)
        return [reported, *filter(None, [paused, await suspects.companion_down(source, life)])]
    if edges:
        return [paused] if paused else []
    found = [
        paused,
        await suspects.logged(source, item, life),
        await suspects.missing_objects(source, item),
        await suspects.companion_down(source, life),
        await suspects.living_dependents(source, item),
    ]
    return [each for each in found if each]


async def _kept_for(source: Source, item: Item, finalizer: str) -> list[Item]:
    """The terminating owners of a Secret or the like, if one controller holds both it and them.

    Such a controller keeps the Secret because it needs it to delete the owner. So the owner goes first.
    """
    owners = []
    for reference in item.meta.owner_references if item.ref[:2] in _INPUTS else ():
        if is_builtin(reference.group):
            continue
        owner = await source.peek(Ref(reference.group, reference.kind, item.meta.namespace, reference.name))
        is_going = owner is not None and owner.meta.uid == reference.uid and owner.deleting
        if owner and is_going and await liveness.share_a_controller(source, item, finalizer, owner):
            owners.append(owner)
    return owners


async def _own_failure(source: Source, item: Item, edges: list[Edge]) -> str:
    """An owner's conditions often repeat those of its dependents, or only say that it waits for them."""
    awaited = [edge.to for edge in edges if isinstance(edge.to, Item)]
    below = [said for each in awaited for said in await statements(source, each)]
    repeated = {said.message for said in below if said.failure and said.message}
    for said in await statements(source, item):
        explained = _IS_USED.search(said.message) and any(each.meta.name in said.message for each in awaited)
        if (
            said.current
            and said.failure
            and not (explained or any(each in said.message for each in repeated))
        ):
            return said.failure
    return ""


async def _likely(source: Source, item: Item) -> dict[Ref, Item]:
    """Controllers commonly delete what an object owns or has applied, and wait until that is gone."""
    below = [*await references.dependents(source, item), *await references.in_inventory(source, item)]
    found = {each.ref: each for each in below if each.deleting and not await _is_held_by(source, each, item)}
    for said in await statements(source, item):
        used = _IS_USED.search(said.message)
        if said.current and (used or _WAITS.search(said.message)):
            for each in await references.in_message(source, item, said.message):
                # A message may name a living object because it is needed, so deleting that is no way out.
                awaited = each.deleting or (used and not references.owns(item, each))
                if awaited and not references.owns(each, item) and not await _is_held_by(source, each, item):
                    found[each.ref] = each
    return found


async def _is_held_by(source: Source, dependent: Item, owner: Item) -> bool:
    """Whether it is protected while its owner uses it, so that the wait is the other way round."""
    mounted = (dependent.kind.name, owner.kind.name) == ("PersistentVolumeClaim", "Pod")
    kept_for = [
        each for name in dependent.meta.finalizers for each in await _kept_for(source, dependent, name)
    ]
    return mounted or dependent.ref in guarded_by(owner) or any(each.ref == owner.ref for each in kept_for)


async def _documented(source: Source, item: Item, finalizer: str, entry: Known) -> list[Edge]:
    edges = await nodes.drain(source, item, finalizer) if entry.drains and item.kind.name == "Node" else []
    for rule in entry.waits_for:
        if rule.on == item.kind.name:
            found = [await source.peek(ref) for ref in await _awaited(source, item, rule)]
            # An object that this one names is for its controller to delete, and may be meant to stay.
            edges += [Edge(finalizer, each) for each in found if each and (rule.whose or each.deleting)]
    return edges


async def _awaited(source: Source, item: Item, rule: Awaited) -> list[Ref]:
    kind, _, group = rule.kind.partition(".")
    if rule.named_in:
        name = text(await source.body(item), rule.named_in)
        return [Ref(group, kind, item.meta.namespace, name)] if name else []

    async def by_name() -> dict[str, list[Ref]]:
        refs = defaultdict(list)
        for body in await source.bodies(group, kind, item.meta.namespace) or ():
            if not (rule.unless and value(body, rule.unless)):
                ref = Ref(group, kind, text(body, "metadata.namespace"), text(body, "metadata.name"))
                refs[text(body, rule.whose)].append(ref)
        return refs

    return (await source.once((rule, item.meta.namespace), by_name)).get(item.meta.name, [])
