import contextlib
import json
from datetime import UTC, datetime, timedelta

import pytest

from tenure import Driver, Meta, Paused, Ref
from tenure.lifecycle.ledger.markers import derive_marker
from tenure.testing import eventually
from tenure.testing.conformance.bench import Bench
from tests.controllers.ipam.infoblox.conftest import SimulatedInfoblox
from tests.support.ack import Ack, ref
from tests.support.clinic import OwnCluster, manifest, report_of, sweep_a_forced_claim, verdicts_of
from tests.support.objects import annotate, remove_by_force, wait_for_reason, wait_until_gone
from tests.support.wapi import Wapi
from tests.support.widgets import NamedThings, TaggedThings, Widget, WidgetSpec, widget_controller

TARGET = "tests.support.widgets"
SITE = {"region": "north", "login": {"name": "login"}}
LONG_AGO = "2020-01-01T00:00:00+00:00"
MOVE = "clusterctl.cluster.x-k8s.io/delete-for-move"


async def pause_if_annotated(widget, ctx):
    if "paused" in widget.metadata.annotations:
        raise Paused("as asked")


class Yard:
    def __init__(self, clinic, store, run_controllers):
        self.clinic, self.kube, self.store = clinic, clinic.kube, store
        controller = widget_controller(pause=pause_if_annotated)
        self.running = run_controllers(controller, time_scale=0.02, installation=clinic.namespace)
        self.flags = "--installation", clinic.namespace, "--site", f"{clinic.namespace}={json.dumps(SITE)}"

    def make(self, name, **spec):
        self.kube.create(Widget(metadata=Meta(name=name), spec=WidgetSpec(**spec)))
        id = wait_for_reason(self.kube, Widget, name, "Ready")["status"]["id"]
        self.store.things[id]["created"] = LONG_AGO
        return id

    def stray(self, created=LONG_AGO, installation=None):
        owner = Ref("widgets.tenure.dev", "Widget", self.kube.namespace, f"gone-{len(self.store.things)}")
        marker = derive_marker(installation or self.kube.namespace, owner, "main")
        return self.store.add(marker=str(marker), created=created)

    def sweep(self, *flags):
        return self.clinic.sweep(TARGET, *self.flags, *flags)

    def run(self, *flags, input=None):
        return self.clinic.run("sweep", TARGET, *self.flags, "-n", self.kube.namespace, *flags, input=input)


@pytest.fixture
def yard(clinic, store, run_controllers, kube):
    yard = Yard(clinic, store, run_controllers)
    yield yard
    yard.running.stop()
    for widget in kube.list(Widget):
        remove_by_force(kube, Widget, widget["metadata"]["name"])


