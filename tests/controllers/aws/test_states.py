"""The states of real EC2 resources that moto never shows, and what other AWS services add to them."""

import pytest

from tenure.testing import eventually
from tests.support.ack import BLOCK, adopting

IPV6_ASSOCIATED = r"(?<=<ipv6CidrBlockState><state>)associated"


@pytest.fixture
def backend(aws):
    from moto.ec2.models import ec2_backends

    return ec2_backends["123456789012"]["us-west-2"]


@pytest.fixture
def subnet(aws, vpc):
    return aws.ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.9.0/24")["Subnet"]["SubnetId"]


def test_a_vpc_and_a_subnet_wait_for_their_ipv6_blocks(ack, aws):
    ack.start()
    slow = aws.rewrite("DescribeVpcs", IPV6_ASSOCIATED, "associating")
    vpc = ack.make("VPC", BLOCK | {"amazonProvidedIPv6CIDRBlock": True})
    vpc.shows("ResourceSynced", "is getting its IPv6 block", "False")
    failed = aws.rewrite("DescribeVpcs", IPV6_ASSOCIATED, "failed")
    slow.lift()
    vpc.shows("Recoverable", "could not add the IPv6 block")
    failed.lift()
    block = vpc.synced().status["ipv6CIDRBlockAssociationSet"][0]["ipv6CIDRBlock"].replace("/56", "/64")

    slow = aws.rewrite("DescribeSubnets", IPV6_ASSOCIATED, "associating")
    spec = {"vpcID": vpc.id, "cidrBlock": "10.0.1.0/24", "ipv6CIDRBlock": block}
    subnet = ack.make("Subnet", spec | {"assignIPv6AddressOnCreation": True})
    subnet.shows("ResourceSynced", "is getting its IPv6 block", "False")
    assert "ModifySubnetAttribute" not in aws.writes
    slow.lift()
    subnet.synced()
    assert "ModifySubnetAttribute" in aws.writes


def test_a_failed_subnet_is_not_synced_and_can_be_deleted(ack, aws, vpc, backend):
    ack.start()
    subnet = ack.make("Subnet", {"vpcID": vpc, "cidrBlock": "10.0.1.0/24"}).synced()
    backend.get_subnet(subnet.id).state = "failed-insufficient-capacity"
    watcher = ack.make("Subnet", None, adopting(subnetID=subnet.id) | {"read-only": "true"}, name="watcher")
    for thing in (subnet.again(), watcher):
        thing.shows("Recoverable", "is failed-insufficient-capacity")
    subnet.delete().goes()
    assert aws.inventory() == {}


@pytest.mark.parametrize(
    "code", ["InvalidSubnetID.NotFound", "InvalidAllocationID.NotFound", "InternalError"]
)
def test_a_nat_gateway_that_lost_a_race_is_replaced_and_not_synced_meanwhile(ack, aws, subnet, code):
    ack.start()
    aws.rewrite("DescribeNatGateways", "Gateway.NotAttached", code)
    nat = ack.make(
        "NATGateway", {"subnetID": subnet, "allocationID": aws.ec2.allocate_address()["AllocationId"]}
    )
    eventually(lambda: len(aws.sent("CreateNatGateway")) > 1)
    assert nat.conditions["Ready"]["status"] != "True"
    failed = aws.ec2.describe_nat_gateways()["NatGateways"][0]
    ack.make("InternetGateway", {"vpc": failed["VpcId"]}).synced()
    assert nat.synced().id != failed["NatGatewayId"]
    assert "DeleteNatGateway" not in aws.writes


def test_a_regional_nat_gateway_an_address_from_amazon_and_a_rule_without_ports_settle(ack, aws, vpc):
    ack.start()
    esp = [{"ipProtocol": "50", "ipRanges": [{"cidrIP": "10.0.0.0/8"}]}]
    things = [
        ack.make("NATGateway", {"vpcID": vpc, "availabilityMode": "regional"}),
        ack.make("ElasticIPAddress", {"publicIPv4Pool": "amazon", "tags": [{"value": "no key"}]}),
        ack.make("SecurityGroup", {"vpcID": vpc, "name": "a", "description": "a", "ingressRules": esp}),
    ]
    assert all(thing.is_quiet() for thing in [thing.synced() for thing in things])
    for thing in things:
        thing.delete().goes()
    assert aws.inventory() == {}


def test_the_routes_and_tags_of_aws_services_stay(ack, aws, vpc):
    ack.start(ignore_tags=("AmazonFSx", "kubernetes.io/*"))
    table = ack.make("RouteTable", {"vpcID": vpc}).synced()
    added = (
        "<item><destinationCidrBlock>169.254.171.0/24</destinationCidrBlock><gatewayId>VpcLattice</gatewayId>"
        "<origin>CreateRoute</origin></item>"
        "<item><destinationCidrBlock>198.19.255.5/32</destinationCidrBlock><origin>CreateRoute</origin>"
        "<networkInterfaceId>eni-0f</networkInterfaceId><instanceOwnerId>111111111111</instanceOwnerId></item>"
    )
    aws.rewrite("DescribeRouteTables", "(?<=<routeSet>)", added)
    keys = {"AmazonFSx", "kubernetes.io/cluster/a", "stray"}
    aws.ec2.create_tags(Resources=[table.id], Tags=[{"Key": key, "Value": "a"} for key in keys])
    assert len(table.again().status["routeStatuses"]) == 3
    assert aws.writes == ["CreateRouteTable", "DeleteTags"]
    assert keys - aws.inventory()[table.id].keys() == {"stray"}


def test_the_local_route_is_sent_through_a_firewall_and_back(ack, aws, vpc, subnet):
    firewall = aws.ec2.create_network_interface(SubnetId=subnet)["NetworkInterface"]["NetworkInterfaceId"]
    local = {"destinationCIDRBlock": "10.0.0.0/16"}
    ack.start()
    table = ack.make("RouteTable", {"vpcID": vpc, "routes": [local | {"networkInterfaceID": firewall}]})
    assert table.is_quiet()
    assert table.edit(routes=None).again().status["routeStatuses"][0]["networkInterfaceID"] == firewall
    table.edit(routes=[local | {"gatewayID": "local"}])
    eventually(lambda: table.status["routeStatuses"][0].get("gatewayID") == "local")
    assert aws.writes == ["CreateRouteTable", "ReplaceRoute", "ReplaceRoute"]
    assert aws.sent("ReplaceRoute")[1].parameters["LocalTarget"] == "true"


def test_a_group_name_that_differs_only_in_case_already_exists(ack, aws, vpc):
    aws.ec2.create_security_group(GroupName="web", Description="a", VpcId=vpc)
    ack.start()
    group = ack.make("SecurityGroup", {"vpcID": vpc, "name": "Web", "description": "a"})
    group.shows("Terminal", "Resource already exists")
    assert aws.writes == []
