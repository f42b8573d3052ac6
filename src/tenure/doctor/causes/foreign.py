"""Another controller's finalizer: what it may be waiting for, and whether that controller is still there."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

from tenure.doctor.causes import nodes, suspects
from tenure.doctor.causes.graph import Cause, Edge
from tenure.doctor.causes.ledgers import guarded_by
from tenure.doctor.causes.suspects import Suspect
from tenure.doctor.evidence import liveness, logs, references
from tenure.doctor.evidence.events import last_warning
from tenure.doctor.evidence.finalizers import Awaited, Known, known
from tenure.doctor.evidence.statuses import statements
from tenure.doctor.sources.fields import condition, text, value
from tenure.doctor.sources.source import Item, Source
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
    controller = await liveness.behind(source, item, finalizer)
    found = (
        await _suspects(source, item, finalizer, controller, edges)
        if controller.state in ("running", "unknown")
        else None
    )
    if edges and found == []:
        return edges
    summary, step = await _advice(source, item, finalizer, controller, found or [], waits=bool(edges))
    evidence = await _about_controller(source, item, finalizer, controller)
    cause = Cause("foreign-finalizer", finalizer, summary, evidence, step, controller.workload)
    return [*edges, Edge(finalizer, cause, tuple(line for each in found or () for line in each.evidence))]


async def _advice(
    source: Source,
    item: Item,
    finalizer: str,
    controller: liveness.Clue,
    found: list[Suspect],
    *,
    waits: bool,
) -> tuple[str, str]:
    """The cause's summary and next step. `waits` tells whether the object waits for other objects."""
    entry = known(finalizer, item.kind.group)
    summary = f"its controller{f' ({entry.project})' if entry else ''} {_STATES[controller.state]}"
    step = _STEPS[controller.state]
    if controller.state == "running" and controller.runs_in and source.reads_logs:
        step = "restart the controller, and check that it watches the object's namespace"
    elif controller.state == "running" and controller.runs_in and source.live:
        step = "run this again with --logs; if the controller's log does not name the object, restart it"
    if controller.state in ("gone", "unknown") and await source.terminating_namespace(item):
        summary += ", and may have been deleted with this namespace" if controller.state == "unknown" else ""
        step += ". A terminating namespace takes no new pods, so the controller has to run in another"
    likely = [each for each in found if each.summary]
    if likely:
        summary = "; ".join([summary, *(each.summary for each in likely)])
        steps = [each.next_step for each in likely]
        is_settled = controller.state == "running" and any(each.is_certain for each in likely)
        step = ". If the object stays, ".join(steps if is_settled else [*steps, step])
    elif waits:
        # Forcing an owner would strand what is still being deleted below it.
        summary += "; it waits for other objects too"
        step = "get the controller running again, and resolve what the object waits for"
    return summary, step


async def _about_controller(
    source: Source, item: Item, finalizer: str, controller: liveness.Clue
) -> tuple[str, ...]:
    managers = liveness.managers_of(await source.body(item), finalizer)
    evidence = [f"it was set by {', '.join(managers)}"] if managers else []
    if not managers and not source.live:
        evidence.append("dump with --show-managed-fields to see who set it")
    evidence += [*controller.lines, *await logs.why_down(source, controller)]
    if entry := known(finalizer, item.kind.group):
        evidence += [f"it is there for {entry.protects}", f"forcing it leaves behind {entry.leaks}"]
        evidence.append(f"the safe way out: {entry.way_out}")
    return tuple(evidence)


async def _suspects(
    source: Source, item: Item, finalizer: str, controller: liveness.Clue, edges: list[Edge]
) -> list[Suspect]:
    """The likeliest comes first. Guesses are left out where the object itself says what is wrong."""
    if controller.state == "running" and (rights := await suspects.lost_rights(source, item, controller)):
        return [rights]
    paused = await suspects.paused(source, item, finalizer)
    if failure := await _own_failure(source, item, edges):
        reported = Suspect(f"the object reports {failure}", "fix the error above", is_certain=True)
        return [reported, *filter(None, [paused, await suspects.companion_down(source, controller)])]
    if edges:
        return [paused] if paused else []
    found = [
        paused,
        await suspects.logged(source, item, controller),
        await suspects.missing_objects(source, item),
        await suspects.companion_down(source, controller),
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
    """The failure that the object reports, unless that only repeats or names what the object waits for."""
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
                # A message may name a living object that is needed. Follow that only if it is a user.
                awaited = each.deleting or (used and not references.owns(item, each))
                if awaited and not references.owns(each, item) and not await _is_held_by(source, each, item):
                    found[each.ref] = each
    return found


async def _is_held_by(source: Source, dependent: Item, owner: Item) -> bool:
    """Whether the dependent is kept while its owner uses it. It then waits for the owner, not the reverse."""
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
            # A living object that this object names may be meant to stay, so it is not followed.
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
