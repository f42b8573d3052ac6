import pytest

from benchmarks.soak.verdict import Memory, Tally

MIB = 2**20


def test_a_census_shows_what_two_resources_share_and_what_has_vanished():
    tally = Tally(lives=[(0, 1)])
    tally.note({"a": ["marker-1"], "b": ["marker-2"], "stranger": []}, {"stranger"})
    assert tally.faults() == []
    tally.note({"a": ["marker-1"], "c": ["marker-1"]}, {"stranger"})
    tally.note({"a": ["marker-1"], "stranger": []}, {"stranger"})
    assert tally.faults() == ["duplicate: marker-1: ['a', 'c']", "destroyed: stranger"]


def test_a_soak_in_which_nothing_happened_does_not_pass():
    assert Tally().faults() == ["no life came to its end"]


@pytest.mark.parametrize(
    ("size", "seconds", "faults"),
    [
        (lambda second: 100 + min(second, 150), 600, []),
        (lambda second: 100 + 50 * (second == 599), 600, []),
        (lambda second: 100 + second / 60, 600, ["memory grew by 3.2%"]),
        (lambda second: 100, 400, ["memory cannot be judged: no process led for 480 s"]),
        (lambda second: 100, 0, ["memory cannot be judged: no process led for 480 s"]),
    ],
    ids=["warming up", "a spike", "a MiB a minute", "a short lead", "no leader"],
)
def test_memory_is_flat_only_if_a_long_lead_shows_it(size, seconds, faults):
    assert Memory.of([(second, size(second) * MIB) for second in range(seconds)]).faults(480) == faults
