"""Infoblox, on the simulated grid: two claims take addresses, and one gives its address back."""

import contextlib
import os
import ssl
import tempfile
from pathlib import Path

from tenure.explorer import Apply, CloningProvider, Controllers, Delete, Given, Scenario, Wait
from tests.support.claims import RETAIN_B, addresses_differ, claim
from tests.support.wapi import VERSION, Wapi

LOGIN = f"""
apiVersion: v1
kind: Secret
metadata: {{name: explored-grid, namespace: {os.environ.get("NAMESPACE", "default")}}}
stringData: {{username: admin, password: for-every-plan}}
"""
INSTANCE = f"""
apiVersion: ipam.cluster.x-k8s.io/v1alpha1
kind: InfobloxInstance
metadata: {{name: $namespace}}
spec:
  host: 127.0.0.1
  port: $provider_port
  wapiVersion: "{VERSION}"
  credentialsSecretRef: {{name: explored-grid}}
  customCAPath: $provider_ca
"""
POOL = """
apiVersion: ipam.cluster.x-k8s.io/v1alpha1
kind: InfobloxIPPool
metadata: {name: lan}
spec:
  instance: {name: $namespace}
  subnets: [{cidr: 10.0.0.0/28, gateway: 10.0.0.14}]
"""


@contextlib.contextmanager
def grid(namespace):
    with tempfile.TemporaryDirectory() as folder, Wapi(Path(folder)).running() as wapi:
        wapi.password = "for-every-plan"
        wapi.grid.add_network("10.0.0.0/28")
        wapi.grid.add_host("stranger", "10.0.0.1")
        tls = ssl.create_default_context(cafile=wapi.ca_path)
        spare = ["10.0.0.11", "10.0.0.12", "10.0.0.13"]

        def clone(key):
            host = wapi.grid.hosts[key]
            wapi.grid.add_host(f"copy-of-{host['name']}", spare.pop(), comment=host["comment"])

        url = f"https://127.0.0.1:{wapi.port}"
        yield CloningProvider(url=url, tls=tls, resources=wapi.grid.hosts.copy, clone=clone)


scenario = Scenario(
    subject=Controllers("tenure.controllers.ipam.infoblox.controllers", time_scale=0.03),
    provider=grid,
    invariants=[addresses_differ],
    steps=[
        Given(LOGIN),
        Given(INSTANCE),
        Apply(POOL),
        claim("a", "InfobloxIPPool"),
        claim("b", "InfobloxIPPool"),
        Wait("IPAddressClaim", "a"),
        Wait("IPAddressClaim", "b"),
        Delete("IPAddressClaim", "a"),
        RETAIN_B,
    ],
)
