"""What moto's IAM lacks: names that are unique whatever their case and path, and some checks."""

from __future__ import annotations

import functools
import json
import re
from typing import Any

from moto.iam.models import AWSManagedPolicy, iam_backends

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Refusal, is_json_object, tags_in, used
from tenure.simulators.aws.wire import Call, Reply

_MOST_ATTACHED = 10
_MOST_INLINE_CHARACTERS = 10240


class Iam(Layer):
    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for iam in used(iam_backends, account, "aws"):
            found |= {f"{role.name}:{role.id}": tags_in(role.tags) for role in iam.roles.values()}
            own = [each for each in iam.managed_policies.values() if not isinstance(each, AWSManagedPolicy)]
            found |= {
                f"{u.name}:{u.id}": tags_in(iam.tagger.list_tags_for_resource(u.arn)["Tags"])
                for u in iam.users.values()
            }
            found |= {f"{group.name}:{group.id}": {} for group in iam.groups.values()}
            found |= {f"{each.name}:{each.id}": tags_in(each.tags) for each in iam.instance_profiles.values()}
            found |= {arn: tags_in(each.tags.values()) for arn, each in iam.open_id_providers.items()}
            found |= {policy.arn: tags_in(policy.tags.values()) for policy in own}
        return found

    def answer(self, call: Call) -> Reply:
        iam, given = iam_backends[call.account]["aws"], call.parameters
        # Loading all of AWS's policies would take a second for each account.
        for arn in (given.get("PolicyArn", ""), given.get("PermissionsBoundary", "")):
            if (
                ":aws:policy/" in arn
                and arn not in iam.managed_policies
                and (data := _of_aws().get(name := arn.rpartition("/")[2]))
            ):
                policy = AWSManagedPolicy.from_data(name, call.account, "us-east-1", data)
                iam.managed_policies[policy.arn] = policy
        return super().answer(call)

    def create_role(self, x: Exchange) -> Data:
        iam, trust = iam_backends[x.call.account]["aws"], x.given["AssumeRolePolicyDocument"]
        _check_name(x.given["RoleName"], iam.roles.values())
        if not is_json_object(trust):
            raise Refusal("MalformedPolicyDocument", "This policy contains invalid Json")
        if missing := missing_role(x, trust):
            raise Refusal("MalformedPolicyDocument", f"Invalid principal in policy: {missing}")
        return x.forward()

    def create_service_linked_role(self, x: Exchange) -> Data:
        path, suffix = f"/aws-service-role/{x.given['AWSServiceName']}/", x.given.get("CustomSuffix", "")
        if any(
            each["RoleName"].partition("_")[2] == suffix for each in x.every("ListRoles", PathPrefix=path)
        ):
            raise Refusal("InvalidInput", "The service role name has been taken in this account")
        return x.forward()

    def create_user(self, x: Exchange) -> Data:
        reply = x.forward()
        if "PermissionsBoundary" in x.given:
            self.put_user_permissions_boundary(x)
        return reply

    def get_user(self, x: Exchange) -> Data:
        user = x.forward()["User"]
        return {"User": self.records.over(user["UserId"], user)}

    def put_user_permissions_boundary(self, x: Exchange) -> None:
        id, arn = (
            x.moto("GetUser", **x.pick("UserName"))["User"]["UserId"],
            x.given.get("PermissionsBoundary"),
        )
        self.records.shown[id]["PermissionsBoundary"] = arn and {"PermissionsBoundaryArn": arn}

    delete_user_permissions_boundary = put_user_permissions_boundary

    def update_user(self, x: Exchange) -> None:
        """moto keeps tags by the ARN, which changes with the path."""
        x.moto("GetUser", **x.pick("UserName"))  # It refuses an unknown user.
        iam = iam_backends[x.call.account]["aws"]
        user = iam.users[x.given["UserName"]]
        before = user.arn
        x.forward()
        iam.tagger.tags[user.arn] = iam.tagger.tags.pop(before, {})

    def update_group(self, x: Exchange) -> None:
        """moto changes the path only with the name."""
        x.forward()
        group = iam_backends[x.call.account]["aws"].groups[
            x.given.get("NewGroupName") or x.given["GroupName"]
        ]
        group.path = x.given.get("NewPath", group.path)

    def delete_group(self, x: Exchange) -> None:
        lists = {
            "GetGroup": "Users",
            "ListGroupPolicies": "PolicyNames",
            "ListAttachedGroupPolicies": "AttachedPolicies",
        }
        if any(x.moto(operation, **x.given)[key] for operation, key in lists.items()):
            raise Refusal("DeleteConflict", "Cannot delete entity, must remove users and policies first", 409)
        x.forward()

    def create_open_id_connect_provider(self, x: Exchange) -> Data:
        """Without a thumbprint, IAM gets one from the issuer. This one is made up."""
        return x.forward(ThumbprintList=x.given.get("ThumbprintList") or ["0" * 40])

    def add_client_id_to_open_id_connect_provider(self, x: Exchange) -> None:
        if x.given["ClientID"] not in (clients := _clients(x)):
            clients.append(x.given["ClientID"])

    def remove_client_id_from_open_id_connect_provider(self, x: Exchange) -> None:
        if x.given["ClientID"] in (clients := _clients(x)):
            clients.remove(x.given["ClientID"])

    def list_service_specific_credentials(self, x: Exchange) -> Data:
        return {"ServiceSpecificCredentials": []}

    def create_policy(self, x: Exchange) -> Data:
        policies = iam_backends[x.call.account]["aws"].managed_policies.values()
        _check_name(
            x.given["PolicyName"], [each for each in policies if not isinstance(each, AWSManagedPolicy)]
        )
        return x.forward()

    def get_policy(self, x: Exchange) -> Data:
        reply, roles = x.forward(), iam_backends[x.call.account]["aws"].roles.values()
        bounded = sum(role.permissions_boundary_arn == x.given["PolicyArn"] for role in roles)
        return {"Policy": reply["Policy"] | {"PermissionsBoundaryUsageCount": bounded}}

    def attach_role_policy(self, x: Exchange) -> None:
        if len(x.every("ListAttachedRolePolicies", **x.pick("RoleName"))) >= _MOST_ATTACHED:
            raise Refusal("LimitExceeded", f"Cannot exceed quota for PoliciesPerRole: {_MOST_ATTACHED}", 409)
        x.forward()

    def put_role_policy(self, x: Exchange) -> None:
        x.moto("GetRole", **x.pick("RoleName"))  # It refuses an unknown role.
        role = iam_backends[x.call.account]["aws"].get_role(x.given["RoleName"])
        documents = role.policies | {x.given["PolicyName"]: x.given["PolicyDocument"]}
        if len("".join("".join(documents.values()).split())) > _MOST_INLINE_CHARACTERS:
            raise Refusal(
                "LimitExceeded", f"Maximum policy size of {_MOST_INLINE_CHARACTERS} bytes exceeded", 409
            )
        x.forward()


def missing_role(x: Exchange, text: str) -> str | None:
    """A role of the caller's account that the text names and that does not exist."""
    named = set(re.findall(rf'arn:aws:iam::{x.call.account}:role/[^"]+', text))
    if not named:
        return None
    return min(
        named - {role.arn for role in iam_backends[x.call.account]["aws"].roles.values()}, default=None
    )


def _clients(x: Exchange) -> list[str]:
    x.moto("GetOpenIDConnectProvider", **x.pick("OpenIDConnectProviderArn"))  # It refuses an unknown one.
    providers = iam_backends[x.call.account]["aws"].open_id_providers
    clients: list[str] = providers[x.given["OpenIDConnectProviderArn"]].client_id_list
    return clients


def _check_name(name: str, others: Any) -> None:
    if any(other.name.lower() == name.lower() for other in others):
        raise Refusal("EntityAlreadyExists", f"{name} already exists", 409)


@functools.cache
def _of_aws() -> Any:
    from moto.iam.aws_managed_policies import aws_managed_policies_data

    return json.loads(aws_managed_policies_data)
