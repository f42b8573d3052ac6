"""A project from `tenure new`, installed where Tenure has never been."""

import json
import os
import shlex
import shutil
import socket
import sys
import tomllib
from pathlib import Path

import pytest

from tenure.local import Child
from tenure.local.services import free_port
from tenure.scaffold.origin import origin_in
from tests.install.test_packages import run

ROOT = Path(__file__).parents[2]
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")


@pytest.fixture
def source(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "tenure/src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "tenure")
    return tmp_path / "tenure"


def new_project(requirement, folder):
    """By a Tenure that was installed from there. It borrows its dependencies from this environment."""
    run(*PIP, "install", "--no-deps", "--no-compile", "--target", folder / "installed", requirement)
    env = os.environ | {"PYTHONPATH": str(folder / "installed")}
    run(sys.executable, "-m", "tenure", "new", "shop", cwd=folder, env=env)
    shutil.rmtree(folder / "installed")
    return folder / "shop"


def build_image(project, root):
    """No container engine runs here, so the steps run in a folder, with this Python for the base image's."""
    text = (project / "Dockerfile").read_text().replace(" --no-cache-dir", "")
    env = os.environ | {"PIP_NO_COMPILE": "0", "PIP_CONSTRAINT": str(ROOT / "constraints.txt")}
    for line in text.replace("/opt/", f"{root}/opt/").replace("/source", f"{root}/source").splitlines():
        match line.split(maxsplit=1):
            case ["FROM", image]:
                assert image.startswith("python:")
            case ["COPY", names] if not names.startswith("--from"):
                shutil.move(project / names.split()[0], names.split()[1])
            case ["RUN", command]:
                run("sh", "-c", command.replace("python ", f"{shlex.quote(sys.executable)} ", 1), env=env)
            case ["ENTRYPOINT", words]:
                entry_point = json.loads(words)
    shutil.rmtree(root / "source")
    assert "buckets.shop.example.com" in run(*entry_point, "crds", "shop", cwd=root)
    assert "shop/tests/test_unit.py" in run(*entry_point, "new", "shop", cwd=root)


def test_from_a_wheel_that_has_gone_since(source, tmp_path):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", source / "dist", source)
    project = new_project(next(source.glob("dist/*.whl")), tmp_path)
    shutil.rmtree(source)
    build_image(project, tmp_path / "image")


def test_from_a_git_url_that_has_moved_on_since(source, tmp_path):
    git = ("git", "-C", source, "-c", "user.name=t", "-c", "user.email=t@example.com")
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        run(*git, *words)
    commit, port = run(*git, "rev-parse", "HEAD").strip(), free_port()
    serve = [
        "git",
        "daemon",
        "--listen=127.0.0.1",
        f"--port={port}",
        "--export-all",
        f"--base-path={tmp_path}",
    ]
    with Child(serve, log=tmp_path / "git.log", name="git") as daemon:
        daemon.wait_until(lambda: socket.create_connection(("127.0.0.1", port)).close() or True)
        project = new_project(url := f"git+git://127.0.0.1:{port}/tenure", tmp_path)
        settings = tomllib.loads((project / "pyproject.toml").read_text())
        assert settings["project"]["dependencies"] == [f"tenure @ {url}@{commit}"]
        assert not (project / "vendor").exists()
        run(*git, "rm", "-r", "src")
        run(*git, "commit", "-m", "second")
        build_image(project, tmp_path / "image")


@pytest.mark.parametrize(
    ("record", "origin"),
    [
        (None, None),
        ({"url": "file:///src/tenure", "dir_info": {"editable": True}}, None),
        ({"url": "file:///src/tenure", "vcs_info": {"vcs": "git", "commit_id": "abc"}}, None),
        (
            {
                "url": "ssh://git@example.com/t",
                "vcs_info": {"vcs": "git", "commit_id": "abc"},
                "subdirectory": "a/b",
            },
            "git+ssh://git@example.com/t@abc#subdirectory=a/b",
        ),
        (
            {"url": "https://example.com/t.whl", "archive_info": {"hashes": {"sha256": "12"}}},
            "https://example.com/t.whl#sha256=12",
        ),
    ],
)
def test_only_an_origin_that_others_can_reach_is_named(record, origin):
    assert origin_in(record and json.dumps(record)) == origin
