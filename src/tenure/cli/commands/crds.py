"""`tenure crds`."""

from __future__ import annotations

from typing import Annotated, Literal

import typer

from tenure.cli.options import Targets, flag
from tenure.cli.output import print_json
from tenure.cli.target_flags import chosen_options


def crds(
    ctx: typer.Context,
    targets: Targets,
    with_dependencies: Annotated[
        bool, flag("--with-dependencies", help="Add stand-ins for the kinds that other projects own.")
    ] = False,
    output: Annotated[Literal["yaml", "json"], flag("--output", "-o", help="The output format.")] = "yaml",
) -> None:
    """Print the CRDs of the targets.

    A target's own flags follow it, and may choose its kinds.
    """
    from tenure.install.objects import never_pruned
    from tenure.kube.files.manifests import dump_manifests
    from tenure.kube.schema.crd import crd_for
    from tenure.targets import kinds_of, load_targets

    origins = ("own", "foreign") if with_dependencies else ("own",)
    kinds = kinds_of(load_targets(targets, chosen_options(ctx, targets)))
    found = [never_pruned(crd_for(kind)) for kind in kinds if kind.origin in origins]
    found.sort(key=lambda crd: crd["metadata"]["name"])
    if output == "json":
        print_json({"apiVersion": "v1", "kind": "List", "items": found})
    else:
        print(dump_manifests(found), end="", flush=True)
