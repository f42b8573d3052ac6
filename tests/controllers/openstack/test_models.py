"""The kinds against upstream's CRDs, their admission rules, and conversion from and to v1beta1."""

import copy
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.identity import (
    NamespaceSelector,
    OpenStackClusterIdentity,
    Requirement,
)
from tenure.kube.admission.offline import validate
from tenure.kube.errors import ApiError
from tenure.kube.files.manifests import Document, read_manifests
from tenure.kube.model.round_trip import REMAINDER
from tenure.kube.model.versions import convert
from tenure.kube.schema.crd import crd_for
from tenure.kube.schema.structural import schema_of
from tests.support.crds import upstream_crd
from tests.support.openstack.clusters import BALANCED, MANAGED, manifest
from tests.support.openstack.schemas import drawn, outline, strangers, upstream_schema
from tests.support.openstack.updates import ALLOWED, REFUSED

KIND = OpenStackCluster.__kind__
OLD = "infrastructure.cluster.x-k8s.io/v1beta1"
OPAQUE = (".spec.bastion.spec.", ".status.bastion.")


def up(obj):
    return convert(obj, KIND, KIND.api_version)


def down(obj):
    return convert(obj, KIND, f"{KIND.group}/v1beta1")


@pytest.mark.parametrize("kind", [KIND, OpenStackClusterIdentity.__kind__], ids=lambda kind: kind.name)
def test_the_crd_has_upstreams_names_fields_and_types(kind):
    theirs = outline(upstream_schema(kind, kind.version))
    assert outline(schema_of(kind)) == {path: v for path, v in theirs.items() if not path.startswith(OPAQUE)}
    specs = crd_for(kind)["spec"], upstream_crd(kind.crd_name)["spec"]
    assert (specs[0]["names"], specs[0]["scope"]) == (specs[1]["names"], specs[1]["scope"])


@pytest.mark.parametrize(
    ("source", "target", "there", "back"),
    [("v1beta1", "v1beta2", up, down), ("v1beta2", "v1beta1", down, up)],
)
def test_any_object_fits_the_other_version_and_comes_back_unchanged(source, target, there, back):
    schemas = upstream_schema(KIND, source), upstream_schema(KIND, target)
    for seed in range(150):
        obj = drawn(schemas[0], random.Random(seed))
        obj |= {"apiVersion": f"{KIND.group}/{source}", "metadata": {"name": "web"}}
        untouched = copy.deepcopy(obj)
        converted = there(obj)
        assert strangers(converted, schemas[1]) == [], seed
        assert back(converted) == obj == untouched, seed


def test_any_object_of_our_own_schema_comes_back_unchanged():
    schema = schema_of(KIND)
    for seed in range(100):
        obj = drawn(schema, random.Random(seed)) | {
            "apiVersion": KIND.api_version,
            "metadata": {"name": "web"},
        }
        assert up(down(obj)) == obj, seed


def old(**spec):
    return manifest(**MANAGED, **spec) | {"apiVersion": OLD}


def test_fields_move_and_negations_flip():
    before = old(
        apiServerPort=443,
        disableAPIServerFloatingIP=True,
        disableExternalNetwork=True,
        disablePortSecurity=False,
        networkMTU=1400,
        apiServerLoadBalancer={"enabled": True},
        managedSecurityGroups={"allNodesSecurityGroupRules": []},
        bastion={"spec": {"flavor": "small"}},
    ) | {"status": {"ready": False, "failureDomains": {"b": {}, "a": {"controlPlane": True}}}}
    after = manifest(
        **MANAGED,
        apiServer={"port": 443, "enableFloatingIP": False, "managedLoadBalancer": {"enabled": True}},
        enableExternalNetwork=False,
        managedNetwork={"mtu": 1400, "enablePortSecurity": True},
        managedSecurityGroups={"clusterNodesSecurityGroupRules": []},
        bastion={"spec": {"flavor": {"filter": {"name": "small"}}}},
    ) | {"status": {"failureDomains": [{"name": "a", "controlPlane": True}, {"name": "b"}]}}
    assert (up(before), down(after)) == (after, before)


def test_an_edit_in_the_other_version_wins_over_the_remainder():
    converted = down(manifest(**BALANCED))
    assert REMAINDER in converted["metadata"]["annotations"]
    converted["spec"]["apiServerLoadBalancer"]["enabled"] = False
    assert up(converted) == manifest(**MANAGED, apiServer={"managedLoadBalancer": {"enabled": False}})


@pytest.mark.parametrize("note", ["{", "7", "[[]]", '[[["kind"],["OpenStackCluster"],["Pod"]]]'])
def test_a_damaged_remainder_is_dropped(note):
    assert up(old() | {"metadata": {"name": "web", "annotations": {REMAINDER: note}}}) == manifest(**MANAGED)


