"""The shape of the package. import-linter checks its layers; these check what that cannot."""

import ast
import graphlib
import json
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

import tenure
from tenure.targets import bundled_targets

ROOT = Path(tenure.__file__).parent
MOST_MODULES = 16

RULES = """
import importlib, json, sys
from tenure.kube.admission.rules import rules_of
from tenure.targets import kinds_of, load_targets

kinds = kinds_of(load_targets(sys.argv[1:2]))
load_targets(sys.argv[2:])
rules = {kind.crd_name: rules_of(kind) for kind in kinds}
functions = {name: [*r.defaulters, *(v.check for v in r.validators)] for name, r in rules.items()}
print(json.dumps({name: [f.__name__ for f in found] for name, found in functions.items() if found}))
"""


def python(code, *arguments, cwd=None):
    command = [sys.executable, "-c", code, *arguments]
    return json.loads(subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, check=True).stdout)


def test_no_modules_import_each_other_in_a_circle():
    # grimp counts imports under TYPE_CHECKING and inside functions too.
    graph = grimp.build_graph("tenure", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert imports["tenure.targets"]
    graphlib.TopologicalSorter(imports).prepare()


@pytest.mark.parametrize("layer", ["kube", "runtime", "lifecycle", "doctor", "cleanup", "explorer", "cli"])
def test_core_folders_are_small(layer):
    folders = [path.parent for path in (ROOT / layer).rglob("__init__.py")]
    sizes = {folder: len(list(folder.glob("*.py"))) - 1 for folder in folders}
    assert max(sizes.values()) <= MOST_MODULES, sizes


def test_bundled_controllers_ask_for_a_kind_as_authors_do():
    assert [path for path in (ROOT / "controllers").rglob("*.py") if "__kind__" in path.read_text()] == []


# A controller may compare a reason in two cases: it reads the stored condition of an object, or it honours a
# reason that the manual gives to address providers.
REASONS_COMPARED = {
    "aws/ack/conditions.py": {"c.reason"},
    "aws/models/takeover.py": {"condition.reason"},
    "ipam/claims.py": {"reason"},
    "ipam/outside.py": {"refusal.reason"},
    "metal3/data/leases.py": {"ready.reason"},
    "openstack/machines/children.py": {"found.reason"},
    "openstack/servers/resolving.py": {"progress.reason"},
}


def reasons_compared(source):
    operands = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Compare(left, _, others):
                operands += [left, *others]
            case ast.Match(subject) | ast.Subscript(slice=subject):
                operands.append(subject)
            case ast.Call(ast.Attribute(value, "startswith" | "endswith")):
                operands.append(value)
    return {text for text in map(ast.unparse, operands) if text.rpartition(".")[2] == "reason"}


def test_bundled_controllers_tell_errors_apart_by_type_and_not_by_reason():
    folder = ROOT / "controllers"
    found = {
        path.relative_to(folder).as_posix(): reasons_compared(path.read_text())
        for path in folder.rglob("*.py")
    }
    assert {name: compared for name, compared in found.items() if compared} == REASONS_COMPARED


def test_metal3_loads_no_address_provider():
    code = "import json, sys, tenure.controllers.metal3; print(json.dumps(list(sys.modules)))"
    loaded = {name.split(".")[2] for name in python(code) if name.startswith("tenure.controllers.")}
    assert loaded == {"capi", "metal3"}


@pytest.mark.parametrize("target", ["tenure.controllers.ipam.incluster.controllers", "metal3", "openstack"])
def test_admission_rules_are_the_same_whatever_other_targets_are_loaded(target):
    alone = python(RULES, target)
    assert alone and alone == python(RULES, target, *bundled_targets())


def test_rules_count_from_a_module_that_the_target_imports_and_from_no_other(tmp_path):
    header = "from tenure import *\nfrom kinds import Disk\n"
    files = {
        "kinds": "from tenure import *\n@resource('example.com/v1')\nclass Disk(Resource): ...",
        "rules": header + "@defaults(Disk)\ndef fill(disk): ...\n@validates(Disk)\nasync def check(r): ...",
        "stray": header + "@validates(Disk)\nasync def stray(review): ...",
        "program": header + "import rules\n@controller(Disk)\nasync def disks(disk, ctx): ...",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(text)
    assert python(RULES, "program.py", cwd=tmp_path) == {"disks.example.com": ["fill", "check"]}
