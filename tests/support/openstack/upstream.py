"""A cluster as Cluster API's OpenStack provider leaves it: known only by names and descriptions."""

APPLICATION = {"application_credential": {"name": "controller"}}


def build(project, base, *, attach=True):
    """It has a second floating IP, as upstream leaks one when it crashes."""
    description = f"Created by cluster-api-provider-openstack cluster {base}"
    name, external = f"k8s-clusterapi-cluster-{base}", project.lab.external["id"]
    named = {"name": name, "description": description}
    network = project.create("networks", name=name)
    subnet = project.create("subnets", **named, network_id=network["id"], ip_version=4, cidr="10.6.0.0/24")
    router = project.create("routers", **named, external_gateway_info={"network_id": external})
    project.call("PUT", "routers", f"/{router['id']}/add_router_interface", {"subnet_id": subnet["id"]})
    balancer = project.create(
        "loadbalancers", **named | {"name": f"{name}-kubeapi"}, vip_subnet_id=subnet["id"]
    )
    floating = {"description": description, "floating_network_id": external}
    ip = project.create("floatingips", **floating, port_id=balancer["vip_port_id"] if attach else None)
    project.create("floatingips", **floating)
    return {"network": network, "router": router, "balancer": balancer, "ip": ip}
