import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import TenureError
from tenure.controllers.ipam.incluster.models import InClusterIPPool
from tenure.kube.model.versions import convert

OLD, NEW = "ipam.cluster.x-k8s.io/v1alpha1", "ipam.cluster.x-k8s.io/v1alpha2"
ADDRESS = st.integers(0, 255).map("10.0.0.{}".format)
ADDRESSES = st.lists(ADDRESS, max_size=2)
METADATA = st.sampled_from([{"name": "a"}, {"name": "a", "annotations": {"k": "v"}}])
OLD_SPECS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(["start", "end", "gateway"], ADDRESS),
        "addresses": ADDRESSES,
        "prefix": st.integers(0, 32),
        "subnet": st.sampled_from(["10.0.0.0/24", "10.0.0.9/32", "fd00::/64"]),
    },
)
NEW_SPECS = st.fixed_dictionaries(
    {"addresses": ADDRESSES, "prefix": st.integers(0, 32)},
    optional={
        "gateway": ADDRESS,
        "excludedAddresses": ADDRESSES,
        "allocateReservedIPAddresses": st.booleans(),
        "addressReuseGracePeriodSeconds": st.integers(0, 9),
    },
)


def pool(version, spec, metadata=None):
    return {"apiVersion": version, "kind": "InClusterIPPool", "metadata": metadata or {}, "spec": spec}


def to(version, obj):
    return convert(obj, InClusterIPPool.__kind__, version)


@given(OLD_SPECS, METADATA)
def test_old_pool_survives_the_round_trip(spec, metadata):
    back = to(OLD, to(NEW, pool(OLD, spec, metadata)))
    filled = {
        key: spec.get(key) or back["spec"][key] for key in ("start", "end", "prefix") if "subnet" in spec
    }
    assert back == pool(OLD, spec | filled, metadata)


@given(OLD_SPECS, NEW_SPECS, METADATA, st.booleans())
def test_new_pool_survives_the_round_trip_even_if_it_was_once_old(old, spec, metadata, was_old):
    new = pool(NEW, spec, to(NEW, pool(OLD, old, metadata))["metadata"] if was_old else metadata)
    assert to(NEW, to(OLD, new)) == new


def test_subnet_supplies_the_missing_ends_and_prefix():
    converted = to(NEW, pool(OLD, {"subnet": "10.0.0.0/24", "addresses": ["10.0.0.7"], "start": "10.0.0.20"}))
    assert converted["spec"] == {"addresses": ["10.0.0.7", "10.0.0.20-10.0.0.254"], "prefix": 24}
    assert (to(OLD, converted)["spec"]["end"], to(OLD, converted)["spec"]["prefix"]) == ("10.0.0.254", 24)


def test_note_that_upstream_left_is_honoured_and_kept():
    old = {"subnet": "10.0.0.0/30", "start": "10.0.0.1", "end": "10.0.0.2", "prefix": 30}
    note = {"cluster.x-k8s.io/conversion-data": json.dumps({"kind": "InClusterIPPool", "spec": old})}
    new = pool(NEW, {"addresses": ["10.0.0.1-10.0.0.2"], "prefix": 30}, {"annotations": note})
    assert to(OLD, new)["spec"] == old
    assert to(NEW, to(OLD, new)) == new


def test_bad_subnet_is_named():
    with pytest.raises(TenureError, match=r"spec\.subnet"):
        to(NEW, pool(OLD, {"subnet": "10.0.0.0"}))
