"""The schema, the rules of `tenure validate`, and the table of indexes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Taken, from_json
from tenure.controllers.metal3.data.indexes import listed, lowest_free
from tenure.controllers.metal3.models.kinds import Metal3Data, Metal3DataClaim, Metal3DataTemplate
from tenure.kube.admission.offline import validate_object
from tenure.kube.schema.crd import crd_for
from tests.support import metal3
from tests.support.command import tenure
from tests.support.crds import upstream_crd
from tests.support.network_data.sample import EVERYTHING

MODELS = [Metal3DataTemplate, Metal3DataClaim, Metal3Data]
BOND = EVERYTHING["links"]["bonds"][0]


def nic(**entry):
    return metal3.template({"metaData": {"fromHostInterfaces": [{"key": "k", **entry}]}})


def network(kind, **fields):
    return metal3.template({"networkData": {"networks": {kind: [{"id": "n", "link": "l", **fields}]}}})


def route(**fields):
    return network("ipv4DHCP", routes=[{"network": "10.0.0.0", "gateway": {}, **fields}])


def bond(**fields):
    return metal3.template({"networkData": {"links": {"bonds": [BOND | fields]}}})


def claim(**template):
    return metal3.claim("a", namespace="ns") | {"spec": {"template": template}}


@pytest.mark.parametrize(
    ("manifest", "field"),
    [
        (metal3.template({"networkData": EVERYTHING}), None),
        (nic(interface="eth0", fromBootMAC=False), None),
        (nic(), "fromHostInterfaces[0]"),
        (nic(interface="eth0", fromBootMAC=True), "fromHostInterfaces[0]"),
        (network("ipv4"), "ipv4[0]"),
        (network("ipv6"), "ipv6[0]"),
        (route(prefix=33), "routes[0].prefix"),
        (route(network="fd00::"), "routes[0].network"),
        (route(gateway={"string": "10.0.0"}), "gateway.string"),
        (route(services={"dns": ["::1"]}), "services.dns[0]"),
        (bond(parameters=[{"name": "mode"}]), "bonds[0].parameters"),
        (bond(miimon=1), "bonds[0].miimon"),
        (claim(name="t", namespace="ns"), None),
        (claim(), "spec.template.name"),
        (claim(name="t", namespace="other"), "spec.template.namespace"),
        (metal3.data(0, "a"), None),
        (metal3.data(0, "a", {"index": 1}), "metadata.name"),
        (metal3.data(-1, "a"), "spec.index"),
    ],
)
def test_rule_names_the_field(manifest, field):
    [kind] = [model.__kind__ for model in MODELS if model.__name__ == manifest["kind"]]
    found = [problem.field for problem in validate_object(manifest, kind)]
    assert [name.endswith(field or "?") for name in found] == ([True] if field else []), found


def test_validate_reads_v1beta1_and_only_warns_of_a_cluster_name(tmp_path):
    (file := tmp_path / "old.yaml").write_text(
        f"apiVersion: {metal3.INFRA}/v1beta1\nkind: Metal3DataTemplate\nmetadata: {{name: t}}\n"
        "spec: {clusterName: c, metaData: {prefixesFromIPPool: [{key: k, name: p, kind: '', apiGroup: ''}]}}"
    )
    result = tenure("validate", "-f", file)
    assert (result.returncode, "warning: spec.clusterName: is deprecated" in result.stdout) == (0, True)
    file.write_text(file.read_text().replace("name: p, ", ""))
    result = tenure("validate", "-f", file)
    assert (result.returncode, "prefixesFromPool[0].name: is required" in result.stdout) == (1, True)


def test_status_lists_the_lowest_512_indexes():
    data = [from_json(metal3.data(index, f"c{index}"), Metal3Data) for index in reversed(range(600))]
    assert [(held.name, held.index) for held in listed(data)] == [(f"c{i}", i) for i in range(512)]


@given(st.lists(st.sets(st.integers(0, 12)), min_size=1, max_size=3))
def test_new_index_is_the_lowest_that_no_table_has(sets):
    tables = [Taken() for _ in sets]
    for table, numbers in zip(tables, sets, strict=True):
        for number in numbers:
            table._change(range(number, number + 1), 1)
    assert list(lowest_free(tables)) == [min(set(range(14)).difference(*sets))]


def fields(schema, path=""):
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}.{name}", None if path.endswith(".parameters") else inner["type"]
        yield from fields(inner.get("items", inner), f"{path}.{name}")


@pytest.mark.parametrize("model", MODELS)
def test_kind_has_upstreams_fields_and_types_but_for_bond_parameters(model):
    if (upstream := upstream_crd(model.__kind__.crd_name)) is None:
        pytest.skip("TENURE_UPSTREAM_CRDS names no copy of the upstream CRD")
    ours, theirs = (
        {f for v in crd["spec"]["versions"] if v["storage"] for f in fields(v["schema"]["openAPIV3Schema"])}
        for crd in (crd_for(model.__kind__), upstream)
    )
    assert ours == theirs
