import inspect
import re
from pathlib import Path

import pytest

from tenure import Owned, controller
from tests.docs.reference import MISSING, reference


def test_the_reference_is_what_the_docstrings_say():
    page = Path(__file__).parents[2] / "docs/reference.md"
    assert page.read_text(encoding="utf-8") == reference(), "run `make reference`"


def test_every_public_name_has_a_docstring():
    entries = re.split(r"^#{3,4} ", reference(), flags=re.MULTILINE)[1:]
    assert len(entries) > 100
    assert [entry.partition("\n")[0] for entry in entries if MISSING in entry] == []


@pytest.mark.parametrize("declaration", [Owned, controller])
def test_help_explains_each_option(declaration):
    lines = re.findall(r"^    (\w[\w, ]*): ", inspect.getdoc(declaration), re.MULTILINE)
    explained = {name for line in lines for name in line.split(", ")}
    assert set(inspect.signature(declaration).parameters) - {"model"} <= explained
