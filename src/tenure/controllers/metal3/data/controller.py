"""The Metal3Data controller: it obtains addresses, renders the Secrets, and keeps both for the claim."""

from __future__ import annotations

import functools

from tenure import (
    Context,
    Controller,
    Index,
    NotInstalled,
    Outcome,
    Owned,
    OwnerReference,
    Resource,
    Secret,
    Wait,
    controller,
    kind_of,
    replace,
)
from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.data import leases, relatives, secrets
from tenure.controllers.metal3.data.claims import is_for
from tenure.controllers.metal3.data.pauses import Pauses
from tenure.controllers.metal3.models.foreign import (
    IPClaim,
    Metal3IPAddress,
    Metal3Machine,
    owner_of,
)
from tenure.controllers.metal3.models.hosts import BY_MACHINE, BareMetalHost
from tenure.controllers.metal3.models.kinds import (
    GROUP,
    DataSpec,
    DataStatus,
    Metal3Data,
    Metal3DataClaim,
    Metal3DataTemplate,
    TemplateSpec,
    as_error_message,
)
from tenure.controllers.metal3.rendering.inputs import BadInput, distinct_pools
from tenure.controllers.metal3.rendering.metadata import metadata_pools, render_metadata
from tenure.controllers.metal3.rendering.network import network_pools, render_network

DATA_FINALIZER = f"metal3data.{GROUP}"

_BY_SECRET = Index(
    BareMetalHost,
    lambda host: {(host.namespace, s.name) for s in (host.spec.meta_data, host.spec.network_data) if s},
)


def data_controller(pauses: Pauses, *, by_host: bool, outlasts_host: bool) -> Controller[Metal3Data]:
    kept = functools.partial(Owned, accepts=_made_by, immutable=True, prune=False)
    declare = controller(
        Metal3Data,
        finalizer=DATA_FINALIZER,
        serves=pauses.serves,
        shares_finalizer=True,
        reads=[Metal3DataTemplate, Metal3DataClaim, Cluster, Machine, Metal3Machine, BareMetalHost],
        may_read=[Metal3IPAddress, IPAddress],
        optional=[Metal3DataClaim, Cluster],
        owns=[
            kept(IPClaim, finalizer=DATA_FINALIZER),
            kept(IPAddressClaim, finalizer=DATA_FINALIZER),
            kept(Secret, finalizer=""),  # Upstream would not remove one of ours after a hand-back.
        ],
        pause=pauses.data,
        gate=_wait_for_claim_and_host if outlasts_host else _wait_for_claim,
        report=_report,
    )
    return declare(functools.partial(_render, by_host))


def _made_by(data: Metal3Data, child: Resource) -> bool:
    """Indexes are reused, so the name of an owner proves nothing where there is a UID to go by."""
    owner = owner_of(child, Metal3Data)
    return owner is None or owner.uid == data.metadata.uid


async def _render(by_host: bool, data: Metal3Data, ctx: Context) -> DataStatus:
    await leases.keep_ip_claims(data, ctx)
    await secrets.keep_secrets(ctx)
    if data.status.ready and await _is_retained_whole(data, ctx):
        return DataStatus(ready=True)
    template = await relatives.template_of(data, ctx)
    metal3_machine = await relatives.metal3_machine_of(data, ctx)
    spec = _with_secret_names(data, template.spec, metal3_machine.name)
    ctx.amend(spec=spec)
    meta, network = template.spec.meta_data, template.spec.network_data
    names = {"metaData": meta and spec.meta_data, "networkData": network and spec.network_data}
    missing = {key: s.name for key, s in names.items() if s and await secrets.is_missing(s.name, data, ctx)}
    if not missing:
        return DataStatus(ready=True)

    if problems := [str(problem) for problem in template.problems() if not problem.warning]:
        raise BadInput(f"{template.ref} is invalid: {'; '.join(problems)}")
    inputs = await relatives.inputs_of(data, metal3_machine, ctx)
    pools = metadata_pools(meta, inputs) if meta else []
    pools += network_pools(network, inputs) if network else []
    given = await leases.obtain_leases(
        data, distinct_pools(pools), inputs.host.name if by_host else None, ctx
    )
    if meta and (name := missing.get("metaData")):
        await secrets.create_secret(
            name, "metaData", render_metadata(meta, inputs, given), inputs.machine, ctx
        )
    if network and (name := missing.get("networkData")):
        document = render_network(network, inputs, given)
        await secrets.create_secret(name, "networkData", document, inputs.machine, ctx)
    return DataStatus(ready=True)


