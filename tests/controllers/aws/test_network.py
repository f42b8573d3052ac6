"""Drift, references and the peculiarities of each EC2 kind."""

from tenure.testing import eventually
from tests.support.ack import BLOCK, ref


def attach_gateway(aws, vpc):
    id = aws.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    aws.ec2.attach_internet_gateway(InternetGatewayId=id, VpcId=vpc)
    return id


def test_tags_are_the_defaults_the_users_and_the_marker_and_a_resync_restores_them(ack, aws, namespace):
    ack.start(reconcile_resource_resync_seconds=("vpc=3",))
    given = [{"key": "team", "value": "a & <b>"}, {"key": "services.k8s.aws/namespace", "value": "mine"}]
    vpc = ack.make("VPC", BLOCK | {"tags": given}).synced()
    tags = aws.inventory()[vpc.id]
    assert (tags["team"], tags["services.k8s.aws/namespace"], len(tags)) == ("a & <b>", "mine", 4)
    assert tags["services.k8s.aws/controller-version"].startswith("ec2-")
    aws.ec2.create_tags(
        Resources=[vpc.id], Tags=[{"Key": "team", "Value": "x"}, {"Key": "stray", "Value": ""}]
    )
    eventually(lambda: aws.inventory()[vpc.id] == tags)
    assert vpc.spec["tags"] == given


def test_a_vpc_has_its_blocks_attributes_and_default_rules_kept(ack, aws):
    ack.start()
    vpc = ack.make("VPC", {"cidrBlocks": ["10.0.0.0/16", "10.1.0.1/16"], "enableDNSHostnames": True}).synced()
    assert (vpc.spec["enableNetworkAddressUsageMetrics"], vpc.spec["instanceTenancy"]) == (False, "default")
    assert vpc.conditions["LateInitialized"]["status"] == "True"
    assert vpc.status["securityGroupDefaultRulesExist"] is True

    def blocks():
        found = vpc.status["cidrBlockAssociationSet"]
        return {each["cidrBlock"] for each in found if each["cidrBlockState"]["state"] == "associated"}

    vpc.edit(cidrBlocks=["10.0.0.0/16"], disallowSecurityGroupDefaultRules=True, enableDNSHostnames=None)
    eventually(lambda: blocks() == {"10.0.0.0/16"} and not vpc.status["securityGroupDefaultRulesExist"])
    attribute = aws.ec2.describe_vpc_attribute(VpcId=vpc.id, Attribute="enableDnsHostnames")
    assert attribute["EnableDnsHostnames"]["Value"] is False

    refusal = aws.fail("AssociateVpcCidrBlock", "CidrLimitExceeded")
    vpc.edit(cidrBlocks=["10.0.0.0/16", "10.1.0.0/16"]).shows("Recoverable", "CidrLimitExceeded")
    refusal.lift()
    assert vpc.is_quiet()
    assert blocks() == set(vpc.spec["cidrBlocks"]) == {"10.0.0.0/16", "10.1.0.0/16"}


def test_a_vpc_or_subnet_is_not_synced_until_it_is_available(ack, aws, vpc):
    from moto.ec2.models import ec2_backends

    ack.start()
    backend = ec2_backends["123456789012"]["us-west-2"]
    pairs = (
        (ack.make("VPC", BLOCK), backend.get_vpc),
        (ack.make("Subnet", {"vpcID": vpc, "cidrBlock": "10.0.1.0/24"}), backend.get_subnet),
    )
    for thing, get in pairs:
        get(thing.synced().id).state = "pending"
        thing.annotate({"example.com/poke": "1"}).shows("ResourceSynced", "is pending", "False")
        get(thing.id).state = "available"
        thing.synced()


def test_an_edit_to_an_unchangeable_field_is_named_and_changes_nothing(ack, aws, vpc):
    other = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    group = {"vpcID": vpc, "name": "a", "description": "a"}
    cases = [
        ("VPC", BLOCK, {"cidrBlocks": ["10.5.0.0/16"]}, "cidrBlocks[0] cannot be changed from '10.0.0.0/16'"),
        ("VPC", BLOCK, {"ipv6Pool": "pool"}, "ipv6Pool cannot be changed"),
        (
            "Subnet",
            {"vpcID": vpc, "cidrBlock": "10.0.1.0/24"},
            {"cidrBlock": "10.0.2.0/24"},
            "spec.cidrBlock",
        ),
        ("SecurityGroup", group, {"name": "b"}, "spec.name"),
        ("RouteTable", {"vpcID": vpc}, {"vpcID": other}, "spec.vpcID"),
    ]
    things = [ack.make(kind, spec, name=f"case-{n}") for n, (kind, spec, _, _) in enumerate(cases)]
    ack.start()
    for thing in things:
        thing.synced()
    writes = aws.writes
    for thing, (_, _, edit, complaint) in zip(things, cases, strict=True):
        thing.edit(**edit, tags=[{"key": "new", "value": ""}]).shows("Terminal", complaint)
    assert aws.writes == writes
    things[0].edit(**BLOCK).synced()
    things[3].delete().goes()


