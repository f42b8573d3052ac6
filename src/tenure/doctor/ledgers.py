"""What Tenure's own finalizers wait for, from ledgers, conditions and events."""

from __future__ import annotations

import contextlib
import re

from tenure.doctor import foreign, pauses
from tenure.doctor.events import notes_on
from tenure.doctor.fields import condition, text, value
from tenure.doctor.graph import Cause, Edge
from tenure.doctor.source import Item, Source
from tenure.kube.client.api import FIELD_MANAGER
from tenure.kube.model.resource import Ref
from tenure.lifecycle.declare.controller import OWN_FINALIZER_PREFIX
from tenure.lifecycle.ledger.format import Entry, Ledger, is_bound, ledger_texts, parse_ledger
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.users import GUARD_PREFIX

_REPORTER = "tenure.dev/controller"
_NAMED = re.compile(r"\b([A-Z][A-Za-z0-9]*) (?:([a-z0-9][-a-z0-9]*)/)?([a-z0-9](?:[-.a-z0-9]*[a-z0-9])?)")
_WAITS_FOR = re.compile(r"\b(?:waiting for|referred to by) (.*)")
_PROVIDER_WORKS = "wait: the provider is working"
_STEPS = {
    **dict.fromkeys(("Busy", "Deleting", "NotVisibleYet", "ProviderBusy"), _PROVIDER_WORKS),
    **dict.fromkeys(("LedgerTooNew", "UnknownDriver"), "run the release that wrote the ledger"),
    "OutcomeUnknown": "wait for the settle window to end, unless the message asks you to check the provider",
}
_FIX = "fix the error above; Tenure retries by itself. To give up instead, see tenure abandon"


def ledgers_on(item: Item) -> list[Ledger]:
    """Those that can be read, of all the object's controllers."""
    ledgers = []
    for stored in ledger_texts(item.meta.annotations).values():
        with contextlib.suppress(Failure):
            ledgers.append(parse_ledger(stored))
    return ledgers


def ledger_of(item: Item, finalizer: str) -> Ledger | None:
    return next((ledger for ledger in ledgers_on(item) if ledger.finalizer == finalizer), None)


def entries_of(item: Item, finalizer: str) -> list[Entry]:
    """The resources that this finalizer is there to release."""
    ledger = ledger_of(item, finalizer)
    entries = ledger.entries if ledger else ()
    return [entry for entry in entries if is_bound(entry, item.ref) and entry.origin != "observed"]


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
    return FIELD_MANAGER in foreign.managers_of(await source.body(item), finalizer)


async def users(source: Source, item: Item, guard: str) -> list[Edge]:
    # Its own namespace is listed separately, for users who may read only that one.
    scopes = dict.fromkeys([item.meta.namespace, ""])
    found = {user.ref: user for scope in scopes for user in await source.indexed(_guarded, item.ref, scope)}
    return [Edge(guard, user) for user in found.values()] or [
        Edge(
            guard,
            await _silent(source, guard, "no object that can be read uses it, but the guard is still there"),
        )
    ]


async def wait(source: Source, item: Item, finalizer: str) -> list[Edge]:
    holds = held(item, finalizer)
    said = await _last_word(source, item)
    if said is None:
        summary = "its controller has said nothing since the deletion began"
        return [Edge(finalizer, await _silent(source, finalizer, summary), holds)]
    reason, message = said
    if reason.endswith("Paused"):
        causes = [await pauses.paused(source, each) for each in await _named(source, message)]
        if edges := [Edge(finalizer, cause, holds) for cause in causes if cause]:
            return edges
    elif awaited := _WAITS_FOR.search(message):
        others = [each for each in await _named(source, awaited[1]) if each.ref != item.ref]
        if others:
            return [Edge(finalizer, other, () if n else (message, *holds)) for n, other in enumerate(others)]
    cause = Cause(
        "tenure-wait", finalizer, f"its controller reports {reason}", next_step=_STEPS.get(reason, _FIX)
    )
    return [Edge(finalizer, cause, (message, *holds))]


def _guarded(item: Item) -> set[Ref]:
    return {ref for ledger in ledgers_on(item) for ref in ledger.all_guards()}


async def _last_word(source: Source, item: Item) -> tuple[str, str] | None:
    """The reason and the message that the controller has reported since the deletion began."""
    notes = [note for note in await notes_on(source, item) if note.reporter == _REPORTER]
    ready = condition(await source.body(item), "Ready")
    current = value(ready, "observedGeneration") in (None, item.meta.generation)
    # A paused object's status is not written.
    if (
        text(ready, "status") in ("False", "Unknown")
        and current
        and not (notes and notes[0].reason == "Paused")
    ):
        return text(ready, "reason") or "a wait", text(ready, "message")
    return (notes[0].reason, notes[0].message) if notes else None


async def _named(source: Source, message: str) -> list[Item]:
    """The existing objects that a message names."""
    found = [
        await source.peek(kind.ref(namespace, name))
        for word, namespace, name in _NAMED.findall(message)
        for kind in source.catalog.kinds.values()
        if kind.name == word and kind.namespaced == bool(namespace)
    ]
    return list(filter(None, found))


async def _silent(source: Source, finalizer: str, summary: str) -> Cause:
    signs = await source.once("tenure's signs", lambda: foreign.signs_of_life(source, "", (FIELD_MANAGER,)))
    step = "check that tenure run is running, and that its --namespace and --watch-filter cover the object"
    return Cause("unknown", finalizer, summary, tuple(signs), step)
