"""`tenure sweep`."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tenure.cli.examining import Yes, confirmed, finish, namespace_flag, show
from tenure.cli.options import Context, Kubeconfig, Output, Targets, TimeScale, flag, positive_flag
from tenure.cli.output import count, print_json
from tenure.cli.target_flags import chosen_options

if TYPE_CHECKING:
    from tenure.cleanup.sweep import Sweeper
    from tenure.leaks.survey import Leftover, Survey
    from tenure.leaks.verdicts import Verdict

_ON_PURPOSE = ("retained", "moved", "abandoned")


def sweep(
    ctx: typer.Context,
    targets: Targets,
    delete: Annotated[bool, flag("--delete", help="Delete what has leaked, after asking.")] = False,
    yes: Yes = False,
    abandoned: Annotated[
        bool, flag("--include-abandoned", help="Also delete what tenure abandon left behind.")
    ] = False,
    never_moved: Annotated[
        bool, flag("--never-moved", help="Confirm that clusterctl has moved nothing out of this cluster.")
    ] = False,
    namespace: Annotated[str, namespace_flag("Use only this namespace's sites and credentials.")] = "",
    sites: Annotated[
        list[str] | None,
        flag("--site", metavar="NAMESPACE=JSON", help="Also search this provider location. Can be repeated."),
    ] = None,
    installation: Annotated[
        str, flag("--installation", metavar="ID", help="The same value as given to tenure run.")
    ] = "",
    timeout: Annotated[float, positive_flag("--timeout", metavar="SECONDS", help="For deleting.")] = 600,
    output: Output = "text",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    time_scale: TimeScale = 1.0,
) -> None:
    """List provider resources that carry this installation's marker and have no ledger entry.

    Give a target the flags that `tenure run` has for it.
    """
    named = [_site(text) for text in sites or ()]
    from tenure.cleanup.sweep import Sweeper
    from tenure.kube.client.connect import connect
    from tenure.leaks.survey import Options
    from tenure.lifecycle.ledger.markers import default_installation
    from tenure.runtime.logs import configure_logs
    from tenure.targets import check_setups, load_targets

    configure_logs()
    options = chosen_options(ctx, targets)
    controllers = load_targets(targets, options)
    offered: tuple[Verdict, ...] = ("leaked", "abandoned") if abandoned else ("leaked",)

    async def work() -> bool:
        await check_setups(options)
        async with await connect(kubeconfig, context=context) as client:
            own = installation or await default_installation(client)
            sweep_options = Options(
                installation=own,
                namespace=namespace,
                sites=named,
                never_moved=never_moved,
                time_scale=time_scale,
            )
            sweeper = Sweeper(client, controllers, sweep_options)
            async with contextlib.aclosing(sweeper):
                return await _run(sweeper, offered, delete, yes, timeout, output)

    raise typer.Exit(0 if finish(work()) else 1)


def _site(text: str) -> tuple[str, object]:
    namespace, _, site = text.partition("=")
    try:
        return namespace, json.loads(site)
    except (ValueError, RecursionError):
        raise typer.BadParameter(
            """write it like 'team={"region":"eu-west-1"}'""", param_hint="--site"
        ) from None


async def _run(
    sweeper: Sweeper, offered: tuple[Verdict, ...], delete: bool, yes: bool, timeout: float, output: str
) -> bool:
    """Returns whether nothing leaked or unknown remains."""
    import asyncio

    survey = await sweeper.survey()
    if delete and (wait := max((leftover.wait for leftover in survey.leftovers), default=0)):
        show(
            [f"Watching for {wait:.0f} s, to be sure that these resources were not just created."], sys.stderr
        )
        await asyncio.sleep(wait + 0.01)
        survey = await sweeper.survey()
    chosen = [leftover for leftover in survey.leftovers if leftover.verdict in offered] if delete else []
    if output == "text" or (chosen and not yes):
        show(_describe(survey), sys.stdout if output == "text" else sys.stderr)
    # For each resource that was to be deleted: why it is still there, or empty if it has gone.
    refusals: dict[Hashable, str] = {}
    if chosen and (
        yes or confirmed(f"Delete the {count(len(chosen), 'resource')} shown as {' or '.join(offered)}?")
    ):
        left = await sweeper.delete(chosen, offered, timeout)
        refusals = {leftover.listed.key: left.get(leftover.listed.key, "") for leftover in chosen}
    if output == "json":
        listed = [_as_data(leftover, refusals) for leftover in survey.leftovers]
        print_json(
            {
                "resources": listed,
                "inUse": survey.in_use,
                "withoutSite": survey.without_site,
                "withoutMarked": survey.without_marked,
                "unread": survey.unread,
            }
        )
    elif refusals:
        show(f"not deleted: {_name(f)}: {refusals[f.listed.key]}" for f in chosen if refusals[f.listed.key])
        show([f"{count(list(refusals.values()).count(''), 'resource')} deleted"])
    elif delete:
        show(["Nothing was deleted."])
    unresolved = (f for f in survey.leftovers if f.verdict in offered or f.verdict not in _ON_PURPOSE)
    complete = bool(survey.searched) and not survey.unread
    return complete and all(refusals.get(leftover.listed.key) == "" for leftover in unresolved)


def _name(leftover: Leftover) -> str:
    seen = leftover.listed
    return f"{seen.driver.name} {seen.found.id}" + (f" in account {seen.account}" if seen.account else "")


def _describe(survey: Survey) -> Iterator[str]:
    from tenure.doctor.reports.drawing import unread

    for leftover in sorted(survey.leftovers, key=lambda leftover: leftover.verdict):
        yield f"{leftover.verdict:9} {_name(leftover)}: {leftover.why}"
    yield f"{count(len(survey.leftovers), 'resource')} without a ledger entry, {survey.in_use} in use"
    if survey.without_site:
        yield f"Not searched, as no site is known (--site names one): {', '.join(survey.without_site)}"
    if survey.without_marked:
        yield f"Not searched, as the driver has no `marked`: {', '.join(survey.without_marked)}"
    yield from unread(survey.unread)


def _as_data(leftover: Leftover, refusals: Mapping[Hashable, str]) -> dict[str, Any]:
    seen = leftover.listed
    return {
        "driver": seen.driver.name,
        "id": seen.found.id,
        "account": seen.account,
        "marker": seen.found.marker,
        "verdict": leftover.verdict,
        "why": leftover.why,
        "deleted": refusals.get(seen.key) == "",
        "error": refusals.get(seen.key) or None,
    }