def test_a_reference_waits_without_a_finalizer_and_is_woken_by_its_target(ack, aws):
    ack.start(time_scale=1)
    subnet = ack.make("Subnet", {"vpcRef": ref("late"), "cidrBlock": "10.0.1.0/24"})
    subnet.shows("ReferencesResolved", "late does not exist", "Unknown")
    assert (subnet.finalizers, subnet.conditions["Ready"]["status"]) == ([], "False")
    vpc = ack.make("VPC", {"cidrBlocks": ["nonsense"]}, name="late")
    subnet.shows("ReferencesResolved", "has a terminal error", "False")
    vpc.edit(**BLOCK)
    subnet.synced().shows("ReferencesResolved")
    assert "vpcID" not in subnet.spec


def test_a_misconfigured_reference_says_what_is_wrong(ack, aws, vpc):
    ack.start(enable_cross_namespace=False)
    cases = [
        ({}, "give spec.vpcRef or spec.vpcID", "Unknown"),
        ({"vpcID": vpc, "vpcRef": ref("a")}, "not both", "Unknown"),
        ({"vpcRef": {}}, "spec.vpcRef.from.name is missing", "Unknown"),
        ({"vpcRef": ref("a", namespace="default")}, "needs --enable-cross-namespace", "False"),
    ]
    for n, (spec, complaint, status) in enumerate(cases):
        ack.make("RouteTable", spec, name=f"case-{n}").shows("ReferencesResolved", complaint, status)
    assert aws.writes == []


def test_a_reference_may_lead_to_another_namespace_and_another_controllers_kind(
    ack, aws, kube, vpc, namespace
):
    transit = aws.ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    status = {"transitGatewayID": transit, "conditions": [{"type": "ACK.ResourceSynced", "status": "True"}]}
    head = {"apiVersion": "ec2.services.k8s.aws/v1alpha1", "kind": "TransitGateway"}
    kube.create(head | {"metadata": {"name": namespace}}, namespace="default")
    kube.patch("TransitGateway", namespace, {"status": status}, namespace="default", status=True)
    ack.start()
    route = {"destinationCIDRBlock": "10.8.0.0/16", "transitGatewayRef": ref(namespace, namespace="default")}
    table = ack.make("RouteTable", {"vpcID": vpc, "routes": [route]}).synced()
    assert table.status["routeStatuses"][-1]["transitGatewayID"] == transit
    assert table.conditions["Advisory"]["reason"] == "CrossNamespaceOptInRequired"


def test_routes_are_added_replaced_and_removed_but_local_ones_stay(ack, aws, vpc):
    first, second = attach_gateway(aws, vpc), aws.ec2.create_internet_gateway()["InternetGateway"]
    ack.start()
    routes = [
        {"destinationCIDRBlock": "10.0.0.0/16", "gatewayID": "local"},
        {"destinationCIDRBlock": "8.8.8.8/8", "gatewayID": first},
        {"destinationIPv6CIDRBlock": "::/0", "gatewayID": first},
    ]
    table = ack.make("RouteTable", {"vpcID": vpc, "routes": routes}).synced()
    lists = aws.ec2.describe_managed_prefix_lists()["PrefixLists"]
    aws.ec2.create_route(
        RouteTableId=table.id, DestinationPrefixListId=lists[0]["PrefixListId"], GatewayId=first
    )
    assert table.again().is_quiet()
    del aws.calls[:]
    table.edit(
        routes=[{"destinationCIDRBlock": "8.0.0.0/8", "gatewayID": second["InternetGatewayId"]}]
    ).again()
    assert aws.writes == ["ReplaceRoute", "DeleteRoute"]
    assert sorted(route["gatewayID"] for route in table.status["routeStatuses"]) == sorted(
        ["local", first, second["InternetGatewayId"]]
    )


