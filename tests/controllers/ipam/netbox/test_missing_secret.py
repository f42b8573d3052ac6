from tests.support.objects import wait_for_reason

POOL = """
apiVersion: ipam.tenure.dev/v1alpha1
kind: NetBoxIPPool
metadata: {name: nodes}
spec: {credentialsSecretRef: {name: login}, subnets: [{cidr: 192.0.2.0/24}]}
"""


def test_pool_names_its_missing_secret(kube, run_controllers):
    run_controllers("tenure.controllers.ipam.netbox.controllers")
    kube.apply(POOL)
    missing = f"Secret {kube.namespace}/login does not exist"
    assert wait_for_reason(kube, "NetBoxIPPool", "nodes", "AuthenticationFailed", missing)