def rule(**fields):
    rules = [{"name": "a", "direction": "ingress", **fields}]
    return manifest(**MANAGED, managedSecurityGroups={"workerNodesSecurityGroupRules": rules})


@pytest.mark.parametrize(
    ("body", "saying"),
    [
        (manifest(), "spec: needs managedSubnets"),
        (manifest(managedSubnets=[{"cidr": "10.0.0/8"}]), 'cidr: "10.0.0/8" is not a range'),
        (manifest(network={}), "spec.network: needs exactly one of id and filter"),
        (manifest(**MANAGED, enableExternalNetwork=False), "enableFloatingIP must be false"),
        (manifest(**MANAGED, apiServer={"fixedIP": "x"}), 'fixedIP: "x" is not an IP address'),
        (manifest(**MANAGED, tags=["tenure-" + "a" * 10 + "-" + "b" * 24]), "spec.tags[0]"),
        (manifest(**MANAGED, bastion={}), "warning: spec.bastion.spec: is required"),
        (rule(remoteManagedGroups=["bastion"]), "names the bastion, which is not enabled"),
        (rule(remoteGroupID="g", remoteIPPrefix="::/0"), "may have only one of"),
        (rule(portRangeMin=1), "protocol: is required with a port range"),
        (old(apiServerPort=70000), "spec.apiServer.port"),
        (old(apiServer={}), "spec.apiServer is a field of v1beta2"),
        (old(disablePortSecurity="no"), "spec.disablePortSecurity must be true or false"),
    ],
)
def test_validation_names_the_one_fault(body, saying):
    [finding] = validate([Document("f", 1, 1, body)], [KIND])
    assert saying in str(finding)


def test_the_example_is_valid_in_both_versions():
    example = read_manifests([Path(__file__).parents[3] / "examples/openstack"])[-1]
    assert validate([example, Document("f", 1, 1, down(example.body))], [KIND]) == []


def test_our_crd_refuses_changes_that_would_replace_a_resource(kube):
    crd = crd_for(KIND)  # In a group of its own, since other tests may have installed upstream's.
    crd["metadata"]["name"], crd["spec"]["group"] = "openstackclusters.rules.tenure.dev", "rules.tenure.dev"
    crd["spec"]["names"] |= {"kind": "Rules", "listKind": "RulesList", "shortNames": []}
    kube.install_crds(crd)
    header = {"apiVersion": "rules.tenure.dev/v1beta2", "kind": "Rules"}

    def change(spec, changes):
        kube.delete("Rules", "web")
        kube.create(manifest(**spec) | header)
        return kube.patch("Rules", "web", {"spec": changes})

    try:
        # The controller gives a port to a host that has none.
        portless = MANAGED | {"controlPlaneEndpoint": {"host": "a"}}, {"controlPlaneEndpoint": {"port": 1}}
        for spec, changes in (*ALLOWED, portless):
            assert change(spec, changes)["metadata"]["generation"] == 2
        for spec, changes, field in REFUSED:
            with pytest.raises(ApiError, match=rf"{field}\S* cannot be"):
                change(spec, changes)
    finally:
        kube.delete("CustomResourceDefinition", crd["metadata"]["name"])


@pytest.mark.parametrize(
    ("operator", "values", "admitted"),
    [
        ("In", ("x",), [True, False, False]),
        ("NotIn", ("x",), [False, True, True]),
        ("Exists", (), [True, True, False]),
        ("DoesNotExist", (), [False, False, True]),
        ("NotIn", (), [False, False, False]),
        ("in", ("x",), [False, False, False]),
    ],
)
def test_a_selector_admits_as_kubernetes_does_and_a_faulty_one_admits_nobody(operator, values, admitted):
    selector = NamespaceSelector(match_expressions=(Requirement(key="a", operator=operator, values=values),))
    assert [selector.matches(labels) for labels in ({"a": "x"}, {"a": "y"}, {})] == admitted


def test_without_the_sdk_the_crds_print_and_running_names_the_extra(control_plane):
    def without_sdk(*arguments):
        code = "import sys; sys.modules.update(openstack=None, keystoneauth1=None, requests=None); "
        command = [sys.executable, "-c", code + "from tenure.cli.app import main; main()", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    assert "kind: OpenStackClusterIdentity" in without_sdk("crds", "openstack").stdout
    off = ["--metrics-bind-address=0", "--health-probe-bind-address=0"]
    run = without_sdk("run", "openstack", "--kubeconfig", control_plane.kubeconfig, *off)
    assert run.returncode == 1 and "pip install 'tenure[openstack]'" in run.stderr
