"""`tenure run`."""

from __future__ import annotations

from typing import Annotated

import typer

from tenure.cli.options import LogFormat, LogLevel, Targets, TimeScale, flag
from tenure.cli.target_flags import chosen_options


def _bind_address(address: str | None) -> str | None:
    from tenure.runtime.probes import parse_bind_address

    try:
        parse_bind_address(address or "0")
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    return address


def _namespace(name: str) -> str:
    import re

    if name and not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        raise typer.BadParameter(f"{name!r} is not the name of one namespace")
    return name


def run(
    ctx: typer.Context,
    targets: Targets,
    kubeconfig: Annotated[
        str | None,
        flag(
            "--kubeconfig",
            metavar="FILE",
            help="By default KUBECONFIG, the pod's cluster, or ~/.kube/config.",
        ),
    ] = None,
    context: Annotated[
        str | None, flag("--context", metavar="NAME", help="A context other than the current one.")
    ] = None,
    namespace: Annotated[
        str, flag("--namespace", "-n", metavar="NAME", callback=_namespace, help="Serve only this namespace.")
    ] = "",
    watch_filter: Annotated[
        str,
        flag("--watch-filter", metavar="VALUE", help="Serve only objects with this watch-filter label."),
    ] = "",
    installation: Annotated[
        str,
        flag(
            "--installation",
            metavar="ID",
            help="This cluster's name in markers; by default kube-system's UID.",
        ),
    ] = "",
    workers: Annotated[
        int, flag("--workers", min=1, metavar="N", help="Passes at once per controller.")
    ] = 32,
    metrics_bind_address: Annotated[
        str | None,
        flag(
            "--metrics-bind-address",
            metavar="ADDRESS",
            callback=_bind_address,
            help="For /metrics; 0 is off. By default :8080 in a pod, else 127.0.0.1:8080.",
        ),
    ] = None,
    health_probe_bind_address: Annotated[
        str | None,
        flag(
            "--health-probe-bind-address",
            metavar="ADDRESS",
            callback=_bind_address,
            help="For /healthz and /readyz; 0 is off. By default :8081 in a pod, else 127.0.0.1:8081.",
        ),
    ] = None,
    log_level: LogLevel = "info",
    log_format: LogFormat = "auto",
    time_scale: TimeScale = 1.0,
) -> None:
    """Run controllers against a cluster.

    A target's own flags follow it; `tenure run TARGET --help` lists them.
    """
    from tenure.cli.shutdown import run_until_signal
    from tenure.kube.connect import connect
    from tenure.lifecycle.manager import Manager
    from tenure.lifecycle.settings import Settings
    from tenure.runtime.logs import configure_logs
    from tenure.runtime.probes import default_bind_address, serve_probes
    from tenure.targets import check_setups, load_targets

    configure_logs(log_level, log_format)
    options = chosen_options(ctx, targets)
    controllers = load_targets(targets, options)
    settings = Settings(
        namespace=namespace,
        watch_filter=watch_filter,
        installation=installation,
        workers=workers,
        time_scale=time_scale,
    )

    async def serve() -> None:
        await check_setups(options)
        async with await connect(kubeconfig, context=context) as client:
            manager = Manager(controllers, client, settings)
            # The probes come first and go last: a slow start or a drain is not a dead process.
            probes = serve_probes(
                manager,
                health_address=health_probe_bind_address or default_bind_address(8081),
                metrics_address=metrics_bind_address or default_bind_address(8080),
            )
            async with probes, manager:
                await manager.failed()

    run_until_signal(serve())
