import pytest

from tenure.testing import eventually
from tests.support.ack import BLOCK, IDS, PREFIX, adopting

TEAM = [{"Key": "team", "Value": "a"}]


@pytest.fixture
def bucket(aws):
    aws.s3.create_bucket(Bucket="files", CreateBucketConfiguration={"LocationConstraint": "us-west-2"})
    aws.s3.put_bucket_versioning(Bucket="files", VersioningConfiguration={"Status": "Enabled"})
    aws.s3.put_bucket_tagging(Bucket="files", Tagging={"TagSet": TEAM})
    return "files"


def test_adopt_reads_the_spec_of_any_kind_from_aws_and_writes_only_tags(ack, aws, vpc, bucket):
    ec2 = aws.ec2
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24")["Subnet"]["SubnetId"]
    ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
    group = ec2.create_security_group(VpcId=vpc, GroupName="web", Description="web")["GroupId"]
    address = ec2.allocate_address()["AllocationId"]
    nat = ec2.create_nat_gateway(SubnetId=subnet, AllocationId=address)["NatGateway"]["NatGatewayId"]
    ec2.create_tags(Resources=[vpc], Tags=TEAM)
    ids = {"VPC": vpc, "Subnet": subnet, "SecurityGroup": group, "InternetGateway": gateway}
    ids |= {"RouteTable": table, "ElasticIPAddress": address, "NATGateway": nat}
    placeholders = {"VPC": {"cidrBlocks": ["192.168.0.0/16"], "enableDNSSupport": False}}
    things = {k: ack.make(k, placeholders.get(k), adopting(**{IDS[k]: id})) for k, id in ids.items()}
    things["Bucket"] = ack.make("Bucket", None, adopting(name=bucket))
    ack.start()

    assert {thing.synced().id for thing in things.values()} == set(aws.marked()) == {*ids.values(), bucket}
    assert all(thing.annotations[PREFIX + "adopted"] == "true" for thing in things.values())
    assert set(aws.writes) == {"CreateTags", "PutBucketTagging"}
    specs = {kind: thing.spec for kind, thing in things.items()}
    assert (specs["VPC"]["cidrBlocks"], specs["VPC"]["tags"]) == (
        ["10.0.0.0/16"],
        [{"key": "team", "value": "a"}],
    )
    assert specs["RouteTable"]["routes"] == [{"destinationCIDRBlock": "0.0.0.0/0", "gatewayID": gateway}]
    assert specs["Subnet"]["routeTables"] == [table]
    assert specs["SecurityGroup"]["egressRules"] == [
        {"ipProtocol": "-1", "ipRanges": [{"cidrIP": "0.0.0.0/0"}]}
    ]
    assert specs["NATGateway"]["allocationID"] == address
    assert specs["Bucket"]["versioning"] == {"status": "Enabled"}

    for thing in things.values():
        thing.delete()
    for thing in things.values():
        thing.goes()
    assert set(aws.inventory()) == {address, bucket}


def test_a_resource_of_the_same_name_is_untouched_until_adopt_or_create_enforces_the_spec(
    ack, aws, vpc, bucket
):
    id = aws.ec2.create_security_group(VpcId=vpc, GroupName="web", Description="web")["GroupId"]
    ack.start(time_scale=1)
    files = ack.make("Bucket", {"name": bucket})
    group = ack.make("SecurityGroup", {"vpcID": vpc, "name": "web", "description": "web"})
    for thing in (files, group):
        assert thing.shows("Terminal", "adoption-policy")["message"] == "Resource already exists"
        assert thing.finalizers == []
    assert aws.writes == []

    for thing in (files, group):
        assert thing.annotate(adopting("adopt-or-create")).synced().annotations[PREFIX + "adopted"] == "true"
    assert (group.id, group.status.get("rules")) == (id, None)
    assert aws.s3.get_bucket_versioning(Bucket=bucket)["Status"] == "Enabled"
    files.shows("Advisory", "spec.versioning")
    assert "team" not in aws.inventory()[bucket]


