"""A delete or an update that AWS refuses leaves the resource working as before."""

import pytest

from tenure.testing import eventually
from tests.support.ack import ref

HTTPS = {"ipProtocol": "tcp", "fromPort": 443, "toPort": 443}


@pytest.fixture
def table(aws, vpc):
    return aws.ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]


@pytest.fixture
def subnet(aws, vpc):
    return aws.ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.9.0/24")["Subnet"]["SubnetId"]


def interface(aws, subnet, *groups):
    made = aws.ec2.create_network_interface(SubnetId=subnet, Groups=groups)
    return made["NetworkInterface"]["NetworkInterfaceId"]


def peers(aws, group):
    of_group = [{"Name": "group-id", "Values": [group.id]}]
    rules = aws.ec2.describe_security_group_rules(Filters=of_group)["SecurityGroupRules"]
    return {rule.get("CidrIpv4") or rule["ReferencedGroupInfo"]["GroupId"] for rule in rules}


def attached_to(aws, gateway):
    [found] = aws.ec2.describe_internet_gateways(InternetGatewayIds=[gateway.id])["InternetGateways"]
    return [each["VpcId"] for each in found["Attachments"]]


def make_group(ack, vpc, name, *rules):
    spec = {"vpcID": vpc, "name": name, "description": name, "ingressRules": rules}
    return ack.make("SecurityGroup", spec, name=name)


def naming(peer):
    return HTTPS | {"userIDGroupPairs": [{"groupRef": ref(peer)}]}


def allowing(*blocks):
    return HTTPS | {"ipRanges": [{"cidrIP": block} for block in blocks]}


def test_a_subnet_in_use_keeps_its_route_table(ack, aws, vpc, table):
    ack.start()
    subnet = ack.make("Subnet", {"vpcID": vpc, "cidrBlock": "10.0.1.0/24", "routeTables": [table]}).synced()
    node = interface(aws, subnet.id)
    subnet.delete().shows("Recoverable", "DependencyViolation")
    assert aws.associated(table) == [subnet.id]
    aws.ec2.delete_network_interface(NetworkInterfaceId=node)
    subnet.goes()
    assert aws.associated(table) == []


def test_a_subnet_keeps_its_route_table_if_the_next_one_is_refused(ack, aws, vpc, table):
    ack.start()
    subnet = ack.make("Subnet", {"vpcID": vpc, "cidrBlock": "10.0.1.0/24", "routeTables": [table]}).synced()
    subnet.edit(routeTables=["rtb-00000000"]).shows("Recoverable", "InvalidRouteTableID.NotFound")
    assert aws.associated(table) == [subnet.id]


@pytest.mark.parametrize("with_interface", ["db", "app"])
def test_groups_keep_their_rules_while_either_has_an_interface(ack, aws, vpc, subnet, with_interface):
    ack.start()
    groups = {a: make_group(ack, vpc, a, naming(b)) for a, b in (("db", "app"), ("app", "db"))}
    db, app = (group.synced() for group in groups.values())
    node = interface(aws, subnet, groups[with_interface].id)
    db.delete(), app.delete()
    eventually(lambda: len(aws.sent("DescribeNetworkInterfaces")) > 4)
    assert (peers(aws, db), peers(aws, app)) == ({app.id}, {db.id})
    aws.ec2.delete_network_interface(NetworkInterfaceId=node)
    db.goes(), app.goes()


def test_a_group_keeps_its_rules_for_a_group_that_stays(ack, aws, vpc):
    ack.start()
    db, app = make_group(ack, vpc, "db", naming("app")), make_group(ack, vpc, "app", naming("db"))
    app.synced(), db.synced()
    db.delete().shows("Recoverable", "DependencyViolation")
    assert peers(aws, db) == {app.id}


def test_a_refused_rule_leaves_the_old_one_only_where_traffic_uses_it(ack, aws, vpc, subnet):
    ack.start()
    used, unused = (
        make_group(ack, vpc, name, allowing("10.1.0.0/16")).synced() for name in ("used", "unused")
    )
    interface(aws, subnet, used.id)
    for group in (used, unused):
        group.edit(ingressRules=[allowing("10.1.0.0/99")]).shows("Recoverable", "InvalidParameterValue")
    assert (peers(aws, used), peers(aws, unused)) == ({"10.1.0.0/16"}, set())


