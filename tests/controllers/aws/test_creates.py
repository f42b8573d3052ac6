"""The three ways in which a create fails, and what follows from each."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tenure.lifecycle.ledger.annotation import parse_ledger
from tenure.testing import eventually
from tests.support.ack import BLOCK, adopting

FOREVER = 3600
CREATES = {
    "Bucket": "CreateBucket",
    "VPC": "CreateVpc",
    "Subnet": "CreateSubnet",
    "SecurityGroup": "CreateSecurityGroup",
    "InternetGateway": "CreateInternetGateway",
    "RouteTable": "CreateRouteTable",
    "ElasticIPAddress": "AllocateAddress",
    "NATGateway": "CreateNatGateway",
}


def one_of_each(ack, aws):
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = aws.ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.9.0/24")["Subnet"]["SubnetId"]
    specs = {
        "Bucket": {"name": "files"},
        "VPC": BLOCK,
        "Subnet": {"vpcID": vpc, "cidrBlock": "10.0.1.0/24"},
        "SecurityGroup": {"vpcID": vpc, "name": "web", "description": "web"},
        "RouteTable": {"vpcID": vpc},
        "NATGateway": {"subnetID": subnet, "connectivityType": "private"},
    }
    return [ack.make(kind, specs.get(kind)) for kind in CREATES]


def test_a_refused_create_of_any_kind_leaves_no_finalizer_and_pins_nothing(ack, aws):
    for operation in CREATES.values():
        aws.fail(operation, "AccessDenied", 403)
    things = one_of_each(ack, aws)
    ack.start(time_scale=1)
    for thing in things:
        thing.shows("Recoverable", "AccessDenied")
        eventually(lambda thing=thing: not thing.finalizers)
        assert "ackResourceMetadata" not in thing.status
        thing.delete()
    for thing in things:
        thing.goes()
    assert aws.inventory() == {}


def test_a_terminal_refusal_lets_go_and_adoption_follows_with_no_other_edit(ack, aws):
    ack.start(time_scale=1)
    aws.fail("CreateVpc", "InvalidParameterValue")
    vpc = ack.make("VPC", BLOCK)
    vpc.shows("Terminal", "InvalidParameterValue")
    assert vpc.shows("Ready", status="False")["reason"] == "ACK.Terminal"
    assert vpc.finalizers == []

    id = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    assert vpc.annotate(adopting("adopt-or-create", vpcID=id)).synced().id == id
    assert len(aws.sent("CreateVpc")) == 1
    assert "Terminal" not in vpc.conditions


def test_failing_to_remove_the_finalizer_after_a_refusal_is_retried(ack, aws, proxy):
    ack.start(kubeconfig=proxy.kubeconfig)
    slow = aws.hold("CreateVpc")
    vpc = ack.make("VPC", {"cidrBlocks": ["nonsense"]})
    eventually(lambda: slow.struck)
    outage = proxy.answer("PATCH", "/vpcs/it$", 500, times=None)
    slow.lift()
    # The retries fail to record their own creates, which must not make the refusal be forgotten.
    eventually(lambda: outage.struck > 5)
    assert vpc.finalizers
    outage.release()
    eventually(lambda: not vpc.finalizers)
    vpc.shows("Terminal", "InvalidParameterValue")


def test_nothing_is_sent_until_the_intent_is_stored_and_other_finalizers_stay(ack, aws, proxy):
    outage = proxy.answer("PATCH", "/vpcs/it$", 500, times=None)
    ack.start(kubeconfig=proxy.kubeconfig)
    vpc = ack.make("VPC", BLOCK, finalizers=["example.com/other"])
    eventually(lambda: len(outage.hits) > 2)
    assert aws.writes == []
    outage.release()
    assert vpc.synced().finalizers == ["example.com/other", "finalizers.ec2.services.k8s.aws/VPC"]
    vpc.delete()
    eventually(lambda: vpc.finalizers == ["example.com/other"])
    assert aws.inventory() == {}


def test_a_lost_reply_makes_one_resource_of_any_kind_with_one_request(ack, aws):
    for operation in CREATES.values():
        aws.lose_reply(operation, times=None)
    things = one_of_each(ack, aws)
    ack.start()
    assert {thing.synced().id for thing in things} == set(aws.marked())
    assert [len(aws.sent(operation)) for operation in CREATES.values()] == [1] * 8
    for thing in things:
        thing.delete()
    for thing in things:
        thing.goes()
    assert aws.inventory() == {}


def test_a_lost_reply_with_lag_makes_one_resource_of_any_kind(ack, aws):
    things = one_of_each(ack, aws)
    aws.simulator.ec2.lag = FOREVER
    for operation in CREATES.values():
        aws.lose_reply(operation)
    ack.start(window=FOREVER)
    # A token or a unique name makes it safe to send again at once. Otherwise there is only waiting.
    for operation in ("CreateSubnet", "CreateSecurityGroup", "CreateRouteTable", "CreateNatGateway"):
        eventually(lambda operation=operation: len(aws.sent(operation)) > 1)
    for thing in things:
        if thing.kind in ("VPC", "InternetGateway", "ElasticIPAddress"):
            thing.shows("ResourceSynced", "may still take effect", "Unknown")
            assert len(aws.sent(CREATES[thing.kind])) == 1
        assert eventually(lambda thing=thing: thing.finalizers)
    aws.simulator.ec2.lag = 0
    assert {thing.synced().id for thing in things} == set(aws.marked())


@pytest.mark.parametrize(("code", "status"), [("InternalError", 500), ("", 403)])
def test_an_error_that_proves_nothing_keeps_the_finalizer(ack, aws, code, status):
    ack.start(window=FOREVER)
    aws.fail("CreateVpc", code, status)
    vpc = ack.make("VPC", BLOCK)
    vpc.shows("ResourceSynced", "may still take effect", "Unknown")
    assert vpc.finalizers
    assert len(aws.sent("CreateVpc")) == 1


def test_a_create_that_never_happened_is_sent_again_after_the_window(ack, aws):
    ack.start()
    aws.fail("AllocateAddress", "Unavailable", 503, times=1)
    assert [ack.make("ElasticIPAddress").synced().id] == list(aws.inventory())


def test_the_window_after_a_repeated_create_starts_at_its_reply_and_not_at_its_deadline(ack, aws):
    ack.start(time_scale=1)
    aws.fail("CreateBucket", "InternalError", 500, times=1)
    bucket = ack.make("Bucket", {"name": "files"}).synced()
    [entry] = parse_ledger(bucket.annotations["tenure.dev/ledger"]).entries
    assert entry.pending == 1 and entry.attempt.at <= datetime.now(UTC) + timedelta(seconds=1)


def test_a_refusal_says_nothing_about_an_earlier_attempt(ack, aws):
    ack.start(window=FOREVER)
    aws.fail("CreateBucket", "InternalError", 500, times=1)
    denial = aws.fail("CreateBucket", "AccessDenied", 403)
    bucket = ack.make("Bucket", {"name": "files"})
    eventually(lambda: denial.struck > 1)
    bucket.delete().shows("Ready", "may still take effect", "Unknown")


def test_an_object_deleted_while_its_create_is_in_flight_deletes_what_appears(ack, aws):
    ack.start(window=FOREVER, http_client_timeout="1s")
    late = aws.hold("CreateVpc")
    vpc = ack.make("VPC", BLOCK)
    vpc.shows("ResourceSynced", "may still take effect", "Unknown")
    vpc.delete()
    searches = len(aws.sent("DescribeVpcs"))
    eventually(lambda: len(aws.sent("DescribeVpcs")) > searches + 2)
    assert vpc.finalizers
    late.lift()
    vpc.goes()
    assert aws.writes == ["CreateVpc", "DeleteVpc"]
    assert aws.inventory() == {}


def test_a_crash_before_the_reply_is_recovered_by_the_marker(ack, aws):
    ack.start()
    unanswered = aws.hold_reply("CreateVpc")
    vpc = ack.make("VPC", BLOCK)
    eventually(lambda: unanswered.struck)
    ack.start()
    assert [vpc.synced().id] == list(aws.inventory())


def test_a_bucket_that_someone_else_made_during_a_crash_is_never_deleted(ack, aws):
    ack.start()
    unsent = aws.hold("CreateBucket")
    bucket = ack.make("Bucket", {"name": "files"})
    eventually(lambda: unsent.struck)
    ack.close()
    aws.s3.create_bucket(Bucket="files", CreateBucketConfiguration={"LocationConstraint": "us-west-2"})
    ack.start()
    bucket.shows("Terminal", "Resource already exists")
    assert bucket.finalizers == []
    bucket.delete().goes()
    assert aws.inventory() == {"files": {}}


def test_a_bucket_in_us_east_1_is_looked_for_first_as_a_second_create_would_succeed(ack, aws):
    aws.client("s3", "us-east-1").create_bucket(Bucket="files")
    ack.start(aws_region="us-east-1")
    ack.make("Bucket", {"name": "files"}).shows("Terminal", "Resource already exists")
    assert aws.writes == []
    assert list(aws.marked()) == []
    ack.make("Bucket", {"name": "fresh"}, name="fresh").synced()
    assert list(aws.marked()) == ["fresh"]


def test_a_conflicting_subnet_or_another_accounts_bucket_is_left_alone(ack, aws):
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    id = aws.ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24")["Subnet"]["SubnetId"]
    aws.client("s3", "us-east-1", "222222222222").create_bucket(Bucket="files")
    ack.start()
    subnet = ack.make("Subnet", {"vpcID": vpc, "cidrBlock": "10.0.1.0/24"})
    bucket = ack.make("Bucket", {"name": "files"})
    for thing, code in ((subnet, "InvalidSubnet.Conflict"), (bucket, "BucketAlreadyExists")):
        thing.shows("Recoverable", code)
        thing.delete().goes()
    assert set(aws.writes) == {"CreateSubnet", "CreateBucket"}
    assert aws.ec2.describe_subnets(SubnetIds=[id])["Subnets"]


def test_a_half_made_resource_shows_its_id_and_is_repaired_or_deleted(ack, aws):
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    ack.start()
    attributes = aws.fail("ModifyVpcAttribute", "UnauthorizedOperation", 403)
    route = {"destinationCIDRBlock": "0.0.0.0/0", "gatewayID": "igw-00000000"}
    rule = {"ipProtocol": "-1", "userIDGroupPairs": [{"groupID": "sg-00000000"}]}
    things = [
        ack.make("VPC", BLOCK | {"enableDNSHostnames": True}),
        ack.make("InternetGateway", {"vpc": "vpc-00000000"}),
        ack.make("RouteTable", {"vpcID": vpc, "routes": [route]}),
        ack.make("SecurityGroup", {"vpcID": vpc, "name": "a", "description": "a", "ingressRules": [rule]}),
    ]
    for thing in things:
        thing.shows("Recoverable")
        assert thing.finalizers
    ids = [thing.id for thing in things]
    assert set(ids) == set(aws.inventory())

    attributes.lift()
    things[1].edit(vpc=vpc)
    things[2].edit(routes=[route | {"gatewayID": ids[1]}])
    things[3].delete().goes()
    assert [thing.synced().id for thing in things[:3]] == ids[:3]
    assert set(ids[:3]) == set(aws.inventory())


def test_a_failed_status_write_makes_no_second_resource(ack, aws, proxy):
    outage = proxy.answer("PATCH", "/status$", 500, times=3)
    ack.start(kubeconfig=proxy.kubeconfig)
    assert [ack.make("VPC", BLOCK).synced().id] == list(aws.inventory())
    assert len(outage.hits) == 3


def test_not_found_soon_after_a_create_is_lag_for_reading_and_for_deleting(ack, aws):
    ack.start(window=FOREVER)
    aws.simulator.ec2.lag = FOREVER
    vpc = ack.make("VPC", BLOCK)
    vpc.shows("Ready", "does not list it yet", "False")
    assert vpc.id
    vpc.delete()
    searches = len(aws.sent("DescribeVpcs"))
    eventually(lambda: len(aws.sent("DescribeVpcs")) > searches + 4)
    aws.fail("DeleteVpc", "InvalidVpcID.NotFound", times=2)
    aws.simulator.ec2.lag = 0
    vpc.goes()
    assert aws.writes == ["CreateVpc", *["DeleteVpc"] * 3]
    assert aws.inventory() == {}


def test_a_resource_of_any_kind_that_is_removed_behind_our_back_is_made_again_reported_or_released(ack, aws):
    def remove_all():
        ids = {thing.kind: thing.id for thing in things}
        aws.s3.delete_bucket(Bucket="files")
        aws.ec2.delete_vpc(VpcId=ids["VPC"])
        aws.ec2.delete_subnet(SubnetId=ids["Subnet"])
        aws.ec2.delete_security_group(GroupId=ids["SecurityGroup"])
        aws.ec2.delete_internet_gateway(InternetGatewayId=ids["InternetGateway"])
        aws.ec2.delete_route_table(RouteTableId=ids["RouteTable"])
        aws.ec2.release_address(AllocationId=ids["ElasticIPAddress"])
        aws.ec2.delete_nat_gateway(NatGatewayId=ids["NATGateway"])
        return set(ids.values()) - {"files"}

    things = one_of_each(ack, aws)
    ack.start()
    for thing in things:
        thing.synced()
    ack.close()
    old = remove_all()
    ack.start()
    for thing in things:
        if thing.kind in ("Bucket", "ElasticIPAddress"):
            message = thing.shows("Recoverable", "is not created again as it held data")["message"]
            thing.annotate({"tenure.dev/outcome": re.search(r"outcome=(\w+=none)", message)[1]})
    eventually(lambda: len(aws.marked()) == 8 and {thing.id for thing in things} == set(aws.marked()))
    assert old.isdisjoint(aws.marked())
    assert len({call.parameters["ClientToken"] for call in aws.sent("CreateNatGateway")}) == 2

    ack.idle()
    ack.close()
    remove_all()
    for thing in things:
        thing.delete()
    ack.start()
    for thing in things:
        thing.goes()
    assert aws.inventory() == {}


def test_a_create_after_a_refusal_has_a_new_token(ack, aws):
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    ack.start()
    aws.fail("CreateRouteTable", "RouteTableLimitExceeded", times=1)
    ack.make("RouteTable", {"vpcID": vpc}).synced()
    assert len({call.parameters["ClientToken"] for call in aws.sent("CreateRouteTable")}) == 2


def test_a_token_mismatch_after_an_edit_means_that_the_first_request_worked(ack, aws):
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    aws.simulator.ec2.lag = FOREVER
    ack.start(window=FOREVER)
    aws.lose_reply("CreateRouteTable", times=None)
    table = ack.make("RouteTable", {"vpcID": vpc})
    eventually(lambda: aws.sent("CreateRouteTable"))
    ack.close()
    table.edit(tags=[{"key": "team", "value": "a"}])
    aws.lift_all()
    ack.start(window=FOREVER)
    table.shows("Recoverable", "IdempotentParameterMismatch")
    aws.simulator.ec2.lag = 0
    id = table.synced().id
    assert {id: tags["team"] for id, tags in aws.inventory().items()} == {id: "a"}


def test_a_token_that_made_nothing_is_given_up_once_aws_refuses_it_after_the_window(ack, aws):
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    ack.start()
    unknown = aws.fail("CreateRouteTable", "InternalError", 500)
    table = ack.make("RouteTable", {"vpcID": vpc})
    eventually(lambda: unknown.struck)
    first = aws.sent("CreateRouteTable")[0].parameters["ClientToken"]
    mismatch = aws.fail("CreateRouteTable", "IdempotentParameterMismatch")
    unknown.lift()
    eventually(lambda: aws.sent("CreateRouteTable")[-1].parameters["ClientToken"] != first)
    assert mismatch.struck
    mismatch.lift()
    assert [table.synced().id] == list(aws.marked())


def test_a_copy_with_our_marker_is_left_alone_at_teardown_too(ack, aws):
    ack.start()
    address = ack.make("ElasticIPAddress").synced()
    tags = [{"Key": "services.k8s.aws/tenure-marker", "Value": aws.marked()[address.id]}]
    copy = aws.ec2.allocate_address(TagSpecifications=[{"ResourceType": "elastic-ip", "Tags": tags}])
    assert {address.again().id, copy["AllocationId"]} == set(aws.inventory())
    address.delete().goes()
    assert list(aws.inventory()) == [copy["AllocationId"]]


@pytest.mark.parametrize(
    ("operation", "code", "status"),
    [
        ("DescribeSecurityGroups", "UnauthorizedOperation", 403),
        ("DescribeSecurityGroups", "RequestLimitExceeded", 503),
        ("DescribeSecurityGroups", "InvalidVpcID.NotFound", 400),
        ("DescribeSecurityGroupRules", "UnauthorizedOperation", 403),
    ],
)
def test_a_failed_read_is_never_taken_for_absence(ack, aws, operation, code, status):
    vpc = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    ack.start()
    rule = {"ipProtocol": "-1", "ipRanges": [{"cidrIP": "10.0.0.0/8"}]}
    group = ack.make("SecurityGroup", {"vpcID": vpc, "name": "a", "description": "a", "ingressRules": [rule]})
    group.synced()
    writes, fault = aws.writes, aws.fail(operation, code, status)
    group.annotate({"example.com/poke": "1"}).shows("Recoverable", code)
    assert aws.writes == writes
    struck = fault.struck
    group.delete()
    if operation == "DescribeSecurityGroups":
        eventually(lambda: fault.struck > struck + 2)
        assert group.finalizers
        fault.lift()
    group.goes()
    assert aws.inventory() == {}
