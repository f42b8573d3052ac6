"""What the ledger records about each resource, and the names that it shares with upstream's controller."""

from __future__ import annotations

from tenure import Model, SecretRef, replace
from tenure.controllers.openstack.models.spec import IdentityRef, Role


class Login(Model):
    secret: SecretRef | None = None
    identity: str = ""
    """An OpenStackClusterIdentity, in place of the Secret."""
    cloud: str
    region: str = ""


class BaseSite(Model):
    login: Login
    base: str
    """The namespace and name of the Cluster, joined by a dash."""


class PartSite(BaseSite):
    """For what a server, a machine or a pool holds."""

    name: str = ""
    """The resource's name."""
    by_id: bool = False
    """For a server that was taken over while Nova refused tags: its ID and name stand in for the marker."""
    pool: str = ""
    """For a member of the load balancer: the name of its pool."""
    address: str = ""
    """For a member: where it forwards to."""


class Site(BaseSite):
    role: Role | None = None
    """For a security group: whose it is."""
    router: str = ""
    """For the subnet: the ID of the router that we attach it to."""
    on_own_network: bool = False
    """For the load balancer: whether its ports are on a network that we must delete."""
    inherited: bool = False
    """For the load balancer: set while it is taken over."""

    @property
    def name(self) -> str:
        """The name of the network, the subnet and the router."""
        return f"k8s-clusterapi-cluster-{self.base}"

    @property
    def balancer_name(self) -> str:
        return f"{self.name}-kubeapi"

    @property
    def description(self) -> str:
        return f"Created by cluster-api-provider-openstack cluster {self.base}"

    def description_of_ports(self, namespace: str) -> str:
        """Upstream's machine controller names the Cluster without its namespace."""
        return replace(self, base=self.base.removeprefix(f"{namespace}-")).description

    def of_group(self, role: Role) -> Site:
        return replace(self, role=role)


def login_for(identity: IdentityRef) -> Login:
    login = Login(cloud=identity.cloud_name, region=identity.region)
    if identity.type == "Secret":
        return replace(login, secret=SecretRef(name=identity.name))
    return replace(login, identity=identity.name)


def site_for(identity: IdentityRef, namespace: str, cluster_name: str) -> Site:
    return Site(login=login_for(identity), base=f"{namespace}-{cluster_name}")


def part_site_for(identity: IdentityRef, namespace: str, cluster_name: str = "") -> PartSite:
    return PartSite(login=login_for(identity), base=f"{namespace}-{cluster_name}")
