from hypothesis import given
from hypothesis import strategies as st

from tenure.explorer import State
from tenure.explorer.environment.wanted import Wanted, destroyed, gone_but_still_named

HISTORIES = st.lists(st.sets(st.sampled_from("abcdef")), min_size=1, max_size=4)


def state(ids):
    return State({}, dict.fromkeys(ids))


def after(history):
    wanted = Wanted()
    for stage, ids in enumerate(history, 1):
        wanted.note(state(ids), stage, ())
    return wanted


def losses(history):
    return after(history).losses(state(history[-1]))


@given(HISTORIES)
def test_run_that_differs_from_the_clean_one_in_its_ids_alone_destroys_nothing(history):
    renamed = [{id.upper() for id in ids} for ids in history]
    assert list(destroyed(losses(renamed), losses(history))) == []


@given(HISTORIES)
def test_resource_that_was_missing_midway_is_destroyed_although_its_id_is_back(history):
    for id in history[-1]:
        wanted = after(history)
        wanted.note_midway(state(history[-1] - {id}))
        [finding] = destroyed(wanted.losses(state(history[-1])), losses(history))
        assert id in finding.detail.partition(", made")[0]


def test_overdue_resources_are_those_of_a_stage_of_which_the_clean_run_deleted_more():
    clean = losses([{"retained"}, {"retained", "deleted"}, {"retained"}])
    assert after([{"a"}, {"a", "b"}]).overdue(state("ab"), clean) == {"b"}
    assert after([{"a"}, {"a", "b"}]).overdue(state("a"), clean) == set()


@given(HISTORIES)
def test_swapping_any_resource_for_a_new_one_destroys_it_unless_the_user_asked(history):
    for id in history[-1]:
        wanted, swapped = after(history), state(history[-1] - {id} | {"new"})
        [finding] = destroyed(wanted.losses(swapped), losses(history))
        assert id in finding.detail.partition(", made")[0]
        wanted.excuse(lambda *_: True)
        wanted.note(swapped, 0, ())
        assert list(destroyed(wanted.losses(swapped), losses(history))) == []


def test_deleted_resource_is_destroyed_only_while_a_living_object_names_it():
    def found(status, **metadata):
        state = State({("Disk", "d"): {"metadata": metadata, "status": status}}, {})
        return [finding.detail for finding in gone_but_still_named({"volumes/v-1"}, state)]

    assert found({"parts": [{"id": "v-1"}]}) == [
        "the controller deleted volumes/v-1, which the status of Disk d still names"
    ]
    assert found({"id": "v-1"}, deletionTimestamp="now") == found({"id": "v-2", "note": "v-1 has gone"}) == []
