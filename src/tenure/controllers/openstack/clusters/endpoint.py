"""The step for the API endpoint."""

from __future__ import annotations

from tenure import Failure, replace
from tenure.controllers.openstack.clusters.balancing import load_balancer
from tenure.controllers.openstack.models.spec import Endpoint
from tenure.controllers.openstack.models.status import NetworkStatus
from tenure.controllers.openstack.steps.build import Build
from tenure.controllers.openstack.steps.floating import floating_ip, keep_spare_ips


async def api_endpoint(build: Build, network: NetworkStatus) -> None:
    spec = build.spec
    keep_spare_ips(build)
    if spec.balancer:
        balancer = await load_balancer(build, spec.balancer, network)
        host = balancer["vip_address"]
        if spec.wants_floating_ip:
            host = await floating_ip(build, balancer["vip_port_id"])
            shown = build.status.api_server_managed_load_balancer
            build.note(api_server_managed_load_balancer=shown and replace(shown, ip=host))
    elif spec.wants_floating_ip and (spec.endpoint.host or build.status.external_network):
        host = await floating_ip(build, None)
    else:
        host = spec.api.fixed_ip
    if not (host := spec.endpoint.host or host):
        raise Failure(
            "NoEndpoint",
            "nothing gives the API an address; set controlPlaneEndpoint or apiServer.fixedIP, or enable the "
            "load balancer or, with an external network, the floating IP",
        )
    build.ctx.amend(spec=replace(spec, control_plane_endpoint=Endpoint(host=host, port=spec.api_port)))
