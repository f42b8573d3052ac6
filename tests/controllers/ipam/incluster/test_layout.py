"""The admission rules and the allocatable set of a pool."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.controllers.capi.addresses import IPV4, format_address
from tenure.controllers.ipam.incluster.layout import address_layout, prefix_layout
from tenure.controllers.ipam.incluster.models import AddressPoolSpec, PrefixPoolSpec


def of_addresses(*addresses, prefix=24, **spec):
    return address_layout(AddressPoolSpec(addresses=addresses, prefix=prefix, **spec))


def of_prefixes(*prefixes, length=64, **spec):
    return prefix_layout(PrefixPoolSpec(prefixes=prefixes, allocation_prefix_length=length, **spec))


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        (of_addresses("192.0.2.0/24"), ["192.0.2.1-192.0.2.254"]),
        (of_addresses("192.0.2.9/29"), ["192.0.2.8-192.0.2.15"]),
        (of_addresses("192.0.2.0/24", allocate_reserved_ip_addresses=True), ["192.0.2.0-192.0.2.255"]),
        (of_addresses("192.0.2.0/31", prefix=31), []),
        (of_addresses("192.0.2.7", prefix=32), []),
        (of_addresses("192.0.2.0/30", gateway="198.51.100.1"), ["192.0.2.1-192.0.2.3"]),
        (of_addresses("192.0.2.0/30", gateway="192.0.2.2"), ["192.0.2.1-192.0.2.1", "192.0.2.3-192.0.2.3"]),
        (of_addresses("192.0.2.4/30", excluded_addresses=("10.0.0.0-192.0.2.5",)), ["192.0.2.6-192.0.2.7"]),
        (of_addresses("FD00:0::/126", prefix=126), ["fd00::1-fd00::3"]),
        (of_addresses("0.0.0.0/0", prefix=0), ["0.0.0.1-255.255.255.254"]),
        (of_addresses("fe80::1%eth0", "fe80::2", prefix=64, gateway="fe80::2%eth0"), ["fe80::1-fe80::1"]),
        (of_addresses("::ffff:10.0.0.1", prefix=120), ["::ffff:10.0.0.1-::ffff:10.0.0.1"]),
        (of_prefixes("fd00::/124", length=126, excluded_prefixes=("fd00::3-fd00::4",)), ["fd00::8-fd00::f"]),
    ],
)
def test_allocatable_set(layout, expected):
    assert all(problem.warning for problem in layout.problems)
    assert [f"{format_address(r.start)}-{format_address(r.stop - 1)}" for r in layout.allocatable] == expected


@pytest.mark.parametrize(
    ("layout", "fields"),
    [
        (of_addresses(), ["addresses"]),
        (of_addresses("10.0.0.1", "x", "fd00::1"), ["addresses[1]", "addresses[2]"]),
        (of_addresses("10.0.0.1", gateway="10.0.0.0/24"), ["gateway"]),
        (of_addresses("10.0.0.1", gateway="fd00::1"), ["gateway"]),
        (
            of_addresses("10.0.0.1", excluded_addresses=("", "::1")),
            ["excludedAddresses[0]", "excludedAddresses[1]"],
        ),
        (of_addresses("10.0.0.1", prefix=-1), ["prefix"]),
        (of_addresses("10.0.0.1", prefix=33), ["prefix"]),
        (of_addresses("10.0.0.1", address_reuse_grace_period_seconds=-1), ["addressReuseGracePeriodSeconds"]),
        (of_addresses("10.0.1.1", "10.0.0.1", "10.0.0.0/23"), ["addresses[0]", "addresses[2]"]),
        (of_addresses("10.0.1.1", "10.0.0.1", gateway="x"), ["gateway"]),
        (of_prefixes(), ["prefixes"]),
        (
            of_prefixes("fd00::", "10.0.0.0/8", "fd00::1/48", "fd00::/65"),
            [f"prefixes[{i}]" for i in range(4)],
        ),
        (of_prefixes("fd00::/48", length=129), ["allocationPrefixLength"]),
        (of_prefixes("fd00::/48", gateway="10.0.0.1"), ["gateway"]),
        (of_prefixes("fd00::/48", excluded_prefixes=("10.0.0.1",)), ["excludedPrefixes[0]"]),
    ],
)
def test_each_fault_is_one_problem_that_names_its_field(layout, fields):
    assert [(problem.field, problem.warning) for problem in layout.problems] == [
        (f"spec.{field}", False) for field in fields
    ]
    assert not layout.allocatable


def test_block_length_of_zero_means_64():
    assert (of_prefixes("fd00::/62", length=0).prefix, of_prefixes("fd00::/62", length=0).total) == (64, 4)


def test_single_address_blocks_are_accepted_with_warnings():
    layout = of_prefixes("fd00::/126", length=128, gateway="fd00::1")
    assert ([problem.warning for problem in layout.problems], layout.total) == ([True, True], 4)


OCTETS = st.integers(0, 255)
RANGES = st.lists(st.tuples(OCTETS, OCTETS).map(sorted), max_size=5)


@given(RANGES.filter(bool), RANGES, OCTETS)
def test_allocatable_set_equals_the_enumerated_one(entries, excluded, gateway):
    def written(ranges):
        return tuple(f"0.0.0.{first}-0.0.0.{last}" for first, last in ranges)

    def listed(ranges):
        return {n for first, last in ranges for n in range(first, last + 1)}

    layout = of_addresses(*written(entries), excluded_addresses=written(excluded), gateway=f"0.0.0.{gateway}")
    expected = sorted(listed(entries) - listed(excluded) - {0, gateway, 255})
    assert [n - IPV4.start for span in layout.allocatable for n in span] == expected
    assert layout.total == len(expected)
