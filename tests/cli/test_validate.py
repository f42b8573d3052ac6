import json
import os

import pytest

from tenure.kube.files.manifests import dump_manifests
from tests.support.command import tenure
from tests.support.gadgets import gadget

WORKSHOP = "tests.support.workshop"


def test_the_quickstart_is_valid_with_no_target_named():
    result = tenure("validate", "-f", "examples/quickstart")
    assert result.returncode == 0
    assert result.stdout.endswith(" objects: 0 errors, 0 warnings\n")


def test_every_finding_is_listed_and_cannot_steer_the_terminal(manifest):
    file = manifest(gadget("fine"), gadget("big", size=101, **{"\x1b[2J": 1}), gadget("tiny", size=0))
    result = tenure("validate", WORKSHOP, "-f", file)
    assert result.returncode == 1
    assert result.stdout.splitlines() == [
        f"{file}:9: document 2 (Gadget/big): spec.size: must be at most 100",
        f"{file}:9: document 2 (Gadget/big): spec.\\x1b[2J: is not a known field",
        f"{file}:17: document 3 (Gadget/tiny): warning: spec.size: nobody will find it",
        "3 objects: 2 errors, 1 warning",
    ]


def test_a_warning_alone_is_valid_and_json_comes_from_standard_input():
    result = tenure("validate", WORKSHOP, "-f", "-", "-o", "json", input=dump_manifests([gadget(size=0)]))
    report = json.loads(result.stdout)
    assert (result.returncode, report["valid"]) == (0, True)
    assert [(f["source"], f["document"], f["field"]) for f in report["findings"]] == [
        ("<stdin>", 1, "spec.size")
    ]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("-", "a: [1\nb: 2", "<stdin>:2: not valid YAML"),
        ("-", "# nothing\n---\n", "there are no objects in -"),
        ("absent.yaml", "", "cannot read absent.yaml: No such file"),
    ],
)
def test_input_that_cannot_be_read_gives_one_line(file, text, message):
    result = tenure("validate", "-f", file, input=text)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert line.startswith(f"error: {message}")


def test_a_letter_that_the_locale_lacks_is_escaped(manifest):
    file = manifest(gadget("zo\u00eb"))
    result = tenure("validate", WORKSHOP, "-f", file, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "zo\\xeb" in result.stdout
