"""`tenure import aws`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tenure import kind_of
from tenure.controllers.aws.models.catalog import name_of
from tenure.controllers.aws.models.tags import MARKER, to_pairs
from tenure.controllers.aws.services.ec2.security_group import SecurityGroup
from tenure.kube.model.patches import merged
from tenure.lifecycle.ledger.markers import derive_marker
from tenure.local import conda_prefix
from tests.controllers.aws.test_conformance import TAGGING, Fleet
from tests.support.ack import BLOCK, Thing, adopting, bare, ref
from tests.support.aws_samples import APPLICATION, INFRASTRUCTURE, SAMPLES
from tests.support.clinic import invoke
from tests.support.planning import plan_for


@pytest.fixture
def run(ack, aws, proxy, monkeypatch):
    for name, value in aws.environment.items():
        monkeypatch.setenv(name, value)

    def run(*flags, status=0):
        writes, where = aws.writes, ["--kubeconfig", proxy.kubeconfig, "-n", ack.kube.namespace]
        result = invoke("import", "aws", *aws.flags, *where, "--time-scale=0.01", "-o", "json", *flags)
        assert (result.exit_code, aws.writes, proxy.writes()) == (status, writes, []), (result.stderr, result)
        return json.loads(result.stdout)["items"], result.stderr

    return run


def names(manifests):
    return [each["metadata"]["name"] for each in manifests]


@pytest.mark.conformance
@pytest.mark.parametrize("samples", [INFRASTRUCTURE, APPLICATION], ids=["infrastructure", "application"])
def test_every_kind_is_imported_adopted_without_an_update_and_kept(ack, aws, run, proxy, samples):
    fleet, services = Fleet(ack, aws, samples), f"--services={','.join(samples)}"
    fleet.specs = {
        kind: merged(fleet.specs[kind], SAMPLES[kind].edited(fleet.grounds[kind])) for kind in samples
    }
    fleet.start().make()
    ids = fleet.synced()
    fleet.ack.close()
    for kind, thing in fleet.things.items():
        fleet.strip_tags(kind, ids[kind], thing.status["ackResourceMetadata"].get("arn"))
        thing.set_metadata(finalizers=None).delete().goes()

    manifests, _ = run(services)
    assert {each["kind"] for each in manifests} == set(map(bare, samples))
    plan = plan_for(proxy, ack.kube.namespace, *aws.controllers(services=fleet.services), apply=manifests)
    assert [change for change in plan.changes if change.action != "adopt"] == [] == plan.unknown
    assert len(plan.changes) == len(manifests) and {change.id for change in plan.changes} >= set(ids.values())

    writes = len(aws.writes)
    ack.kube.apply(*manifests)
    kinds = [name_of(each["apiVersion"].partition(".")[0], each["kind"]) for each in manifests]
    fleet.things = {n: Thing(ack, kinds[n], m["metadata"]["name"]) for n, m in enumerate(manifests)}
    tagged = sum(kind in fleet.tagged for kind in kinds)
    assert run(services)[0] == []
    fleet.start().synced()
    assert set(aws.writes[writes:]) <= TAGGING and len(aws.writes[writes:]) == tagged
    assert [thing.spec for thing in fleet.things.values()] == [each["spec"] for each in manifests]
    fleet.delete()
    assert len(aws.writes) == writes + tagged


def group(aws, vpc, name, **tags):
    tagging = [{"ResourceType": "security-group", "Tags": to_pairs({"app": "shop"} | tags)}]
    made = aws.ec2.create_security_group(
        GroupName=name, Description="a", VpcId=vpc, TagSpecifications=tagging
    )
    return made["GroupId"]


def allow(aws, id, peer):
    rule = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "UserIdGroupPairs": [{"GroupId": peer}]}
    aws.ec2.authorize_security_group_ingress(GroupId=id, IpPermissions=[rule])


def test_ids_become_references_to_imported_and_existing_objects_but_never_in_a_circle(ack, aws, run):
    ack.start()
    vpc = ack.make("VPC", BLOCK, name="main").synced().id
    a, b = group(aws, vpc, "a"), group(aws, vpc, "b")
    allow(aws, a, b)
    allow(aws, b, a)
    manifests, _ = run("--kind", "securitygroup", "--tag", "app=shop")
    assert [each["spec"]["vpcRef"] for each in manifests] == [ref("main")] * 2
    pairs = [each["spec"]["ingressRules"][0]["userIDGroupPairs"][0] for each in manifests]
    assert [(pair.get("groupRef"), pair.get("groupID")) for pair in pairs] == [(ref("b"), None), (None, a)]


def test_what_has_a_holder_is_left_out_until_that_lets_go(ack, aws, run, vpc):
    def spec(name):
        return {"name": name, "description": "a", "vpcID": vpc, "tags": [{"key": "app", "value": "shop"}]}

    elsewhere = str(derive_marker("another", kind_of(SecurityGroup).ref("a", "b"), "resource"))
    group(aws, vpc, "elsewhere", **{MARKER: elsewhere})
    read = group(aws, vpc, "read")
    ack.start()
    ack.make("SecurityGroup", spec("ours"), name="ours").synced()
    ack.make("SecurityGroup", spec("kept"), {"deletion-policy": "retain"}).synced().delete().goes()
    ack.make("SecurityGroup", None, adopting(id=read) | {"read-only": "true"}, name="read").synced()
    ack.close()
    ack.made_by_ack("SecurityGroup", spec("acks"), {"id": group(aws, vpc, "acks")})
    manifests, said = run("--tag", "app=shop")
    assert [each["spec"]["name"] for each in manifests] == ["kept", "read"]
    assert names(manifests)[1].startswith("read-") and "3 resources already held" in said


def test_a_throttled_read_is_repeated_and_an_unreadable_resource_is_named(aws, run):
    for name in "ab":
        aws.client("sqs").create_queue(QueueName=name)
    throttled = aws.fail("ListQueues", "ThrottlingException", times=3)
    assert names(run("--services", "sqs")[0]) == ["a", "b"] and throttled.struck == 3
    aws.fail("ListQueueTags", "AccessDenied", 403, times=1)
    manifests, said = run("--services", "sqs", status=1)
    [missing] = {"a", "b"} - set(names(manifests))
    assert f"Queue (1): {missing}: ListQueueTags: AccessDenied" in said


def test_the_manuals_page_works_with_helm(ack, aws, control_plane, tmp_path):
    tags = {"app": "shop", "note": "{{ größe }}"}
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = aws.ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24")["Subnet"]["SubnetId"]
    table = aws.ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    gateway = aws.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    aws.ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    aws.ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
    aws.ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
    aws.ec2.create_tags(Resources=[vpc, subnet, table, gateway], Tags=to_pairs(tags | {"Name": "shop"}))
    web = group(aws, vpc, "Web Servers")
    allow(aws, web, web)
    aws.client("sqs").create_queue(QueueName="Orders_EU", tags=tags)
    aws.client("sqs").create_queue(QueueName="other")
    before, namespace = set(aws.inventory()), ack.kube.namespace

    page = (Path(__file__).parents[3] / "docs/operate/importing.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
    # The test has a namespace of its own already.
    script = script.replace("kubectl create namespace shop\n", "").replace("-n shop", f"-n {namespace}")
    helm = conda_prefix("helm", ["kubernetes-helm 4.*"]) / "bin"
    folders = [Path(sys.executable).parent, helm, control_plane.kubectl.parent, os.environ["PATH"]]
    env = os.environ | aws.environment | {"PATH": os.pathsep.join(map(str, folders)), "HOME": str(tmp_path)}
    env |= {"KUBECONFIG": str(control_plane.kubeconfig), "AWS_REGION": "us-west-2"}
    env |= {"TENURE_AWS_ENDPOINT_URL": aws.url, "TENURE_ALLOW_UNSAFE_AWS_ENDPOINT_URLS": "true"}
    ack.start(services=("ec2", "sqs"))
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Plan: 0 to create, 0 to update, 6 to adopt, 0 to replace, 0 to retain, 0 to delete" in done.stdout
    assert len(re.findall(r"bound +found +retain\n", done.stdout)) == 6
    assert (tmp_path / "chart/shop.yaml").read_text().count("from:") == 6
    assert set(aws.inventory()) == before and sorted(aws.writes) == ["CreateTags"] * 5 + ["TagQueue"]
    assert aws.inventory()[vpc]["note"] == tags["note"]
