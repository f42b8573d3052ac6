"""What is particular to each of the EC2 kinds that `--services` adds."""

import base64

import pytest

from tenure.testing import eventually
from tests.support.ack import adopting, ref
from tests.support.aws_samples import BALANCER, IMAGE, SAMPLES

pytestmark = pytest.mark.conformance

OTHER = "222222222222"


@pytest.fixture(autouse=True)
def running(ack):
    ack.start(services=("ec2",))


def instance_of(aws, id):
    return aws.ec2.describe_instances(InstanceIds=[id])["Reservations"][0]["Instances"][0]


def test_an_instance_is_never_stopped_and_its_protection_ends_only_by_an_explicit_false(aws, sample):
    thing = sample("Instance", disableAPITermination=True).synced()
    id = thing.id

    def user_data():
        return aws.ec2.describe_instance_attribute(InstanceId=id, Attribute="userData")["UserData"]["Value"]

    assert base64.b64decode(user_data()) == b"hi"
    thing.edit(instanceType="t3.large", userData="Ynll").shows(
        "Ready", "instanceType, spec.userData", "False"
    )
    assert instance_of(aws, id)["InstanceType"] == "t3.nano" and not aws.sent("ModifyInstanceAttribute")
    aws.ec2.stop_instances(InstanceIds=[id])
    assert thing.again().is_quiet()
    assert (instance_of(aws, id)["InstanceType"], base64.b64decode(user_data())) == ("t3.large", b"bye")
    thing.edit(monitoring={"enabled": True}).shows("Terminal", "spec.monitoring")

    writes = aws.writes
    thing.edit(disableAPITermination=None).delete().shows("Ready", "spec.disableAPITermination", "False")
    assert aws.writes == writes
    thing.edit(disableAPITermination=False).goes()
    assert instance_of(aws, id)["State"]["Name"] == "terminated"


def test_a_terminated_instance_is_reported_with_its_reason_and_a_clone_is_left_alone(aws, sample):
    thing = sample("Instance").synced()
    tags = [{"ResourceType": "instance", "Tags": instance_of(aws, thing.id)["Tags"]}]
    [clone] = aws.ec2.run_instances(ImageId=IMAGE, MinCount=1, MaxCount=1, TagSpecifications=tags)[
        "Instances"
    ]
    aws.show(clone["InstanceId"], State={"Name": "pending"})
    assert thing.again().is_quiet() and thing.id != clone["InstanceId"]
    aws.show(clone["InstanceId"], State=None)
    aws.ec2.terminate_instances(InstanceIds=[thing.id])
    thing.again().shows("Recoverable", "state terminated: Client.UserInitiatedShutdown")
    assert thing.status["state"]["name"] == "terminated"
    thing.delete().goes()
    assert len(aws.sent("RunInstances")) == 1 and not aws.sent("TerminateInstances")


def test_an_instance_that_ends_before_its_lost_reply_is_followed_up_is_not_launched_again(ack, aws, sample):
    held = aws.hold_reply("RunInstances")
    thing = sample("Instance")
    [id] = eventually(aws.marked)
    ack.close()
    held.lift()
    aws.ec2.terminate_instances(InstanceIds=[id])
    ack.start(services=("ec2",))
    thing.shows("Recoverable", f"{id} is in the state terminated")
    assert aws.marked() == {}


def test_a_template_gets_a_version_for_each_real_change_and_waits_for_its_instance(ack, aws, sample):
    spot = {"marketType": "spot", "spotOptions": {"maxPrice": "0.05"}}
    template = sample("LaunchTemplate").synced()
    stale = aws.rewrite("DescribeLaunchTemplates", r"<latestVersionNumber>\d+", "<latestVersionNumber>1")
    template.edit(data={"instanceMarketOptions": spot})
    eventually(lambda: aws.sent("CreateLaunchTemplateVersion"))
    template.again().again()
    stale.lift()
    aws.rewrite("DescribeLaunchTemplateVersions", "0.05<", "0.050000<")
    assert template.again().is_quiet() and template.status["latestVersion"] == 2
    template.edit(defaultVersion=3).shows("Ready", "the latest version is 2", "False")
    template.edit(data={"instanceMarketOptions": {"spotOptions": None}})
    assert template.is_quiet() and template.status["latestVersion"] == 3
    assert aws.ec2.describe_launch_templates()["LaunchTemplates"][0]["DefaultVersionNumber"] == 3

    full = aws.fail("RunInstances", "InsufficientInstanceCapacity")
    instance = ack.make("Instance", {"launchTemplate": {"launchTemplateRef": ref("it")}})
    instance.shows("Recoverable", "InsufficientInstanceCapacity")
    template.delete().shows("Ready", "has not been launched", "False")
    full.lift()
    template.goes()
    assert instance.is_quiet() and instance_of(aws, instance.id)["ImageId"] == IMAGE


