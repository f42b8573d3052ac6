"""Every kind goes through the same life. A new kind needs only a sample in tests/support/aws_samples.py.

Each test takes half of the kinds at once, so that one controller serves them and their waits overlap.
"""

import os

import pytest

from tenure import kind_of
from tenure.controllers.aws.models.catalog import KINDS, name_of
from tenure.controllers.aws.models.tags import MARKER
from tenure.controllers.aws.target import drivers_of
from tenure.testing import eventually
from tests.support.ack import SYNCED_BY_ACK, adopting, bare
from tests.support.aws_samples import (
    APPLICATION,
    INFRASTRUCTURE,
    SAMPLES,
    UNTAGGED,
    Ground,
    adoption_fields,
    tag_fields,
)
from tests.support.command import tenure
from tests.support.planning import plan_for

pytestmark = pytest.mark.conformance

PATIENCE = 180
STATEFUL = {
    "Bucket",
    "ElasticIPAddress",
    "CapacityReservation",
    "Instance",
    "LaunchTemplate",
    "TransitGateway",
    "VPCEndpointServiceConfiguration",
    "Queue",
    "Role",
    "Table",
    "DBInstance",
    *("User", "Group", "InstanceProfile", "ServiceLinkedRole", "DBCluster", "Topic", "Key", "HostedZone"),
    *("LoadBalancer", "TargetGroup", "Secret", "Repository", "LogGroup", "EventBus"),
}
TAGGING = {
    *(
        "CreateTags",
        "PutBucketTagging",
        "TagQueue",
        "TagRole",
        "TagPolicy",
        "TagResource",
        "AddTagsToResource",
    ),
    *("TagUser", "TagInstanceProfile", "TagOpenIDConnectProvider", "AddTags", "ChangeTagsForResource"),
}


class Fleet:
    """An object of each kind."""

    def __init__(self, ack, aws, samples):
        self.ack, self.aws, self.things = ack, aws, {}
        self.samples, self.services, self.stateful = samples, tuple(samples), STATEFUL & set(samples)
        self.tagged = [kind for kind in samples if kind not in UNTAGGED]
        self.grounds = {kind: Ground(aws) for kind in samples}
        self.specs = {kind: sample.spec(self.grounds[kind]) for kind, sample in samples.items()}
        self.before = set(aws.inventory())

    def start(self):
        self.ack.start(services=self.services)
        return self

    def make(self, annotations=lambda kind: None, name="it", spec=True):
        made = {
            kind: self.ack.make(kind, self.specs[kind] if spec else None, annotations(kind), name=name)
            for kind in self.samples
        }
        self.things = made
        return made

    def synced(self):
        def settled():
            self.ack.idle()
            shown = {kind: thing.conditions.get("ResourceSynced", {}) for kind, thing in self.things.items()}
            assert {
                kind: each.get("reason") for kind, each in shown.items() if each.get("status") != "True"
            } == {}
            return True

        eventually(settled, PATIENCE)
        return {kind: thing.id for kind, thing in self.things.items()}

    def poke(self):
        calls = len(self.aws.calls)
        for thing in self.things.values():
            thing.annotate({"example.com/poke": str(calls)})
        eventually(lambda: len(self.aws.calls) >= calls + len(self.things), PATIENCE)
        self.ack.idle()

    def is_quiet(self):
        self.synced()
        writes, before = self.aws.writes, {kind: (t.spec, t.status) for kind, t in self.things.items()}
        self.poke()
        assert self.aws.writes[len(writes) :] == []
        for kind, thing in self.things.items():
            assert (thing.spec, thing.status) == before[kind], kind
        return True

    def delete(self):
        for thing in [thing.delete() for thing in self.things.values()]:
            thing.goes(PATIENCE)

    def drop(self):
        """As a forced deletion does, while no controller runs."""
        self.ack.close()
        for thing in self.things.values():
            thing.set_metadata(finalizers=None).delete().goes(PATIENCE)

    @property
    def resources(self):
        return {id: tags for id, tags in self.aws.inventory().items() if id not in self.before}

    def fail(self, which, code="AccessDenied"):
        return [self.aws.fail(getattr(sample, which), code, 403) for sample in self.samples.values()]

    def fields(self, kind, id):
        return adoption_fields(kind, id, self.specs[kind])

    def strip_tags(self, kind, id, arn):
        if kind in INFRASTRUCTURE:
            self.aws.strip_tags(id)
        elif kind in self.tagged:
            self.aws.untag(drivers_of([kind])[0], id, arn)

    def changed(self, fields, ids):
        """The kinds for which a plan shows more than the tags."""
        return {kind for kind, id in ids.items() if len(fields.get(id, ())) > (kind in self.tagged)}


@pytest.fixture(params=[INFRASTRUCTURE, APPLICATION], ids=["infrastructure", "application"])
def fleet(ack, aws, request):
    return Fleet(ack, aws, request.param)


def test_every_kind_has_a_sample_and_the_stateful_ones_say_so():
    assert set(SAMPLES) == {name_of(service, kind) for service, kinds in KINDS.items() for kind in kinds}
    assert {kind_of(each.model).name for each in drivers_of(["all"]) if each.stateful} == STATEFUL


