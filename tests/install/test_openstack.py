"""The webhooks of `tenure manifests openstack`, with the API server calling them."""

import pytest

from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.kube.errors import ApiError
from tenure.kube.model.patches import merged
from tenure.kube.model.versions import convert
from tenure.local import ControlPlane
from tenure.testing import eventually
from tests.support.installed import Installed
from tests.support.openstack.clusters import BALANCED, KIND, MANAGED, manifest
from tests.support.openstack.machines import MACHINE, POOL, SERVER, SMALL, body, server_spec
from tests.support.openstack.updates import ALLOWED, BY_STATUS, REFUSED, STATUS

GROUP = "infrastructure.cluster.x-k8s.io"


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane(controller_manager=False) as plane:
        yield plane


@pytest.fixture(scope="module", autouse=True)
def installed(control_plane, tmp_path_factory):
    with Installed(control_plane, tmp_path_factory.mktemp("openstack"), "openstack") as installed:
        installed.start()
        eventually(lambda: refusal(installed.kube.apply, old()).code == 422)
        eventually(lambda: installed.kube.apply(with_host())["spec"]["controlPlaneEndpoint"].get("port"))
        yield installed
        assert installed.denials() == []


def old(**spec):
    return manifest(**spec) | {"apiVersion": f"{GROUP}/v1beta1"}


def with_host(**spec):
    return manifest(**MANAGED, controlPlaneEndpoint={"host": "api.example.com"}, **spec)


def path(kube, version):
    return f"/apis/{GROUP}/{version}/namespaces/{kube.namespace}/openstackclusters/web"


def refusal(request, *arguments, **options):
    with pytest.raises(ApiError) as raised:
        request(*arguments, **options)
    return raised.value


def test_the_webhooks_are_at_upstreams_paths(installed):
    paths = [
        webhook["clientConfig"]["service"]["path"]
        for word in ("Validating", "Mutating")
        for webhook in installed.kube.get(f"{word}WebhookConfiguration", installed.name)["webhooks"]
    ]
    names = ["cluster", "clustertemplate", "machine", "machinetemplate"]
    ends = [f"v1beta{number}-openstack{name}" for number in (1, 2) for name in names]
    ends += [f"v1alpha1-openstack{name}" for name in ("clusteridentity", "floatingippool", "server")]
    assert paths.count("/protect") == 5
    assert sorted(path for path in paths if path != "/protect") == [
        "/mutate-infrastructure-cluster-x-k8s-io-v1beta2-openstackcluster",
        *sorted(f"/validate-infrastructure-cluster-x-k8s-io-{end}" for end in ends),
    ]


@pytest.mark.parametrize(
    ("invalid", "saying"),
    [
        (manifest(managedSubnets=[{"cidr": "10.6.0.0"}]), "spec.managedSubnets[0].cidr"),
        (old(**MANAGED, apiServerPort=70000), "spec.apiServer.port"),
        (old(**MANAGED, disableExternalNetwork=True), "enableFloatingIP must be false"),
        (old(**MANAGED, networkMTU="large"), "spec.managedNetwork.mtu"),
        (old(**MANAGED, disablePortSecurity="no"), "spec.disablePortSecurity must be true or false"),
        (old(**MANAGED, apiServerPrt=443), "spec.apiServerPrt"),
        (
            {
                "apiVersion": f"{GROUP}/v1alpha1",
                "kind": "OpenStackClusterIdentity",
                "metadata": {"name": "shared"},
                "spec": {
                    "secretRef": {"name": "a", "namespace": "b"},
                    "namespaceSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]},
                },
            },
            "matchExpressions[0]",
        ),
    ],
)
def test_an_invalid_object_is_refused_with_the_field_in_either_version(kube, invalid, saying):
    assert saying in str(refusal(kube.apply, invalid))


def test_a_host_without_a_port_gets_that_of_the_api(kube):
    stored = kube.create(with_host(apiServer={"port": 443}))
    assert stored["spec"]["controlPlaneEndpoint"] == {"host": "api.example.com", "port": 443}


