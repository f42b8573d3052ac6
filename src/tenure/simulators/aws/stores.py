"""Secrets Manager, ECR and CloudWatch Logs, where moto needs few corrections."""

from __future__ import annotations

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Refusal, tags_in, used_of

_RETENTIONS = (
    1,
    3,
    5,
    7,
    14,
    30,
    60,
    90,
    120,
    150,
    180,
    365,
    400,
    545,
    731,
    1096,
    1827,
    2192,
    2557,
    2922,
    3288,
    3653,
)


class SecretsManager(Layer):
    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        """Without the secrets that are scheduled for deletion, and those that RDS keeps."""
        secrets = [
            each for store in used_of("secretsmanager", account, region) for each in store.secrets.values()
        ]
        return {
            each.arn: tags_in(each.tags) for each in secrets if not (each.is_deleted() or "!" in each.name)
        }

    def create_secret(self, x: Exchange) -> Data:
        for store in used_of("secretsmanager", x.call.account, x.call.region):
            if any(each.name == x.given["Name"] and each.is_deleted() for each in store.secrets.values()):
                raise Refusal("InvalidRequestException", "A secret with this name is scheduled for deletion")
        return x.forward()


class Ecr(Layer):
    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        return {
            each.arn: dict(ecr.tagger.get_tag_dict_for_resource(each.arn))
            for ecr in used_of("ecr", account, region)
            for each in ecr.repositories.values()
        }


class Logs(Layer):
    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        return {
            arn: dict(logs.tagger.get_tag_dict_for_resource(arn))
            for logs in used_of("logs", account, region)
            for arn in (each.arn.removesuffix(":*") for each in logs.groups.values())
        }

    def put_retention_policy(self, x: Exchange) -> None:
        if x.given["retentionInDays"] not in _RETENTIONS:
            raise Refusal("InvalidParameterException", f"The retention is one of {_RETENTIONS} days")
        x.forward()

    def put_subscription_filter(self, x: Exchange) -> None:
        """Lambda and the streams are not simulated, so any destination exists."""
        x.moto("DescribeSubscriptionFilters", **x.pick("logGroupName"))  # It refuses an unknown group.
        [logs] = used_of("logs", x.call.account, x.call.region)
        values = (x.given.get(key) for key in ("filterName", "filterPattern", "destinationArn", "roleArn"))
        logs.groups[x.given["logGroupName"]].put_subscription_filter(*values)
