from pathlib import Path

from tests.release.surface import surface


def test_the_public_api_is_as_recorded():
    recorded = Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines()
    assert surface() == recorded, (
        "After an addition, run `make surface`. Anything else breaks programs written for a release."
    )
