import base64
import hashlib

from hypothesis import given
from hypothesis import strategies as st

from tenure import Ref
from tenure.lifecycle.ledger.markers import place_of


@given(st.text())
def test_a_place_is_standard_base_32_of_sha_256(slot):
    digest = hashlib.sha256(f"g\0Kind\0ns\0name\0{slot}".encode()).digest()
    assert place_of(Ref("g", "Kind", "ns", "name"), slot) == base64.b32encode(digest).decode().lower()[:24]