async def _is_retained_whole(data: Metal3Data, ctx: Context) -> bool:
    """A machine that retains its host leaves the claim behind. It is needed only to render again."""
    claim = await ctx.get(Metal3DataClaim, data.spec.claim.name) if data.spec.claim.name else None
    if claim is None or owner_of(claim, Metal3Machine) or await relatives.bound_instead(claim, data, ctx):
        return False
    named = filter(None, [data.spec.meta_data, data.spec.network_data])
    return not any([await secrets.is_missing(secret.name, data, ctx) for secret in named if secret.name])


def _with_secret_names(data: Metal3Data, template: TemplateSpec, machine: str) -> DataSpec:
    spec, namespace = data.spec, data.namespace
    if template.meta_data:
        spec = replace(spec, meta_data=secrets.secret_name(spec.meta_data, f"{machine}-metadata", namespace))
    if template.network_data:
        named = secrets.secret_name(spec.network_data, f"{machine}-networkdata", namespace)
        if template.meta_data and spec.meta_data and named.name == spec.meta_data.name:
            raise BadInput(f"spec.metaData and spec.networkData both name Secret {named.name}")
        spec = replace(spec, network_data=named)
    return spec


async def _wait_for_claim_and_host(data: Metal3Data, ctx: Context) -> None:
    """A host runs on if its machine is retained or removed by force, or if it has lost its `consumerRef`."""
    await _wait_for_claim(data, ctx)
    claim = await ctx.get(Metal3DataClaim, data.spec.claim.name) if data.spec.claim.name else None
    if claim and await relatives.bound_instead(claim, data, ctx):
        return
    try:
        hosts = await ctx.list(BY_MACHINE, (data.namespace, data.spec.claim.name))
        for secret in filter(None, [data.spec.meta_data, data.spec.network_data]):
            hosts = [*hosts, *await ctx.list(_BY_SECRET, (data.namespace, secret.name))]
    except NotInstalled:
        return
    for host in hosts:
        if host.is_in_use:
            raise Wait(
                "InUse",
                f"{host.ref} may still use the addresses; they are released once it is deprovisioned, or "
                f"names neither Metal3Machine {data.spec.claim.name} nor the rendered Secrets",
            )


async def _wait_for_claim(data: Metal3Data, ctx: Context) -> None:
    """The machine may use the addresses for as long as its claim exists, terminating or not."""
    name, kind = data.spec.claim.name, kind_of(Metal3DataClaim)
    if not name:
        return
    claim = await ctx.get(Metal3DataClaim, name)
    if claim and await relatives.bound_instead(claim, data, ctx):
        return
    if not (claim and is_for(claim.metadata, data)):
        # Only a live read shows that the claim has gone, and is not just late in the cache.
        live = await ctx.owner(
            OwnerReference(api_version=kind.api_version, kind=kind.name, name=name, uid="")
        )
        if not (live and is_for(live, data)):
            return
    raise Wait("InUse", f"waiting for {kind.ref(data.namespace, name)} to go")


def _report(outcome: Outcome[DataStatus]) -> DataStatus:
    earlier, error = outcome.stored.error_message or "", None
    if outcome.state == "failed" or isinstance(outcome.error, leases.AllocationFailed):
        error = as_error_message(outcome.message)
    elif isinstance(outcome.error, leases.AddressPending) and earlier.startswith(leases.FAILED_PREFIX):
        error = earlier  # It stays while the failed IP claim is replaced, and no other field can record that.
    ready = outcome.stored.ready if outcome.object.deleting else outcome.state == "ready"
    return DataStatus(ready=ready, error_message=error)
