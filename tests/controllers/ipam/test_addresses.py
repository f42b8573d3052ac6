import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.controllers.capi.addresses import format_address, parse_address, parse_entry, subtract, union

SPANS = st.lists(st.builds(range, st.integers(0, 30), st.integers(0, 30)), max_size=6)


@pytest.mark.parametrize(
    "text",
    [
        *["", " 10.0.0.1", "10.0.0.1\n", "10.0.0.01", "10.0.0", "167772161", "\u0661.0.0.1", "10.0.0.1%eth0"],
        *[
            "10.0.0.0/024",
            "10.0.0.0/33",
            "10.0.0.0/255.0.0.0",
            "10.0.0.0/",
            "10.0.0.0/+8",
            "::/129",
            "fe80::%eth0/64",
            "::/1/2",
        ],
        *["10.0.0.1-9", "10.0.0.9-10.0.0.1", "10.0.0.1 - 10.0.0.9", "::1-10.0.0.1", "::1-::2-::3"],
    ],
)
def test_parsing_is_strict(text):
    with pytest.raises(ValueError, match=r'^".*" (is not|mixes|ends)'):
        parse_entry(text)


def test_families_never_share_a_number():
    assert len({parse_address(text) for text in ("0.0.0.1", "::1", "::ffff:0.0.0.1")}) == 3


@given(st.ip_addresses())
def test_address_survives_the_round_trip(address):
    mapped = getattr(address, "ipv4_mapped", None)
    assert format_address(parse_address(address.exploded)) == (
        f"::ffff:{mapped}" if mapped else address.compressed
    )


@given(st.text("0123456789af.:/-% ", max_size=20))
def test_any_text_gives_a_range_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        span = parse_entry(text)
        assert span.start < span.stop and format_address(span.stop - 1)


@given(SPANS, SPANS)
def test_interval_arithmetic_agrees_with_sets(spans, holes):
    left = subtract(spans, holes)
    assert [n for span in left for n in span] == sorted(set().union(*spans) - set().union(*holes))
    assert union(left) == left
