"""Access entries and pod identities, which moto lacks. Every cluster that a request names exists."""

from __future__ import annotations

import secrets
from collections import defaultdict
from datetime import UTC, datetime

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Records, Refusal
from tenure.simulators.aws.iam import missing_role

_ARNS = {"accessEntry": "accessEntryArn", "association": "associationArn"}


class Eks(Layer):
    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self._items: dict[str, Data] = {}
        self._policies: defaultdict[str, Data] = defaultdict(dict)

    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        return {
            arn: dict(item["tags"]) for arn, item in self._items.items() if f":{region}:{account}:" in arn
        }

    def list_clusters(self, x: Exchange) -> Data:
        here = self.resources(x.call.account, x.call.region)
        return {"clusters": sorted({self._items[arn]["clusterName"] for arn in here})}

    def create_access_entry(self, x: Exchange) -> Data:
        if self._matching(x, "accessEntry", "principalArn"):
            raise Refusal(
                "ResourceInUseException", "The specified access entry resource is already in use", 409
            )
        if missing_role(x, principal := x.given["principalArn"]):
            raise Refusal(
                "InvalidParameterException", "The specified principalArn is invalid: invalid principal."
            )
        path = f"role/{x.call.account}/{principal.rpartition('/')[2]}/{secrets.token_hex(8)}"
        defaults = {"type": "STANDARD", "username": principal, "kubernetesGroups": []}
        return self._add(x, "accessEntry", f"access-entry/{x.given['clusterName']}/{path}", defaults)

    def describe_access_entry(self, x: Exchange) -> Data:
        return {"accessEntry": self._one(x, "accessEntry", "principalArn")}

    def list_access_entries(self, x: Exchange) -> Data:
        return {"accessEntries": [each["principalArn"] for each in self._matching(x, "accessEntry")]}

    def update_access_entry(self, x: Exchange) -> None:
        self._one(x, "accessEntry", "principalArn").update(x.pick("kubernetesGroups", "username"))

    def delete_access_entry(self, x: Exchange) -> None:
        del self._items[self._one(x, "accessEntry", "principalArn")["accessEntryArn"]]

    def list_associated_access_policies(self, x: Exchange) -> Data:
        return {"associatedAccessPolicies": list(self._policies_of(x).values())}

    def associate_access_policy(self, x: Exchange) -> None:
        self._policies_of(x).setdefault(x.given["policyArn"], x.pick("policyArn", "accessScope"))

    def disassociate_access_policy(self, x: Exchange) -> None:
        self._policies_of(x).pop(x.given["policyArn"], None)

    def create_pod_identity_association(self, x: Exchange) -> Data:
        if self._matching(x, "association", "namespace", "serviceAccount"):
            raise Refusal("ResourceInUseException", "Association already exists", 409)
        _check_role(x)
        id = f"a-{secrets.token_hex(8)}"
        defaults = {"associationId": id, "disableSessionTags": False}
        return self._add(x, "association", f"podidentityassociation/{x.given['clusterName']}/{id}", defaults)

    def describe_pod_identity_association(self, x: Exchange) -> Data:
        return {"association": self._one(x, "association", "associationId")}

    def list_pod_identity_associations(self, x: Exchange) -> Data:
        return {"associations": self._matching(x, "association", "namespace", "serviceAccount")}

    def update_pod_identity_association(self, x: Exchange) -> None:
        _check_role(x)
        self._one(x, "association", "associationId").update(x.given)

    def delete_pod_identity_association(self, x: Exchange) -> None:
        del self._items[self._one(x, "association", "associationId")["associationArn"]]

    def list_tags_for_resource(self, x: Exchange) -> Data:
        return {"tags": self._items[x.given["resourceArn"]]["tags"]}

    def tag_resource(self, x: Exchange) -> None:
        self._items[x.given["resourceArn"]]["tags"].update(x.given["tags"])

    def untag_resource(self, x: Exchange) -> None:
        for key in x.given["tagKeys"]:
            self._items[x.given["resourceArn"]]["tags"].pop(key, None)

    def _add(self, x: Exchange, kind: str, name: str, defaults: Data) -> Data:
        arn = f"arn:aws:eks:{x.call.region}:{x.call.account}:{name}"
        self._items[arn] = {
            "tags": {},
            **defaults,
            **x.given,
            _ARNS[kind]: arn,
            "createdAt": datetime.now(UTC),
        }
        return {kind: self._items[arn]}

    def _matching(self, x: Exchange, kind: str, *keys: str) -> list[Data]:
        here = [self._items[arn] for arn in self.resources(x.call.account, x.call.region)]
        return [
            each
            for each in here
            if _ARNS[kind] in each and x.pick("clusterName", *keys).items() <= each.items()
        ]

    def _one(self, x: Exchange, kind: str, key: str) -> Data:
        for each in self._matching(x, kind, key):
            return each
        raise Refusal("ResourceNotFoundException", f"{x.given[key]} was not found", 404)

    def _policies_of(self, x: Exchange) -> Data:
        return self._policies[self._one(x, "accessEntry", "principalArn")["accessEntryArn"]]


def _check_role(x: Exchange) -> None:
    if missing_role(x, x.given.get("roleArn", "")):
        raise Refusal("InvalidParameterException", "Role provided in the request does not exist.")
