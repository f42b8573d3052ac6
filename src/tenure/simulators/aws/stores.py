"""Secrets Manager, ECR and CloudWatch Logs, where moto needs no correction. These layers only list."""

from __future__ import annotations

from tenure.simulators.aws.exchange import Layer, tags_in, used_of


class SecretsManager(Layer):
    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        """Without the secrets that are scheduled for deletion, and those that RDS keeps."""
        secrets = [
            each for store in used_of("secretsmanager", account, region) for each in store.secrets.values()
        ]
        return {
            each.arn: tags_in(each.tags) for each in secrets if not (each.is_deleted() or "!" in each.name)
        }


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
