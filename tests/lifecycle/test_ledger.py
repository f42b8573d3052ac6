import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Failure, Ref, to_json
from tenure.lifecycle.ledger.annotation import dump_ledger, parse_ledger
from tenure.lifecycle.ledger.format import Entry, Holder, Ledger
from tenure.lifecycle.ledger.markers import derive_marker, parse_marker
from tenure.lifecycle.ledger.states import Bound, Vacant

NAMES = st.text("abc/", max_size=3)
REFS = st.builds(Ref, NAMES, NAMES, NAMES, NAMES)


def entry_for(owner, slot, id=None, **fields):
    marker = str(derive_marker("east", owner, slot))
    state = Vacant() if id is None else Bound(id=id, origin="created")
    return Entry(slot=slot, driver="D", site={}, marker=marker, policy="delete", state=state, **fields)


@given(st.text(), REFS, st.text(), st.integers(0, 10**8))
def test_marker_fits_any_provider_and_can_be_read_back(installation, owner, slot, generation):
    marker = derive_marker(installation, owner, slot, generation)
    assert parse_marker(str(marker)) == marker
    assert len(str(marker)) <= 52


@given(REFS, REFS, NAMES)
def test_entry_is_bound_to_exactly_one_object(owner, other, slot):
    assert entry_for(owner, slot).is_for(other) == (owner == other)


@given(REFS, st.lists(st.text(), unique=True, max_size=3), st.none() | st.text())
def test_ledger_survives_the_round_trip(owner, slots, id):
    entries = tuple(entry_for(owner, slot, id=id, guards=(owner,)) for slot in slots)
    holder = Holder(installation="east", uid="1")
    ledger = Ledger(version=3, finalizer="a.io/b", holder=holder, entries=entries, guards=(owner,))
    assert parse_ledger(dump_ledger(ledger)) == ledger


@given(st.data())
def test_damaged_ledger_is_read_or_reported_and_never_crashes(data):
    text = dump_ledger(
        Ledger(
            version=3,
            finalizer="a.io/b",
            holder=Holder(uid="1"),
            entries=(entry_for(Ref("g", "K", "n", "a"), "s"),),
        )
    )
    at = data.draw(st.integers(0, len(text)))
    with contextlib.suppress(Failure):
        assert parse_ledger(text[:at] + data.draw(st.text(max_size=2)) + text[at + 1 :]).version == 3


@given(st.data())
def test_ledger_of_any_format_with_a_wrong_value_is_read_or_reported_and_never_crashes(data):
    samples = sorted((Path(__file__).parents[1] / "release/formats").glob("*/ledger.json"))
    part = ledger = json.loads(data.draw(st.sampled_from(samples)).read_text())
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not (isinstance(part[key], dict | list) and part[key] and data.draw(st.integers(0, 3))):
            break
        part = part[key]
    part[key] = data.draw(st.sampled_from([None, True, -1, 2**70, "", "x", [], [[]], {}, {"is": "bound"}]))
    with contextlib.suppress(Failure):
        read = parse_ledger(json.dumps(ledger))
        assert parse_ledger(dump_ledger(read)).entries == read.entries


@pytest.mark.parametrize("text", ["", "null", "[]", "{}", '{"version":0,"finalizer":""}', "[" * 100_000])
def test_nonsense_is_corrupt(text):
    with pytest.raises(Failure) as failure:
        parse_ledger(text)
    assert failure.value.reason == "LedgerCorrupt"


def test_misspelt_field_is_corrupt_rather_than_an_empty_ledger():
    entry = to_json(entry_for(Ref("g", "K", "n", "a"), "s"))
    with pytest.raises(Failure, match="entrys"):
        parse_ledger(json.dumps({"version": 1, "finalizer": "a.io/b", "entrys": [entry]}))