def test_a_full_group_makes_room_only_if_that_is_enough(ack, aws, vpc, subnet):
    ack.start()
    group = make_group(ack, vpc, "full", allowing("10.1.0.0/16")).synced()
    interface(aws, subnet, group.id)
    limit = aws.fail("AuthorizeSecurityGroupIngress", "RulesPerSecurityGroupLimitExceeded")
    group.edit(ingressRules=[allowing("10.2.0.0/16", "10.3.0.0/16")]).shows("Recoverable", "LimitExceeded")
    assert peers(aws, group) == {"10.1.0.0/16"}
    group.edit(ingressRules=[allowing("10.2.0.0/16")])
    eventually(lambda: peers(aws, group) == set())
    limit.lift()
    assert peers(aws, group.synced()) == {"10.2.0.0/16"}


def test_a_gateway_keeps_its_vpc_and_its_table_until_it_can_be_deleted(ack, aws, vpc, subnet, table):
    ack.start()
    gateway = ack.make("InternetGateway", {"vpc": vpc, "routeTables": [table]}).synced()
    address = aws.ec2.allocate_address()["AllocationId"]
    mapping = aws.ec2.associate_address(AllocationId=address, NetworkInterfaceId=interface(aws, subnet))
    gateway.delete().shows("Recoverable", "mapped public addresses")
    denial = aws.fail("DeleteInternetGateway", "UnauthorizedOperation", 403)
    gateway.shows("Recoverable", "UnauthorizedOperation")
    aws.ec2.disassociate_address(AssociationId=mapping["AssociationId"])
    struck = denial.struck
    eventually(lambda: denial.struck > struck + 1)
    assert (attached_to(aws, gateway), aws.associated(table)) == ([vpc], [gateway.id])
    assert "DisassociateRouteTable" not in aws.writes
    denial.lift()
    gateway.goes()
    assert aws.associated(table) == []


def test_a_gateway_gets_its_table_back_if_detaching_is_still_refused(ack, aws, vpc, table):
    ack.start()
    gateway = ack.make("InternetGateway", {"vpc": vpc, "routeTables": [table]}).synced()
    aws.fail("DetachInternetGateway", "DependencyViolation", times=2)
    aws.fail("DetachInternetGateway", "UnauthorizedOperation", 403)
    gateway.delete().shows("Recoverable", "UnauthorizedOperation")
    assert "DisassociateRouteTable" in aws.writes
    assert aws.associated(table) == [gateway.id]


def test_a_gateway_stays_with_its_vpc_if_the_next_one_cannot_take_it(ack, aws, vpc):
    ack.start()
    other = aws.ec2.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    ack.make("InternetGateway", {"vpc": other}, name="other").synced()
    gateway = ack.make("InternetGateway", {"vpc": vpc}).synced()
    for wanted, complaint in (("vpc-00000000", "InvalidVpcID.NotFound"), (other, "already has an internet")):
        gateway.edit(vpc=wanted).shows("Recoverable", complaint)
        assert attached_to(aws, gateway) == [vpc]


def test_routes_are_deleted_last_unless_the_table_is_full(ack, aws, vpc):
    def route(to, gateway):
        return [{"destinationCIDRBlock": to, "gatewayID": gateway}]

    ack.start()
    gateway = ack.make("InternetGateway", {"vpc": vpc}).synced().id
    table = ack.make("RouteTable", {"vpcID": vpc, "routes": route("0.0.0.0/0", gateway)}).synced()
    table.edit(routes=route("0.0.0.0/1", "igw-00000000")).shows("Recoverable", "NotFound")
    assert "DeleteRoute" not in aws.writes

    denial = aws.fail("DeleteRoute", "UnauthorizedOperation", 403)
    table.edit(routes=route("0.0.0.0/1", gateway)).shows("Recoverable", "UnauthorizedOperation")
    eventually(lambda: len(table.status["routeStatuses"]) == 3)
    denial.lift()
    assert table.is_quiet()

    del aws.calls[:]
    aws.fail("CreateRoute", "RouteLimitExceeded", times=1)
    table.edit(routes=route("0.0.0.0/2", gateway)).again()
    assert aws.writes == ["CreateRoute", "DeleteRoute", "CreateRoute"]


def test_a_buckets_entry_stays_if_its_successor_is_refused(ack, aws):
    ack.start()
    bucket = ack.make("Bucket", {"name": "files", "metrics": [{"id": "old"}]}).synced()
    aws.fail("PutBucketMetricsConfiguration", "InvalidArgument")
    bucket.edit(metrics=[{"id": "new"}]).shows("Recoverable", "InvalidArgument")
    assert "DeleteBucketMetricsConfiguration" not in aws.writes
