"""The step for the load balancer."""

from __future__ import annotations

from tenure import Failure, replace
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.clusters.bastion import addresses_to_admit
from tenure.controllers.openstack.clusters.networking import existing_network, existing_subnet
from tenure.controllers.openstack.drivers.balancers import Balancers, BalancerWant
from tenure.controllers.openstack.drivers.listeners import OVN, Layout
from tenure.controllers.openstack.models.addresses import ranges
from tenure.controllers.openstack.models.spec import ManagedLoadBalancer, Monitor
from tenure.controllers.openstack.models.status import BalancerStatus, NetworkStatus
from tenure.controllers.openstack.steps.build import Build, shown
from tenure.controllers.openstack.steps.floating import host_address

BALANCER = "load-balancer"


async def load_balancer(
    build: Build, settings: ManagedLoadBalancer, cluster_network: NetworkStatus
) -> Record:
    spec = build.spec
    if spec.wants_floating_ip and not build.status.external_network:
        raise Failure(
            "NotFound", "a floating IP needs an external network; set apiServer.enableFloatingIP to false"
        )
    network = await _balancer_network(build, settings, cluster_network)
    fields = {"vip_network_id": network.id, "vip_subnet_id": network.subnets[0].id}
    earlier = build.status.api_server_managed_load_balancer
    address = (earlier and earlier.internal_ip) or spec.api.fixed_ip
    if not (address or spec.wants_floating_ip):
        address = await host_address(build)
    if address:
        fields["vip_address"] = address
    fields |= await _placement(build, settings)
    layout = Layout(
        ports=list(dict.fromkeys([spec.api_port, *settings.additional_ports])),
        allowed_cidrs=await _allowed_cidrs(build, settings, cluster_network, network.subnets[0].cidr),
        monitor=settings.monitor or Monitor(),
        tags=spec.tags,
    )

    def show(id: str, record: Record | None) -> None:
        if record is None:
            return
        # Upstream's CRD demands both addresses, also of a balancer that has no floating IP.
        vip = record.get("vip_address") or ""
        ip = earlier.ip if earlier and earlier.id == id and earlier.ip else vip
        allowed = () if record["provider"] == OVN else tuple(layout.allowed_cidrs)
        status = shown(
            BalancerStatus,
            record,
            ip=ip,
            internal_ip=vip,
            allowed_cidrs=allowed,
            load_balancer_network=network,
        )
        build.note(api_server_managed_load_balancer=status if vip else None)

    want = BalancerWant(tags=spec.tags, fields=fields, layout=layout, warn=build.warn)
    site = replace(build.site, on_own_network=bool(spec.managed_subnets) and network.id == cluster_network.id)
    balancer = await build.ensure(BALANCER, Balancers, want, site, on_seen=show)
    if (
        balancer["provider"] == OVN
        and settings.allowed_cidrs
        and earlier != build.status.api_server_managed_load_balancer
    ):
        build.warn(
            "AllowedCIDRsIgnored", "provider ovn has no allowedCIDRs, so the load balancer is open to all"
        )
    return balancer


async def _balancer_network(build: Build, settings: ManagedLoadBalancer, own: NetworkStatus) -> NetworkStatus:
    """Its first subnet is that of the balancer's address."""
    if settings.network or settings.subnets:
        return await existing_network(
            build, "apiServer.managedLoadBalancer.", settings.network, settings.subnets
        )
    if primary := build.spec.primary_subnet:
        chosen = await existing_subnet(build, "primarySubnet", primary, own.id)
        return replace(own, subnets=(chosen, *(subnet for subnet in own.subnets if subnet.id != chosen.id)))
    return own


async def _placement(build: Build, settings: ManagedLoadBalancer) -> dict[str, str]:
    """If Octavia does not offer the provider or flavor, its default is used."""
    fields = {"availability_zone": settings.availability_zone} if settings.availability_zone else {}
    for collection, name in (("providers", settings.provider), ("flavors", settings.flavor)):
        offered = await build.list(f"Octavia's {collection}", collection) if name else []
        match = next((one for one in offered if one["name"] == name and one.get("enabled", True)), None)
        if match:
            fields |= {"provider": name} if collection == "providers" else {"flavor_id": match["id"]}
        elif name and not build.ctx.origin(BALANCER):
            build.warn("NotOffered", f"{name} is not among Octavia's {collection}; using its default")
    return fields


async def _allowed_cidrs(
    build: Build, settings: ManagedLoadBalancer, network: NetworkStatus, vip_subnet: str
) -> tuple[str, ...]:
    if not settings.allowed_cidrs:
        return ()
    status = build.status
    bastion = await addresses_to_admit(build, network.id)
    subnets = [subnet.cidr for subnet in network.subnets]
    routers = status.router.ips if status.router else ()
    # Octavia refuses ranges of another IP version than the load balancer's address.
    version = 6 if ":" in vip_subnet else 4
    allowed = ranges([*settings.allowed_cidrs, *subnets, *routers, *bastion], version)
    if not allowed:
        raise Failure(
            "InvalidSpec",
            f"the load balancer's address is IPv{version}, but none of allowedCIDRs is; "
            "it would be open to all",
        )
    return allowed