def test_each_is_made_once_despite_a_lost_reply_and_outlasts_a_refused_delete(fleet, ack, aws):
    lost = [aws.lose_reply(sample.create) for sample in fleet.samples.values()]
    fleet.start().make()
    ids = fleet.synced()
    assert all(fault.struck for fault in lost)
    assert set(fleet.resources) == set(ids.values())
    assert set(aws.marked()) == {ids[kind] for kind in fleet.tagged}
    assert fleet.is_quiet()

    ack.kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "out"}})
    for kind, thing in fleet.things.items():
        source = {"resource": {"group": thing.group, "kind": bare(kind), "name": "it"}, "path": ".kind"}
        ack.make(
            "FieldExport",
            {"from": source, "to": {"kind": "configmap", "name": "out", "key": kind}},
            name=kind.lower(),
        )
    eventually(
        lambda: ack.kube.get("ConfigMap", "out").get("data") == {kind: bare(kind) for kind in fleet.samples},
        PATIENCE,
    )

    refusals, writes = fleet.fail("delete"), len(aws.writes)
    for thing in [thing.delete() for thing in fleet.things.values()]:
        thing.shows("Recoverable", "AccessDenied", timeout=PATIENCE)
    assert set(aws.writes[writes:]) <= {sample.delete for sample in fleet.samples.values()}
    assert set(fleet.resources) == set(ids.values())
    for refusal in refusals:
        refusal.lift()
    for thing in fleet.things.values():
        thing.goes(PATIENCE)
    assert fleet.resources == {}


def test_each_is_edited_as_planned_and_its_drift_is_repaired(fleet, ack, aws, proxy):
    fleet.start().make()
    ids = fleet.synced()

    def planned():
        ack.close()
        writes = aws.writes
        plan = plan_for(proxy, ack.kube.namespace, *aws.controllers(services=fleet.services), time_scale=0.1)
        assert (aws.writes, plan.unknown) == (writes, [])
        fleet.start()
        return {
            change.id: {each.field.partition("[")[0] for each in change.fields} for change in plan.changes
        }

    def edit_all():
        for kind, thing in fleet.things.items():
            thing.edit(**SAMPLES[kind].edited(fleet.grounds[kind]), **tag_fields(kind, {"team": "a"}))

    def tagged(value):
        resources = fleet.resources
        return {resources[ids[kind]].get("team") for kind in fleet.tagged} == {value}

    ack.close()
    first = {kind: thing.spec for kind, thing in fleet.things.items()}
    edit_all()
    shown = planned()
    assert fleet.changed(shown, ids) == {kind for kind in fleet.samples if SAMPLES[kind].edit}
    eventually(lambda: tagged("a"), PATIENCE)
    assert fleet.is_quiet() and planned() == {}

    # Another spec moves each resource. With the objects then put back as they were, that is drift.
    stored = {kind: (thing.spec, thing.annotations) for kind, thing in fleet.things.items()}
    for kind, thing in fleet.things.items():
        thing.replace_spec(first[kind])
    eventually(lambda: tagged(None), PATIENCE)
    fleet.synced()
    ack.close()
    for kind, thing in fleet.things.items():
        thing.replace_spec(stored[kind][0]).annotate(stored[kind][1])
    drift = planned()
    assert fleet.changed(drift, ids) == {kind for kind in fleet.samples if SAMPLES[kind].edit}
    eventually(lambda: tagged("a"), PATIENCE)
    assert fleet.synced() == ids and planned() == {}


def test_each_says_that_it_does_not_converge_while_a_change_does_not_stick(fleet, aws):
    fleet.samples = {kind: SAMPLES[kind] for kind in fleet.tagged}
    fleet.start().make()
    fleet.synced()
    ignored = [aws.ignore(operation, None) for operation in TAGGING]
    for kind, thing in fleet.things.items():
        thing.edit(**tag_fields(kind, {"team": "a"}))
    for thing in fleet.things.values():
        assert "[team]" in thing.shows("ResourceSynced", "does not converge", "False", PATIENCE)["reason"]
    for fault in ignored:
        fault.lift()
    fleet.synced()
    assert all(tags["team"] == "a" for tags in fleet.resources.values())


def test_each_is_retained_then_read_then_adopted_by_an_object_whose_create_was_refused(fleet, ack, aws):
    fleet.start().make(lambda kind: {"deletion-policy": "retain"})
    ids = fleet.synced()
    fleet.delete()
    kept, writes = fleet.resources, aws.writes
    assert set(kept) == set(ids.values())

    fleet.make(
        lambda kind: adopting(**fleet.fields(kind, ids[kind])) | {"read-only": "true"},
        "reader",
        spec=False,
    )
    assert fleet.synced() == ids
    fleet.delete()
    assert (aws.writes, fleet.resources) == (writes, kept)

    refusals = fleet.fail("create", "LimitExceeded")
    for thing in fleet.make().values():
        eventually(
            lambda thing=thing: "LimitExceeded" in str(thing.status) or "already exists" in str(thing.status),
            PATIENCE,
        )
        eventually(lambda thing=thing: not thing.finalizers, PATIENCE)
    for kind, thing in fleet.things.items():
        thing.annotate(adopting(**fleet.fields(kind, ids[kind])))
    assert fleet.synced() == ids and fleet.is_quiet()
    now = fleet.resources
    assert [kind for kind in fleet.tagged if now[ids[kind]][MARKER] == kept[ids[kind]][MARKER]] == []
    for refusal in refusals:
        refusal.lift()
    for kind in fleet.stateful:
        fleet.things[kind].annotate({"deletion-policy": "delete"})
    fleet.delete()
    assert fleet.resources == {}