@pytest.mark.parametrize("version", ["v1beta2", "v1beta1"])
def test_only_the_changes_that_upstream_allows_are_admitted(kube, version):
    def change(spec, changes):
        """Written as a whole object in `version`. The CRD's own rules do not apply to v1beta1."""
        kube.delete(KIND, "web")
        kube.create(manifest(**spec))
        changed = merged(kube.patch(KIND, "web", {"status": STATUS}, status=True), {"spec": changes})
        kind = OpenStackCluster.__kind__
        return kube.request("PUT", path(kube, version), convert(changed, kind, f"{kind.group}/{version}"))

    for spec, changes in ALLOWED:
        assert change(spec, changes)["metadata"]["generation"] == 2, changes
    for spec, changes, field in REFUSED + BY_STATUS:
        error = refusal(change, spec, changes)
        assert (error.code, field in str(error), "cannot be" in str(error)) == (422, True, True), str(error)


def test_a_cluster_written_back_through_v1beta1_is_unchanged(kube):
    flavor = {"filter": {"name": "small"}}
    kube.create(manifest(**BALANCED, managedNetwork={"mtu": 1400}, bastion={"spec": {"flavor": flavor}}))
    ready = {"type": "Ready", "status": "True", "reason": "Ready", "message": "", "observedGeneration": 1}
    status = STATUS | {
        "conditions": [ready | {"lastTransitionTime": "2026-01-01T00:00:00Z"}],
        "failureDomains": [{"name": "b", "controlPlane": True}, {"name": "a"}],
    }
    before = kube.patch(KIND, "web", {"status": status}, status=True)
    older = kube.request("GET", path(kube, "v1beta1"))
    assert (older["spec"]["networkMTU"], older["spec"]["apiServerLoadBalancer"]) == (1400, {"enabled": True})
    assert (older["status"]["ready"], older["status"]["failureDomains"]["b"]) == (
        True,
        {"controlPlane": True},
    )
    older["metadata"]["labels"] = {"seen": "yes"}
    kube.request("PUT", f"{path(kube, 'v1beta1')}/status", kube.request("PUT", path(kube, "v1beta1"), older))
    after = kube.get(KIND, "web")
    assert (after["spec"], after["status"]) == (before["spec"], before["status"])
    assert after["metadata"]["generation"] == 1 and "annotations" not in after["metadata"]


def test_a_v1beta1_manifest_keeps_what_v1beta2_cannot_say_and_can_be_applied_again(kube):
    written = old(
        **MANAGED,
        apiServerLoadBalancer={},
        externalRouterIPs=[],
        bastion={"enabled": False, "spec": {"flavor": "small", "flavorID": "7"}},
    )
    kube.apply(written)
    stored = kube.get(KIND, "web")
    assert stored["spec"]["apiServer"] == {"managedLoadBalancer": {"enabled": True}}
    assert (
        stored["spec"]["bastion"]["spec"] == {"flavor": {"id": "7"}} and "managedRouter" not in stored["spec"]
    )
    kube.patch(KIND, "web", {"spec": {"controlPlaneEndpoint": {"host": "198.18.0.9", "port": 6443}}})
    again = kube.apply(written)["spec"]
    assert (again["bastion"], again["externalRouterIPs"]) == (written["spec"]["bastion"], [])
    assert again["controlPlaneEndpoint"] == {"host": "198.18.0.9", "port": 6443}


def test_a_server_side_applier_can_go_from_v1beta1_to_v1beta2(kube):
    """The API server then converts fragments of the object, some of them without metadata."""

    def apply(obj):
        where = path(kube, obj["apiVersion"].rpartition("/")[2]) + "?fieldManager=gitops&force=true"
        obj["metadata"] |= {"labels": {"a": "b"}, "annotations": {"c": "d"}}
        return kube.request("PATCH", where, obj, content_type="application/apply-patch+yaml")

    apply(old(**MANAGED, apiServerLoadBalancer={"enabled": True}, networkMTU=1400))
    kube.patch(KIND, "web", {"status": STATUS}, status=True)
    before = kube.patch(KIND, "web", {"metadata": {"annotations": {"someone": "else"}}})
    api = {"managedLoadBalancer": {"enabled": True}}
    after = apply(manifest(**MANAGED, apiServer=api, managedNetwork={"mtu": 1400}))
    assert (after["spec"], after["status"]) == (before["spec"], before["status"])
    assert after["metadata"]["annotations"] == {"c": "d", "someone": "else"}


