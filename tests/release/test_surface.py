import pytest

from tests.release.surface import RECORD, extends, grown


def test_the_public_api_is_as_recorded():
    recorded = RECORD.read_text(encoding="utf-8").splitlines()
    assert grown(recorded) == recorded, (
        "After an addition, run `make surface`. Anything else breaks programs written for a release."
    )


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        ("f(a, b=1, c=2, *, e=4, d=3)", True),
        ("f(a, c=2, b=1, *, d=3)", False),
        ("f(a, b=2, *, d=3)", False),
        ("f(a, b=1)", False),
        ("f(a, b=1, *, d=3, e)", False),
    ],
)
def test_a_signature_may_only_gain_optional_parameters(new, compatible):
    assert extends(new, "f(a, b=1, *, d=3)") is compatible
