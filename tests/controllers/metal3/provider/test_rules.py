"""Schemas, conversion, and the pure decisions."""

import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Taken, from_json, replace, to_json
from tenure.controllers.capi.addresses import format_address, parse_address
from tenure.controllers.metal3.addresses.tables import pick
from tenure.controllers.metal3.machines import changes
from tenure.controllers.metal3.machines.choosing import Need, best, why_none
from tenure.controllers.metal3.machines.status import addresses_of
from tenure.controllers.metal3.models.host_selector import HostSelector
from tenure.controllers.metal3.models.hosts import FAILURE_DOMAIN, NODE_REUSE, BareMetalHost
from tenure.controllers.metal3.models.pools import IPPool
from tenure.kube.admission.offline import validate_object
from tenure.kube.model.patches import merged
from tenure.kube.model.versions import convert
from tenure.kube.schema.crd import crd_for
from tenure.targets import kinds_of, load_targets
from tests.support import bare_metal
from tests.support.bare_metal import AVAILABLE, IMAGE, consumer, ip_pool, metal3_machine
from tests.support.crds import upstream_crd
from tests.support.metal3 import CAPI, INFRA, ip_claim, manifest

KINDS = {kind.name: kind for kind in kinds_of(load_targets(["metal3"])) if kind.origin == "own"}
OLD, NEW = f"{INFRA}/v1beta1", f"{INFRA}/v1beta2"


def selecting(operator, *values, key="k"):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


def remediation(**strategy):
    return manifest(NEW, "Metal3Remediation", "r", {"strategy": strategy})


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (metal3_machine("a"), None),
        (metal3_machine("a") | {"spec": {"customDeploy": {"method": "m"}}}, None),
        (metal3_machine("a") | {"spec": {}}, "spec.image"),
        (metal3_machine("a", {"image": {"url": "node.qcow2", "checksum": "0"}}), "image.url"),
        (metal3_machine("a", {"image": {"url": "http://a/b"}}), "image.checksum"),
        (metal3_machine("a", {"image": {"url": "http://a/b", "diskFormat": "live-iso"}}), None),
        (metal3_machine("a", {"image": {"url": "oci://a/b"}}), None),
        (metal3_machine("a", {"image": {"url": "oci://a/b", "checksumType": "md5"}}), "image.checksum"),
        (
            metal3_machine("a", {"userData": {"name": "s", "namespace": "b"}}, namespace="a"),
            "userData.namespace",
        ),
        (metal3_machine("a", {"hostSelector": selecting("DoesNotExist")}), None),
        (metal3_machine("a", {"hostSelector": selecting("near", "x")}), "matchExpressions[0]"),
        (metal3_machine("a", {"hostSelector": selecting("gt", "x")}), "matchExpressions[0]"),
        (metal3_machine("a", {"hostSelector": selecting("in")}), "matchExpressions[0]"),
        (metal3_machine("a", {"hostSelector": {"matchLabels": {"a b": "c"}}}), "matchLabels"),
        (bare_metal.metal3_cluster() | {"spec": {}}, "controlPlaneEndpoint.host"),
        (manifest(NEW, "Metal3ClusterTemplate", "t", {"template": {"spec": {}}}), None),
        (remediation(type="Reboot"), None),
        (remediation(timeoutSeconds=99), "timeoutSeconds"),
        (remediation(retryLimit=0), "retryLimit"),
        (ip_pool(), None),
        (ip_pool(pools=[{"end": "10.0.0.1"}]), "pools[0]"),
        (ip_pool(start="10.0.0.2", end="10.0.0.1"), "pools[0]"),
        (ip_pool(end="fd00::1"), "pools[0]"),
        (ip_pool(pools=[{"start": "10.0.0.1", "subnet": "10.1.0.0/24"}]), "pools[0]"),
        (ip_pool(pools=[{"start": "10.0.0.1"}], allocationStrategy="random"), "pools[0]"),
        (ip_pool(gateway="10.0.0"), "spec.gateway"),
        (ip_pool(namePrefix="Big"), "spec.namePrefix"),
        (ip_pool(preAllocations={"a": "10.9.0.1"}), "preAllocations[a]"),
        (ip_pool(start="fd00::1", end="fd00::9", preAllocations={"a": "fd00::1", "b": "FD00:0::1"}), "[b]"),
        (ip_claim("a", annotations={"ipAddress": "ten"}), "[ipAddress]"),
        (ip_claim("a") | {"spec": {"pool": {}}}, "spec.pool.name"),
    ],
)
def test_rule_names_the_field(body, field):
    found = [problem.field for problem in validate_object(body, KINDS[body["kind"]])]
    assert [name.endswith(field or "?") for name in found] == ([True] if field else []), found


def fields(schema, path=""):
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}.{name}", inner["type"]
        yield from fields(inner.get("items", inner), f"{path}.{name}")


