"""`tenure manifests --argocd-health`, in Lua 5.1 with only the libraries that Argo CD opens."""

import re
import subprocess
from pathlib import Path

import pytest

from tenure import read_yaml
from tenure.install.argocd import FAILURES
from tenure.local import conda_prefix
from tests.support.clinic import invoke
from tests.support.shop import shop, store  # noqa: F401
from tests.support.widgets import widgets

WIDGET, QUEUE = "widgets.tenure.dev_Widget", "sqs.services.k8s.aws_Queue"
EXPORT, DATA = "services.k8s.aws_FieldExport", "infrastructure.cluster.x-k8s.io_Metal3Data"
RUNNER = """
local write, check = io.write, assert(loadstring({script}))
obj, string, math, io, os, debug, coroutine = {obj}
getmetatable("").__index = nil
local health = check()
write(health.status, "\\n", health.message)
"""


def as_lua(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"[{as_lua(k)}]={as_lua(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ",".join(map(as_lua, value)) + "}"
    if isinstance(value, str):
        return '"' + "".join(f"\\{byte:03}" for byte in value.encode()) + '"'
    return "nil" if value is None else str(value).lower()


@pytest.fixture(scope="module")
def checks():
    targets = "tests.support.widgets", "metal3", "ipam", "aws", "--services=sqs"
    [patch] = read_yaml(invoke("manifests", *targets, "--argocd-health").stdout_bytes, "the output")
    assert list(patch) == ["data"]
    return {key.removeprefix("resource.customizations.health."): text for key, text in patch["data"].items()}


@pytest.fixture
def health(checks):
    lua = conda_prefix("lua", ["lua 5.1.*"]) / "bin/lua"

    def run(kind, obj):
        program = RUNNER.format(script=as_lua(checks[kind]), obj=as_lua(obj))
        done = subprocess.run([lua, "-"], input=program, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return tuple(done.stdout.split("\n", 1))

    return run


def test_objects_as_a_controller_leaves_them(shop, run_controllers, health):  # noqa: F811
    assert health(WIDGET, shop.create())[0] == "Progressing"
    with run_controllers(widgets):
        assert health(WIDGET, shop.says("Ready"))[0] == "Healthy"
        shop.create("waits", login="missing")
        status, message = health(WIDGET, shop.says("DependencyMissing", name="waits"))
        assert status == "Progressing" and re.fullmatch(r"DependencyMissing: .*Secret \S+/missing.*", message)
        shop.create("fails", adopt="nothing")
        assert health(WIDGET, shop.says("NotFound", name="fails"))[0] == "Degraded"
    shop.change(size=2)
    assert health(WIDGET, shop.get())[0] == "Progressing"


def having(*conditions):
    return {
        "conditions": [
            dict(zip(("type", "status", "reason", "message"), c, strict=False)) for c in conditions
        ]
    }


@pytest.mark.parametrize(
    ("kind", "status", "expected"),
    [
        (WIDGET, having(("Ready", "False", "Paused", "as asked")), ("Suspended", "Paused: as asked")),
        (WIDGET, having(("Ready", "True"), ("Paused", "True", "Paused")), ("Suspended", "Paused")),
        (WIDGET, having(("Ready", "True"), ("Paused", "False")), ("Healthy", "")),
        (WIDGET, having(("Ready", "False", "OwnWait", "ä\n")), ("Progressing", "OwnWait: ä\n")),
        (QUEUE, None, ("Progressing",)),
        (QUEUE, {}, ("Progressing",)),
        (QUEUE, having(("Ready", "True", None, "synced")), ("Healthy", "synced")),
        (QUEUE, having(("Ready", "False", "q is new", "no")), ("Progressing", "q is new: no")),
        (QUEUE, having(("ACK.ResourceSynced", "False")), ("Progressing",)),
        (QUEUE, having(("ACK.Terminal", "True", None, "bad"), ("Ready", "False")), ("Degraded", "bad")),
        (EXPORT, having(("ACK.Recoverable", "True", None, "denied")), ("Degraded", "denied")),
        (EXPORT, having(), ("Healthy",)),
        (DATA, {"ready": False}, ("Progressing",)),
        (DATA, {"ready": True}, ("Healthy",)),
        (DATA, {"errorMessage": "no pool"}, ("Degraded", "no pool")),
    ],
)
def test_each_kind_of_status(health, kind, status, expected):
    assert health(kind, {"metadata": {"generation": 1}, "status": status})[: len(expected)] == expected


def test_a_deleting_object_is_never_healthy_and_says_what_holds_it(health):
    metadata = {"generation": 2, "deletionTimestamp": "2027-01-01T00:00:00Z"}
    assert health(QUEUE, {"metadata": metadata, "status": having(("Ready", "True"))})[0] == "Progressing"
    protected = having(("Ready", "False", "DeletionProtected", "as asked"))
    expected = "Degraded", "DeletionProtected: as asked"
    assert health(WIDGET, {"metadata": metadata, "status": protected}) == expected


@pytest.mark.parametrize(
    ("value", "expected"), [("", "Suspended"), ("true", "Suspended"), ("false", "Progressing")]
)
def test_an_aws_object_is_paused_by_its_annotation(health, value, expected):
    metadata = {"generation": 1, "annotations": {"tenure.dev/paused": value}}
    status = having(("Ready", "False", "a sentence", "Resource not synced"))
    assert health(QUEUE, {"metadata": metadata, "status": status})[0] == expected


def test_kinds_of_other_projects_and_kinds_that_show_no_health_get_no_check(checks):
    assert "ipam.tenure.dev_NetBoxIPPool" in checks
    assert not [kind for kind in checks if kind.endswith(("_IPAddressClaim", "_InClusterIPPool"))]


def test_every_reason_that_counts_as_a_failure_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/reference/reasons.md").read_text()
    assert [reason for reason in FAILURES if f"`{reason}`" not in manual] == []
