"""The pure functions that decide whether anything is written."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import from_json
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.drivers.comparing import parse_policy
from tenure.controllers.aws.models.tags import tag_changes, user_tags
from tenure.controllers.aws.services.ec2.generated import Permission, Route, SubnetSpec
from tenure.controllers.aws.services.ec2.grants import grants, permission_of
from tenure.controllers.aws.services.ec2.routes import destination, route_changes, static_routes
from tenure.controllers.aws.services.ec2.subnet import _attribute_changes
from tenure.controllers.aws.services.s3.acls import acl_change, acl_fields
from tenure.controllers.aws.services.s3.bucket import _order
from tenure.controllers.aws.services.s3.comparison import same_configuration
from tenure.controllers.aws.services.s3.generated import BucketSpec

blocks = st.builds("10.{}.{}.0/{}".format, st.integers(0, 2), st.integers(0, 1), st.sampled_from([16, 24]))
permissions = st.fixed_dictionaries(
    {"ipProtocol": st.sampled_from(["tcp", "6", "UDP", "icmp", "1", "-1", "all", "50"])},
    optional={
        "fromPort": st.integers(0, 2),
        "toPort": st.integers(2, 3),
        "ipRanges": st.lists(st.fixed_dictionaries({"cidrIP": blocks}), max_size=3),
        "userIDGroupPairs": st.lists(st.sampled_from([{}, {"groupID": "sg-own"}, {"groupID": "sg-b"}])),
    },
).map(lambda data: from_json(data, Permission))


@given(st.lists(permissions, max_size=4))
def test_grants_that_aws_has_stored_compare_equal_to_those_that_were_sent(wanted):
    sent = grants(wanted, "sg-own")
    stored = [
        {
            "IpProtocol": grant.protocol,
            "FromPort": grant.from_port if grant.protocol in ("tcp", "udp", "icmp") else -1,
            "ToPort": grant.to_port if grant.protocol in ("tcp", "udp", "icmp") else -1,
            **(
                {"CidrIpv4": grant.peer}
                if "/" in grant.peer
                else {"ReferencedGroupInfo": {"GroupId": grant.peer}}
            ),
        }
        for grant in sent
    ]
    assert grants(map(permission_of, stored), "sg-own").keys() == sent.keys()
    assert grants(reversed(wanted), "sg-own").keys() == sent.keys()


routes = st.lists(
    st.builds(Route, destination_cidr_block=blocks, gateway_id=st.sampled_from(["igw-a", "igw-b", "vpce-a"])),
    unique_by=destination,
    max_size=4,
)


@given(routes, routes)
def test_route_changes_reach_the_wanted_routes_and_touch_no_other(before, wanted):
    have = route_changes([], before).create
    changes = route_changes(have, wanted)
    table = {destination(route): route for route in have if route not in changes.delete}
    assert all(table[destination(route)] != route for route in changes.replace)
    assert all(destination(route) not in table for route in changes.create)
    table |= {destination(route): route for route in changes.replace + changes.create}
    assert route_changes(table.values(), reversed(wanted)) == ([], [], [])


def test_local_and_propagated_routes_are_not_ours_and_an_endpoint_or_instance_route_is_recognised():
    have = static_routes(
        [
            {"DestinationCidrBlock": "10.0.0.0/16", "GatewayId": "local", "Origin": "CreateRouteTable"},
            {
                "DestinationCidrBlock": "10.1.0.0/16",
                "GatewayId": "vgw-a",
                "Origin": "EnableVgwRoutePropagation",
            },
            {"DestinationCidrBlock": "10.2.0.0/16", "GatewayId": "vpce-a", "Origin": "CreateRoute"},
            {"DestinationCidrBlock": "10.3.0.0/16", "InstanceId": "i-a", "NetworkInterfaceId": "eni-a"},
        ]
    )
    want = [
        Route(destination_cidr_block="10.2.0.0/16", vpc_endpoint_id="vpce-a"),
        Route(destination_cidr_block="10.3.0.0/16", instance_id="i-a"),
    ]
    assert route_changes(have, want) == ([], [], [])


def test_subnet_attributes_that_are_left_out_are_reset_unless_the_subnet_has_ipv6_alone():
    set_by_aws = {"enable_dns64": True, "hostname_type": "resource-name"}
    assert list(_attribute_changes(SubnetSpec(), SubnetSpec(**set_by_aws))) == [
        ("enable_dns64", False, {"EnableDns64": {"Value": False}}),
        ("hostname_type", "ip-name", {"PrivateDnsHostnameTypeOnLaunch": "ip-name"}),
    ]
    assert list(_attribute_changes(SubnetSpec(), SubnetSpec(**set_by_aws, ipv6_native=True))) == []


def test_awss_own_tags_are_neither_removed_nor_adopted():
    have = {"aws:stack": "s", "team": "a", "tenure.dev/marker": "m", "default": "d"}
    assert tag_changes(have, {"tenure.dev/marker": "m", "default": "e"}) == ({"default": "e"}, ["team"])
    assert [tag.key for tag in user_tags(have, ["default"])] == ["team"]


@pytest.mark.parametrize(
    ("want", "have", "same"),
    [
        ({"rules": [{"days": 1}]}, {"rules": [{"days": 1, "id": "chosen", "filter": {"prefix": ""}}]}, True),
        ({"rules": [{"days": 1, "id": "mine"}]}, {"rules": [{"days": 1, "id": "chosen"}]}, False),
        ({"rules": [{"days": 1}]}, {"rules": [{"days": 1, "prefix": "a/"}]}, False),
        ({"rules": [{"days": 1}, {"days": 2}]}, {"rules": [{"days": 2}, {"days": 1}]}, True),
        ({"corsRules": [{"age": 1}, {"age": 2}]}, {"corsRules": [{"age": 2}, {"age": 1}]}, False),
        ({"name": "prefix", "value": "a"}, {"name": "Prefix", "value": "a"}, True),
        ({"blockPublicPolicy": False}, {"blockPublicPolicy": True}, False),
    ],
)
def test_what_s3_fills_in_or_reorders_is_no_difference(want, have, same):
    assert same_configuration(want, have) is same


def test_policies_are_compared_by_meaning():
    def meaning(**statement):
        return parse_policy(json.dumps({"Statement": [statement]}, indent=2))

    tidy = {"Sid": "", "Principal": {"AWS": "arn:aws:iam::123456789012:root"}, "Action": ["b", "a"]}
    assert meaning(Principal={"AWS": ["123456789012"]}, Action=["a", "b"]) == meaning(**tidy)
    assert meaning(Condition={"Bool": {"k": False}}) == meaning(Condition={"Bool": {"k": ["false"]}})
    assert meaning(Effect="Allow") != meaning(Effect="Deny")
    assert meaning(Action="a") != meaning(NotAction="a")
    assert [parse_policy(text) for text in ("[]", "{", '{"a":' * 100_000)] == [None] * 3


def test_an_acl_that_is_read_into_a_spec_needs_no_change():
    grantees = [
        ("FULL_CONTROL", {"ID": "me"}),
        ("READ", {"ID": "you"}),
        ("READ", {"URI": "http://example.com/g"}),
    ]
    acl = {"Owner": {"ID": "me"}, "Grants": [{"Permission": p, "Grantee": g} for p, g in grantees]}
    assert acl_change(BucketSpec(name="b", **acl_fields(acl)), acl) is None
    assert acl_change(BucketSpec(name="b", acl="private", **acl_fields(acl)), acl) == {"ACL": "private"}
    assert acl_change(BucketSpec(name="b", grant_read="ID=you"), acl) == {"grant_read": 'id="you"'}


def test_an_acl_is_reset_before_acls_are_turned_off():
    controls = {"ownershipControls": {"rules": [{"objectOwnership": "BucketOwnerEnforced"}]}}
    order = _order(from_json({"name": "b", **controls}, BucketSpec))
    assert order.index("acl") < order.index("ownership_controls")


@pytest.mark.parametrize(
    ("code", "status", "definite"),
    [
        ("AccessDenied", 403, True),
        ("InvalidParameter", 0, True),
        ("403", 403, False),
        ("RequestTimeout", 400, False),
        ("IdempotentParameterMismatch", 400, True),
        ("RequestLimitExceeded", 503, True),
        ("Unavailable", 503, False),
    ],
)
def test_only_a_coded_refusal_proves_that_nothing_was_made(code, status, definite):
    assert AwsError("CreateVpc", code, "", status).changed_nothing is definite


def test_an_error_shows_neither_a_session_token_nor_text_that_changes_with_each_request():
    for rest in (
        "\n\nThe request was\nx-amz-security-token:hidden",
        " Encoded authorization failure message: x",
    ):
        assert str(AwsError("CreateVpc", "Denied", f"No.{rest}", 403)) == "CreateVpc: Denied: No."
