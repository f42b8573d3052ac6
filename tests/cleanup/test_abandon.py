import pytest

from tenure import Meta, TenureError
from tenure.cleanup import abandon
from tenure.doctor.sources.live import Live
from tenure.doctor.sources.source import find_named
from tests.support.clinic import HOLD, manifest
from tests.support.objects import annotate, finalizers, set_finalizers, wait_for_reason
from tests.support.widgets import Widget, widgets


@pytest.fixture
def stuck_widget(kube, store, run_controllers):
    running = run_controllers(widgets, time_scale=0.02)
    kube.create(Widget(metadata=Meta(name="w", finalizers=(HOLD,))))
    wait_for_reason(kube, Widget, "w", "Ready")
    running.stop()
    kube.delete(Widget, "w")
    return "abandon", "widget/w", "-n", kube.namespace, "--finalizer", "tenure.dev/widget"


def tombstones(clinic):
    return clinic.json("abandon", "--list", "-n", clinic.namespace)["tombstones"]


def test_nothing_changes_until_the_answer_is_yes(clinic, kube, store, stuck_widget):
    before = kube.get(Widget, "w")
    for answer in ("", "\n", "no\n", "yeah\n"):
        declined = clinic.run(*stuck_widget, input=answer)
        assert declined.exit_code == 1
        assert "main: TaggedThings thing-001 in account acme" in declined.stdout
    assert (kube.get(Widget, "w"), tombstones(clinic)) == (before, [])

    assert clinic.run(*stuck_widget, input="y\n").exit_code == 0
    left = kube.get(Widget, "w")
    assert finalizers(left) == [HOLD]
    assert "tenure.dev/ledger" not in left["metadata"].get("annotations", {})
    [tombstone] = tombstones(clinic)
    assert (tombstone["why"], tombstone["entry"]["state"]["id"]) == ("abandoned", "thing-001")
    assert tombstone["entry"]["id"] == "thing-001"
    assert tombstone["name"] == store.things["thing-001"]["marker"]


def test_the_finalizer_stays_if_the_tombstone_cannot_be_written(clinic, kube, proxy, stuck_widget):
    proxy.answer("POST", "tenure-tombstones", 403)
    clinic.kubeconfig = proxy.kubeconfig
    assert "403" in str(clinic.run(*stuck_widget, "--yes").exception)
    assert finalizers(kube.get(Widget, "w")) == [HOLD, "tenure.dev/widget"]


def test_the_tombstone_keeps_a_ledger_that_cannot_be_read(clinic, kube, stuck_widget):
    annotate(kube, Widget, "w", {"tenure.dev/ledger": '{"version": 9}'})
    assert "unknown: the ledger cannot be read" in clinic.run(*stuck_widget, "--yes").stdout
    assert [tombstone["ledger"] for tombstone in tombstones(clinic)] == ['{"version": 9}']


def test_a_foreign_finalizer_leaves_a_tombstone_too(clinic, kube, namespace):
    clinic.terminating(manifest("ConfigMap", "c", [HOLD]))
    report = clinic.json("abandon", "cm/c", "-n", namespace, "--yes")
    assert report["removed"] and "no ledger says" in report["unknown"]
    assert kube.get("ConfigMap", "c") is None
    assert [(tombstone["name"], tombstone["finalizer"]) for tombstone in tombstones(clinic)] == [
        (*report["tombstones"], HOLD)
    ]


async def test_a_namesake_that_appears_during_the_question_is_left_alone(clinic, kube, namespace, client):
    clinic.terminating(manifest("ConfigMap", "c", [HOLD]))
    source = await Live.open(client)
    plan = await abandon.preview(source, await find_named(source, "cm/c", namespace), None)
    set_finalizers(kube, "ConfigMap", "c", None)
    clinic.terminating(manifest("ConfigMap", "c", [HOLD]))
    with pytest.raises(TenureError, match="replaced by another object"):
        await abandon.carry_out(client, plan)
    assert (finalizers(kube.get("ConfigMap", "c")), tombstones(clinic)) == ([HOLD], [])


def test_what_is_unsafe_or_unclear_is_refused(clinic, kube, namespace):
    def refusal(*arguments):
        return str(clinic.run("abandon", *arguments, "-n", namespace, "--yes").exception)

    kube.create(manifest("ConfigMap", "c", [HOLD, "example.com/other"]))
    assert "is not being deleted" in refusal("cm/c")
    kube.delete("ConfigMap", "c")
    assert "name one with --finalizer" in refusal("cm/c")
    assert "has no finalizer example.com/typo" in refusal("cm/c", "--finalizer", "example.com/typo")
    kube.delete("Namespace", namespace)
    assert "would leave its contents in storage" in refusal(f"ns/{namespace}")
    assert len(finalizers(kube.get("ConfigMap", "c"))) == 2
