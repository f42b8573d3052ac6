"""`tenure plan`."""

from __future__ import annotations

import copy
import gc
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tenure.cli.examining import finish, namespace_flag, object_argument, show
from tenure.cli.options import (
    Context,
    DeletionPolicy,
    Kubeconfig,
    LabelSelector,
    OptionalFiles,
    Targets,
    TimeScale,
    flag,
    positive_flag,
)
from tenure.cli.output import print_json
from tenure.cli.target_flags import TakesTargetFlags, chosen_options, runtime_policy

if TYPE_CHECKING:
    from tenure.kube.client.api import Client
    from tenure.kube.model.resource import Kind
    from tenure.kube.model.selectors import Selector
    from tenure.planning.changes import Plan

_PROGRESS_EVERY = 2.0


class TakesRunFlags(TakesTargetFlags):
    """Accepts and ignores the other flags of `tenure run`, so that a Deployment's arguments work."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        own = {param.name for param in self.params}
        taken = {spelling for param in self.params for spelling in param.opts}
        for param in ctx.parent.command.commands["run"].params:
            if param.name not in own:
                self.params.append(ignored := copy.copy(param))
                ignored.opts = [spelling for spelling in param.opts if spelling not in taken]
                ignored.hidden, ignored.expose_value = True, False
        return super().parse_args(ctx, args)


def plan(
    ctx: typer.Context,
    targets: Targets,
    namespace: Annotated[
        str, namespace_flag("Plan only this namespace. Also that of objects that name none.")
    ] = "",
    files: OptionalFiles = None,
    delete: Annotated[
        list[str] | None,
        # TENURE_DELETE is the switch of `tenure sweep`, which really deletes.
        typer.Option(
            "--delete", metavar="KIND/NAME", envvar="TENURE_PLAN_DELETE", help="Suppose that this is deleted."
        ),
    ] = None,
    prune: Annotated[
        bool, flag("--prune", help="Suppose that what matches -l, and has no manifest, is deleted.")
    ] = False,
    prune_selector: Annotated[
        str, flag("--prune-selector", "-l", metavar="SELECTOR", help="For --prune, such as app=shop.")
    ] = "",
    selector: LabelSelector = "",
    watch_filter: Annotated[str, flag("--watch-filter", metavar="VALUE", help="As for tenure run.")] = "",
    installation: Annotated[str, flag("--installation", metavar="ID", help="As for tenure run.")] = "",
    take_over: Annotated[bool, flag("--take-over", help="As for tenure run.")] = False,
    deletion_policy: DeletionPolicy = "delete",
    workers: Annotated[int, flag("--workers", min=1, metavar="N", help="As for tenure run.")] = 32,
    startup_rate: Annotated[
        float, flag("--startup-rate", min=0, metavar="N", help="As for tenure run, but no limit by default.")
    ] = 0,
    timeout: Annotated[
        float,
        positive_flag("--timeout", metavar="SECONDS", help="Report what is not planned by then as failed."),
    ] = 600,
    output: Annotated[
        Literal["text", "json", "markdown"], flag("--output", "-o", help="The output format.")
    ] = "text",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    time_scale: TimeScale = 1.0,
) -> None:
    """Show what the controllers would do, and change nothing.

    With -f, suppose that the manifests are applied first. Exits with 1 if anything would be deleted or
    replaced, if an error kept an object from being planned, or if it is not known all that --delete or
    --prune would do. It takes the flags of `tenure run`.
    """
    doomed = [object_argument([argument]).partition("/") for argument in delete or ()]
    pruned = _selector(prune, prune_selector, files)
    from tenure.kube.client.connect import connect
    from tenure.kube.files.manifests import read_manifests
    from tenure.lifecycle.settings import Settings
    from tenure.planning import reports
    from tenure.planning.planner import Question, make_plan
    from tenure.runtime.logs import configure_logs
    from tenure.targets import check_setups, load_targets

    configure_logs("critical")  # The runtime would log creates and deletes that do not happen.
    options = chosen_options(ctx, targets)
    controllers, manifests = load_targets(targets, options), read_manifests(files or ())
    settings = Settings(
        namespace=namespace,
        selector=selector,
        watch_filter=watch_filter,
        installation=installation,
        take_over=take_over,
        deletion_policy=runtime_policy(deletion_policy, options),
        workers=workers,
        startup_rate=startup_rate,
        time_scale=time_scale,
    )

    async def work() -> Plan:
        await check_setups(options)
        async with await connect(kubeconfig, context=context) as client:
            ours = [kind for controller in controllers for kind in controller.kinds]
            question = Question(
                manifests=manifests,
                deletions=[(await _kind_named(word, ours, client), name) for word, _, name in doomed],
                prune=pruned,
                namespace=namespace or client.transport.namespace,
                timeout=timeout,
            )
            return await make_plan(controllers, client, settings, question, _progress())

    gc.freeze()
    gc.set_threshold(5000, 3, 3)
    result = finish(work())
    if output == "json":
        print_json(reports.as_data(result))
    else:
        show((reports.as_text if output == "text" else reports.as_markdown)(result))
    raise typer.Exit(0 if result.is_safe else 1)


def _selector(prune: bool, text: str, files: list[str] | None) -> Selector | None:
    from tenure.kube.model.selectors import Selector

    if not (prune or text):
        return None
    if not (prune and text.strip() and files):
        raise typer.BadParameter("write -f MANIFESTS --prune -l SELECTOR", param_hint="--prune")
    try:
        return Selector(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="-l") from None


async def _kind_named(word: str, ours: list[Kind], client: Client) -> Kind:
    """Among several kinds of one name, the controllers' own is meant."""
    from tenure.doctor.sources.kinds import read_catalog
    from tenure.kube.errors import TenureError

    found = (await read_catalog(client)).named(word)
    known = [own for kind in found for own in ours if (own.group, own.name) == (kind.group, kind.name)]
    if len({kind.group for kind in known or found}) > 1 and (known or found)[0].group:
        choices = " or ".join(kind.crd_name for kind in found)
        raise TenureError(f"several kinds are called {word}; write {choices}")
    return known[0] if known else found[0]


def _progress() -> Callable[[int, int], None]:
    last = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _PROGRESS_EVERY:
            last = time.monotonic()
            show([f"Planned {done} of {total} objects"], sys.stderr)

    return report