@pytest.mark.parametrize("name", [name for name in KINDS if not name.startswith("Metal3Data")])
def test_kind_has_upstreams_fields_types_and_short_names(name):
    if (upstream := upstream_crd(KINDS[name].crd_name)) is None:
        pytest.skip("TENURE_UPSTREAM_CRDS names no copy of the upstream CRD")
    ours, theirs = (
        {f for v in crd["spec"]["versions"] if v["storage"] for f in fields(v["schema"]["openAPIV3Schema"])}
        for crd in (crd_for(KINDS[name]), upstream)
    )
    assert (ours, crd_for(KINDS[name])["spec"]["names"]) == (theirs, upstream["spec"]["names"])


READY = [{"type": "Ready", "status": "True"}]


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        (
            "Metal3Cluster",
            {
                "spec": {"cloudProviderEnabled": True, "noCloudProvider": False, "failureDomains": {"a": {}}},
                "status": {"ready": True, "conditions": READY, "v1beta2": {"conditions": READY * 2}},
            },
            {
                "spec": {"cloudProviderEnabled": True, "failureDomains": [{"name": "a"}]},
                "status": {
                    "initialization": {"provisioned": True},
                    "deprecated": {"v1beta1": {"conditions": READY}},
                    "conditions": READY * 2,
                },
            },
        ),
        (
            "Metal3MachineTemplate",
            {
                "spec": {
                    "template": {
                        "spec": {"image": {"url": "u", "format": "raw"}, "hostSelector": selecting("!")}
                    }
                }
            },
            {
                "spec": {
                    "template": {
                        "spec": {"image": {"url": "u", "diskFormat": "raw"}, "hostSelector": selecting("!")}
                    }
                }
            },
        ),
        (
            "Metal3Remediation",
            {"spec": {"strategy": {"timeout": "330s"}}},
            {"spec": {"strategy": {"timeoutSeconds": 330}}},
        ),
    ],
)
def test_the_versions_name_the_same_things(kind, old, new):
    old, new = (
        {"apiVersion": v, "kind": kind, "metadata": {}, **body} for v, body in ((OLD, old), (NEW, new))
    )
    assert (convert(old, KINDS[kind], NEW), convert(new, KINDS[kind], OLD)) == (new, old)


@pytest.mark.parametrize(
    ("kind", "version", "spec", "converted"),
    [
        (
            "Metal3Remediation",
            OLD,
            {"strategy": {"timeout": "1h2m0.4s"}},
            {"strategy": {"timeoutSeconds": 3720}},
        ),
        (
            "Metal3Cluster",
            OLD,
            {"controlPlaneEndpoint": {"host": "", "port": 0}, "noCloudProvider": True},
            {},
        ),
        (
            "Metal3Machine",
            OLD,
            {
                "image": {"url": "", "checksum": ""},
                "providerID": "",
                "dataTemplate": {"name": "t", "kind": "T"},
            },
            {"dataTemplate": {"name": "t"}},
        ),
        ("Metal3MachineTemplate", NEW, {"template": {"metadata": {"labels": {"a": ""}}}}, {"template": {}}),
    ],
)
def test_what_one_version_cannot_say_comes_back(kind, version, spec, converted):
    start = manifest(version, kind, "a", spec)
    there = convert(start, KINDS[kind], NEW if version == OLD else OLD)
    assert (there["spec"], convert(there, KINDS[kind], version)) == (converted, start)


@pytest.mark.parametrize(
    ("selector", "matching"),
    [
        (selecting("=", "2"), ["2"]),
        (selecting("!=", "2"), [None, "10", "x"]),
        (selecting("In", "2", "x"), ["2", "x"]),
        (selecting("notin", "2", "x"), [None, "10"]),
        (selecting("Exists"), ["2", "10", "x"]),
        (selecting("DoesNotExist"), [None]),
        (selecting("gt", "2"), ["10"]),
        (selecting("lt", "10"), ["2"]),
        (selecting("exists") | {"matchLabels": {"k": "x"}}, ["x"]),
    ],
)
def test_selector(selector, matching):
    test = from_json(selector, HostSelector).matches
    assert [value for value in (None, "2", "10", "x") if test({"k": value} if value else {})] == matching


def host(name="h", spec=None, status=None, **metadata):
    body = bare_metal.host(name, spec, namespace="n", **metadata)
    return from_json(body | {"status": AVAILABLE | (status or {})}, BareMetalHost)


NEED = Need("n", "a", "c", HostSelector(), group="md-w")
RESERVED = {"apiVersion": f"{CAPI}/v1beta2", "kind": "Cluster", "namespace": "n", "name": "c"}


