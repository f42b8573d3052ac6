"""Why a controller that runs has not removed its finalizer. Each rule looks for one likely reason."""

from __future__ import annotations

import re
from typing import NamedTuple

from tenure.doctor.evidence import liveness, logs, references, rights, workloads
from tenure.doctor.evidence.liveness import Clue
from tenure.doctor.sources.fields import value
from tenure.doctor.sources.source import Item, Source
from tenure.kube.model.resource import is_builtin

_MOST_SHOWN = 5
_PAUSE = re.compile(r"[/.-](pause|suspend)[-a-z]*$")
_PAUSE_FIELDS = ("pause", "paused", "suspend", "suspended")


class Suspect(NamedTuple):
    summary: str
    """It does not name the object, so that objects with the same trouble are reported together.

    Empty if the rule has found something worth showing, but no likely reason.
    """
    next_step: str
    evidence: tuple[str, ...] = ()
    """About this object only."""
    is_certain: bool = False


async def lost_rights(source: Source, item: Item, controller: Clue) -> Suspect | None:
    """Only if none of the workloads that may be the controller has the right."""
    evidence = []
    for workload in controller.runs_in:
        account = await workloads.account_of(source, workload)
        if account is None:
            return None
        allowed, how = await rights.may_remove_finalizers(source, account, item)
        if allowed is not False:
            return None
        evidence.append(f"{account} may neither update nor patch this object: {how}")
    if not evidence:
        return None
    summary = f"it has no right to update {item.kind.crd_name}"
    step = "grant its ServiceAccount the rights that it needs; it then finishes the deletion"
    if await source.terminating_namespace(item):
        summary = f"it has lost its rights in the terminating namespace {item.meta.namespace}"
        step = (
            "a terminating namespace deletes its RoleBindings and accepts no new ones. Grant the controller "
            "its rights with a ClusterRoleBinding, and remove that once the namespace has gone"
        )
    return Suspect(summary, step, tuple(dict.fromkeys(evidence)), is_certain=True)


async def logged(source: Source, item: Item, controller: Clue) -> Suspect | None:
    if not source.reads_logs:
        return None
    found = await logs.of_controller(source, controller.runs_in)
    if not found:
        return (
            Suspect("", "", ("no log of the controller could be read",))
            if controller.state == "running"
            else None
        )
    quote = await logs.latest(source, found, item)
    if quote is None:
        return Suspect("", "", ("the end of its log has not named the object since the deletion began",))
    if quote.is_error:
        return Suspect("it logs an error about the object", "fix the error in its log", (str(quote),), True)
    return Suspect("", "", (str(quote),))


async def paused(source: Source, item: Item, finalizer: str) -> Suspect | None:
    """Many controllers stop before they reach their code for deleting, though not all do."""
    project = liveness.project_of(finalizer)
    summary = "the object is paused"
    step = "if the controller may now delete what the object stands for, resume the object: kubectl"
    for key, setting in item.meta.annotations.items():
        is_on = setting.lower() in ("", "true", "yes")
        if _PAUSE.search(key) and is_on and liveness.project_of(key) == project:
            return Suspect(summary, f"{step} annotate {item.argument} {key}-", (f"it has annotation {key}",))
    # A field is meant for the kind's own controller, and says nothing about another.
    for field in _PAUSE_FIELDS if liveness.is_own_kind(item.kind, finalizer) else ():
        if value(await source.body(item), f"spec.{field}") is True:
            patch = f"""patch {item.argument} --type merge -p '{{"spec":{{"{field}":false}}}}'"""
            return Suspect(summary, f"{step} {patch}", (f"spec.{field} is true",))
    return None


async def missing_objects(source: Source, item: Item) -> Suspect | None:
    """Also what is missing one step further, such as the Secret of the object's ProviderConfig."""
    lacking, evidence = await references.missing(source, item), []
    for each in await references.in_spec(source, item):
        if each.target and not is_builtin(each.ref.group):
            further = [ref for ref in await references.missing(source, each.target) if ref.is_needed]
            evidence += [f"{each.path} names {each.ref}, whose {ref}" for ref in further]
            lacking += further
    kinds = list(dict.fromkeys(each.ref.kind for each in lacking))
    if not kinds:
        return None
    what = " and ".join(kinds)
    step = f"put the {what} back, in case the controller needs {'them' if kinds[1:] else 'it'}"
    if await source.terminating_namespace(item):
        step += ". A terminating namespace accepts no new objects, so refer to a copy elsewhere if you can"
    return Suspect(f"the object's {what} {'do' if kinds[1:] else 'does'} not exist", step, tuple(evidence))


async def companion_down(source: Source, controller: Clue) -> Suspect | None:
    async def find() -> Suspect | None:
        down, evidence = [], []
        for each in await workloads.companions(source, controller.namespace, controller.runs_in):
            if outage := await workloads.outage(source, each):
                down.append(str(each.ref))
                evidence += [f"{each.ref} is installed beside the controller, and {outage[0]}", *outage[1:]]
        if not down:
            return None
        what = " and ".join(down[:_MOST_SHOWN])
        step = f"get {what} running, in case the controller needs that"
        return Suspect(
            f"{what} beside it {'have' if down[1:] else 'has'} no ready pod", step, tuple(evidence)
        )

    return await source.once(("companions", controller), find) if controller.namespace else None


async def living_dependents(source: Source, item: Item) -> Suspect | None:
    """The garbage collector waits for the owner. If the controller waits for the dependents, neither goes."""
    living = [each for each in await references.dependents(source, item) if not each.deleting]
    pods = {
        each.ref: await workloads.pods_of(source, each)
        for each in living
        if each.kind.name in (*workloads.KINDS, "Pod", "Job")
    }
    living.sort(key=lambda each: (not pods.get(each.ref), each.ref))
    evidence = []
    for each in living[:_MOST_SHOWN]:
        own = [pod.meta.name for pod in pods.get(each.ref, ()) if pod is not each]
        with_pods = f"; its pods: {', '.join(own[:_MOST_SHOWN])}" if own else ""
        evidence.append(f"it owns {each.ref}, which nothing has deleted{with_pods}")
    if living[_MOST_SHOWN:]:
        evidence.append(f"it owns {len(living) - _MOST_SHOWN} more that nothing has deleted")
    # Nearly every object owns something. Controllers are known to wait for pods, and seldom for the rest.
    if not any(pods.values()):
        return Suspect("", "", tuple(evidence)) if evidence else None
    step = (
        "the garbage collector deletes dependents only after their owner. If the controller waits for "
        "those pods, delete the workload that has them"
    )
    return Suspect("the object owns pods that nothing has deleted", step, tuple(evidence))