def test_each_is_taken_over_from_ack_and_only_those_without_data_are_made_again_when_they_vanish(
    fleet, ack, aws
):
    fleet.start().make()
    ids = fleet.synced()
    ack.close()
    for kind, thing in fleet.things.items():
        assert thing.finalizers == [f"finalizers.{thing.group}/{bare(kind)}"]
        fleet.strip_tags(kind, ids[kind], thing.status["ackResourceMetadata"].get("arn"))
        thing.annotate(dict.fromkeys(thing.annotations)).set_status({"conditions": [SYNCED_BY_ACK]})
    del aws.calls[:]
    fleet.start()
    eventually(lambda: set(aws.marked()) == {ids[kind] for kind in fleet.tagged}, PATIENCE)
    assert fleet.synced() == ids
    assert all("Tag" in operation for operation in aws.writes), aws.writes

    # Other objects adopt the resources and delete them, unseen by the first ones.
    first, tags = fleet.things, fleet.resources

    def taking(kind):
        consent = {"deletion-policy": "delete"}
        return adopting(**fleet.fields(kind, ids[kind])) | consent

    ack.start(services=fleet.services, watch_selectors="who=second")
    for kind, thing in fleet.make(taking, "second", spec=False).items():
        thing.annotate({"tenure.dev/take-over": tags[ids[kind]].get(MARKER)})
        thing.set_metadata(labels={"who": "second"})
    for kind in fleet.things.keys() - fleet.tagged:
        refusal = fleet.things[kind].shows("Recoverable", "belongs to", timeout=PATIENCE)["message"]
        fleet.things[kind].annotate({"tenure.dev/take-over": refusal.rpartition("=")[2]})
    fleet.synced(), fleet.delete()
    assert fleet.resources == {}
    del aws.calls[:]
    fleet.start().things = {kind: thing for kind, thing in first.items() if kind not in STATEFUL}
    eventually(lambda: len(fleet.resources) == len(fleet.things), PATIENCE)
    for kind in fleet.stateful:
        assert "not created again" in first[kind].shows("Recoverable", ids[kind])["message"]
        assert first[kind].id == ids[kind]
    assert set(fleet.synced().values()) == set(fleet.resources)
    assert not [kind for kind in fleet.stateful if aws.sent(SAMPLES[kind].create)]
    fleet.things = first
    fleet.delete()
    assert fleet.resources == {}


def sweep(fleet, proxy):
    fleet.drop()
    fleet.aws.simulator.records.page_size = 1
    flags = *fleet.aws.flags, f"--services={','.join(fleet.services)}", "--aws-settle-seconds=1"
    flags += "--kubeconfig", proxy.kubeconfig, "-n", fleet.ack.kube.namespace, "--time-scale=0.2"
    return tenure("sweep", "aws", *flags, "--delete", "--yes", env=os.environ | fleet.aws.environment)


def test_a_sweep_leaves_what_has_no_tags_and_a_rule_that_has_targets(ack, aws, proxy):
    fleet = Fleet(ack, aws, APPLICATION)
    fleet.start().make()
    ids, result = fleet.synced(), sweep(fleet, proxy)
    left = fleet.resources
    assert {kind for kind, id in ids.items() if id in left} == {*UNTAGGED, "eventbridge.Rule"}, result.stdout


def test_a_sweep_finds_each_on_any_page_and_deletes_all_but_a_copy_and_what_is_in_use(ack, aws, proxy):
    fleet = Fleet(ack, aws, INFRASTRUCTURE)
    fleet.start().make()
    ids = fleet.synced()
    rds, tags = (
        aws.client("rds"),
        [{"Key": k, "Value": v} for k, v in fleet.resources[ids["DBInstance"]].items()],
    )
    rds.create_db_snapshot(
        DBInstanceIdentifier=ids["DBInstance"].partition(":")[0], DBSnapshotIdentifier="nightly"
    )
    copy = rds.restore_db_instance_from_db_snapshot(
        DBInstanceIdentifier="copy", DBSnapshotIdentifier="nightly", Tags=tags
    )
    copy = f"copy:{copy['DBInstance']['DbiResourceId']}"
    result = sweep(fleet, proxy)
    in_use = {ids["NetworkACL"], ids["DHCPOptions"]}  # By a subnet and a VPC that are not swept.
    assert set(fleet.resources) == {copy, *in_use}, result.stdout + result.stderr
    assert result.stdout.count("it also serves") == len(in_use), result.stdout
    assert "may be a restored or cloned copy" in result.stdout