def test_an_empty_v1beta1_endpoint_is_one_that_is_not_set(kube):
    kube.create(old(**MANAGED, controlPlaneEndpoint={"host": "", "port": 0}))
    assert "controlPlaneEndpoint" not in kube.get(KIND, "web")["spec"]
    kube.patch(KIND, "web", {"spec": {"controlPlaneEndpoint": {"host": "198.18.0.9", "port": 6443}}})
    assert kube.request("GET", path(kube, "v1beta1"))["spec"]["controlPlaneEndpoint"]["port"] == 6443


def changed(kube, obj, changes, annotations=None, query=""):
    plural = f"{obj['kind'].lower()}s"
    where = f"/apis/{obj['apiVersion']}/namespaces/{kube.namespace}/{plural}/a{query}"
    patch = {"metadata": {"annotations": annotations or {}}, "spec": changes}
    return kube.request("PATCH", where, patch, content_type="application/merge-patch+json")


def test_machines_servers_and_templates_admit_only_the_changes_that_need_no_new_server(kube):
    pairs = {"ports": [{"allowedAddressPairs": [{"ipAddress": "10.0.0.1"}]}]}
    login = {"identityRef": {"name": "other", "cloudName": "lab"}}
    spec, network = SMALL | {"ports": [{}]}, {"id": "0b6a3f6e-5c1d-4a7e-9f20-3d8c1b2a4e5f"}
    key, tags = {"sshKeyName": "new"}, {"tags": ["new"]}
    cases = [
        (body(MACHINE, "a", spec), pairs | login | {"providerID": "openstack:///1"}, key),
        (body(SERVER, "a", server_spec(network)), login, key),
        (
            body(f"{MACHINE}Template", "a", {"template": {"spec": spec}}),
            *({"template": {"spec": s}} for s in (pairs, key)),
        ),
        (
            body(f"{KIND}Template", "a", {"template": {"spec": manifest()["spec"]}}),
            {"template": {"metadata": {"labels": {"a": "b"}}}},
            {"template": {"spec": tags}},
        ),
    ]
    for obj, allowed, refused in cases:
        kube.create(obj)
        assert changed(kube, obj, allowed)["metadata"]["generation"] == 2
        assert "cannot be changed" in str(refusal(changed, kube, obj, refused))
    assert "identityRef" in str(refusal(changed, kube, cases[0][0], {"identityRef": {"region": "north"}}))

    template, _, refused = cases[2]
    trial = {"topology.cluster.x-k8s.io/dry-run": ""}
    assert (
        changed(kube, template, refused, trial, "?dryRun=All")["spec"]["template"]["spec"]["sshKeyName"]
        == "new"
    )
    assert refusal(changed, kube, template, refused, trial).code == 422
    assert refusal(changed, kube, template, refused, None, "?dryRun=All").code == 422


@pytest.mark.parametrize(
    ("old", "new"), [({}, "north"), ({"region": "south"}, "north"), ({"region": "a"}, None)]
)
def test_a_pool_may_change_its_login_but_not_its_region(kube, old, new):
    pool = body(
        POOL, "a", {"identityRef": {"name": "a", "cloudName": "lab", **old}, "reclaimPolicy": "Retain"}
    )
    kube.create(pool)
    assert changed(kube, pool, {"identityRef": {"name": "b"}})["metadata"]["generation"] == 2
    assert "region cannot be changed" in str(refusal(changed, kube, pool, {"identityRef": {"region": new}}))


def test_a_v1beta1_machine_template_is_stored_as_v1beta2(kube):
    spec = {"flavor": "small", "image": SMALL["image"], "ports": [{"disablePortSecurity": True}]}
    kube.create(
        body(f"{MACHINE}Template", "a", {"template": {"spec": spec}}) | {"apiVersion": f"{GROUP}/v1beta1"}
    )
    stored = kube.get(f"{MACHINE}Template", "a")["spec"]["template"]["spec"]
    assert stored == SMALL | {"ports": [{"enablePortSecurity": False}]}
