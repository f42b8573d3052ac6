import json
from pathlib import Path

import pytest

from tests.support.command import tenure

pytestmark = pytest.mark.exploration

EXAMPLES = Path(__file__).parents[2] / "examples/explore"


def test_tenure_example_passes_a_sample_of_every_kind_of_fault_from_any_folder(tmp_path):
    result = tenure(
        "explore", EXAMPLES / "tenure_widget.py", "--sample=21", "--pairs=3", "-o", "json", cwd=tmp_path
    )
    report = json.loads(result.stdout)
    assert (result.returncode, report["violations"]) == (0, [])
    assert report["plans"] + len(report["notFired"]) == 24
    assert report["plans"] >= 21


def test_kopf_example_leaks_and_the_replay_shows_the_fault_in_its_timeline(tmp_path):
    plan = "crash-delete@1:provider.POST.widgets"
    result = tenure("explore", EXAMPLES / "kopf_widget.py", "--replay", plan, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stdout.startswith("leak: the provider still has 1 (widget-1)")
    assert "provider: POST /widgets -> 201  <== the controller is killed" in result.stdout
    assert f"--replay {plan}" in result.stdout


def test_controller_that_fails_its_clean_run_is_wrong_usage_and_its_log_is_shown(tmp_path):
    (tmp_path / "broken.py").write_text(
        "from tenure.explorer import *\n"
        "scenario = Scenario(subject=Command('sh', '-c', 'echo no such flag; exit 3'), steps=[])\n"
    )
    result = tenure("explore", tmp_path / "broken.py")
    assert result.returncode == 2
    assert "no such flag" in result.stderr and "status 3" in result.stderr


def test_sigterm_ends_an_exploration_even_if_it_strikes_where_exceptions_are_swallowed(tmp_path):
    (tmp_path / "scenario.py").write_text(
        "import asyncio, contextlib, signal\n"
        "from tenure.explorer import *\n"
        "async def subject(variables):\n"
        "    with contextlib.suppress(BaseException):\n"
        "        signal.raise_signal(signal.SIGTERM)\n"
        "    await asyncio.Event().wait()\n"
        "scenario = Scenario(subject=subject, steps=[])\n"
    )
    assert tenure("explore", tmp_path / "scenario.py").returncode == 130


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("", [], "has no scenario"),
        ("x = (", [], "scenario.py:1"),
        (
            "from tenure.explorer import *\ns = Scenario(subject=Command('true'), steps=['x'])",
            [],
            "is no step",
        ),
        ("from tenure.explorer import *\ns = Scenario(subject='ipam', steps=[])", [], "cannot be explored"),
        (
            "from tenure.explorer import *\ns = Scenario(subject=Command('true'), steps=[])",
            ["--replay=x"],
            "not a plan",
        ),
    ],
)
def test_bad_scenario_is_wrong_usage(tmp_path, text, flags, message):
    (tmp_path / "scenario.py").write_text(text)
    result = tenure("explore", tmp_path / "scenario.py", *flags)
    assert result.returncode == 2 and message in result.stderr
