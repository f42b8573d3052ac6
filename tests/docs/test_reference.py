import importlib
import inspect
import re
from pathlib import Path

import pytest

from tenure import Owned, controller
from tests.docs.reference import CONTENTS, MISSING, reference
from tests.release.surface import MODULES


def test_the_reference_is_what_the_docstrings_say():
    page = Path(__file__).parents[2] / "docs/reference/api.md"
    assert page.read_text(encoding="utf-8") == reference(), "run `make reference`"


def test_every_public_name_says_when_to_use_it():
    public = {f"{module}.{name}" for module in MODULES for name in importlib.import_module(module).__all__}
    listed = {path for names in CONTENTS.values() for path in names if path.rpartition(".")[0] in MODULES}
    assert listed == public, "change tests/docs/contents.toml"


def test_every_public_name_has_a_docstring():
    entries = re.split(r"^#{3,4} ", reference(), flags=re.MULTILINE)[1:]
    assert len(entries) > 100
    assert [entry.partition("\n")[0] for entry in entries if MISSING in entry] == []


@pytest.mark.parametrize("declaration", [Owned, controller])
def test_help_explains_each_option(declaration):
    lines = re.findall(r"^    (\w[\w, ]*): ", inspect.getdoc(declaration), re.MULTILINE)
    explained = {name for line in lines for name in line.split(", ")}
    assert set(inspect.signature(declaration).parameters) - {"model"} <= explained
