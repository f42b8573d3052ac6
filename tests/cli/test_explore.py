import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from tenure.cli.commands.explore import replay_command
from tests.support.command import tenure

pytestmark = pytest.mark.exploration

EXAMPLES = Path(__file__).parents[2] / "examples/explore"
INTERRUPTED = """
import contextlib, itertools, signal
from tenure.explorer import *
from tenure.kube.schema.crd import crd_for
from tests.explorer import plain
from tests.support.widgets import Widget

starts = itertools.count(1)

async def subject(variables):
    if next(starts) == 3:
        with contextlib.suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)
    await plain.subject(lambda widget, tools, _: tools.report(widget), True)(variables)

widget = {"apiVersion": "widgets.tenure.dev/v1", "kind": "Widget", "metadata": {"name": "w"}}
steps = [Apply(widget), Wait("Widget", "w", lambda widget: widget["status"])]
scenario = Scenario(subject=subject, crds=[crd_for(Widget.__kind__)], steps=steps, patience=2)
"""
MAKES_A_BUCKET = """
import asyncio, os, botocore.session
from tenure import ConfigMap
from tenure.kube.client.connect import connect

assert os.environ["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
s3 = botocore.session.get_session().create_client("s3")

async def main():
    async with await connect(os.environ["KUBECONFIG"]) as client:
        while b"files" not in await client.send("GET", ConfigMap.__kind__.path()):
            await asyncio.sleep(0.05)
        s3.create_bucket(Bucket="files", CreateBucketConfiguration={"LocationConstraint": "us-west-2"})
        await asyncio.Event().wait()

asyncio.run(main())
"""


def test_tenure_example_passes_a_sample_of_every_kind_of_fault_from_any_folder(tmp_path):
    result = tenure(
        "explore", EXAMPLES / "tenure_widget.py", "--sample=21", "--pairs=3", "-o", "json", cwd=tmp_path
    )
    report = json.loads(result.stdout)
    assert (result.returncode, report["violations"]) == (0, [])
    assert report["plans"] == 24


def test_kopf_example_leaks_and_the_replay_shows_the_fault_in_its_timeline(tmp_path):
    plan = "crash-delete@1:provider.POST.widgets"
    result = tenure("explore", EXAMPLES / "kopf_widget.py", "--replay", plan, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stdout.startswith("leak: the provider still has 1 (widget-1)")
    assert "provider: POST /widgets -> 201  <== the controller is killed" in result.stdout
    assert f"--replay {plan}" in result.stdout


def test_replay_of_a_plan_that_passes_shows_its_timeline_and_log():
    result = tenure("explore", EXAMPLES / "tenure_widget.py", "--replay=error-500@3:provider.GET.widgets")
    assert result.returncode == 0
    before, _, log = result.stdout.partition("The controller's log ends:")
    assert "GET /widgets -> 500  <==" in before.partition("user: delete Widget a")[2] and "deleted" in log


def test_controller_that_fails_its_clean_run_is_wrong_usage_and_its_log_is_shown(tmp_path):
    (tmp_path / "broken.py").write_text(
        "from tenure.explorer import *\n"
        "scenario = Scenario(subject=Command('sh', '-c', 'echo no such flag; exit 3'), steps=[])\n"
    )
    result = tenure("explore", tmp_path / "broken.py")
    assert result.returncode == 2
    assert "no such flag" in result.stderr and "status 3" in result.stderr


def test_sigterm_gives_a_report_of_the_plans_so_far_even_if_it_strikes_where_exceptions_are_swallowed(
    tmp_path,
):
    (tmp_path / "scenario.py").write_text(INTERRUPTED)
    flags = "--jobs=1", "--fault=error-409", "--fault=reply-lost", "--report=r.html", "--junit=r.xml"
    env = os.environ | {"PYTHONPATH": str(EXAMPLES.parents[1])}
    result = tenure("explore", "scenario.py", *flags, cwd=tmp_path, env=env)
    assert result.returncode == 130
    assert "scenario: plans: 1, violations: 0" in result.stdout
    for text in result.stdout, (tmp_path / "r.html").read_text(), (tmp_path / "r.xml").read_text():
        assert "stopped after 1 of 2 plans" in text


def test_provider_aws_gives_each_plan_an_account_and_the_manager_none_of_the_users_settings(tmp_path):
    (tmp_path / "manager.py").write_text(MAKES_A_BUCKET)
    (tmp_path / "sample.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: files}}")
    flags = "-f", "sample.yaml", "--provider=aws", "--patience=2", "--longest-requeue=0", "--fault=error-429"
    env = os.environ | {"AWS_PROFILE": "the-users-own", "AWS_EC2_METADATA_DISABLED": "true"}
    command = "--jobs=1", "-o", "json", "--", sys.executable, "manager.py"
    report = json.loads(tenure("explore", *flags, *command, cwd=tmp_path, env=env).stdout)
    assert report["scenarios"][0]["name"] == "ConfigMap"
    # A second create in one account would be refused, and a throttle that the SDK does not know would be too.
    assert (report["plans"], report["errors"], report["notes"][:-1]) == (1, [], [])
    assert [(v["plan"], v["detail"]) for v in report["violations"]] == [
        ("clean", "the provider still has 1 (files)")
    ]


def test_replay_command_keeps_the_subjects_words_and_drops_what_chooses_plans():
    given = "explore -f s --fault late --sample=3 --report r.html --without held -- m --seed 1 '--a=$port' --"
    assert replay_command(shlex.split(given), "a@1:b") == (
        "tenure explore -f s --without held --replay a@1:b -- m --seed 1 '--a=$port' --"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("./manager", "give its samples with -f"),
        ("--provider=aws ./manager", "go with -f"),
        ("-f missing ./manager", "cannot read missing"),
        ("-f config/samples kopf_widget.py", "-f goes with a command"),
        ("-f config/samples --provider=gcp ./manager", "there is no provider 'gcp'"),
        ("-f config/samples --provider=widget_store.py:shop ./manager", "has no function shop"),
        ("-f config/samples --without=late@x ./manager", "there is no fault 'late@x'"),
        ("-f config/samples --report=missing/r.html ./manager", "cannot write missing/r.html"),
    ],
)
def test_bad_command_line_is_wrong_usage(arguments, message):
    result = tenure("explore", *arguments.split(), cwd=EXAMPLES)
    assert result.returncode == 2 and message in result.stderr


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
