"""Commands in a folder whose pyproject.toml has [tool.tenure]."""

import json

import pytest
import typer

from tenure.cli.app import app
from tenure.cli.target_flags import TakesTargetFlags
from tenure.scaffold import write_project
from tests.support.command import tenure


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    write_project(folder := tmp_path_factory.mktemp("project") / "kiosk")
    sample = (folder / "manifests/sample.yaml").read_text()
    (folder / "manifests/wrong.yaml").write_text(sample.replace("gigabytes: 10", "gigabytes: 0"))
    return folder


def test_every_command_with_targets_takes_the_projects():
    commands = typer.main.get_command(app).commands.values()
    with_targets = [each for each in commands if any(param.name == "targets" for param in each.params)]
    assert {"run", "validate", "unguard"} < {each.name for each in with_targets}
    assert [each.name for each in with_targets if not isinstance(each, TakesTargetFlags)] == []


@pytest.mark.parametrize("arguments", [["-f", "manifests"], []])
def test_validate_knows_the_projects_kinds(project, arguments):
    done = tenure("validate", *arguments, cwd=project)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "2 objects: 1 error, 0 warnings")


def test_the_projects_targets_take_their_flags_and_reach_the_deployment(project):
    done = tenure("manifests", "--image", "kiosk:1", "--provider-url", "http://p", "-n", "shop", cwd=project)
    assert "- run\n        - kiosk\n        - --provider-url=http://p\n" in done.stdout


def test_a_named_target_takes_the_place_of_the_projects(project):
    crds = json.loads(tenure("crds", "-ojson", "ipam", cwd=project).stdout)["items"]
    assert crds and "Bucket" not in {crd["spec"]["names"]["kind"] for crd in crds}
    late = tenure("crds", "--provider-url", "http://p", "ipam", cwd=project)
    assert (late.returncode, "name ipam before" in late.stderr) == (2, True)


@pytest.mark.parametrize("command", ["crds", "validate"])
def test_outside_a_project_nothing_is_assumed(tmp_path, command):
    assert tenure(command, cwd=tmp_path).returncode == 2