def test_adopt_or_create_that_creates_is_not_marked_adopted_even_if_the_reply_is_lost(ack, aws):
    aws.lose_reply("CreateVpc")
    aws.lose_reply("CreateSubnet")
    ack.start()
    for thing in (
        ack.make("VPC", BLOCK, adopting("adopt-or-create")),
        ack.make(
            "Subnet",
            {"vpcRef": {"from": {"name": "it"}}, "cidrBlock": "10.0.1.0/24"},
            adopting("adopt-or-create", subnetID="subnet-00000000"),
        ),
        ack.make("Bucket", {"name": "files"}, adopting("adopt-or-create")),
    ):
        assert PREFIX + "adopted" not in thing.synced().annotations


def test_what_is_adopted_or_read_only_is_never_created(ack, aws, vpc):
    ack.start()
    missing = ack.make("VPC", BLOCK, adopting(vpcID="vpc-00000000"), name="missing")
    by_hand = ack.make("VPC", BLOCK, {"adopted": "TRUE"}, name="by-hand")
    watcher = ack.make("Bucket", {"name": "files"}, {"read-only": "True"})
    adopted = ack.make("VPC", None, adopting(vpcID=vpc)).synced()
    aws.ec2.delete_vpc(VpcId=vpc)
    adopted.annotate({"adoption-policy": None})
    for thing in (missing, by_hand, adopted):
        thing.shows("Recoverable", "adopted resource not found")
    watcher.shows("Recoverable", "read-only resource not found")
    assert [thing.finalizers for thing in (missing, by_hand, watcher)] == [[], [], []]
    adopted.delete().goes()
    assert set(aws.writes) == {"CreateTags"}


def test_read_only_objects_show_their_resource_and_never_write(ack, aws, vpc, bucket):
    ack.start()
    files = ack.make("Bucket", {"name": bucket}, {"read-only": "true"})
    imported = ack.make("VPC", None, adopting(vpcID=vpc) | {"read-only": "true"})
    loose = ack.make(
        "VPC", BLOCK, adopting("adopt-or-create", vpcID=vpc) | {"read-only": "true"}, name="loose"
    )
    assert files.synced().status["ackResourceMetadata"]["arn"] == "arn:aws:s3:::files"
    assert imported.synced().id == loose.synced().id == vpc
    assert imported.spec["cidrBlocks"] == ["10.0.0.0/16"]
    assert (files.finalizers, loose.finalizers, len(imported.finalizers)) == ([], [], 1)
    assert imported.edit(enableDNSHostnames=True).is_quiet()
    for thing in (files, imported, loose):
        thing.delete().goes()
    assert aws.writes == []


def test_bad_annotations_are_named_and_change_nothing(ack, aws, vpc):
    cases = [
        ({"adoption-policy": "take"}, "adoption-policy: 'take'"),
        ({"adoption-policy": ""}, "adoption-policy: ''"),
        ({"deletion-policy": "orphan"}, "deletion-policy: 'orphan'"),
        ({"read-only": "yes"}, "read-only: 'yes'"),
        ({"region": "moon-1"}, "no region is 'moon-1'"),
        (adopting(), 'must name the resource, as in {"vpcID"'),
        (adopting(vpcId=vpc), 'must name the resource, as in {"vpcID"'),
        (adopting("adopt-or-create", vpcId=vpc), 'must name the resource, as in {"vpcID"'),
        (adopting(vpcID="*"), "which is no ID"),
        (adopting(vpcID=7), "not a JSON object of strings"),
        (adopting("adopt-or-create") | {"adoption-fields": "{vpcID"}, "not a JSON object of strings"),
    ]
    things = [ack.make("VPC", BLOCK, given, name=f"case-{n}") for n, (given, _) in enumerate(cases)]
    ack.start()
    for thing, (_, complaint) in zip(things, cases, strict=True):
        thing.shows("Terminal", complaint)
        assert (thing.conditions["Ready"]["status"], thing.finalizers) == ("False", [])
    ack.make("VPC").shows("Terminal", "spec is missing")
    ack.make("Bucket", {"name": "a"}, adopting(name="b")).shows("Terminal", "but spec.name is 'a'")
    assert aws.writes == []


