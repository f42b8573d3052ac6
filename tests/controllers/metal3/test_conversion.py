"""v1beta1 and v1beta2 hold the same, whichever an object starts in."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.controllers.metal3.models.kinds import Metal3Data, Metal3DataTemplate
from tenure.kube.errors import TenureError
from tenure.kube.model.round_trip import REMAINDER
from tenure.kube.model.versions import convert
from tests.support import metal3

OLD, NEW = f"{metal3.INFRA}/v1beta1", f"{metal3.INFRA}/v1beta2"
TEMPLATE, DATA = Metal3DataTemplate.__kind__, Metal3Data.__kind__

words = st.sampled_from(["", "a", "b", "value", "mtu"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=3,
)


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def few(items):
    return st.lists(items, max_size=3)


def templates(pool_list, parameters, indexes, **spec):
    pool = some(key=words, name=words, kind=words, apiGroup=words)
    meta = some(
        **{pool_list: few(pool)}, indexes=few(some(step=st.integers(0, 2))), strings=few(some(value=words))
    )
    bonds = few(some(mtu=st.sampled_from([0, 1500]), bondLinks=few(words), parameters=parameters))
    networks = few(some(fromPoolRef=pool, routes=few(some(gateway=some(fromPoolRef=pool, string=words)))))
    network = some(links=some(bonds=bonds), networks=some(ipv4=networks))
    return some(
        spec=some(clusterName=words, metaData=meta, networkData=network, **spec), status=some(indexes=indexes)
    )


def pairs(**other):
    return few(st.fixed_dictionaries({"name": words, **other}))


def data(reference, **spec):
    spec = some(index=st.integers(0, 1), template=reference, claim=reference, **spec)
    return some(spec=spec, status=some(ready=st.booleans(), errorMessage=words))


@pytest.mark.parametrize(
    ("kind", "start", "other", "objects"),
    [
        (
            TEMPLATE,
            OLD,
            NEW,
            templates(
                "prefixesFromIPPool",
                st.dictionaries(words, values),
                st.dictionaries(words, st.integers(0, 2)),
                templateReference=words,
            ),
        ),
        (
            TEMPLATE,
            NEW,
            OLD,
            templates("prefixesFromPool", pairs(value=values) | pairs(), pairs(index=st.integers(0, 2))),
        ),
        (
            DATA,
            OLD,
            NEW,
            data(some(name=words, namespace=words, uid=words, kind=words), templateReference=words),
        ),
        (DATA, NEW, OLD, data(some(name=words, namespace=words))),
    ],
)
@given(draws=st.data())
def test_round_trip_loses_nothing(kind, start, other, objects, draws):
    obj = {"apiVersion": start, "kind": kind.name, "metadata": {"name": "x"}, **draws.draw(objects)}
    assert convert(convert(obj, kind, other), kind, start) == obj


def old_template(spec, **metadata):
    return metal3.template(spec, **metadata) | {"apiVersion": OLD}


def test_each_renamed_or_reshaped_field_arrives():
    pool, lists = {"key": "k", "name": "p"}, ("ipAddresses", "prefixes", "gateways", "dnsServers")
    meta = {f"{name}FromIPPool": [pool | {"kind": "", "apiGroup": ""}] for name in lists}
    network = {"links": {"bonds": [{"mtu": 0, "parameters": {"b": "", "a": 0}}]}}
    old = old_template({"templateReference": "x", "metaData": meta, "networkData": network})
    new = convert(old | {"status": {"indexes": {"a": 1, "b": 0}}}, TEMPLATE, NEW)
    assert new["spec"] == {
        "metaData": {f"{name}FromPool": [pool] for name in lists},
        "networkData": {
            "links": {"bonds": [{"parameters": [{"name": "a", "value": 0}, {"name": "b", "value": ""}]}]}
        },
    }
    assert new["status"] == {"indexes": [{"name": "b", "index": 0}, {"name": "a", "index": 1}]}


def test_edit_in_the_other_version_wins_over_what_was_kept():
    old = metal3.data(0, "a", {"claim": {"name": "a", "uid": "1"}}) | {"apiVersion": OLD}
    new = convert(old, DATA, NEW)
    new["spec"]["claim"] = {"name": "b"}
    assert convert(new, DATA, OLD)["spec"]["claim"] == {"name": "b"}


@pytest.mark.parametrize(
    "note", ["", "{}", "[1]", "[[[],[],[]]]", '[[["metadata","name"],["t"],["u"]]]', "[" * 100_000], ids=len
)
def test_annotation_that_was_tampered_with_is_ignored(note):
    assert convert(
        old_template(metal3.PLAIN, annotations={REMAINDER: note}), TEMPLATE, NEW
    ) == metal3.template(metal3.PLAIN)


@pytest.mark.parametrize(
    ("spec", "error"),
    [
        (metal3.FROM_METAL3_POOL, "ipAddressesFromPool is called ipAddressesFromIPPool"),
        (
            {"networkData": {"links": {"bonds": [{"parameters": [{"name": "a"}]}]}}},
            "parameters must be a map",
        ),
    ],
)
def test_form_of_the_other_version_is_refused(spec, error):
    with pytest.raises(TenureError, match=error):
        convert(old_template(spec), TEMPLATE, NEW)
