"""One reconcile of a Metal3Machine: take a host, hand it the image with its data, and wait for the Node."""

from __future__ import annotations

from datetime import UTC, datetime

from tenure import Adopt, Context, Controller, Secret, controller, replace
from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.capi.machine import Machine
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.metal3.machines import credentials, data, holding, nodes, pausing, reuse, templates
from tenure.controllers.metal3.machines.changes import Tenancy, Wanted, contents_of
from tenure.controllers.metal3.machines.choosing import Chooser, Need
from tenure.controllers.metal3.machines.driver import SLOT, Hosts
from tenure.controllers.metal3.machines.policies import policy_of_relatives
from tenure.controllers.metal3.machines.status import (
    HAS_CLAIM,
    HAS_DATA,
    HAS_HOST,
    Pending,
    Progress,
    addresses_of,
    report,
)
from tenure.controllers.metal3.models.clusters import Metal3Cluster
from tenure.controllers.metal3.models.contract import PROVISIONED, condition
from tenure.controllers.metal3.models.foreign import owner_of
from tenure.controllers.metal3.models.groups import KubeadmControlPlane, MachineSet
from tenure.controllers.metal3.models.host_selector import HostSelector
from tenure.controllers.metal3.models.hosts import NODE_REUSE, BareMetalHost
from tenure.controllers.metal3.models.machines import (
    HOST,
    MachineStatus,
    Metal3Machine,
    Metal3MachineTemplate,
)
from tenure.controllers.metal3.neighbours.upstream import Upstream
from tenure.controllers.metal3.neighbours.workload import SharedNodes


def machine_controller(upstream: Upstream, *, fast_track: bool) -> Controller[Metal3Machine]:
    chooser, shared_nodes = Chooser(), SharedNodes()

    async def pause(machine: Metal3Machine, ctx: Context) -> None:
        await upstream.give_way(ctx)
        await pausing.follow_pauses(machine, ctx)

    @controller(
        Metal3Machine,
        finalizer=data.MACHINE_FINALIZER,
        reads=[Cluster, Machine, Metal3Cluster, Metal3MachineTemplate, BareMetalHost, Secret],
        may_read=[MachineSet, KubeadmControlPlane],
        optional=[Cluster, Machine, MachineSet, KubeadmControlPlane],
        patches=[BareMetalHost, Secret],
        permissions=[READ_LEASES, *pausing.PERMISSIONS],
        owns=data.CHILDREN,
        drivers=[Hosts(fast_track=fast_track)],
        pause=pause,
        inherit=holding.inherit,
        policy=policy_of_relatives,
        report=report,
    )
    async def metal3_machines(metal3_machine: Metal3Machine, ctx: Context) -> MachineStatus:
        return await _Reconcile(metal3_machine, ctx, chooser, shared_nodes).run()

    return metal3_machines