@pytest.mark.parametrize(
    ("candidate", "why"),
    [
        (host(), ""),
        (host(labels={NODE_REUSE: "md-w"}), ""),
        (host(spec={"consumerRef": RESERVED}, labels={NODE_REUSE: "md-w"}), ""),
        (
            host(spec={"consumerRef": RESERVED | {"name": "d"}}, labels={NODE_REUSE: "md-w"}),
            "another consumer",
        ),
        (host(spec={"consumerRef": consumer("elsewhere", "a")}), "another consumer"),
        (host(labels={NODE_REUSE: "md-x"}), "another group"),
        (host(deletionTimestamp="2026-01-01T00:00:00Z"), "being deleted"),
        (host(status={"errorMessage": "no power"}), "an error"),
        (host(annotations={"baremetalhost.metal3.io/detached": ""}), "detached"),
        (host(annotations={"baremetalhost.metal3.io/paused": ""}), "paused"),
        (host(annotations={"capi.metal3.io/unhealthy": ""}), "unhealthy"),
        (host(spec={"externallyProvisioned": True}), "externally provisioned"),
        (host(spec={"image": IMAGE}), "holding an image"),
        (host(spec={"customDeploy": {"method": "m"}}), "holding an image"),
        (host(status={"provisioning": {"state": "inspecting"}}), "not available yet"),
    ],
)
def test_a_skipped_host_is_explained(candidate, why):
    assert (best(NEED, [candidate]) is None) == bool(why)
    assert f"{why} (h)" in why_none(NEED, [candidate])


@given(st.integers(0, 300), st.text("ab", min_size=1))
def test_the_one_host_that_fits_best_is_found_wherever_it_is(place, machine):
    need, wanted = (
        Need("n", machine, "c", HostSelector(), failure_domain="west"),
        host(labels={FAILURE_DOMAIN: "west"}),
    )
    for other, expected in (host(spec={"image": IMAGE}), host("any")), (host("any"), wanted):
        assert best(need, [*[other] * place, expected, *[other] * (300 - place)]) is expected


@pytest.mark.parametrize(
    ("spec", "cleaning", "fast_track", "stays_on"),
    [
        ({}, "", False, False),
        ({}, "", True, True),
        ({}, "disabled", True, False),
        ({"automatedCleaningMode": "disabled"}, "", True, False),
        ({"disablePowerOff": True}, "disabled", False, True),
    ],
)
def test_one_patch_takes_the_image_away_and_says_what_happens_to_the_disks(
    spec, cleaning, fast_track, stays_on
):
    before = host(spec={"image": IMAGE, "online": True, "metaData": {"name": "m"}, **spec})
    tenancy = changes.Tenancy(machine="a", host="h")
    patch = changes.deprovisioning(before, tenancy, cleaning, fast_track=fast_track)
    after = from_json(merged(to_json(before), patch), BareMetalHost)
    mode = cleaning or before.spec.automated_cleaning_mode
    assert after.spec == replace(
        before.spec, image=None, meta_data=None, online=stays_on, automated_cleaning_mode=mode
    )
    assert changes.deprovisioning(after, tenancy, cleaning, fast_track=fast_track) == {}
    assert tenancy.was_provisioned(after)


def test_a_claim_leaves_nothing_of_the_last_consumer():
    before = bare_metal.host("h", {"consumerRef": RESERVED | {"uid": "1"}})
    after = merged(before, changes.claiming(host(), changes.Tenancy(machine="a", host="h", cluster="c")))
    assert after["spec"]["consumerRef"] == consumer("n", "a")


def test_a_status_has_room_for_32_addresses_and_keeps_the_names():
    nics = [{"ip": f"10.0.0.{i}" if i else ""} for i in range(40)]
    listed = addresses_of(host(status={"hardware": {"hostname": "h", "nics": nics}}))
    assert (len(listed), listed[0].address, listed[-1].address, addresses_of(host())) == (
        32,
        "10.0.0.1",
        "h",
        (),
    )


@given(
    first=st.integers(0, 40),
    length=st.integers(1, 30),
    prefix=st.sampled_from([0, 28, 29, 31, 32]),
    tables=st.lists(st.sets(st.integers(0, 70)), min_size=1, max_size=3),
    at_random=st.booleans(),
)
def test_a_pick_is_free_in_every_table_and_is_no_gateway_broadcast_or_pre_allocation(
    first, length, prefix, tables, at_random
):
    numbers = range(first, first + length)
    spec = {"prefix": prefix, "gateway": "10.0.0.9", "preAllocations": {"x": f"10.0.0.{first}"}}
    layout = from_json(ip_pool(start=f"10.0.0.{first}", end=f"10.0.0.{numbers[-1]}", **spec), IPPool).layout
    taken = [Taken() for _ in tables]
    for table, held in zip(taken, tables, strict=True):
        for number in (parse_address(f"10.0.0.{n}") for n in held):
            table._change(range(number, number + 1), 1)
    networks = [
        ipaddress.ip_network(f"10.0.0.{n}/{prefix}", strict=False) for n in numbers if 0 < prefix < 31
    ]
    special = {int(address) % 256 for each in networks for address in (each[0], each[-1])}
    free = [f"10.0.0.{n}" for n in sorted(set(numbers).difference({9, first}, special, *tables))]
    span = pick(layout, taken, at_random=at_random)
    assert (span and format_address(span.start)) in ((free if at_random else free[:1]) or [None])
