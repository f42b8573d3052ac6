"""`tenure import`."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tenure.cli.examining import finish, namespace_flag, show
from tenure.cli.options import Context, Kubeconfig, Targets, TimeScale, flag
from tenure.cli.output import count, print_json
from tenure.cli.target_flags import chosen_options

if TYPE_CHECKING:
    from tenure.inventory.importing import Imported

_PROGRESS_EVERY = 2.0


def import_(
    ctx: typer.Context,
    targets: Targets,
    namespace: Annotated[str, namespace_flag("Where the objects will be; by default the context's.")] = "",
    kinds: Annotated[
        list[str] | None, flag("--kind", metavar="KIND", help="Only this kind. Can be repeated.")
    ] = None,
    tags: Annotated[
        list[str] | None,
        flag("--tag", metavar="KEY[=VALUE]", help="Only resources with this tag. All must match."),
    ] = None,
    sites: Annotated[
        list[str] | None,
        # TENURE_SITE is that of `tenure sweep`, whose values have another form.
        typer.Option(
            "--site", metavar="JSON", envvar="TENURE_IMPORT_SITE", help="Search only here. Can be repeated."
        ),
    ] = None,
    output: Annotated[Literal["yaml", "json"], flag("--output", "-o", help="The output format.")] = "yaml",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    time_scale: TimeScale = 1.0,
) -> None:
    """Print manifests for the provider's resources that no object holds. Changes nothing.

    The objects adopt their resources, and keep them when they are deleted. Exits with 1 if something could
    not be read. Give a target the flags that `tenure run` has for it.
    """
    named, wanted = [_site(text) for text in sites or ()], [_tag(text) for text in tags or ()]
    from tenure.doctor.reports.drawing import unread
    from tenure.inventory.importing import Question, import_resources
    from tenure.kube.client.connect import connect
    from tenure.kube.files.manifests import dump_manifests
    from tenure.runtime.logs import configure_logs
    from tenure.targets import check_setups, load_targets

    configure_logs()
    options = chosen_options(ctx, targets)
    controllers = load_targets(targets, options)

    async def work() -> Imported:
        await check_setups(options)
        async with await connect(kubeconfig, context=context) as client:
            question = Question(
                namespace=namespace or client.transport.namespace,
                kinds=[word for each in kinds or () for word in each.split(",")],
                tags=wanted,
                sites=named,
                time_scale=time_scale,
            )
            return await import_resources(client, controllers, question, _progress())

    result = finish(work())
    if output == "json":
        print_json({"apiVersion": "v1", "kind": "List", "items": result.manifests})
    else:
        # YAML is UTF-8 whatever the locale, and an escaped character would change a tag.
        for manifest in result.manifests:
            sys.stdout.buffer.write(dump_manifests([manifest]).encode())
        sys.stdout.flush()
    summary = f"{count(len(result.manifests), 'manifest')}; {count(result.held, 'resource')} already held"
    show([summary, *unread(result.unread)], sys.stderr)
    raise typer.Exit(1 if result.unread else 0)


def _site(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise typer.BadParameter("""write it like '{"region":"eu-west-1"}'""", param_hint="--site") from None


def _tag(text: str) -> tuple[str, str | None]:
    key, equals, value = text.partition("=")
    if not key:
        raise typer.BadParameter("write KEY=VALUE, or KEY for any value", param_hint="--tag")
    return key, value if equals else None


def _progress() -> Callable[[str, int, int], None]:
    last = time.monotonic()

    def report(kind: str, done: int, total: int) -> None:
        nonlocal last
        if done == total or time.monotonic() - last >= _PROGRESS_EVERY:
            last = time.monotonic()
            show([f"{kind}: read {done} of {total}"], sys.stderr)

    return report
