import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.controllers.ipam.infoblox import marks

markers = st.from_regex(r"[a-z0-9-]{1,60}", fullmatch=True)
addresses = st.ip_addresses().map(str)
words = st.text().filter(lambda text: "tenure:" not in text).map(str.strip)


@pytest.mark.parametrize(
    ("comment", "held", "expected"),
    [
        ("", ["10.0.0.1"], {}),
        ("rack 4 tenure:a=10.0.0.1", ["10.0.0.1", "10.0.0.2"], {"10.0.0.1": "a"}),
        ("tenure:a=10.0.0.1, moved in May", ["10.0.0.1"], {"10.0.0.1": "a"}),
        ("tenure:a=10.0.0.1.", ["10.0.0.1"], {"10.0.0.1": "a"}),
        ("tenure:a=10.0.0.1", ["10.0.0.11"], {}),
        ("tenure:a=10.0.0.1 tenure:b=10.0.0.1", ["10.0.0.1"], {"10.0.0.1": "a"}),
        ("tenure:a=10.0.0.0/24", ["10.0.0.7", "10.0.1.7", "fd00::7"], {"10.0.0.7": "a"}),
        ("tenure:a=10.0.0.0/24!10.0.0.5", ["10.0.0.5", "10.0.0.7"], {"10.0.0.7": "a"}),
        ("tenure:a=10.0.0.0/24!10.0.0.5", ["10.0.0.5"], {}),
        ("tenure:b=fd00::/64 tenure:a=fd00::1", ["fd00::1", "fd00::2"], {"fd00::1": "a", "fd00::2": "b"}),
        ("tenure:a=1/2/3 nottenure:b=10.0.0.1", ["10.0.0.1"], {}),
    ],
)
def test_owners_are_read_from_the_comment(comment, held, expected):
    assert marks.owners(comment, held) == expected


def test_tag_is_stored_data_and_leaves_room_for_six_addresses():
    marker = "tenure-abcdefghij-" + "k" * 24
    assert marks.tag(marker) == "abcdefghijrnsogbw3"
    assert marks.tag(f"{marker}-1") != marks.tag(marker)
    longest = {f"203.100.113.{last}": marks.tag(marker) for last in range(100, 106)}
    assert len(marks.with_marks("", longest)) <= marks.MAX_COMMENT


def test_mark_that_fits_two_addresses_owns_neither():
    with pytest.raises(marks.Unclear, match=r"10\.0\.0\.1 and 10\.0\.0\.2 both fit"):
        marks.owners("tenure:a=10.0.0.0/24", ["10.0.0.1", "10.0.0.2"])


@given(words, st.dictionaries(addresses, markers, max_size=4))
def test_marks_are_read_back_and_leave_the_other_words_as_they_were(text, owned):
    comment = marks.with_marks(text, owned)
    assert marks.owners(comment, owned) == owned
    assert marks.with_marks(comment, {}) == text


@given(st.lists(st.integers(1, 254), min_size=1, max_size=8, unique=True), st.integers(0, 7))
def test_mark_written_before_the_choice_finds_the_chosen_address(numbers, split):
    chosen, *before = (f"10.0.0.{number}" for number in numbers)
    theirs = {address: f"m{index}" for index, address in enumerate(before[:split])}
    comment = marks.with_marks("", {**theirs, marks.next_in("10.0.0.0/24", before[split:]): "new"})
    assert marks.owners(comment, [*before, chosen]) == {**theirs, chosen: "new"}
    assert marks.owners(comment, before) == theirs


@given(st.text("tenure:=a0./! "), st.text())
def test_any_comment_can_be_read(near_miss, text):
    assert set(marks.owners(f"tenure:{near_miss} {text}", ["10.0.0.1"])) <= {"10.0.0.1"}
