"""Machines, servers, pools and templates: their CRDs, their rules, and what follows from a spec."""

import copy
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Failure, from_json, kind_of, to_json
from tenure.controllers.openstack.machines.server_spec import server_spec
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.machine import OpenStackMachine, OpenStackServer, Resolved
from tenure.controllers.openstack.models.machine_spec import MachineSpec, ServerSpec
from tenure.controllers.openstack.models.pool import OpenStackFloatingIPPool
from tenure.controllers.openstack.models.ports import AddressPair, ResolvedPort
from tenure.controllers.openstack.models.status import ResourceStatus
from tenure.controllers.openstack.models.templates import OpenStackClusterTemplate, OpenStackMachineTemplate
from tenure.controllers.openstack.pools.loans import Holder, Loan, reviewed
from tenure.controllers.openstack.servers import addresses, pairs, requests
from tenure.kube.admission.offline import validate
from tenure.kube.files.manifests import Document
from tenure.kube.model.versions import convert
from tenure.kube.schema.crd import crd_for
from tenure.kube.schema.structural import schema_of
from tests.support.crds import upstream_crd
from tests.support.openstack import machines
from tests.support.openstack.clusters import MANAGED, manifest
from tests.support.openstack.machines import GROUP, MACHINE, SERVER, SMALL, body
from tests.support.openstack.schemas import drawn, outline, strangers, upstream_schema

CONVERTED = [kind_of(each) for each in (OpenStackMachine, OpenStackMachineTemplate, OpenStackClusterTemplate)]
KINDS = [*CONVERTED, kind_of(OpenStackServer), kind_of(OpenStackFloatingIPPool)]
ID = "0b6a3f6e-5c1d-4a7e-9f20-3d8c1b2a4e5f"


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_the_crd_has_upstreams_names_fields_and_types(kind):
    theirs, ours = outline(upstream_schema(kind, kind.version)), outline(schema_of(kind))
    ours.pop(".spec.ports[].disablePortSecurity", None)
    assert ours == {path: shape for path, shape in theirs.items() if ".bastion.spec." not in path}
    assert crd_for(kind)["spec"]["names"] == upstream_crd(kind.crd_name)["spec"]["names"]


@pytest.mark.parametrize("kind", CONVERTED, ids=lambda kind: kind.name)
@pytest.mark.parametrize(("source", "target"), [("v1beta1", "v1beta2"), ("v1beta2", "v1beta1")])
def test_any_object_fits_the_other_version_and_comes_back_unchanged(kind, source, target):
    schemas = upstream_schema(kind, source), upstream_schema(kind, target)
    for seed in range(40):
        obj = drawn(schemas[0], random.Random(seed)) | {
            "apiVersion": f"{GROUP}/{source}",
            "metadata": {"name": "a"},
        }
        untouched = copy.deepcopy(obj)
        converted = convert(obj, kind, f"{GROUP}/{target}")
        assert strangers(converted, schemas[1]) == [], seed
        assert convert(converted, kind, f"{GROUP}/{source}") == obj == untouched, seed


def machine(**spec):
    return body(MACHINE, "a", SMALL | spec)


def server(**spec):
    return body(SERVER, "a", machines.server_spec({"id": ID}, **spec))


@pytest.mark.parametrize(
    ("obj", "saying"),
    [
        (machine(flavor={}), "spec.flavor: needs exactly one"),
        (machine(image={"id": ID, "filter": {"name": "a"}}), "spec.image: needs exactly one"),
        (machine(image={"filter": {}}), "spec.image: needs exactly one"),
        (
            machine(additionalBlockDevices=[{"name": "root", "sizeGiB": 1, "storage": {"type": "Local"}}]),
            "be root",
        ),
        (
            machine(ports=[{"enablePortSecurity": False, "securityGroups": [{"id": ID}]}]),
            "without port security",
        ),
        (machine(ports=[{}, {"nameSuffix": "0"}]), "ports[1].nameSuffix: gives the same name"),
        (machine(ports=[{"valueSpecs": [{"name": "a", "key": "name", "value": "b"}]}]), "cannot be name"),
        (machine(floatingIPPoolRef={"kind": "Pool", "name": "a"}), "apiGroup: is required"),
        (machine(rootVolume={"sizeGiB": 1, "availabilityZone": {}}), "needs a name"),
        (machine(schedulerHintAdditionalProperties=[{"name": "a", "value": {"type": "Bool"}}]), "needs bool"),
        (machine() | {"apiVersion": f"{GROUP}/v1beta1"}, "flavor is a name in v1beta1"),
        (server(ports=[]), "needs at least one port"),
        (server(ports=[{"fixedIPs": [{"ipAddress": "10.0.0.1"}]}]), "needs a network, or a subnet"),
        (
            body("OpenStackMachineTemplate", "a", {"template": {"spec": SMALL | {"providerID": "x"}}}),
            "providerID",
        ),
        (
            manifest(**MANAGED, bastion={"spec": SMALL | {"ports": [{"trunc": True}]}}),
            "ports[0].trunc: is not a",
        ),
        (manifest(**MANAGED, bastion={"spec": {"flavor": "small"}}), "warning: spec.bastion.spec: "),
    ],
)
def test_validation_names_the_one_fault(obj, saying):
    [finding] = validate([Document("f", 1, 1, obj)], [*KINDS, kind_of(OpenStackCluster)])
    assert saying in str(finding)


def test_a_machine_that_upstream_admitted_and_started_is_only_warned_about():
    obj = machine(ports=[{}, {"nameSuffix": "0"}])
    obj["metadata"]["finalizers"] = [f"openstackmachine.{GROUP}"]
    assert [problem.warning for problem in from_json(obj, OpenStackMachine).problems()] == [True]