def test_a_long_prefix_list_is_read_and_written_in_pages_and_a_failed_change_is_not_repeated(aws, sample):
    aws.simulator.records.page_size = 40
    entries = [{"cidr": f"10.0.{n}.0/24"} for n in range(250)]
    thing = sample("ManagedPrefixList", maxEntries=250, entries=entries)
    assert thing.is_quiet() and len(aws.sent("ModifyManagedPrefixList")) == 2
    thing.edit(maxEntries=1, entries=entries[-1:])
    eventually(
        lambda: (
            aws.ec2.describe_managed_prefix_lists(PrefixListIds=[thing.id])["PrefixLists"][0]["MaxEntries"]
            == 1
        )
    )

    aws.show(thing.synced().id, State="modify-failed", StateMessage="a route table is full")
    ignored = aws.ignore("ModifyManagedPrefixList", "<Response/>")
    thing.edit(maxEntries=900).shows("Recoverable", "a route table is full")
    thing.again().again()
    assert ignored.struck == 1
    ignored.lift()
    assert thing.edit(maxEntries=2).is_quiet()


@pytest.mark.parametrize("kind", ["NetworkACL", "DHCPOptions"])
def test_what_also_serves_something_unlisted_waits_and_moves_nothing(aws, ground, sample, kind):
    def lend(id):
        if kind == "DHCPOptions":
            return aws.ec2.associate_dhcp_options(DhcpOptionsId=id or "default", VpcId=ground.peer)
        acls = aws.ec2.describe_network_acls(Filters=[{"Name": "vpc-id", "Values": [ground.vpc]}])[
            "NetworkAcls"
        ]
        [link] = [a for acl in acls for a in acl["Associations"] if a["SubnetId"] == ground.subnets[2]]
        to = id or next(acl["NetworkAclId"] for acl in acls if acl["IsDefault"])
        return aws.ec2.replace_network_acl_association(
            AssociationId=link["NetworkAclAssociationId"], NetworkAclId=to
        )

    thing = sample(kind).synced()
    lend(thing.id)
    writes = aws.writes
    thing.again().shows("Advisory", "never listed")
    thing.delete().shows("Recoverable", "never listed")
    assert aws.writes == writes
    lend(None)
    thing.goes()


def test_an_acl_has_its_rules_before_its_subnets_and_is_put_back_if_the_delete_is_refused(
    aws, ground, sample
):
    thing = sample("NetworkACL").synced()
    thing.edit(entries=SAMPLES["NetworkACL"].edited(ground)["entries"])
    eventually(lambda: aws.sent("DeleteNetworkAclEntry"))
    assert [name.replace("NetworkAcl", "") for name in aws.writes] == [
        "Create",
        "CreateEntry",
        "CreateEntry",
        "ReplaceAssociation",
        "ReplaceEntry",
        "CreateEntry",
        "DeleteEntry",
    ]
    refusal = aws.fail("DeleteNetworkAcl", "DependencyViolation")
    refusal.strikes = lambda call: call.operation == "DeleteNetworkAcl" and "DryRun" not in call.parameters
    thing.delete().shows("Recoverable", "DependencyViolation")
    eventually(
        lambda: aws.ec2.describe_network_acls(NetworkAclIds=[thing.id])["NetworkAcls"][0]["Associations"]
    )


def test_a_refusal_with_status_200_keeps_the_finalizer_and_a_waiting_endpoint_can_be_deleted(
    ack, aws, sample
):
    service = ack.make("VPCEndpointServiceConfiguration", {"networkLoadBalancerARNs": [BALANCER]})
    endpoint = sample("VPCEndpoint", serviceName=None, serviceRef=ref("it"))
    endpoint.shows("Ready", "pendingAcceptance", "False")
    service.delete().shows("Recoverable", "ExistingVpcEndpointConnections")
    endpoint.delete().goes(), service.goes()
    assert aws.marked() == {}


def test_a_peering_waits_for_another_account_and_a_rejected_one_is_never_asked_for_again(aws, sample):
    theirs = aws.client("ec2", account=OTHER)
    peer = theirs.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    thing = sample("VPCPeeringConnection", peerVPCID=peer, peerOwnerID=OTHER)
    thing.shows("Ready", "pending-acceptance", "False")
    theirs.reject_vpc_peering_connection(VpcPeeringConnectionId=thing.id)
    thing.again().shows("Recoverable", "rejected")
    aws.simulator.ec2.kinds.forget(thing.id)
    thing.again().shows("Recoverable", "no longer lists it")
    thing.delete().goes()
    assert aws.writes == ["CreateVpcPeeringConnection"]


