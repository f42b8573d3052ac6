"""The manual's recipe for a Go manager, word for word, on the real controller-runtime."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

pytestmark = [
    pytest.mark.exploration,
    pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed"),
]

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs the recipe's `tenure explore` in a copy of the example, with more arguments for the manager."""
    recipe = (ROOT / "docs/tools/explorer.md").read_text().partition("## Recipe")[2]
    build, command = re.findall(r"```sh\n(.*?)```", recipe, re.DOTALL)[:2]
    root = tmp_path_factory.mktemp("recipe")
    shutil.copytree(
        ROOT / "examples/explore", root / "examples/explore", ignore=shutil.ignore_patterns("bin")
    )
    (root / "benchmarks").symlink_to(ROOT / "benchmarks")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", build], cwd=root, env=env, check=True)

    def run(more="", **flags):
        settings = {f"TENURE_{name.upper()}": value for name, value in flags.items()} | {
            "TENURE_OUTPUT": "json"
        }
        options = {"cwd": root / "examples/explore", "env": env | settings, "timeout": 600}
        done = subprocess.run(
            ["sh", "-c", f"{command.strip()} {more}"], capture_output=True, text=True, **options
        )
        assert "Traceback" not in done.stderr and done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout), options["cwd"]

    return run


def test_manager_passes_as_it_is(run):
    status, report, _ = run(sample="8", patience="5")
    assert (status, report["violations"], report["errors"]) == (0, [], [])
    [note] = report["notes"]
    assert re.findall(r"`(\S+)` needs", note) == [
        "edit-then-delete",
        "upgraded",
        "rolled-back",
        "second-adopter",
        "undeleted",
        "renamed",
    ]
    assert report["plans"] == 8


def test_planted_fault_is_found_and_the_reports_show_it(run):
    plan = "crash-delete@1:provider.POST.widgets"
    status, report, folder = run("--trust-status", replay=plan, patience="3", junit="junit.xml")
    assert (status, [(v["invariant"], v["plan"]) for v in report["violations"]]) == (1, [("leak", plan)])
    assert f"--replay {plan} -- bin/manager" in (folder / "report.html").read_text()
    assert ElementTree.parse(folder / "junit.xml").find("testsuite").get("failures") == "1"
