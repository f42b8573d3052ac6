"""What Tenure's own finalizers wait for, from ledgers, conditions and events."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tenure.doctor.causes import pauses
from tenure.doctor.causes.graph import Cause, Edge
from tenure.doctor.causes.reasons import next_step
from tenure.doctor.evidence import liveness
from tenure.doctor.evidence.events import events_since_deletion
from tenure.doctor.evidence.statuses import unreadiness
from tenure.doctor.sources.fields import condition, items, text, value
from tenure.doctor.sources.source import Item, Source, Unreadable
from tenure.kube.client.api import FIELD_MANAGER
from tenure.kube.model.resource import Ref
from tenure.lifecycle.declare.controller import OWN_FINALIZER_PREFIX
from tenure.lifecycle.external.audit import DEEDS
from tenure.lifecycle.ledger.annotation import ledgers_in
from tenure.lifecycle.ledger.format import Entry, Ledger
from tenure.lifecycle.ledger.policies import GUARD_PREFIX
from tenure.lifecycle.state.users import controller_of_guard

_REPORTER = "tenure.dev/controller"
_NAMED = re.compile(r"\b([A-Z][A-Za-z0-9]*) (?:([a-z0-9][-a-z0-9]*)/)?([a-z0-9](?:[-.a-z0-9]*[a-z0-9])?)")
_AWS_ERROR = re.compile(r"(?:.*?: )?[A-Z][A-Za-z]+: ([A-Z][A-Za-z.]+): ")
_WAITS_FOR = re.compile(r"\b(?:waiting for|referred to by) (.*)")


def ledgers_on(item: Item) -> list[Ledger]:
    """The readable ledgers of all the object's controllers."""
    return list(ledgers_in(item.meta.annotations))


def ledger_of(item: Item, finalizer: str) -> Ledger | None:
    return next((ledger for ledger in ledgers_on(item) if ledger.finalizer == finalizer), None)


def entries_of(item: Item, finalizer: str) -> list[Entry]:
    """The resources that this finalizer is there to release."""
    ledger = ledger_of(item, finalizer)
    return ledger.held_by(item.ref) if ledger else []


def describe_entry(entry: Entry) -> str:
    what = entry.id or "whatever an unanswered create may have made"
    account = f" in account {entry.account}" if entry.account else ""
    return f"{entry.slot}: {entry.driver} {what}{account}"


def held(item: Item, finalizer: str) -> tuple[str, ...]:
    return tuple(f"holds {describe_entry(entry)}" for entry in entries_of(item, finalizer))


def is_guard(finalizer: str) -> bool:
    return finalizer.startswith(GUARD_PREFIX)


async def is_tenures(source: Source, item: Item, finalizer: str) -> bool:
    if finalizer.startswith(OWN_FINALIZER_PREFIX) or ledger_of(item, finalizer):
        return True
    return FIELD_MANAGER in liveness.managers_of(await source.body(item), finalizer)


async def users(source: Source, item: Item, guard: str) -> list[Edge]:
    # The object's namespace is listed separately, for people who may not list all namespaces.
    scopes = dict.fromkeys([item.meta.namespace, ""])
    found = {user.ref: user for scope in scopes for user in await source.indexed(guarded_by, item.ref, scope)}
    return [Edge(guard, user) for user in found.values() if _uses(user, item, guard)] or [
        Edge(
            guard,
            await _silent(source, guard, "no object that can be read uses it, but the guard is still there"),
        )
    ]


async def wait(source: Source, item: Item, finalizer: str) -> list[Edge]:
    holds = held(item, finalizer)
    said = await _latest_report(source, item)
    if said is None:
        summary = "its controller has said nothing since the deletion began"
        return [Edge(finalizer, await _silent(source, finalizer, summary), holds)]
    reason, message = said
    if reason == "InUse" and any(is_guard(name) and name in message for name in item.meta.finalizers):
        # Each guard leads to its own users.
        return []
    if reason.endswith("Paused"):
        causes = [await pauses.paused(source, each) for each in await _named(source, message)]
        if edges := [Edge(finalizer, cause, holds) for cause in causes if cause]:
            return edges
    elif awaited := _WAITS_FOR.search(message):
        others = [each for each in await _named(source, awaited[1]) if each.ref != item.ref]
        if others:
            return [Edge(finalizer, other, () if n else (message, *holds)) for n, other in enumerate(others)]
    return [Edge(finalizer, await _reported(source, item, finalizer, reason), (message, *holds))]


