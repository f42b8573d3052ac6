"""What an undelete would bring back, and what stands in its way. Nothing is changed here."""

from __future__ import annotations

import dataclasses

from tenure.cleanup.undelete import saved
from tenure.clusterctl import DELETE_FOR_MOVE
from tenure.doctor.causes import ledgers
from tenure.doctor.evidence import references
from tenure.doctor.sources.fields import condition, text
from tenure.doctor.sources.source import Item, Source, find_named
from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Kind, Ref
from tenure.lifecycle.ledger.annotation import ledger_texts, parse_ledger
from tenure.lifecycle.ledger.format import Entry

COLLECTORS = ("foregroundDeletion", "orphan")
"""The garbage collector's finalizers. It has nothing left to do once the children are detached."""

# A new object of these kinds does not get what the old one had.
_CANNOT_BE_MADE_AGAIN = ("PersistentVolumeClaim", "PersistentVolume", "Namespace", "Pod")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Preview:
    kind: Kind
    ref: Ref
    resumed: bool = False
    """Whether an earlier run has got past the old object, so that it only has to be finished."""
    entries: list[Entry] = dataclasses.field(default_factory=list)
    removed: list[str] = dataclasses.field(default_factory=list)
    """What teardown has deleted or let go already."""
    waiting: str = ""
    """What the object's status says. A delete that the provider has accepted may show only there."""
    children: list[Item] = dataclasses.field(default_factory=list)
    revived: list[Ref] = dataclasses.field(default_factory=list)
    """The deleting children that are undeleted too."""
    warnings: list[str] = dataclasses.field(default_factory=list)


async def preview(client: Client, source: Source, argument: str, namespace: str) -> Preview:
    """Raises a TenureError if the object cannot be brought back."""
    try:
        item = await find_named(source, argument, namespace)
    except TenureError:
        word, _, name = argument.partition("/")
        for kind in source.catalog.named(word):
            ref = kind.ref(namespace, name)
            if not await source.get(ref) and await saved.load(client, ref):
                return Preview(kind=kind, ref=ref, resumed=True)
        raise
    if not item.deleting:
        if await saved.load(client, item.ref):
            return Preview(kind=item.kind, ref=item.ref, resumed=True)
        raise TenureError(f"{item.ref} is not being deleted")
    if obstacle := await why_not(source, item) or await _what_goes_first(source, item):
        raise TenureError(f"{item.ref} cannot be undeleted: {obstacle}")
    children, revived, warnings = await references.dependents(source, item), [], []
    for child in (child for child in children if child.deleting):
        if why := await why_not(source, child):
            warnings.append(f"{child.ref} is being deleted too, and is not undeleted: {why}")
        else:
            revived.append(child.ref)
    all_ledgers = ledgers.ledgers_on(item)
    ready = condition(await source.body(item), "Ready")
    return Preview(
        kind=item.kind,
        ref=item.ref,
        entries=[entry for ledger in all_ledgers for entry in ledger.held_by(item.ref)],
        removed=[removed.what for ledger in all_ledgers for removed in ledger.removed],
        waiting=text(ready, "message") if text(ready, "reason") != "DeletionProtected" else "",
        children=children,
        revived=revived,
        warnings=warnings,
    )


async def why_not(source: Source, item: Item) -> str | None:
    """Why no new object can take this deleting one's place."""
    if namespace := await source.terminating_namespace(item):
        return (
            f"{namespace.ref} is being deleted, so nothing can be created in it. Move the object to another "
            "namespace with tenure.dev/moved-to and tenure.dev/moved-from"
        )
    crd = await source.peek(Ref("apiextensions.k8s.io", "CustomResourceDefinition", "", item.kind.crd_name))
    if crd and crd.deleting:
        return (
            "its CRD is being deleted. Annotate it with tenure.dev/deletion-policy=retain, install the CRD "
            "again and apply the manifest; the new object then takes the resources back"
        )
    if not item.kind.group and item.kind.name in _CANNOT_BE_MADE_AGAIN:
        return f"a new {item.kind.name} would not get what this one has"
    if DELETE_FOR_MOVE in item.meta.annotations:
        return "it has moved to another cluster"
    held = [name for name in item.meta.finalizers if name not in COLLECTORS]
    others = [n for n in held if not (ledgers.is_guard(n) or await ledgers.is_tenures(source, item, n))]
    if others:
        return (
            f"{others[0]} belongs to another controller, whose cleanup Tenure cannot stop. Wait for that to "
            "finish, or remove it with `tenure abandon --finalizer`"
        )
    if not held:
        return "no finalizer of Tenure's holds it any more"
    for ledger in map(parse_ledger, ledger_texts(item.meta.annotations).values()):
        if ledger.passed_to:
            return f"its resources belong to {ledger.passed_to} now"
    return None


async def _what_goes_first(source: Source, item: Item) -> str | None:
    """A deleting owner would delete the new object again. A deleting dependency would go with the old one."""
    for owner in item.meta.owner_references:
        found = await source.peek(Ref(owner.group, owner.kind, item.meta.namespace, owner.name))
        if found and found.deleting and found.meta.uid == owner.uid:
            return f"its owner is being deleted too; run `tenure undelete {found.argument}`"
    for ref in sorted(ledgers.guarded_by(item)):
        found = await source.peek(ref)
        # In a cycle, somebody has to be first.
        if not (found and found.deleting) or item.ref in ledgers.guarded_by(found):
            continue
        if await why_not(source, found) is None:
            return f"it uses {ref}, which is being deleted too; first run `tenure undelete {found.argument}`"
    return None
