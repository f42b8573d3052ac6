"""`tenure validate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from tenure.cli.options import OptionalFiles, OptionalTargets, Output, flag
from tenure.cli.output import count, print_json, printable
from tenure.cli.project import read_project
from tenure.cli.target_flags import chosen_options

if TYPE_CHECKING:
    from tenure.kube.model.base import Problem
    from tenure.kube.model.resource import Meta


def validate(
    ctx: typer.Context,
    targets: OptionalTargets = None,
    files: OptionalFiles = None,
    previous: Annotated[
        list[str] | None,
        flag("--previous", metavar="FILE", help="The earlier manifests, to catch a changed immutable field."),
    ] = None,
    output: Output = "text",
) -> None:
    """Check manifests against the admission rules, without a cluster.

    It knows the kinds of every bundled target, and of the targets that you name. Targets and manifests are
    by default those in pyproject.toml.
    """
    files = files or read_project().manifests
    if not files:
        raise typer.BadParameter("name the manifests to check", param_hint="--filename")
    import asyncio
    import dataclasses

    from tenure.kube.admission import offline
    from tenure.kube.files.manifests import read_manifests
    from tenure.targets import bundled_targets, kinds_of, load_targets, options_for

    documents = read_manifests(files)
    known = [*(targets or ()), *bundled_targets()]
    options = options_for(
        known, (document.body for document in documents), chosen_options(ctx, targets or [])
    )
    kinds = kinds_of(load_targets(known, options))
    findings = offline.validate(documents, kinds, _instruction_problems)
    if previous:
        findings += asyncio.run(offline.validate_edits(documents, read_manifests(previous), kinds))
    errors = sum(not finding.warning for finding in findings)
    if output == "json":
        listed = [dataclasses.asdict(finding) for finding in findings]
        print_json({"valid": not errors, "objects": len(documents), "findings": listed})
    else:
        for finding in findings:
            print(printable(str(finding)))
        totals = count(errors, "error"), count(len(findings) - errors, "warning")
        print(f"{count(len(documents), 'object')}: {', '.join(totals)}")
    raise typer.Exit(1 if errors else 0)


def _instruction_problems(meta: Meta) -> list[Problem]:
    from tenure.kube.model.base import Problem, replace
    from tenure.lifecycle.ledger.instructions import instructions_in
    from tenure.lifecycle.outcomes import Failure

    try:
        # A manifest may leave the namespace to whoever applies it.
        instructions_in(replace(meta, namespace=meta.namespace or "-"))
    except Failure as failure:
        return [Problem("metadata", str(failure))]
    return []