def test_a_subnet_and_a_gateway_follow_their_tables_across_pages(ack, aws, vpc):
    tables = [aws.ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"] for _ in range(3)]
    aws.simulator.ec2.page_size = 1
    ack.start()
    spec = {"vpcID": vpc, "cidrBlock": "10.0.1.7/24", "routeTables": tables[:1], "mapPublicIPOnLaunch": True}
    subnet = ack.make("Subnet", spec | {"enableResourceNameDNSARecord": True}).synced()
    gateway = ack.make("InternetGateway", {"vpc": vpc, "routeTables": tables[2:]}).synced()

    def associated():
        return [aws.associated(table) for table in tables]

    assert associated() == [[subnet.id], [], [gateway.id]]
    assert subnet.is_quiet() and gateway.is_quiet()
    subnet.edit(routeTables=tables[1:2], mapPublicIPOnLaunch=None).again()
    assert associated() == [[], [subnet.id], [gateway.id]]
    assert aws.ec2.describe_subnets(SubnetIds=[subnet.id])["Subnets"][0]["MapPublicIpOnLaunch"] is False

    other = aws.ec2.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    assert gateway.edit(vpc=other, routeTables=None).again().status["attachments"][0]["vpcID"] == other
    subnet.delete().goes()
    assert associated() == [[], [], []]


def test_only_the_grants_that_differ_are_touched(ack, aws, vpc):
    ack.start()
    https = {"ipProtocol": "6", "fromPort": 443, "toPort": 443}
    rules = [
        https | {"ipRanges": [{"cidrIP": "10.1.2.3/16"}, {"cidrIP": "10.2.0.0/16"}]},
        {"ipProtocol": "-1", "fromPort": 0, "toPort": 0, "userIDGroupPairs": [{"description": "itself"}]},
    ]
    group = ack.make("SecurityGroup", {"vpcID": vpc, "name": "w*", "description": "a", "ingressRules": rules})
    assert group.is_quiet()
    before = {rule.get("cidrIPv4"): rule["securityGroupRuleID"] for rule in group.status["rules"]}
    assert set(before) == {"10.1.0.0/16", "10.2.0.0/16", None}
    assert not any(rule["isEgress"] for rule in group.status["rules"])

    kept = https | {"ipRanges": [{"cidrIP": "10.1.0.0/16", "description": "the office"}]}
    by_name = https | {"userIDGroupPairs": [{"groupName": "default"}]}
    del aws.calls[:]
    assert group.edit(ingressRules=[rules[1], kept, by_name]).again().is_quiet()
    (revoke,) = aws.sent("RevokeSecurityGroupIngress")
    assert [v for k, v in revoke.parameters.items() if "RuleId" in k] == [before["10.2.0.0/16"]]
    after = {rule["securityGroupRuleID"]: rule.get("description") for rule in group.status["rules"]}
    assert (len(after), after[before["10.1.0.0/16"]]) == (3, "the office")


def test_groups_that_name_each_other_are_made_and_deleted(ack, aws, vpc):
    def group(name, *peers):
        rule = {"ipProtocol": "-1", "userIDGroupPairs": [{"groupRef": ref(peer)} for peer in peers]}
        spec = {"vpcID": vpc, "name": name, "description": name, "ingressRules": [rule]}
        return ack.make("SecurityGroup", spec, name=name)

    ack.start(time_scale=1)
    first = group("first", "first", "second")
    first.shows("ResourceSynced", "second does not exist", "False")
    assert first.id
    second = group("second", "first")
    assert (len(first.synced().status["rules"]), len(second.synced().status["rules"])) == (2, 1)

    second.delete().shows("Recoverable", "DependencyViolation")
    first.shows("ResourceSynced", "second is being deleted", "False")
    assert len(first.status["rules"]) == 2
    first.delete().goes()
    second.goes()
    assert aws.inventory() == {}


def test_a_nat_gateway_is_synced_only_when_available_and_held_until_deleted(ack, aws, vpc):
    subnet = aws.ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24")["Subnet"]["SubnetId"]
    aws.simulator.ec2.nat_seconds = 3600
    ack.start()
    nat = ack.make("NATGateway", {"subnetID": subnet, "connectivityType": "private"})
    nat.shows("ResourceSynced", "is pending", "False")
    assert nat.status["state"] == "pending"
    aws.simulator.ec2.nat_seconds = 0
    nat.synced()
    aws.simulator.ec2.nat_seconds = 3600
    nat.delete().shows("Ready", "is deleting", "False")
    aws.simulator.ec2.nat_seconds = 0
    nat.goes()
    assert aws.writes == ["CreateNatGateway", "DeleteNatGateway"]


def test_a_failed_nat_gateway_shows_why_and_is_replaced_only_once_the_cause_is_gone(ack, aws, vpc):
    subnet = aws.ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24")["Subnet"]["SubnetId"]
    ack.start()
    nat = ack.make(
        "NATGateway", {"subnetID": subnet, "allocationID": aws.ec2.allocate_address()["AllocationId"]}
    )
    nat.shows("Recoverable", "Gateway.NotAttached")
    eventually(lambda: len(aws.sent("DescribeInternetGateways")) > 3)
    assert (nat.status["failureCode"], aws.writes) == ("Gateway.NotAttached", ["CreateNatGateway"])
    assert nat.finalizers
    attach_gateway(aws, vpc)
    failed = nat.id
    assert nat.synced().id != failed and "failureCode" not in nat.status
    # No warrant covers the failed one, and AWS removes it by itself.
    assert aws.writes == ["CreateNatGateway"] * 2
    nat.delete().goes()
    assert aws.writes[2:] == ["DeleteNatGateway"]