def test_a_closed_gate_stops_the_object_rather_than_writing(ack, aws, vpc):
    ack.start(feature_gates=("ReadOnlyResources=false", "ResourceAdoption=false"))
    ack.make("VPC", BLOCK, {"read-only": "true"}).shows("Terminal", "ReadOnlyResources=true")
    ack.make("VPC", BLOCK, adopting(vpcID=vpc), name="other").shows("Terminal", "ResourceAdoption=true")
    assert aws.writes == []


def test_adoption_annotations_on_a_managed_object_are_ignored(ack, aws, vpc):
    ack.start()
    mine = ack.make("VPC", {"cidrBlocks": ["10.9.0.0/16"]}).synced()
    id = mine.id
    assert mine.annotate(adopting(vpcID=vpc)).is_quiet()
    assert (mine.id, mine.spec["cidrBlocks"]) == (id, ["10.9.0.0/16"])


def test_a_crash_during_adoption_never_enforces_the_placeholder(ack, aws, vpc):
    ack.start()
    marking = aws.hold_reply("CreateTags")
    thing = ack.make("VPC", BLOCK | {"enableDNSHostnames": True}, adopting(vpcID=vpc))
    eventually(lambda: marking.struck)
    ack.start()
    assert thing.synced().spec["enableDNSHostnames"] is False
    assert set(aws.writes) == {"CreateTags"}


def test_a_second_claim_is_reported_and_only_a_takeover_replaces_the_marker(ack, aws):
    ack.start()
    first = ack.make("Bucket", {"name": "files"}, name="first").synced()
    marker = aws.marked()["files"]
    second = ack.make("Bucket", {"name": "files"}, name="second")
    second.shows("Terminal", "Resource already exists")
    assert aws.marked() == {"files": marker}
    second.annotate(adopting("adopt-or-create")).shows("Recoverable", f"tenure.dev/take-over={marker}")
    assert aws.marked() == {"files": marker}
    second.annotate({"tenure.dev/take-over": marker}).synced()
    first.annotate({"example.com/poke": "1"}).shows("Recoverable", "so it is left alone")
    first.delete().goes()
    assert aws.marked()["files"] != marker


def test_an_object_restored_without_status_or_ledger_finds_its_resource(ack, aws, kube):
    ack.start()
    id = ack.make("VPC", BLOCK).synced().id
    ack.close()
    kube.patch("VPC", "it", {"metadata": {"finalizers": None}})
    kube.delete("VPC", "it")
    restored = ack.make("VPC", BLOCK)
    ack.start()
    assert [restored.synced().id] == list(aws.inventory()) == [id]


def test_objects_that_ack_made_are_taken_over_by_id_or_name(ack, aws, vpc, bucket):
    gateway = aws.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    things = [
        ack.made_by_ack("VPC", BLOCK, {"vpcID": vpc}),
        ack.made_by_ack("Bucket", {"name": bucket, "versioning": {"status": "Enabled"}}, {}),
        # ACK crashed in the middle of adopting this one.
        ack.made_by_ack("InternetGateway", {}, {}, adopting(internetGatewayID=gateway) | {"adopted": "true"}),
    ]
    ack.start()
    assert {thing.synced().id for thing in things} == set(aws.marked()) == {vpc, bucket, gateway}
    assert set(aws.writes) == {"CreateTags", "PutBucketTagging"}

    aws.ec2.delete_internet_gateway(InternetGatewayId=gateway)
    things[2].annotate({"example.com/poke": "1"}).shows("Recoverable", "adopted resource not found")


def test_objects_that_ack_left_deleting_are_finished_by_their_policy(ack, aws, vpc, bucket):
    things = [
        ack.made_by_ack("VPC", BLOCK, {"vpcID": vpc}),
        ack.made_by_ack("Subnet", {"vpcID": vpc}, {"subnetID": "subnet-00000000"}),
        ack.made_by_ack("Bucket", {"name": bucket}, {}, {"deletion-policy": "retain"}),
    ]
    for thing in things:
        thing.delete()
    ack.start()
    for thing in things:
        thing.goes()
    assert aws.writes == ["CreateTags", "DeleteVpc"]
    assert aws.inventory() == {bucket: {"team": "a"}}
