"""Real Keystone, Neutron, Octavia, Nova, Placement, Glance and Cinder on loopback: SQLite, and no VMs.

`python -m tests.support.openstack.lab FILE` runs them until Ctrl-C, and writes a Secret for them to FILE.
"""

import atexit
import contextlib
import functools
import itertools
import json
import os
import secrets
import signal
import socket
import string
import sys
from pathlib import Path

from tenure.kube.auth.certificates import Authority
from tenure.local import Child, ScratchDir
from tests.support.environments import free_ports, virtualenv
from tests.support.openstack.project import Project

HERE = Path(__file__).parent
_ROLES = ("keystone", "neutron", "octavia", "nova", "placement", "glance", "cinder")
_SERVICES = ("identity", "network", "load_balancer", "compute", "placement", "image", "block_storage")
_PATHS = {"compute": "/v2.1", "block_storage": "/v3"}
_SWITCHES = ("hold-create", "hold-delete", "fail-create", "fail-delete", "keep-vip-port", "fail-listener")
_SWITCHES += ("no-filters", "no-routers", "no-tags", "keep-subnets", "throttle", "keep-ips", "soft-delete")
_SWITCHES += ("port-resources",)
_SWITCHES += tuple(
    map("-".join, itertools.product(("hold", "fail"), ("server", "volume"), ("create", "delete")))
)
_SERVICE_LOGIN = """auth_type = password
auth_url = {identity}/v3
username = admin
password = {password}
project_name = admin
user_domain_id = default
project_domain_id = default
region_name = RegionOne"""


def install():
    return virtualenv("openstack", HERE / "requirements.txt")


class Lab:
    def __init__(self, stack):
        venv = install()
        self.home = stack.enter_context(ScratchDir("tenure-openstack-"))
        self.password = secrets.token_hex(16)
        ports = dict(zip(_SERVICES, free_ports(len(_SERVICES)), strict=True))
        self.urls = {service: f"http://127.0.0.1:{port}" for service, port in ports.items()}
        self._configure(venv)
        env = {
            "PATH": os.defpath,
            "HOME": str(self.home),
            "TMPDIR": str(self.home),
            "PYTHONWARNINGS": "ignore",
        }
        env |= {"LAB_PORTS": json.dumps(ports), "LAB_PASSWORD": self.password}

        def start(role):
            command = [venv / "bin/python", HERE / "serve.py", role]
            child = Child(command, log=self.home / f"{role}.log", cwd=self.home, env=env, name=role)
            stack.callback(child.kill)
            return child

        children = dict(zip(_SERVICES, map(start, _ROLES), strict=True))

        def wait_for(service):
            children[service].wait_until(lambda: _listens(ports[service]), timeout=900)
            (self.home / f"{service}-is-up").touch()

        wait_for("identity")
        self.admin = Project(self, "admin")
        [role] = self.admin.list("roles", name="service")  # The services log in as the administrator.
        self.admin.call("PUT", "projects", f"/{self.admin.id}/users/{self.admin.user_id}/roles/{role['id']}")
        [self._member] = self.admin.list("roles", name="member")
        self._services = {
            service: self.admin.create("services", type=service.replace("_", "-"))
            for service in _SERVICES[1:]
        }
        self._register("RegionOne", self.urls)
        wait_for("placement")
        wait_for("network")
        self.external = self._seed_network()
        for service in _SERVICES:
            wait_for(service)
        self.image = self._seed_compute()

    def project(self):
        """A new project, with a user who is a plain member."""
        name = f"p-{secrets.token_hex(4)}"
        project = self.admin.create("projects", name=name, domain_id="default")
        user = self.admin.create("users", name=name, domain_id="default", password=self.password)
        self.admin.call("PUT", "projects", f"/{project['id']}/users/{user['id']}/roles/{self._member['id']}")
        return Project(self, name)

    def region(self, **urls):
        """The name of a new region with the same services, some of them at other URLs."""
        name = self.admin.create("regions")["id"]
        self._register(name, self.urls | urls)
        return name

    @contextlib.contextmanager
    def switch(self, name, only=""):
        """`only` limits a switch for servers or volumes to those whose name contains it."""
        assert name in _SWITCHES
        (self.home / name).write_text(only)
        (self.home / name).rename(self.home / "switches" / name)
        try:
            yield
        finally:
            (self.home / "switches" / name).unlink()

    def requests(self):
        """The requests from Tenure that have been answered."""
        lines = (self.home / "requests").read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if "tenure" in json.loads(line)["agent"]]

    def refused(self):
        """What the services have tried to reach beyond loopback."""
        return (self.home / "refused").read_text().splitlines()

    def _configure(self, venv):
        (self.home / "refused").touch()
        (self.home / "switches").mkdir()
        login = _SERVICE_LOGIN.format(password=self.password, **self.urls)
        for template in (HERE / "conf").iterdir():
            text = string.Template(template.read_text())
            filled = text.substitute(self.urls, home=self.home, venv=venv, service_login=login)
            (self.home / template.name).write_text(filled)
        signer = Authority().issue("lab")  # Signs the certificates of amphorae that never start.
        (self.home / "ca.pem").write_bytes(signer.certificate)
        (self.home / "ca.key").write_bytes(signer.key)

    def _register(self, region, urls):
        for service, record in self._services.items():
            endpoint = {"service_id": record["id"], "url": urls[service] + _PATHS.get(service, "")}
            # Nova calls the other services at their internal endpoints.
            for interface in ("public", "internal") if region == "RegionOne" else ("public",):
                self.admin.create("endpoints", interface=interface, region_id=region, **endpoint)

    def _seed_compute(self):
        for zone in ("az1", "az2"):
            id = self.admin.create("aggregates", name=zone, availability_zone=zone)["id"]
            self.admin.call("POST", "aggregates", f"/{id}/action", {"add_host": {"host": f"host-{zone}"}})
        self.admin.create("flavors", name="small", vcpus=1, ram=512, disk=1)
        # No host has room for it. With many cores instead, the quota would refuse it first.
        self.admin.create("flavors", name="too-big", vcpus=1, ram=512, disk=10_000_000)
        return self.admin.upload_image("node", visibility="public", os_type="linux")

    def _seed_network(self):
        flat = {
            "router:external": True,
            "provider:network_type": "flat",
            "provider:physical_network": "public",
        }
        external = self.admin.create("networks", name="public", **flat)
        subnet = {
            "network_id": external["id"],
            "ip_version": 4,
            "cidr": "198.18.0.0/16",
            "enable_dhcp": False,
        }
        self.admin.create("subnets", name="public", **subnet)
        # Neutron's migrations would have inserted these: the rules that every new group starts with.
        for ethertype in ("IPv4", "IPv6"):
            rule = {"ethertype": ethertype, "direction": "egress", "used_in_non_default_sg": True}
            self.admin.create("default_security_group_rules", used_in_default_sg=True, **rule)
        return external


def _listens(port):
    socket.create_connection(("127.0.0.1", port)).close()
    return True


@functools.cache
def shared_lab():
    """The lab of this process. It starts on first use, and ends with the process."""
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return Lab(stack)


if __name__ == "__main__":
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "openstack"}}
    secret["stringData"] = {"clouds.yaml": shared_lab().project().clouds_yaml()}
    Path(sys.argv[1]).write_text(json.dumps(secret))
    print(f"The lab is up in {shared_lab().home}, and {sys.argv[1]} logs in to it. Ctrl-C discards it.")
    with contextlib.suppress(KeyboardInterrupt):
        signal.pause()
