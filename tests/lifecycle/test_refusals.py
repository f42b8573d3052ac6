"""Which errors of a `create` count as proof that nothing was made."""

import pytest

from tenure import Failure, HttpError, Refused, TenureError, Throttled, Wait


class Rejected(Failure):
    changed_nothing = True


def raised_by(block, error):
    with pytest.raises(BaseException) as caught, block:
        raise error
    return caught.value


@pytest.mark.parametrize(
    "error",
    [
        HttpError("lost"),
        HttpError("gave up", status=408),
        HttpError("broke", status=500),
        Failure("Other", "failed"),
        Wait("Busy", "busy"),
        TenureError("unknown"),
        TimeoutError(),
    ],
)
def test_write_whose_outcome_is_unknown_is_not_refused(error):
    assert raised_by(Refused.if_nothing_changed(), error) is error


@pytest.mark.parametrize(
    ("error", "reason", "permanent"),
    [
        (HttpError("no", status=400), "Refused", False),
        (HttpError("no", sent=False), "Refused", False),
        (Rejected("BadSize", "no", permanent=True), "BadSize", True),
    ],
)
def test_write_that_changed_nothing_is_refused(error, reason, permanent):
    refusal = raised_by(Refused.if_nothing_changed(), error)
    assert (type(refusal), str(refusal), refusal.reason, refusal.permanent) == (
        Refused,
        "no",
        reason,
        permanent,
    )


def test_errors_before_the_write_are_refusals_unless_they_say_so_already_or_are_bugs():
    for error in (HttpError("lost"), Failure("Other", "failed"), Wait("Busy", "busy")):
        refusal = raised_by(Refused.on_any_error("cannot prepare"), error)
        assert (type(refusal), str(refusal), refusal.__cause__) == (Refused, "cannot prepare", error)
    for error in (Refused("full", reason="PoolExhausted"), Throttled("slow down"), KeyError("bug")):
        assert raised_by(Refused.on_any_error(), error) is error