async def reporter(source: Source, item: Item) -> str:
    """The finalizer of the Tenure controller that serves the object, or "Tenure". Empty if none does."""
    writes = items(await source.body(item), "metadata.managedFields")
    ours = any(text(each, "manager") == FIELD_MANAGER and text(each, "subresource") for each in writes)
    return next((ledger.finalizer for ledger in ledgers_on(item)), "Tenure" if ours else "")


async def wait_while_alive(source: Source, item: Item, finalizer: str) -> list[Edge]:
    body = await source.body(item)
    sign = unreadiness(body)
    if (said := await _latest_report(source, item)) is None and condition(body, "Ready"):
        summary = "its controller has said nothing since the last change"
        return [Edge(finalizer, await _silent(source, finalizer, summary))]
    reason, message = said or ("a wait", sign.message if sign else "")
    edges = []
    for refs in _mentioned(source, message):
        try:
            other = next(filter(None, [await source.get(ref) for ref in refs]), None)
        except Unreadable:
            continue
        if other is None and f"{refs[0]} does not exist" in message:
            cause = Cause("missing", str(refs[0]), "it does not exist", (), "create it, or correct the name")
            edges.append(Edge(finalizer, cause))
        elif other is None or other.ref == item.ref:
            continue
        elif reason.endswith("Paused") and (paused := await pauses.paused(source, other)):
            edges.append(Edge(finalizer, paused))
        elif other.deleting or unreadiness(await source.body(other)):
            edges.append(Edge(finalizer, other))
    return edges or [Edge(finalizer, await _reported(source, item, finalizer, reason), (message,))]


async def _reported(source: Source, item: Item, finalizer: str, reason: str) -> Cause:
    controller = await liveness.writing_as(source, FIELD_MANAGER)
    signs = controller.lines if controller.state in ("down", "gone") else ()
    step = next_step(reason, deleting=item.deleting)
    return Cause("tenure-wait", finalizer, f"its controller reports {reason}", signs, step)


def _uses(user: Item, item: Item, guard: str) -> bool:
    """Format 1 does not record its guard, so such a ledger counts for every guard."""
    return any(
        ledger.guard in (None, guard)
        # A deleting object keeps the older name, which lacks the API group.
        or ("_" not in guard and controller_of_guard(ledger.guard or "") == controller_of_guard(guard))
        for ledger in ledgers_on(user)
        if item.ref in ledger.all_guards()
    )


def guarded_by(item: Item) -> set[Ref]:
    return {ref for ledger in ledgers_on(item) for ref in ledger.all_guards()}


async def _latest_report(source: Source, item: Item) -> tuple[str, str] | None:
    """The reason and the message that the controller has reported since the deletion began."""
    since = await events_since_deletion(source, item)
    events = [event for event in since if event.reporter == _REPORTER and event.reason not in DEEDS]
    ready = condition(await source.body(item), "Ready")
    current = value(ready, "observedGeneration") in (None, item.meta.generation)
    # A paused object's status is not written.
    if (
        text(ready, "status") in ("False", "Unknown")
        and current
        and not (events and events[0].reason == "Paused")
    ):
        reason, message = text(ready, "reason"), text(ready, "message")
        # In ACK's conditions the reason is a sentence or a category, and the cause is in the message.
        if " " in reason:
            reason, message = "", reason
        if not reason or reason.startswith("ACK."):
            code = _AWS_ERROR.match(message)
            reason = next((n.reason for n in events if n.message == message), code[1] if code else reason)
        return reason or "a wait", message
    return (events[0].reason, events[0].message) if events else None


async def _named(source: Source, message: str) -> list[Item]:
    """The existing objects that a message names."""
    return list(
        filter(None, [await source.peek(ref) for refs in _mentioned(source, message) for ref in refs])
    )


def _mentioned(source: Source, message: str) -> Iterator[list[Ref]]:
    """Each `Kind namespace/name` in the message, in every API group that has such a kind."""
    for word, namespace, name in dict.fromkeys(_NAMED.findall(message)):
        kinds = [k for k in source.catalog.called(word) if k.name == word and k.namespaced == bool(namespace)]
        if kinds:
            yield [kind.ref(namespace, name) for kind in kinds]


async def _silent(source: Source, finalizer: str, summary: str) -> Cause:
    signs = (await liveness.writing_as(source, FIELD_MANAGER)).lines
    step = (
        "check that tenure run is running, and that its --namespace, --selector and --watch-filter cover it"
    )
    return Cause("unknown", finalizer, summary, signs, step)
