"""`tenure resources`."""

import pytest

from tenure import ConfigMap, Meta
from tests.support.clinic import invoke, report_of
from tests.support.objects import annotate
from tests.support.widgets import Widget, widgets

POLICY = "tenure.dev/deletion-policy"


@pytest.fixture
def run(shop, proxy):
    def run(*flags):
        asked = len(shop.store.faults.requests)
        result = invoke("resources", "--kubeconfig", proxy.kubeconfig, "-n", shop.kube.namespace, *flags)
        assert proxy.writes() == [] and len(shop.store.faults.requests) == asked
        return result

    return run


def rows(result):
    return [
        (each["object"]["name"], each["id"], each["state"], each["origin"], each["policy"])
        for each in report_of(result)["resources"]
    ]


def test_each_resource_is_listed_once_with_its_holder_origin_and_policy(shop, run_controllers, run):
    with run_controllers(widgets):
        made, kept = shop.ready("made"), shop.ready("kept")
        annotate(shop.kube, Widget, "kept", {POLICY: "retain"})
        found, given = (shop.ready(name, adopt=shop.store.add(marker=None)) for name in ("found", "given"))
        annotate(shop.kube, Widget, "given", {POLICY: "delete"})
        left, passed = (shop.ready(name, policy="retain") for name in ("left", "first"))
        shop.delete("left")
        shop.delete("first")
        shop.ready("second", adopt=passed, policy="retain")
    assert rows(run("-o", "json")) == [
        ("found", found, "bound", "found", "retain-if-stateful"),
        ("given", given, "bound", "found", "delete"),
        ("kept", kept, "bound", "made", "retain"),
        ("left", left, "retained", "made", None),
        ("made", made, "bound", "made", "delete"),
        ("second", passed, "bound", "found", "retain"),
    ]
    lines = run().stdout.splitlines()
    assert (
        lines[5].split()[1:]
        == f"{shop.kube.namespace}/made main TaggedThings {made} bound made delete".split()
    )
    assert lines[7] == "6 resources: 5 in ledgers, 1 in tombstones"
    assert rows(run("-n", shop.next_door().kube.namespace, "-o", "json")) == []


def test_copied_ledgers_hold_nothing_and_unreadable_ones_fail_the_command(shop, run_controllers, run):
    with run_controllers(widgets):
        id = shop.ready()
    saved = shop.export()
    shop.kube.create({**saved, "metadata": {"name": "copy", "annotations": saved["metadata"]["annotations"]}})
    assert rows(run("-o", "json")) == [("w", id, "bound", "made", "delete")]
    shop.kube.patch(Widget, "w", {"metadata": {"finalizers": None}})
    shop.delete()
    shop.kube.create(saved)
    assert rows(run("-o", "json")) == [("w", id, "unbound", "made", "delete")]

    shop.kube.create(ConfigMap(metadata=Meta(name="bad", annotations={"tenure.dev/ledger": "{"})))
    result = run()
    assert result.exit_code == 1 and id in result.stdout
    assert f"the ledger of ConfigMap {shop.kube.namespace}/bad: LedgerCorrupt" in result.stdout