def test_a_peering_is_accepted_in_the_peers_region_and_only_the_requester_deletes_it(ack, aws, sample):
    peer = aws.client("ec2", "eu-west-1").create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    options = {"allowDNSResolutionFromRemoteVPC": True}
    thing = sample(
        "VPCPeeringConnection",
        peerVPCID=peer,
        peerRegion="eu-west-1",
        accepterPeeringConnectionOptions=options,
    ).synced()
    assert thing.edit(acceptRequest=False).is_quiet()
    assert thing.status["accepterVPCInfo"]["peeringOptions"].items() >= options.items()
    annotations = adopting(vpcPeeringConnectionID=thing.id) | {"region": "eu-west-1"}
    ack.make("VPCPeeringConnection", None, annotations, name="accepter").synced().delete().goes()
    assert not aws.sent("DeleteVpcPeeringConnection")


@pytest.mark.parametrize(
    ("kind", "fields", "text", "deleted"),
    [
        ("CapacityReservation", {"State": "payment-failed"}, "payment-failed", False),
        ("TransitGatewayVPCAttachment", {"State": "rejected"}, "rejected", False),
        ("TransitGatewayVPCAttachment", {"State": "pendingAcceptance"}, "someone has to", True),
        ("VPCEndpoint", {"State": "Failed", "LastError": {"Message": "no room"}}, "no room", True),
        (
            "FlowLog",
            {"DeliverLogsStatus": "FAILED", "DeliverLogsErrorMessage": "Access error"},
            "Access error",
            True,
        ),
    ],
)
def test_what_has_failed_or_waits_says_so_and_stays_deletable(
    aws, ground, sample, kind, fields, text, deleted
):
    thing = sample(kind).synced()
    aws.show(thing.id, **fields)
    writes = aws.writes
    thing.edit(**SAMPLES[kind].edited(ground)).again().shows("Ready", text, "False")
    thing.delete().goes()
    assert aws.writes == writes + [SAMPLES[kind].delete] * deleted


def test_the_policy_of_an_endpoint_is_compared_by_meaning(aws, sample):
    thing = sample("VPCEndpoint").synced()
    written = thing.spec["policyDocument"]
    assert thing.edit(policyDocument=written.replace('"Action":"*"', '"Action": ["*"]')).is_quiet()
    assert thing.spec["policyDocument"] != written and not aws.sent("ModifyVpcEndpoint")


def test_a_flow_log_for_an_unknown_type_of_resource_is_terminal_and_can_be_deleted(aws, sample):
    log = sample("FlowLog", resourceType="S3")
    log.shows("Terminal", "InvalidParameterValue")
    log.delete().goes()
    assert aws.ec2.describe_flow_logs(NextToken="")["FlowLogs"] == []


def test_an_instance_can_show_its_tags_in_its_metadata(ack, aws, sample):
    lost = aws.lose_reply("RunInstances")
    lost.strikes = lambda call: (
        not lost.struck and b"aws%3Atenure-marker" in call.body and call.operation == "RunInstances"
    )
    thing = sample(
        "Instance", {"deletion-policy": "retain"}, metadataOptions={"instanceMetadataTags": "enabled"}
    )
    assert thing.is_quiet() and lost.struck
    id, marker = thing.id, "services.k8s.aws:tenure-marker"
    first = aws.inventory()[id]
    assert {marker, "services.k8s.aws:tenure-original", "services.k8s.aws:namespace"} <= first.keys()
    thing.delete().goes()
    adopter = ack.make("Instance", None, adopting(instanceID=id) | {"deletion-policy": "delete"})
    assert (
        adopter.is_quiet() and not adopter.spec.get("tags") and aws.inventory()[id][marker] != first[marker]
    )
    adopter.delete().goes()
    assert id not in aws.inventory()


def test_an_instance_with_two_interfaces_changes_the_groups_of_the_first(aws, ground, sample):
    thing = sample("Instance").synced()
    second = aws.ec2.create_network_interface(SubnetId=ground.subnets[0])["NetworkInterface"]
    aws.ec2.attach_network_interface(
        NetworkInterfaceId=second["NetworkInterfaceId"], InstanceId=thing.id, DeviceIndex=1
    )
    group = aws.ec2.create_security_group(GroupName="web", Description="web", VpcId=ground.vpc)["GroupId"]
    assert thing.edit(securityGroupIDs=[group], sourceDestCheckEnabled=False).again().is_quiet()
    changed = {
        each["Attachment"]["DeviceIndex"]: (
            [g["GroupId"] for g in each["Groups"]] == [group],
            not each["SourceDestCheck"],
        )
        for each in instance_of(aws, thing.id)["NetworkInterfaces"]
    }
    assert changed == {0: (True, True), 1: (False, False)}
