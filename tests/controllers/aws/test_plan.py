"""A plan says what the AWS controllers then do."""

import json
import os

import pytest

from tenure import Namespace
from tenure.controllers.aws.models.tags import MARKER
from tenure.testing import eventually
from tests.support.ack import BLOCK, group_of, ref
from tests.support.command import tenure
from tests.support.planning import actions, fields, plan_for, reasons

WEB = {"ipProtocol": "tcp", "fromPort": 80, "toPort": 80, "ipRanges": [{"cidrIP": "10.0.0.0/8"}]}
SSH = WEB | {"fromPort": 22, "toPort": 22}
OUT = {"destinationCIDRBlock": "0.0.0.0/0", "gatewayRef": ref("it")}
IN_VPC = {"vpcRef": ref("it")}
SPECS = {
    "Bucket": {"name": "files"},
    "ElasticIPAddress": {},
    "InternetGateway": IN_VPC,
    "RouteTable": IN_VPC,
    "SecurityGroup": IN_VPC | {"name": "web", "description": "web", "ingressRules": [WEB]},
    "Subnet": IN_VPC | {"cidrBlock": "10.0.1.0/24"},
    "VPC": BLOCK,
}
EDITS = {
    "Bucket": {"versioning": {"status": "Enabled"}},
    "ElasticIPAddress": {"tags": [{"key": "team", "value": "a"}]},
    "RouteTable": {"routes": [OUT]},
    "SecurityGroup": {"ingressRules": [SSH]},
    "Subnet": {"mapPublicIPOnLaunch": True, "routeTableRefs": [ref("it")]},
    "VPC": {"enableDNSHostnames": True},
}


def manifest(kind, spec):
    return {
        "apiVersion": f"{group_of(kind)}/v1alpha1",
        "kind": kind,
        "metadata": {"name": "it"},
        "spec": spec,
    }


@pytest.fixture
def plan(ack, aws, proxy):
    def make(**question):
        ack.close()
        del aws.calls[:]
        made = plan_for(proxy, ack.kube.namespace, *aws.controllers(), time_scale=0.1, **question)
        assert aws.writes == []
        return made

    return make


def test_a_network_is_made_edited_and_deleted_as_planned(ack, aws, plan):
    new = plan(apply=[manifest(kind, spec) for kind, spec in SPECS.items()])
    assert new.is_safe and set(reasons(new)) == {"AfterCreate", "DependsOnUnknown"}
    assert (actions(new), new.unchanged) == (["create resource"] * 3, 0)
    things = {kind: ack.make(kind, spec) for kind, spec in SPECS.items()}
    ack.start()
    ids = {kind: thing.synced().id for kind, thing in things.items()}
    settled = plan()
    assert (settled.changes, settled.unknown, settled.unchanged, settled.is_safe) == ([], [], 7, True)

    edited = plan(apply=[manifest(kind, SPECS[kind] | edit) for kind, edit in EDITS.items()])
    assert (edited.unknown, edited.is_safe) == ([], True)
    assert fields(edited) == {
        "files": [("versioning", None, {"status": "Enabled"})],
        ids["ElasticIPAddress"]: [("tags[team]", None, "a")],
        ids["RouteTable"]: [("routes[0.0.0.0/0]", None, {"gatewayID": ids["InternetGateway"]})],
        ids["SecurityGroup"]: [("ingressRules", None, SSH), ("ingressRules", WEB, None)],
        ids["Subnet"]: [("routeTables", [], [ids["RouteTable"]]), ("mapPublicIPOnLaunch", False, True)],
        ids["VPC"]: [("enableDNSHostnames", False, True)],
    }
    for kind, edit in EDITS.items():
        things[kind].edit(**edit)
    ack.start()
    eventually(lambda: len(aws.writes) >= 8)
    ack.idle()
    assert sorted(aws.writes) == [
        "AssociateRouteTable",
        "AuthorizeSecurityGroupIngress",
        "CreateRoute",
        "CreateTags",
        "ModifySubnetAttribute",
        "ModifyVpcAttribute",
        "PutBucketVersioning",
        "RevokeSecurityGroupIngress",
    ]

    things["Bucket"].annotate({"deletion-policy": "retain"})
    deletion = plan(delete=[(Namespace, ack.kube.namespace)])
    deleted = [f"delete resource {id}" for id in ids.values() if id != "files"]
    assert (actions(deletion), deletion.unknown) == (["retain resource files", *deleted], [])
    ack.start()
    for thing in [thing.delete() for thing in things.values()]:
        thing.goes()
    assert list(aws.inventory()) == ["files"]


def test_an_edit_that_aws_cannot_take_fails_the_plan(ack, plan):
    ack.start()
    ack.make("VPC", BLOCK).synced()
    made = plan(apply=[manifest("VPC", {"cidrBlocks": ["10.9.0.0/16"]})])
    assert (actions(made), reasons(made), made.is_safe) == ([], ["Unchangeable"], False)


def test_the_command_shows_a_switch_from_ack(ack, aws, vpc, proxy):
    theirs = {"services.k8s.aws/controller-version": "ec2-1.20.0", "stray": "1"}
    theirs["services.k8s.aws/namespace"] = ack.kube.namespace
    aws.ec2.create_tags(Resources=[vpc], Tags=[{"Key": k, "Value": v} for k, v in theirs.items()])
    late = {"enableNetworkAddressUsageMetrics": False, "instanceTenancy": "default"}
    thing = ack.made_by_ack("VPC", BLOCK | late, {"vpcID": vpc})
    flags = *aws.flags, "--kubeconfig", proxy.kubeconfig, "-n", ack.kube.namespace, "-o", "json"
    result = tenure("plan", "aws", *flags, env=os.environ | aws.environment)
    assert (result.returncode, aws.writes, proxy.writes()) == (0, [], [])
    plan = json.loads(result.stdout)
    assert [(each["action"], each["id"]) for each in plan["changes"]] == [("adopt", vpc), ("update", vpc)]
    assert plan["unknown"] == []
    for each in plan["changes"][1]["fields"]:
        key = each["field"].removeprefix("tags[").removesuffix("]")
        assert json.dumps(theirs.pop(key)) == each["before"]
        theirs |= {key: json.loads(each["after"])} if each["after"] else {}
    ack.start()
    thing.synced()
    tags = aws.inventory()[vpc]
    assert tags.pop(MARKER) and tags == theirs and "stray" not in tags
