"""`tenure run`."""

from __future__ import annotations

import gc
from typing import Annotated

import typer

from tenure.cli.options import (
    Context,
    DeletionPolicy,
    Kubeconfig,
    LabelSelector,
    LogFormat,
    LogLevel,
    Targets,
    TimeScale,
    dns_label,
    flag,
    label_value,
)
from tenure.cli.target_flags import chosen_options, runtime_policy


def _bind_address(address: str | None) -> str | None:
    from tenure.runtime.probes import parse_bind_address

    try:
        parse_bind_address(address or "0")
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    return address


def run(
    ctx: typer.Context,
    targets: Targets,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Annotated[
        str, flag("--namespace", "-n", metavar="NAME", callback=dns_label, help="Serve only this namespace.")
    ] = "",
    selector: LabelSelector = "",
    watch_filter: Annotated[
        str,
        flag("--watch-filter", metavar="VALUE", help="Serve only objects with this watch-filter label."),
    ] = "",
    installation: Annotated[
        str,
        flag(
            "--installation",
            metavar="ID",
            help="Identifies this cluster on outside resources; by default kube-system's UID.",
        ),
    ] = "",
    take_over: Annotated[
        bool,
        flag(
            "--take-over",
            help="Take over objects restored from another cluster, which must be gone for good.",
        ),
    ] = False,
    deletion_policy: DeletionPolicy = "delete",
    workers: Annotated[
        int, flag("--workers", min=1, metavar="N", help="Concurrent reconciles per controller.")
    ] = 32,
    startup_rate: Annotated[
        float,
        flag(
            "--startup-rate",
            min=0,
            metavar="N",
            help="Settled objects that a controller looks up one by one each second; 0 is no limit.",
        ),
    ] = 100,
    audit_every: Annotated[
        float,
        flag(
            "--audit-every",
            min=0,
            metavar="SECONDS",
            help="How often to look for leaked resources; 0 is never.",
        ),
    ] = 3600,
    metrics_bind_address: Annotated[
        str | None,
        flag(
            "--metrics-bind-address",
            metavar="ADDRESS",
            callback=_bind_address,
            help="Where to serve /metrics; 0 is off. By default :8080 in a pod, else 127.0.0.1:8080.",
        ),
    ] = None,
    health_probe_bind_address: Annotated[
        str | None,
        flag(
            "--health-probe-bind-address",
            metavar="ADDRESS",
            callback=_bind_address,
            help="Where to serve the probes; 0 is off. By default :8081 in a pod, else 127.0.0.1:8081.",
        ),
    ] = None,
    leader_elect: Annotated[
        bool, flag("--leader-elect", help="Reconcile only while holding the leader Lease.")
    ] = False,
    leader_election_namespace: Annotated[
        str,
        flag("--leader-election-namespace", metavar="NAME", callback=dns_label, help="By default the pod's."),
    ] = "",
    leader_election_id: Annotated[
        str,
        flag(
            "--leader-election-id",
            metavar="NAME",
            help="The Lease's name; by default made from the targets and the scope.",
        ),
    ] = "",
    controller_ring: Annotated[
        str,
        flag(
            "--controller-ring",
            metavar="NAME",
            callback=label_value,
            help="Be one shard of this ControllerRing.",
        ),
    ] = "",
    shard: Annotated[
        str,
        flag("--shard", metavar="NAME", callback=label_value, help="This shard's name, such as its pod's."),
    ] = "",
    webhook_port: Annotated[
        int | None,
        flag(
            "--webhook-port",
            min=0,
            max=65535,
            metavar="PORT",
            help="The webhook port; 0 is off. By default 9443 if a certificate flag is given.",
        ),
    ] = None,
    webhook_cert_dir: Annotated[
        str,
        flag("--webhook-cert-dir", metavar="FOLDER", help="The folder with a mounted webhook certificate."),
    ] = "",
    webhook_service: Annotated[
        str,
        flag(
            "--webhook-service",
            metavar="NAME",
            callback=dns_label,
            help="Create and renew a webhook certificate for this Service.",
        ),
    ] = "",
    keep_ledger: Annotated[
        bool, flag("--keep-ledger", help="The installation was made with tenure manifests --keep-ledger.")
    ] = False,
    refuse_deletes: Annotated[
        bool, flag("--refuse-deletes", help="The installation has the webhook for protected objects.")
    ] = False,
    webhook_cert_name: Annotated[
        str, flag("--webhook-cert-name", metavar="FILE", help="In that folder.")
    ] = "tls.crt",
    webhook_key_name: Annotated[
        str, flag("--webhook-key-name", metavar="FILE", help="In that folder.")
    ] = "tls.key",
    log_level: LogLevel = "info",
    log_format: LogFormat = "auto",
    time_scale: TimeScale = 1.0,
) -> None:
    """Run controllers against a cluster.

    A target's own flags follow it; `tenure run TARGET --help` lists them.
    """
    import dataclasses
    from pathlib import Path

    from tenure.cli.running.process import Listeners, serve
    from tenure.cli.running.shutdown import run_until_signal
    from tenure.lifecycle.settings import Settings, lease_name
    from tenure.runtime.logs import configure_logs
    from tenure.runtime.probes import default_bind_address
    from tenure.sharding.ring import check_shardable
    from tenure.targets import installation_name, load_targets

    if bool(controller_ring) != bool(shard):
        raise typer.BadParameter("give both or neither", param_hint="--controller-ring and --shard")
    if shard and (leader_elect or leader_election_id):
        raise typer.BadParameter("shards have a Lease each, and elect no leader", param_hint="--shard")
    configure_logs(log_level, log_format)
    options = chosen_options(ctx, targets)
    settings = Settings(
        namespace=namespace,
        selector=selector,
        watch_filter=watch_filter,
        installation=installation,
        take_over=take_over,
        deletion_policy=runtime_policy(deletion_policy, options),
        lease_namespace=leader_election_namespace,
        controller_ring=controller_ring,
        shard=shard,
        workers=workers,
        startup_rate=startup_rate,
        audit_every=audit_every,
        time_scale=time_scale,
    )
    if leader_elect:
        settings = dataclasses.replace(
            settings, lease=leader_election_id or lease_name(installation_name(targets), settings)
        )
    if webhook_port is None:
        webhook_port = 9443 if webhook_cert_dir or webhook_service else 0
    mounted = Path(webhook_cert_dir, webhook_cert_name), Path(webhook_cert_dir, webhook_key_name)
    listeners = Listeners(
        health=health_probe_bind_address or default_bind_address(8081),
        metrics=metrics_bind_address or default_bind_address(8080),
        webhooks=default_bind_address(webhook_port) if webhook_port else "0",
        mounted=mounted if webhook_cert_dir else None,
        service=webhook_service or installation_name(targets),
        keep_ledger=keep_ledger,
        refuse_deletes=refuse_deletes,
    )
    controllers = load_targets(targets, options)
    if shard:
        check_shardable(controllers)
    # With Python's defaults the garbage collector keeps rescanning modules and running reconciles.
    gc.freeze()
    gc.set_threshold(5000, 3, 3)
    run_until_signal(serve(controllers, options, settings, listeners, kubeconfig, context))
