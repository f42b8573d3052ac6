"""`tenure models`."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from tenure.cli.examining import finish
from tenure.cli.options import Context, Kubeconfig, flag

if TYPE_CHECKING:
    from tenure.codegen.schemas import KindSchema
    from tenure.doctor.sources.kinds import Catalog
    from tenure.kube.model.resource import Kind


def models(
    kinds: Annotated[
        list[str] | None,
        typer.Argument(metavar="KIND", help="As kubectl names it: Job, deploy or certs.v1.example.com."),
    ] = None,
    files: Annotated[
        list[str] | None,
        flag("--filename", "-f", metavar="FILE", help="Read CRDs from a file instead of a cluster."),
    ] = None,
    local: Annotated[bool, flag("--local", help="Ask a local control plane for built-in kinds.")] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Print Python models of built-in kinds, or of another project's CRDs."""
    if not (kinds or files):
        raise typer.BadParameter("name a kind, or a file of CRDs with -f", param_hint="KIND")
    if files and local:
        raise typer.BadParameter("cannot be combined with -f", param_hint="--local")
    from tenure.codegen.module import write_module

    with contextlib.ExitStack() as stack:
        if local:
            from tenure.local import ControlPlane

            plane = stack.enter_context(ControlPlane(controller_manager=False))
            kubeconfig, context = str(plane.kubeconfig), None
        words = kinds or []
        schemas = _from_files(words, files) if files else finish(_from_cluster(words, kubeconfig, context))
    distinct = {(schema.kind.api_version, schema.kind.name): schema for schema in schemas}
    sys.stdout.buffer.write(write_module([*distinct.values()]).encode())
    sys.stdout.flush()


def _from_files(words: list[str], files: list[str]) -> list[KindSchema]:
    from tenure.codegen.schemas import schemas_in
    from tenure.doctor.sources.kinds import Catalog
    from tenure.kube.errors import TenureError
    from tenure.kube.files.manifests import read_manifests

    schemas = {(s.kind.api_version, s.kind.name): s for s in schemas_in(read_manifests(files))}
    if not schemas:
        raise TenureError(f"there is no CustomResourceDefinition in {', '.join(files)}")
    catalog = Catalog()
    for schema in schemas.values():
        catalog.kinds.setdefault((schema.kind.group, schema.kind.name), schema.kind)
    chosen = [_meant(catalog, word) for word in words] or [*catalog.kinds.values()]
    for kind in chosen:
        if (kind.api_version, kind.name) not in schemas:
            raise TenureError(f"the CRD of {kind.name} has no version {kind.version}")
    return [schemas[kind.api_version, kind.name] for kind in chosen]


async def _from_cluster(words: list[str], kubeconfig: str | None, context: str | None) -> list[KindSchema]:
    from tenure.codegen.schemas import served_schema
    from tenure.doctor.sources.kinds import read_catalog
    from tenure.kube.client.connect import connect

    async with await connect(kubeconfig, context=context) as client:
        catalog = await read_catalog(client)
        return [await served_schema(client, _meant(catalog, word)) for word in words]


def _meant(catalog: Catalog, word: str) -> Kind:
    kind = catalog.named(word)[0]
    version = [*word.lower().split("."), ""][1]
    return (
        dataclasses.replace(kind, version=version) if version[:1] == "v" and version[1:2].isdigit() else kind
    )
