"""What moto's KMS lacks: one grant for equal requests, a record of use, and a check of principals."""

from __future__ import annotations

from datetime import UTC, datetime

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Refusal, used_of
from tenure.simulators.aws.iam import missing_role


class Kms(Layer):
    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        """Without the keys that are scheduled for deletion, and AWS's own."""
        found: dict[str, dict[str, str]] = {}
        for kms in used_of("kms", account, region):
            for id, key in kms.keys.items():
                if any(name.startswith("alias/aws/") for name in key.aliases):
                    continue
                found |= {f"arn:aws:kms:{region}:{account}:{name}": {} for name in key.aliases}
                found |= {grant: {} for grant in key.grants}
                if key.key_state != "PendingDeletion":
                    found[id] = dict(kms.tagger.get_tag_dict_for_resource(id))
        return found

    def by_arn(self, account: str, region: str) -> dict[str, dict[str, str]]:
        keys = [(kms, key) for kms in used_of("kms", account, region) for key in kms.keys.values()]
        return {key.arn: kms.tagger.get_tag_dict_for_resource(key.id) for kms, key in keys}

    def create_key(self, x: Exchange) -> Data:
        if missing_role(x, x.given.get("Policy", "")):
            raise Refusal(
                "MalformedPolicyDocumentException", "Policy contains a statement with invalid principals."
            )
        return x.forward()

    put_key_policy = create_key

    def encrypt(self, x: Exchange) -> Data:
        """Only direct requests count as a use, and not those that another service would send."""
        reply = x.forward()
        key = x.moto("DescribeKey", **x.pick("KeyId"))["KeyMetadata"]
        self.records.shown[key["Arn"]]["KeyLastUsage"] = {
            "Operation": x.call.operation,
            "Timestamp": datetime.now(UTC),
        }
        return reply

    generate_data_key = generate_data_key_without_plaintext = sign = generate_mac = encrypt

    def get_key_last_usage(self, x: Exchange) -> Data:
        key = x.moto("DescribeKey", **x.given)["KeyMetadata"]
        dates = dict.fromkeys(("KeyCreationDate", "TrackingStartDate"), key["CreationDate"])
        return self.records.over(key["Arn"], {"KeyId": key["KeyId"], "KeyLastUsage": {}, **dates})

    def get_key_policy(self, x: Exchange) -> Data:
        return x.forward(PolicyName=x.given.get("PolicyName", "default"))

    def create_grant(self, x: Exchange) -> Data:
        wanted = x.pick("Name", "GranteePrincipal", "Operations")
        for each in x.every("ListGrants", KeyId=x.given["KeyId"]) if "Name" in wanted else ():
            if all(each.get(key) == value for key, value in wanted.items()):
                return {"GrantId": each["GrantId"]}
        return x.forward()
