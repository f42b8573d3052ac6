import secrets
import sys

import pytest

from tenure.kube.errors import TenureError
from tenure.targets import load_targets, targets_serving

LAMPS = """\
from __future__ import annotations
from tenure import Model, Resource, controller, resource

class LampSpec(Model):
    watts: int

@resource("targets.tenure.dev/v1")
class Lamp(Resource):
    spec: LampSpec

@controller(Lamp)
async def lamp(lamp, ctx): ...
"""


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture
def name():
    return f"m{secrets.token_hex(4)}"


def test_a_file_and_its_module_give_the_same_controller_once(tmp_path, name):
    (tmp_path / f"{name}.py").write_text(LAMPS)
    assert [controller.name for controller in load_targets([f"{name}.py", name])] == ["lamp"]


def test_a_file_inside_a_package_can_import_its_neighbours(tmp_path, name):
    (package := tmp_path / "src" / name).mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "lamps.py").write_text(LAMPS)
    (package / "main.py").write_text("from .lamps import lamp")
    assert [controller.name for controller in load_targets([package / "main.py"])] == ["lamp"]


@pytest.mark.parametrize("file", ["json.py", "my-operator.v2.py"])
def test_a_file_whose_name_cannot_be_imported_loads_and_shadows_nothing(tmp_path, file):
    (tmp_path / file).write_text(LAMPS)
    (controller,) = load_targets([file])
    assert controller.kind.field_types["spec"].__name__ == "LampSpec"
    assert hasattr(sys.modules["json"], "loads")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "has no controller; decorate"),
        ("\ndef (", r"\.py:2: invalid syntax"),
        ("\nimport not_installed", r"\.py:2: ModuleNotFoundError: No module named 'not_installed'"),
        ("raise SystemExit(3)", r"\.py:1: SystemExit: 3"),
        (LAMPS.replace('@resource("targets.tenure.dev/v1")', ""), r"\.py:11: TypeError: Lamp names no kind"),
    ],
)
def test_a_target_that_does_not_load_is_shown_its_own_line(tmp_path, name, source, message):
    (tmp_path / f"{name}.py").write_text(source)
    with pytest.raises(TenureError, match=message):
        load_targets([name])


@pytest.mark.parametrize("target", ["", "ipma", "no.such.module", "../ipam", "capi"])
def test_an_unknown_target_is_told_the_choices(target):
    with pytest.raises(TenureError, match=r"there is no target .*ipam.*a module or a \.py file"):
        load_targets([target])


def test_manifests_choose_the_bundled_targets_that_serve_them():
    assert targets_serving([{"apiVersion": "ipam.cluster.x-k8s.io/v1alpha2", "kind": "InClusterIPPool"}]) == [
        "ipam"
    ]
    assert targets_serving([{"apiVersion": "v1", "kind": "ConfigMap"}, {}]) == []
