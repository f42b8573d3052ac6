"""A cluster as Cluster API's OpenStack provider leaves it: known only by names and descriptions."""

from tests.support.openstack.machines import in_state

APPLICATION = {"application_credential": {"name": "controller"}}


def build(project, base, *, attach=True, serving=False):
    """It has a second floating IP, as upstream leaks one when it crashes."""
    description = f"Created by cluster-api-provider-openstack cluster {base}"
    name, external = f"k8s-clusterapi-cluster-{base}", project.lab.external["id"]
    named = {"name": name, "description": description}
    network = project.create("networks", name=name)
    subnet = project.create("subnets", **named, network_id=network["id"], ip_version=4, cidr="10.6.0.0/24")
    router = project.create("routers", **named, external_gateway_info={"network_id": external})
    project.call("PUT", "routers", f"/{router['id']}/add_router_interface", {"subnet_id": subnet["id"]})
    balancer = project.create(
        "loadbalancers",
        **named | {"name": f"{name}-kubeapi"},
        vip_subnet_id=subnet["id"],
        listeners=[_serving(name)] if serving else [],
    )
    floating = {"description": description, "floating_network_id": external}
    ip = project.create("floatingips", **floating, port_id=balancer["vip_port_id"] if attach else None)
    project.create("floatingips", **floating)
    return {"network": network, "subnet": subnet, "router": router, "balancer": balancer, "ip": ip}


def add_groups(project, base, *, bastion=False):
    """The groups with upstream's rules, by role."""
    made = {"description": "Cluster API managed group"}
    groups = {
        role: project.create("security_groups", name=f"k8s-cluster-{base}-secgroup-{role}", **made)
        for role in ["controlplane", "worker"] + ["bastion"] * bastion
    }
    plane, worker, *bastions = ids = [group["id"] for group in groups.values()]
    nodes = [{"remote_group_id": plane}, {"remote_group_id": worker}]
    rules = [(plane, "tcp", 6443, 6443, {}), (plane, "tcp", 2379, 2380, nodes[0])]
    rules += [(group, "tcp", 10250, 10250, remote) for group in (plane, worker) for remote in nodes]
    sources = [*nodes, {"remote_ip_prefix": "10.6.0.0/24"}]
    rules += [(worker, protocol, 30000, 32767, remote) for protocol in ("tcp", "udp") for remote in sources]
    for jump in bastions:
        rules += [(jump, "tcp", 22, 22, {})]
        rules += [(group, "tcp", 22, 22, {"remote_group_id": jump}) for group in (plane, worker)]
    keys = ("security_group_id", "protocol", "port_range_min", "port_range_max")
    bodies = [dict(zip(keys, rule, strict=False), direction="ingress", **rule[-1]) for rule in rules]
    for group in ids:
        own = [body for body in bodies if body["security_group_id"] == group]
        project.call("POST", "security_group_rules", body={"security_group_rules": own})
    return groups


def status_of(built, groups):
    """The status that upstream reports for a ready cluster."""

    def named(record):
        return {"id": record["id"], "name": record["name"]}

    addresses = {"ip": built["ip"]["floating_ip_address"], "internalIP": built["balancer"]["vip_address"]}
    return {
        "initialization": {"provisioned": True},
        "network": named(built["network"]) | {"subnets": [named(built["subnet"]) | {"cidr": "10.6.0.0/24"}]},
        "router": named(built["router"]),
        "controlPlaneSecurityGroup": named(groups["controlplane"]),
        "workerSecurityGroup": named(groups["worker"]),
        "apiServerManagedLoadBalancer": named(built["balancer"]) | addresses,
        "failureDomains": [{"name": "az1", "controlPlane": True}],
    } | ({"bastionSecurityGroup": named(groups["bastion"])} if "bastion" in groups else {})


def _serving(name):
    """A listener with its pool, its monitor and one machine."""
    name = f"{name}-kubeapi-6443"
    timing = {"delay": 10, "timeout": 5, "max_retries": 5, "max_retries_down": 3}
    pool = {"name": name, "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}
    pool["healthmonitor"] = {"name": name, "type": "TCP", **timing}
    pool["members"] = [{"name": f"{name}-node", "address": "10.6.0.99", "protocol_port": 6443}]
    return {"name": name, "protocol": "TCP", "protocol_port": 6443, "default_pool": pool}


def boot(project, name, network, *, flavor="small", volume=False):
    """A server with its port, and if asked its root volume, under upstream's names."""
    description = "Created by cluster-api-provider-openstack cluster web"
    port = project.create("ports", name=f"{name}-0", network_id=network["id"], description=description)
    [flavor] = [each["id"] for each in project.list("flavors") if each["name"] == flavor]
    source = {"imageRef": project.lab.image["id"]}
    if volume:
        root = project.create(
            "volumes", name=f"{name}-root", description=f"Root volume for {name}", size=1, **source
        )
        in_state(project, "volumes", root["name"], "available")
        disk = {"uuid": root["id"], "source_type": "volume", "destination_type": "volume", "boot_index": 0}
        source = {"block_device_mapping_v2": [disk | {"delete_on_termination": True}]}
    server = project.create("servers", name=name, flavorRef=flavor, networks=[{"port": port["id"]}], **source)
    return {"id": server["id"], "port": port}
