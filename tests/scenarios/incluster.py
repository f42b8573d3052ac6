"""In-cluster IPAM: claims compete for a small pool, and one takes the address that another gives up."""

from tenure.explorer import Apply, Controllers, Delete, Given, Scenario, Wait
from tests.support.claims import addresses_differ, claim

POOL = """
apiVersion: ipam.cluster.x-k8s.io/v1alpha2
kind: InClusterIPPool
metadata: {name: lan}
spec: {addresses: [10.0.0.10-10.0.0.11], prefix: 24}
"""
CLUSTER = """
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: c}
spec: {paused: false}
"""
STRANGER = """
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata: {name: of-another-provider}
spec:
  poolRef: {apiGroup: ipam.example.com, kind: InClusterIPPool, name: lan}
"""


def is_full(pool):
    return pool["status"]["ipAddresses"] == {"total": 2, "used": 2, "free": 0, "outOfRange": 0}


scenario = Scenario(
    subject=Controllers("tenure.controllers.ipam.incluster.controllers"),
    invariants=[addresses_differ],
    steps=[
        Given(STRANGER, untouched=True),
        Apply(CLUSTER),
        Apply(POOL),
        claim("a", clusterName="c"),
        claim("b"),
        Wait("IPAddressClaim", "a"),
        Wait("IPAddressClaim", "b"),
        Wait("InClusterIPPool", "lan", is_full),
        claim("c"),
        Delete("IPAddressClaim", "b"),
        Wait("IPAddressClaim", "c"),
        Wait("InClusterIPPool", "lan", is_full),
    ],
)