def spec_for(cluster=None, **spec):
    obj = manifest(managedSecurityGroups={}, tags=["b", "c"], **cluster or {}) | {
        "status": {"network": {"id": "net"}}
    }
    made = server_spec(
        from_json(SMALL | spec, MachineSpec),
        from_json(obj, OpenStackCluster),
        ResourceStatus(id="managed"),
        "",
    )
    return to_json(made)


def test_ports_get_the_clusters_network_and_groups_only_where_the_machine_says_nothing():
    own, extra, subnet = {"id": "own"}, {"id": "extra"}, {"subnet": {"id": "sub"}}
    ports = [{}, {"securityGroups": [own], "fixedIPs": [subnet]}]
    ports.append({"enablePortSecurity": False, "fixedIPs": [{"ipAddress": "10.0.0.9"}]})
    made = spec_for({"primarySubnet": {"id": "first"}}, ports=ports, securityGroups=[extra], tags=["a", "b"])
    assert made["ports"] == [
        {
            "network": {"id": "net"},
            "fixedIPs": [{"subnet": {"id": "first"}}],
            "securityGroups": [{"id": "managed"}, extra],
        },
        {"fixedIPs": [subnet], "securityGroups": [own, extra]},
        ports[2] | {"network": {"id": "net"}},
    ]
    assert (made["tags"], made["sshKeyName"], "securityGroups" in made) == (["a", "b", "c"], "", False)


def test_a_port_without_any_network_is_refused():
    with pytest.raises(Failure, match="names no network"):
        server_spec(from_json(SMALL, MachineSpec), from_json(manifest(), OpenStackCluster), None, "")


def test_port_security_is_read_as_release_0_14_wrote_it():
    [port] = from_json(server(ports=[{"disablePortSecurity": True}])["spec"], ServerSpec).ports
    assert (port.port_security, port.is_secured) == (False, False)


def test_requests_have_what_the_lab_cannot_take():
    port = {"name": "a", "networkID": "n", "adminStateUp": False, "hostID": "h", "vnicType": "direct"}
    port |= {
        "profile": {"ovsHWOffload": True, "trustedVF": True},
        "valueSpecs": [{"name": "x", "key": "k", "value": "v"}],
    }
    assert requests.port_want(from_json(port, ResolvedPort)).fields == {
        "network_id": "n",
        "admin_state_up": False,
        "binding:host_id": "h",
        "binding:vnic_type": "direct",
        "binding:profile": {"capabilities": ["switchdev"]},
        "trusted": True,
        "k": "v",
    }
    disks = [{"name": kind.lower(), "sizeGiB": 3, "storage": {"type": kind}} for kind in ("Local", "Volume")]
    spec = from_json(server(additionalBlockDevices=disks)["spec"], ServerSpec)
    want = requests.server_want(
        spec, Resolved(image_id="i"), [], {"volume-1": {"id": "v", "multiattach": True}}
    )
    keys = (
        "source_type",
        "destination_type",
        "boot_index",
        "tag",
        "uuid",
        "volume_size",
        "delete_on_termination",
    )
    assert [tuple(map(device.get, keys)) for device in want.fields["block_device_mapping_v2"]] == [
        ("image", "local", 0, None, "i", None, True),
        ("blank", "local", -1, "local", None, 3, True),
        ("volume", "volume", -1, "volume", "v", None, True),
    ]
    assert want.microversion == "2.60"


def test_addresses_go_by_network_then_ip_version():
    def address(text, version, type="fixed"):
        return {"addr": text, "version": version, "OS-EXT-IPS:type": type}

    networks = {
        "b": [address("b4", 4)],
        "a": [address("a6", 6), address("a4", 4), address("out", 4, "floating")],
    }
    found = addresses.addresses_of({"name": "node", "addresses": networks})
    assert [each.address for each in found] == ["a4", "out", "a6", "b4", "node"]
    assert addresses.with_external(found, "out") == found


SOME = st.sets(st.sampled_from("abcde"))


@given(SOME, SOME, SOME)
def test_only_pairs_that_were_asked_for_are_ever_removed(have, old, new):
    def listed(names):
        return [AddressPair(ip_address=name) for name in names]

    port = {
        "mac_address": "m",
        "allowed_address_pairs": [{"ip_address": name, "mac_address": "m"} for name in have],
    }
    after = pairs.changed(port, listed(old), listed(new))
    result = have if after is None else {each["ip_address"] for each in after}
    assert new <= result and have - old <= result and not result & (old - new)


STATES = st.sampled_from(["offered", "lent", "returned", "withheld"])
LOANS = st.dictionaries(st.sampled_from("abc"), st.builds(Loan, state=STATES, claim=st.sampled_from("xyz")))
HOLDERS = st.lists(
    st.builds(Holder, st.sampled_from("xyz"), st.sampled_from("abc"), st.booleans()), max_size=4
)


@given(LOANS, HOLDERS, st.sets(st.sampled_from("xyz")), SOME)
def test_an_address_leaves_its_claim_only_by_being_given_back(loans, holders, waiting, releasable):
    after = reviewed(loans, holders, waiting, releasable)
    assert all(after[each.address].state == "lent" for each in holders if not each.given_back)
    for address, loan in loans.items():
        if loan.state in ("lent", "withheld") and Holder(loan.claim, address, True) not in holders:
            assert after[address].state in ("lent", "withheld")
    assert {address for address, loan in after.items() if loan.state == "returned"} <= releasable
