"""Every external resource that the cluster records, in a ledger or in a tombstone."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Literal

import msgspec

from tenure.doctor.sources.live import Live
from tenure.doctor.sources.source import Item
from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Ref
from tenure.lifecycle.ledger.annotation import ledger_texts, parse_ledger
from tenure.lifecycle.ledger.format import Entry, Ledger
from tenure.lifecycle.ledger.policies import is_annotated, is_kept
from tenure.lifecycle.ledger.states import Copied, Creating, Held, Observed, Vacant
from tenure.lifecycle.ledger.tombstones import NAMESPACE, Tombstone, name_for, read_tombstones
from tenure.lifecycle.outcomes import Failure


class Recorded(msgspec.Struct, frozen=True, kw_only=True):
    """One resource. A tombstone that says only that resources may have been left has no slot or driver."""

    object: Ref
    slot: str | None = None
    driver: str | None = None
    id: str | None = None
    account: str | None = None
    site: Mapping[str, Any] | None = None
    marker: str | None = None
    state: str
    """The slot's state in a ledger, or the `why` of a tombstone."""
    origin: Literal["made", "found"] | None = None
    policy: str | None = None
    """What deleting the object would do to the resource. None once the object has let it go."""
    tombstone: str | None = None
    """The name of the tombstone's ConfigMap."""


class Records(msgspec.Struct, frozen=True):
    resources: list[Recorded]
    unread: dict[str, str]
    """What could not be read, and why. There may be more resources in it."""


async def read_resources(client: Client, namespace: str = "") -> Records:
    """The resources of the objects in one namespace, or of all objects."""
    source = await Live.open(client)
    items = await source.everything(namespace)
    unread = dict(source.unread)
    # Read these after the ledgers. A tombstone is stored before its entry is removed, so one is seen.
    try:
        tombstones = await read_tombstones(client)
    except TenureError as error:
        tombstones, unread["the tombstones"] = {}, str(error)
    for name in (name for name, tombstone in tombstones.items() if tombstone is None):
        unread[f"ConfigMap {NAMESPACE}/{name}"] = "the tombstone is damaged, or of a newer format"
    held: list[Recorded] = []
    for item in items:
        for text in ledger_texts(item.meta.annotations).values():
            try:
                ledger = parse_ledger(text)
            except Failure as error:
                unread[f"the ledger of {item.ref}"] = error.reason
                continue
            held += _in_ledger(item, ledger, tombstones)
            if ledger.lost:
                unread[f"an earlier ledger of {item.ref}"] = "it was lost, and is not rebuilt yet"
    let_go = [each for each in _let_go(tombstones, held) if namespace in ("", each.object.namespace)]
    resources = sorted([*held, *let_go], key=lambda each: (each.object.namespace, each.object))
    return Records(resources, unread)


def policy_of(entry: Entry, annotations: Mapping[str, str]) -> str:
    """Only a driver knows whether its resources are stateful, and the cluster does not record that."""
    if isinstance(entry.state, Observed):
        return "observe"
    if is_kept(entry, annotations, stateful=False):
        return "retain"
    if is_annotated(annotations, "protect"):
        return "protect"
    return "retain-if-stateful" if is_kept(entry, annotations, stateful=True) else "delete"


def _in_ledger(item: Item, ledger: Ledger, tombstones: Mapping[str, Tombstone | None]) -> Iterator[Recorded]:
    # Until a controller has bound the ledger to this object, the resources may be another cluster's.
    unbound = ledger.holder.uid not in ("", item.meta.uid)
    for entry in ledger.entries:
        is_empty = isinstance(entry.state, Vacant) and not entry.attempt
        if is_empty or isinstance(entry.state, Copied) or not entry.is_for(item.ref):
            continue
        state = "unbound" if unbound else type(entry.state).__name__.lower()
        state = "passing" if ledger.passing else state
        # A tombstone outranks the ledger.
        outranked = entry.may_hold and name_for(entry) in tombstones
        policy = "retain" if outranked else policy_of(entry, item.meta.annotations)
        yield _recorded(item.ref, entry, state, policy=policy)


def _let_go(tombstones: Mapping[str, Tombstone | None], held: Iterable[Recorded]) -> Iterator[Recorded]:
    """The last tombstone of each resource, unless an object holds that resource again."""
    last: dict[Hashable, Recorded] = {}
    readable = [(name, tombstone) for name, tombstone in tombstones.items() if tombstone]
    for name, stone in sorted(readable, key=lambda pair: (pair[1].at, len(pair[0]), pair[0])):
        if stone.entry:
            each = _recorded(stone.owner, stone.entry, stone.why, tombstone=name)
            last[_identity(each)] = each
        else:
            last[name] = Recorded(object=stone.owner, state=stone.why, tombstone=name)
    in_use = {_identity(each) for each in held if each.policy != "observe"}
    return (
        each
        for key, each in last.items()
        if key not in in_use and each.state not in ("reclaimed", "received")
    )


def _identity(resource: Recorded) -> Hashable:
    """An ID may be a name, which two regions or servers can both have. So the site counts too.

    Only its plain values do. The rest, such as the Secret to log in with, differs from holder to holder.
    """
    place = sorted((key, value) for key, value in (resource.site or {}).items() if isinstance(value, str))
    return resource.driver, resource.account, tuple(place), resource.id or resource.marker


def _recorded(
    owner: Ref, entry: Entry, state: str, *, policy: str | None = None, tombstone: str | None = None
) -> Recorded:
    origin: Literal["made", "found"] | None = None
    if isinstance(entry.state, Held | Creating):
        origin = "made" if entry.is_made or isinstance(entry.state, Creating) else "found"
    return Recorded(
        object=owner,
        slot=entry.slot,
        driver=entry.driver,
        id=entry.id,
        account=entry.account,
        site=entry.site,
        marker=entry.marker,
        state=state,
        origin=origin,
        policy=policy,
        tombstone=tombstone,
    )
