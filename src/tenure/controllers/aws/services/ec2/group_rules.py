"""The requests that read and change a security group's rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tenure import Difference
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.drivers.changes import AwsFix, difference, request
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ec2.driver import filters, interfaces
from tenure.controllers.aws.services.ec2.generated import Permission
from tenure.controllers.aws.services.ec2.grants import grants, permission_of

# Each by whether it is for egress.
_AUTHORIZE = {True: "AuthorizeSecurityGroupEgress", False: "AuthorizeSecurityGroupIngress"}
_REVOKE = {True: "RevokeSecurityGroupEgress", False: "RevokeSecurityGroupIngress"}
_REWORD = {
    True: "UpdateSecurityGroupRuleDescriptionsEgress",
    False: "UpdateSecurityGroupRuleDescriptionsIngress",
}


async def rules_of(aws: Aws, *groups: str) -> list[Data]:
    rules = await aws.all(
        "DescribeSecurityGroupRules", "SecurityGroupRules", Filters=filters({"group-id": groups})
    )
    return sorted(rules, key=lambda rule: rule["SecurityGroupRuleId"])


async def carries_traffic(aws: Aws, group: str) -> bool:
    return bool(await interfaces(aws, {"group-id": group}))


def rule_changes(
    group: str, rules: Sequence[Data], permissions: Sequence[Permission], *, egress: bool
) -> Iterator[AwsFix]:
    have = {
        g: rule for rule in rules if rule["IsEgress"] == egress for g in grants([permission_of(rule)], group)
    }
    want = grants(permissions, group)
    # While a reference has no ID, any rule that names a group may be the one that it stands for.
    unsure = any(pair.group_ref for permission in permissions for pair in permission.user_id_group_pairs)
    unwanted = [have[g] for g in have if g not in want and not (unsure and g.field == "user_id_group_pairs")]
    missing = [grant.permission(peer) for grant, peer in want.items() if grant not in have]
    field = "egressRules" if egress else "ingressRules"
    if missing or unwanted:
        shown = [*(difference(field, None, each) for each in missing), *revoked(field, unwanted)]
        yield AwsFix(shown, lambda aws: _swap(aws, group, missing, unwanted, egress=egress))
    reworded = [
        (permission_of(have[grant]), grant.permission(peer))
        for grant, peer in want.items()
        if grant in have and (have[grant].get("Description") or "") != (peer.description or "")
    ]
    if reworded:
        send = request(_REWORD[egress], GroupId=group, IpPermissions=[after for _, after in reworded])
        yield AwsFix([difference(field, before, after) for before, after in reworded], send)


def revoked(field: str, rules: Sequence[Data]) -> list[Difference]:
    return [difference(field, permission_of(rule), None) for rule in rules]


async def _swap(
    aws: Aws, group: str, missing: Sequence[Permission], unwanted: Sequence[Data], *, egress: bool
) -> None:
    """Old rules go last, so that their traffic still flows if a new rule is refused."""
    try:
        if missing:
            await aws(_AUTHORIZE[egress], GroupId=group, IpPermissions=missing)
    except AwsError as error:
        if error.code == "RulesPerSecurityGroupLimitExceeded" and len(missing) <= len(unwanted):
            await revoke(aws, group, unwanted)
            await aws(_AUTHORIZE[egress], GroupId=group, IpPermissions=missing)
            return
        # A new group must not keep AWS's allow-all rule because one of its own is wrong.
        if unwanted and not await carries_traffic(aws, group):
            await revoke(aws, group, unwanted)
        raise
    await revoke(aws, group, unwanted)


async def revoke(aws: Aws, group: str, rules: Sequence[Data]) -> None:
    for egress, operation in _REVOKE.items():
        if ids := [rule["SecurityGroupRuleId"] for rule in rules if rule["IsEgress"] == egress]:
            await aws(operation, GroupId=group, SecurityGroupRuleIds=ids)