class TestSweep(OwnCluster):
    def test_copies_and_other_generations_of_a_living_slot_are_reported_and_never_deleted(self, yard, store):
        id = yard.make("living")
        yard.running.stop()
        marker = store.things[id]["marker"]
        others = [store.add(marker=each, created=LONG_AGO) for each in (marker, f"{marker}-1")]
        assert verdicts_of(yard.sweep()) == dict.fromkeys(others, "unknown")
        yard.run("--delete", "--yes")
        assert store.deleted == []

    def test_a_leak_that_was_deleted_is_no_longer_listed_among_the_resources(
        self, yard, clinic, run_controllers
    ):
        def listed():
            return {each["id"] for each in clinic.json("resources", "-n", clinic.namespace)["resources"]}

        living = yard.make("living")
        yard.running.stop()
        gone, young = yard.stray(), yard.stray(created=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
        with run_controllers(
            widget_controller(), time_scale=0.02, installation=clinic.namespace, audit_every=30
        ):
            eventually(lambda: listed() == {living, gone, young})
        yard.run("--delete", "--yes")
        assert listed() == {living, young}

    def test_driver_that_cannot_list_is_named_and_fails_only_a_sweep_of_nothing(self, yard, monkeypatch):
        yard.make("living")
        monkeypatch.setattr(NamedThings, "marked", Driver.marked, raising=False)
        result = yard.run()
        assert (result.exit_code, "has no `marked`: NamedThings\n" in result.stdout) == (0, True)
        monkeypatch.setattr(TaggedThings, "marked", Driver.marked)
        assert yard.run().exit_code == 1

    def test_only_what_nothing_accounts_for_is_deleted(self, yard, clinic, kube, store):
        ids = {name: yard.make(name) for name in ("living", "forced", "abandoned", "moved")}
        ids["retained"] = yard.make("retained", policy="retain")
        kube.delete(Widget, "retained")
        wait_until_gone(kube, Widget, "retained")
        # As clusterctl does it: paused, annotated, deleted and stripped, with no time for a pass.
        annotate(kube, Widget, "moved", {"paused": "", MOVE: ""})
        remove_by_force(kube, Widget, "moved")
        eventually(lambda: "moved" in clinic.run("abandon", "--list", "-n", kube.namespace).stdout)
        yard.running.stop()
        remove_by_force(kube, Widget, "forced")
        kube.delete(Widget, "abandoned")
        assert clinic.json("abandon", "widget/abandoned", "-n", kube.namespace, "--yes")["removed"]
        young = yard.stray(created=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
        strangers = {store.add(), yard.stray(installation="another")}

        report = yard.sweep()
        expected = {ids[name]: name for name in ("abandoned", "moved", "retained")}
        assert verdicts_of(report) == expected | {ids["forced"]: "leaked", young: "young"}
        assert (report["inUse"], store.deleted) == (1, [])
        assert yard.run("--delete", input="\n").exit_code == 1 and store.deleted == []
        assert "1 resource deleted" in yard.run("--delete", input="y\n").stdout
        assert store.deleted == [ids["forced"]]
        yard.sweep("--delete", "--yes", "--include-abandoned")
        assert set(store.things) == {ids["living"], ids["moved"], ids["retained"], young, *strangers}

    def test_nothing_is_offered_while_an_object_may_have_lost_its_ledger(self, yard, kube, store):
        id = yard.make("w")
        yard.running.stop()
        for ledger in (None, "{"):
            annotate(kube, Widget, "w", {"tenure.dev/ledger": ledger})
            [found] = yard.sweep("--delete", "--yes")["resources"]
            assert (found["verdict"], list(store.things)) == ("unknown", [id])
            assert f"Widget {kube.namespace}/w" in found["why"]

    def test_a_kind_that_clusterctl_moves_is_in_doubt_until_someone_vouches(self, yard, kube, store):
        def label(value):
            labels = {"clusterctl.cluster.x-k8s.io": value}
            kube.patch("CustomResourceDefinition", Widget.__kind__.crd_name, {"metadata": {"labels": labels}})

        id = yard.stray()
        label("")
        doubted, vouched = yard.sweep("--delete", "--yes"), yard.sweep("--never-moved")
        label(None)
        assert (verdicts_of(doubted), verdicts_of(vouched)) == ({id: "unknown"}, {id: "leaked"})
        assert "another cluster" in doubted["resources"][0]["why"] and store.deleted == []

    def test_a_ledger_on_a_kind_outside_the_targets_counts(self, yard, kube):
        id = yard.stray()
        entry = {"slot": "s", "driver": "Other", "site": {}, "origin": "created", "policy": "delete"}
        ledger = {
            "version": 1,
            "finalizer": "x",
            "entries": [entry | {"marker": yard.store.things[id]["marker"]}],
        }
        kube.create(
            manifest("ConfigMap", "c", meta={"annotations": {"tenure.dev/ledger": json.dumps(ledger)}})
        )
        report = yard.sweep()
        assert (report["resources"], report["inUse"]) == ([], 1)

    def test_what_an_object_takes_during_the_question_is_spared(self, yard, kube, store, monkeypatch):
        id = yard.make("w")
        saved = kube.get(Widget, "w")["metadata"]["annotations"]
        yard.running.stop()
        remove_by_force(kube, Widget, "w")

        def restore_then_agree(question):
            return kube.create(Widget(metadata=Meta(name="w", annotations=saved)))

        monkeypatch.setattr("tenure.cli.commands.sweep.confirmed", restore_then_agree)
        assert "no longer counts as leaked" in yard.run("--delete").stdout
        assert list(store.things) == [id]

    def test_refusals_are_reported_without_the_secret(self, yard, kube, store):
        yard.stray()
        store.locked = True
        result = yard.run("--delete", "--yes", "--time-scale", 0.01, "-o", "json")
        [found] = report_of(result)["resources"]
        assert (result.exit_code, found["deleted"]) == (1, False) and "protection is on" in found["error"]
        kube.patch("Secret", "login", {"stringData": {"token": "mistyped-token"}})
        result = yard.run()
        assert result.exit_code == 1 and "[redacted] is no token" in result.stdout

    def test_aws_resources_go_in_the_order_that_aws_allows(self, clinic, kube, control_plane, monkeypatch):
        from tests.support.aws import SimulatedAws

        kube.install_crds("aws")
        with SimulatedAws() as aws, contextlib.closing(Ack(aws, kube, control_plane.kubeconfig)) as ack:
            for name, value in aws.environment.items():
                monkeypatch.setenv(name, value)
            ack.start()
            things = [
                ack.make("VPC", {"cidrBlocks": ["10.1.0.0/16"]}, name="kept"),
                ack.make("VPC", {"cidrBlocks": ["10.0.0.0/16"]}),
                ack.make("Subnet", {"cidrBlock": "10.0.1.0/24", "vpcRef": ref("it")}),
                ack.make("SecurityGroup", {"name": "g", "description": "g", "vpcRef": ref("it")}),
                ack.make("InternetGateway", {"vpcRef": ref("it")}),
                ack.make("RouteTable", {"vpcRef": ref("it")}),
                ack.make("ElasticIPAddress", {}),
                ack.make("NATGateway", {"subnetRef": ref("it"), "allocationRef": ref("it")}),
                ack.make("Bucket", {"name": "forced"}),
            ]
            for thing in things:
                thing.synced()
            ack.close()
            for thing in things[1:]:
                remove_by_force(kube, thing.kind, "it")

            report = clinic.sweep("aws", *aws.flags)
            assert (list(verdicts_of(report).values()), report["inUse"]) == (["unaged"] * 8, 1), report
            aws.s3.create_bucket(
                Bucket="audit", CreateBucketConfiguration={"LocationConstraint": "us-west-2"}
            )
            locked = aws.fail("GetBucketTagging", "AccessDenied", 403)
            locked.strikes = lambda call: (call.operation, call.path) == ("GetBucketTagging", "audit")
            partial = clinic.sweep("aws", *aws.flags)
            assert verdicts_of(partial) == verdicts_of(report)
            assert list(partial["unread"].values()) == ["bucket audit: AccessDenied"]
            aws.s3.delete_bucket(Bucket="audit")
            flags = "--aws-settle-seconds=1", "--delete", "--yes", "--time-scale", 0.2, "-n", kube.namespace
            result = clinic.run("sweep", "aws", *aws.flags, *flags)
            assert result.exit_code == 0, result.output
            assert list(aws.marked()) == [things[0].id]

    def test_an_infoblox_address_is_known_by_its_tag(
        self, clinic, kube, run_controllers, tmp_path, monkeypatch
    ):
        monkeypatch.setenv("NAMESPACE", kube.namespace)
        with Wapi(tmp_path).running() as wapi:
            bench = Bench(SimulatedInfoblox(wapi, kube), kube, run_controllers)
            bench.backend.apply_instance()
            sweep_a_forced_claim(bench, clinic)
