"""`tenure undelete`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from tenure.cli.examining import ObjectNamespace, Yes, confirmed, finish, object_argument, show
from tenure.cli.options import Context, Kubeconfig, Output
from tenure.cli.output import count, print_json

if TYPE_CHECKING:
    from tenure.cleanup.undelete.preview import Preview


def undelete(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="KIND/NAME", help="A terminating object.", show_default=False),
    ] = None,
    namespace: ObjectNamespace = "",
    yes: Yes = False,
    output: Output = "text",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Replace a terminating object with a new one that keeps its resources and children.

    If it is interrupted, run it again.
    """
    argument = object_argument(words)
    from tenure.cleanup.undelete.preview import preview
    from tenure.cleanup.undelete.steps import Undeleting
    from tenure.doctor.sources.kinds import read_catalog
    from tenure.doctor.sources.live import Live
    from tenure.kube.client.connect import connect

    async def prepare() -> Preview:
        async with await connect(kubeconfig, context=context) as client:
            source = await Live.open(client)
            return await preview(client, source, argument, namespace or client.transport.namespace)

    async def carry_out() -> None:
        async with await connect(kubeconfig, context=context) as client:
            await Undeleting(client, await read_catalog(client)).carry_out(found.kind, found.ref)

    found = finish(prepare())
    show(_describe(found), sys.stderr if output == "json" else sys.stdout)
    agreed = yes or confirmed(f"Undelete {found.ref}?")
    if agreed:
        finish(carry_out())
    if output == "json":
        resources = [{"slot": e.slot, "driver": e.driver, "id": e.id} for e in found.entries]
        about = {"object": found.ref._asdict(), "undeleted": agreed, "resources": resources}
        children = [child.ref._asdict() for child in found.children]
        print_json(about | {"children": children, "removed": found.removed, "warnings": found.warnings})
    else:
        show([f"{found.ref} is back." if agreed else "Nothing was changed. Answer y, or pass --yes."])
    raise typer.Exit(0 if agreed else 1)


def _describe(found: Preview) -> Iterator[str]:
    from tenure.doctor.causes.ledgers import describe_entry

    if found.resumed:
        yield f"An earlier undelete of {found.ref} was interrupted, and can be finished."
        return
    yield f"A new {found.ref} with the same spec takes over:"
    yield from (f"  - {describe_entry(entry)}" for entry in found.entries)
    yield from (f"  - {ref}, which is undeleted too" for ref in found.revived)
    yield f"  - {count(sum(not child.deleting for child in found.children), 'living dependent')}"
    if found.removed:
        yield "Teardown has removed these already:"
        yield from (f"  - {what}" for what in found.removed)
        yield "If a deleted resource held data, the new object waits until you say that it may start empty."
    else:
        yield "Teardown has recorded nothing as removed."
    if found.waiting:
        yield f"Its status says: {found.waiting}"
        yield "A delete that the provider has already accepted cannot be stopped."
    yield from found.warnings
