import json
import subprocess
import sys

import pytest

from tests.support.command import tenure


def run(*command, cwd):
    done = subprocess.run([sys.executable, "-m", *command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new") / "My_Shop"
    assert tenure("new", str(folder)).returncode == 0
    return folder


def test_its_tests_pass(project):
    assert "6 passed" in run("pytest", cwd=project)


def test_bare_dev_runs_it(project):
    done = tenure("dev", "-o", "json", cwd=project)
    assert done.returncode == 0, done.stderr
    [bucket] = json.loads(done.stdout)["objects"]
    assert bucket["apiVersion"] == "my-shop.example.com/v1"
    assert bucket["status"]["id"].startswith("bucket-")


def test_it_is_typed_and_can_be_installed(project):
    run("mypy", "--strict", "my_shop", cwd=project)
    run("ruff", "check", cwd=project)
    done = tenure("manifests", "my_shop", "--image", "shop:1", "--provider-url", "http://p", cwd=project)
    assert "--provider-url=http://p" in done.stdout


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/README.md").write_text("mine")
    done = tenure("new", "shop", cwd=tmp_path)
    assert (done.returncode, "is not an empty folder" in done.stderr) == (1, True)
    assert [(p.name, p.read_text()) for p in (tmp_path / "shop").iterdir()] == [("README.md", "mine")]


@pytest.mark.parametrize("name", ["operator", "aws", "class", "tenure"])
def test_package_does_not_take_a_name_that_is_in_use(tmp_path, name):
    tenure("new", name, cwd=tmp_path)
    assert f"buckets.{name}.example.com" in tenure("crds", f"{name}_controller", cwd=tmp_path / name).stdout


@pytest.mark.parametrize("name", ["1st", "a b", 'x"y', "dash-", "n" * 41])
def test_unusable_name_is_wrong_usage(tmp_path, name):
    done = tenure("new", name, cwd=tmp_path)
    assert (done.returncode, "letters, digits" in done.stderr, [*tmp_path.iterdir()]) == (2, True, [])


@pytest.mark.parametrize("text", ["[tool.tenure", '[tool.tenure]\ntargets = "shop"', "[tool.tenure]\nx = []"])
def test_dev_names_a_bad_pyproject(tmp_path, text):
    (tmp_path / "pyproject.toml").write_text(text)
    done = tenure("dev", cwd=tmp_path)
    assert (done.returncode, "pyproject.toml" in done.stderr) == (1, True)
