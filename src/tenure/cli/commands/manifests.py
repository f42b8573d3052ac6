"""`tenure manifests`."""

from __future__ import annotations

from typing import Annotated, Literal

import typer

from tenure.cli.options import DeletionPolicy, Targets, dns_label, flag
from tenure.cli.output import write_files
from tenure.cli.target_flags import chosen_options, given_flags, pinned_flags, runtime_policy


def manifests(
    ctx: typer.Context,
    targets: Targets,
    image: Annotated[
        str, flag("--image", metavar="IMAGE", help="An image whose entry point is tenure.")
    ] = "",
    plan_role: Annotated[
        bool, flag("--plan-role", help="Print only a read-only account for tenure plan. It needs no --image.")
    ] = False,
    argocd_health: Annotated[
        bool, flag("--argocd-health", help="Print only Argo CD's health checks, as a patch for argocd-cm.")
    ] = False,
    namespace: Annotated[
        str,
        flag(
            "--namespace",
            "-n",
            metavar="NAME",
            callback=dns_label,
            help="Where to install. For clusterctl the default is the installation's name and -system.",
        ),
    ] = "tenure-system",
    namespaced: Annotated[
        bool, flag("--namespaced", help="Serve only that namespace, with Roles and nothing cluster-scoped.")
    ] = False,
    name: Annotated[
        str,
        flag(
            "--name",
            metavar="NAME",
            callback=dns_label,
            help="The name of the objects; by default tenure-TARGET.",
        ),
    ] = "",
    replicas: Annotated[
        int,
        flag(
            "--replicas",
            min=1,
            metavar="N",
            help="The number of pods. One reconciles, unless they are shards.",
        ),
    ] = 2,
    deletion_policy: DeletionPolicy = "delete",
    crds: Annotated[
        bool, flag("--crds/--no-crds", help="Include the CRDs, unless another project installs them.")
    ] = True,
    webhooks: Annotated[
        Literal["self-managed", "cert-manager", "off"],
        flag("--webhooks", help="Where the webhooks' certificate comes from."),
    ] = "self-managed",
    webhook_port: Annotated[
        int,
        flag(
            "--webhook-port", min=1024, max=65535, metavar="PORT", help="The pod's. Private GKE allows 10250."
        ),
    ] = 9443,
    host_network: Annotated[
        bool, flag("--host-network", help="For a cluster whose API server cannot reach pod addresses.")
    ] = False,
    keep_ledger: Annotated[
        bool, flag("--keep-ledger", help="Add a webhook that keeps ledgers when manifests are replaced.")
    ] = False,
    sharded: Annotated[
        bool, flag("--sharded", help="Make each pod a shard. It needs kubernetes-controller-sharding.")
    ] = False,
    shard_system_namespaces: Annotated[
        bool, flag("--shard-system-namespaces", help="Let shards serve kube-system and sharding-system too.")
    ] = False,
    arg: Annotated[
        list[str] | None, flag("--arg", metavar="FLAG", help="A further flag for tenure run; repeat it.")
    ] = None,
    format: Annotated[
        Literal["yaml", "helm", "clusterctl"],
        flag("--format", help="What to write; helm and clusterctl need --output-dir."),
    ] = "yaml",
    output_dir: Annotated[
        str | None, flag("--output-dir", metavar="FOLDER", help="A new or empty folder for the files.")
    ] = None,
) -> None:
    """Print a complete installation of the targets.

    A target's own flags follow it, and are passed on to `tenure run`.
    """
    from tenure.install.argocd import health_patch
    from tenure.install.chart import chart_files
    from tenure.install.clusterctl import clusterctl_files
    from tenure.install.objects import Installation
    from tenure.kube.files.manifests import dump_manifests
    from tenure.targets import installation_name, load_targets

    if argocd_health:
        if plan_role or output_dir or format != "yaml":
            raise typer.BadParameter("it is printed alone, as YAML", param_hint="--argocd-health")
        patch = health_patch(load_targets(targets, chosen_options(ctx, targets)))
        print(dump_manifests([patch]), end="", flush=True)
        return
    if not (image or plan_role):
        raise typer.BadParameter("an installation needs an image", param_hint="--image")
    if plan_role and (output_dir or format != "yaml"):
        raise typer.BadParameter("it is printed as YAML", param_hint="--plan-role")
    if format != "yaml" and not output_dir:
        raise typer.BadParameter(f"--format {format} writes several files", param_hint="--output-dir")
    if namespaced:
        if sharded:
            raise typer.BadParameter("a ControllerRing is cluster-scoped", param_hint="--namespaced")
        if format == "clusterctl":
            raise typer.BadParameter("clusterctl's providers serve all namespaces", param_hint="--namespaced")
        if keep_ledger or (webhooks != "off" and _was_given(ctx, "webhooks")):
            raise typer.BadParameter("webhooks need cluster-scoped objects", param_hint="--namespaced")
        webhooks, crds = "off", crds and _was_given(ctx, "crds")
    if shard_system_namespaces and not sharded:
        raise typer.BadParameter("it needs --sharded", param_hint="--shard-system-namespaces")
    if keep_ledger and webhooks == "off":
        raise typer.BadParameter("it is a webhook, and --webhooks is off", param_hint="--keep-ledger")
    if webhook_port in (8080, 8081):
        raise typer.BadParameter("metrics and probes use 8080 and 8081", param_hint="--webhook-port")
    name = name or installation_name(targets) + ("-plan" if plan_role else "")
    # clusterctl takes a provider's namespace to be that provider's alone, and may delete it.
    if format == "clusterctl" and not _was_given(ctx, "namespace"):
        namespace = f"{name}-system"
    options = chosen_options(ctx, targets)
    policy = runtime_policy(deletion_policy, options)
    installation = Installation(
        name=name,
        namespace=namespace or "tenure-system",
        image=image,
        controllers=load_targets(targets, options),
        arguments=[*targets, *pinned_flags(ctx, options), *_policy_flags(ctx, deletion_policy), *(arg or ())],
        replicas=replicas,
        crds=crds,
        webhooks=webhooks,
        webhook_port=webhook_port,
        host_network=host_network,
        keep_ledger=keep_ledger,
        insists_on_webhooks=_was_given(ctx, "webhooks") or policy == "protect",
        namespaced=namespaced,
        sharded=sharded,
        shard_system_namespaces=shard_system_namespaces,
    )
    if not output_dir:
        objects = installation.planner() if plan_role else installation.objects()
        print(dump_manifests(objects), end="", flush=True)
    elif format == "yaml":
        write_files(output_dir, {f"{installation.name}.yaml": dump_manifests(installation.objects())})
    else:
        write_files(output_dir, (chart_files if format == "helm" else clusterctl_files)(installation))


def _policy_flags(ctx: typer.Context, policy: str) -> list[str]:
    flag = f"--deletion-policy={policy}"
    return [] if policy == "delete" or flag in given_flags(ctx) else [flag]


def _was_given(ctx: typer.Context, name: str) -> bool:
    source = ctx.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"