class _Reconcile:
    def __init__(
        self, this: Metal3Machine, ctx: Context, chooser: Chooser, shared_nodes: SharedNodes
    ) -> None:
        self._this, self._ctx, self._chooser, self._shared_nodes = this, ctx, chooser, shared_nodes
        self._progress = Progress(this.status, ctx)
        self._spec = this.spec
        self._template_cleaning = ""

    async def run(self) -> MachineStatus:
        this, ctx, progress = self._this, self._ctx, self._progress
        recorded = ctx.recorded(SLOT, Hosts)
        await self._follow_template(recorded)
        machine = await self._owner()
        held = await holding.holding_of(this, recorded, ctx)
        boot = await data.boot_data(this, machine, ctx)
        if isinstance(held, holding.StartsOver):
            return await self._start_over(held, boot)
        chosen = held.host if isinstance(held, holding.Has) else await self._choose(machine, boot)
        with self._chooser.claiming(chosen):
            host, tenancy = await self._hold(chosen, recorded, machine, boot)

        in_use = tenancy.was_provisioned(host)
        if in_use and not host.has_image:
            raise holding.emptied(host)
        reason = (
            "AssociateBareMetalHostViaNodeReuseSuccess" if tenancy.reused else "AssociateBareMetalHostSuccess"
        )
        progress.update(replace(boot.in_status(progress.status), addresses=addresses_of(host)))
        progress.note(condition(HAS_HOST, True, reason))
        await credentials.label(host, tenancy.cluster, ctx)

        await data.keep_claim(this, boot, ctx, in_use=in_use)
        reason = "Metal3DataSecretsReady" if data.template_of(this) else "SecretsSetExternally"
        progress.note(
            condition(HAS_CLAIM, True, "AssociateMetal3MachineMetaDataSuccess"),
            condition(
                HAS_DATA, not boot.awaited, "WaitingForMetal3Data" if boot.awaited else reason, boot.awaited
            ),
        )
        if not host.has_image:
            _wait_for_bootstrap_data(machine)
            raise Pending("WaitingForMetal3Data", boot.awaited or f"{host.ref} has not been given its image")
        if host.state != "provisioned":
            raise Pending("WaitingForHost", f"waiting for the host to be provisioned: {host.summary}")

        await self._wait_for_node(machine, host)
        if host.status.error_message:
            # The Node runs on, so a BMC that is out of reach does not make the machine unready.
            ctx.event("HostError", host.summary, warning=True)
        return replace(progress.status, initialization=PROVISIONED)

    async def _follow_template(self, recorded: Tenancy | None) -> None:
        """A `disabled` that did not come from the template is a person's wish to keep the disks."""
        before = recorded.template_cleaning if recorded else ""
        stated = await templates.cleaning_mode(self._this, self._ctx)
        self._template_cleaning = stated or before
        if stated and (self._spec.automated_cleaning_mode != "disabled" or before == "disabled"):
            self._amend(automated_cleaning_mode=stated)

    async def _owner(self) -> Machine:
        owner = owner_of(self._this, Machine)
        machine = await self._ctx.get(Machine, owner.name, status=False) if owner else None
        if machine is None:
            raise Pending("WaitingForMetal3MachineOwnerRef", "waiting for a Machine to own it")
        return machine

    async def _metal3_cluster(self, machine: Machine) -> Metal3Cluster | None:
        cluster = await self._ctx.get(Cluster, machine.spec.cluster_name, status=False)
        named = cluster.spec.infrastructure_ref if cluster else None
        return await self._ctx.get(Metal3Cluster, named.name, status=False) if named else None

    async def _choose(self, machine: Machine, boot: data.BootData) -> BareMetalHost:
        this, ctx, name = self._this, self._ctx, machine.spec.cluster_name
        cluster = await ctx.get(Cluster, name, status=False)
        if cluster and not cluster.status.initialization.infrastructure_provisioned:
            # Only now is its status watched: that changes with every Machine.
            cluster = await ctx.get(Cluster, name)
        if not (cluster and cluster.status.initialization.infrastructure_provisioned):
            message = f"waiting for the infrastructure of Cluster {this.namespace}/{name}"
            raise Pending("WaitingForClusterInfrastructureReady", message)
        if await self._metal3_cluster(machine) is None:
            raise Pending("WaitingforMetal3Cluster", f"{cluster.ref} names no Metal3Cluster that exists")
        _wait_for_bootstrap_data(machine)
        await data.refuse_earlier_data(boot, ctx)
        self._amend(failure_domain=machine.spec.failure_domain or self._spec.failure_domain)
        need = Need(
            namespace=this.namespace,
            machine=this.name,
            cluster=name,
            selector=self._spec.host_selector or HostSelector(),
            group=await reuse.group_of(machine, ctx),
            failure_domain=self._spec.failure_domain,
        )
        return await self._chooser.choose(need, ctx)

    async def _hold(
        self, chosen: BareMetalHost, recorded: Tenancy | None, machine: Machine, boot: data.BootData
    ) -> tuple[BareMetalHost, Tenancy]:
        """The record is stored before the claim and before the image."""
        ctx = self._ctx
        tenancy = await self._tenancy(chosen, recorded, machine)
        is_due = (
            not (boot.awaited or tenancy.was_provisioned(chosen)) and machine.spec.bootstrap.data_secret_name
        )
        if is_due:
            tenancy = replace(tenancy, offered_to=chosen.metadata.uid)
        wanted = Wanted(chosen, contents=contents_of(self._spec, boot.secrets) if is_due else None)
        host = await ctx.external(
            SLOT,
            Hosts,
            tenancy,
            wanted,
            adopt=Adopt(chosen.name) if chosen.has_image and not ctx.origin(SLOT) else None,
            # Data is rendered for the annotated host, so the annotation waits until the claim has succeeded.
            on_seen=lambda *_: ctx.amend(annotations={HOST: f"{chosen.namespace}/{chosen.name}"}),
        )
        return host, tenancy

    async def _tenancy(self, host: BareMetalHost, recorded: Tenancy | None, machine: Machine) -> Tenancy:
        this, ctx = self._this, self._ctx
        if recorded and recorded.host == host.name and host.machine == this.name:
            tenancy = recorded
        else:
            version, reused = host.metadata.resource_version, NODE_REUSE in host.metadata.labels
            tenancy = Tenancy(machine=this.name, host=host.name, version=version, reused=reused)
        reservation = await reuse.reservation(this, ctx)
        if reservation and reservation.obstacle:
            ctx.event("NoReuse", f"the host will not be reserved: {reservation.obstacle}", warning=True)
        was_ready = bool(this.spec.provider_id) or this.status.provisioned
        return replace(
            tenancy,
            cluster=machine.spec.cluster_name,
            had_image=was_ready or (host.machine == this.name and tenancy.was_provisioned(host)),
            cleaning=self._spec.automated_cleaning_mode or "",
            template_cleaning=self._template_cleaning,
            reserve_for=reservation.label if reservation else tenancy.reserve_for,
        )

    async def _start_over(self, held: holding.StartsOver, boot: data.BootData) -> MachineStatus:
        """The data was rendered for the lost host, so it goes first. The next reconcile chooses again."""
        ctx = self._ctx
        ctx.event("HostLost", f"{held.why}; it never got an image, so another host is chosen", warning=True)
        if boot.claim:
            await ctx.discard(boot.claim)
        ctx.amend(annotations={HOST: None})
        ctx.drop(SLOT)
        ctx.wake_at(datetime.now(UTC))
        return replace(
            self._progress.status, addresses=(), rendered_data=None, meta_data=None, network_data=None
        )

    async def _wait_for_node(self, machine: Machine, host: BareMetalHost) -> None:
        cluster = await self._metal3_cluster(machine)
        if cluster is None and not self._spec.provider_id:
            raise Pending("WaitingforMetal3Cluster", "the Metal3Cluster of its Cluster does not exist")
        cloud_provider = cluster is None or bool(cluster.spec.cloud_provider_enabled)
        found = await nodes.provider_id(
            self._this, machine, host, self._shared_nodes, self._ctx, cloud_provider=cloud_provider
        )
        self._amend(provider_id=found)

    def _amend(self, **fields: object) -> None:
        self._spec = replace(self._spec, **fields)
        if self._spec != self._this.spec:
            self._ctx.amend(spec=self._spec)


def _wait_for_bootstrap_data(machine: Machine) -> None:
    if not machine.spec.bootstrap.data_secret_name:
        raise Pending("WaitingForBootstrapData", f"waiting for the bootstrap data of {machine.ref}")
