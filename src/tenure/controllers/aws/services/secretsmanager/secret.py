"""Secret."""

from __future__ import annotations

from collections.abc import Iterator

import tenure
from tenure import Context, Difference, Wait, replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.changes import AwsFix, Send, all_or_none, by_key
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.digest_keys import CREATE_KEY
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.drivers.secret_values import SecretValue, look_up
from tenure.controllers.aws.models.annotations import OUTCOME, adoption_fields
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.memo import digest
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, from_reply, given
from tenure.controllers.aws.services.secretsmanager.generated import Replica, SecretSpec, SecretStatus

_VALUE = "secretString"


@resource(api_version_of("secretsmanager"))
class Secret(AckResource):
    """A secret. Deleting the object schedules its deletion, which can be undone for 30 days."""

    id_field = "id"
    spec: SecretSpec | None = None
    status: SecretStatus | None = None


class Secrets(NamedDriver[SecretSpec]):
    model = Secret
    service, arn_key = "secretsmanager", "ARN"
    stateful = True
    reads, permissions = (tenure.Secret,), (CREATE_KEY,)
    gets, lists = ("DescribeSecret", "SecretId", ""), ("ListSecrets", "SecretList", "ARN")
    creates, deletes = ("CreateSecret", "ARN"), "DeleteSecret"
    tag_calls, indexed_as = TagCalls("TagResource", "UntagResource", "SecretId"), "secretsmanager:secret"
    updates = {"UpdateSecret": ("description", "kms_key_id")}
    not_found, terminal_codes = (
        ("ResourceNotFoundException",),
        ("InvalidParameterException", "ValidationException"),
    )
    fixed, kms_keys = ("name",), ("kms_key_id",)

    def naming(self, found: Found) -> Data:
        return {"SecretId": found.id}

    def adoptee(self, obj: AckResource) -> str:
        return adoption_fields(obj).get("id") or super().adoptee(obj)

    def adoption_field(self, found: Found) -> tuple[str, str]:
        return "name", found.data["Name"]

    async def read(self, aws: Aws, name: str) -> Found | None:
        """A secret that is scheduled for deletion counts as gone."""
        found = await super().read(aws, name)
        return found if found and not found.data.get("DeletedDate") else None

    def belongs_to_aws(self, found: Found) -> bool:
        """Another service manages it, or it is a replica, which has its source's tags."""
        region = found.id.split(":")[3]
        return bool(found.data.get("OwningService")) or found.data.get("PrimaryRegion", region) != region

    def spec_fields(self, data: Data) -> Data:
        replicas = [from_reply(each, Replica) for each in data.get("ReplicationStatus", ())]
        return {"replica_regions": replicas}

    def status_fields(self, data: Data) -> Data:
        current = (id for id, stages in data.get("VersionIdsToStages", {}).items() if "AWSCURRENT" in stages)
        return {"id": data["ARN"], "version_id": next(current, None)}

    def status_with(self, id: str) -> SecretStatus:
        return SecretStatus(id=id)

    async def prepare(self, spec: SecretSpec, obj: AckResource, ctx: Context, *, exists: bool) -> SecretSpec:
        if not spec.secret_string:
            return spec
        needed, crosses = (
            not exists or OUTCOME in obj.metadata.annotations,
            self.cloud.options.enable_cross_namespace,
        )
        value = await look_up(spec.secret_string, _VALUE, obj, ctx, needed=needed, cross_namespace=crosses)
        return replace(spec, secret_string=value)

    def tracked(self, spec: SecretSpec) -> dict[str, str]:
        """Having no reference is recorded too, so that a first one counts as a change."""
        value = _value_in(spec)
        return {_VALUE: ""} if value is None else value.tracked

    def in_effect(self, spec: SecretSpec, found: Found, origin: str | None) -> set[str]:
        """Without a record, the only value that is overwritten is that of our own create."""
        value, versions = _value_in(spec), len(found.data.get("VersionIdsToStages", ()))
        may_be_anothers = _VALUE not in found.memo.sent and versions > (1 if origin == "created" else 0)
        stays = value is None or value.was_applied(found.memo) or may_be_anothers
        return set(self.tracked(spec)) if stays else set()

    def listed(self, spec: SecretSpec) -> set[str]:
        return {each.region for each in spec.replica_regions if each.region}

    def advice(self, spec: SecretSpec, found: Found) -> str | None:
        if spec.secret_string and found.data.get("RotationEnabled"):
            return "spec.secretString is not sent, as Secrets Manager rotates this secret"
        value = _value_in(spec)
        return (value and value.advice) or super().advice(spec, found)

    def why_not_create(self, obj: AckResource, spec: SecretSpec, *, exists: bool) -> Wait | None:
        value = _value_in(spec)
        return value.wait if value and not exists else None

    def create_fields(self, spec: SecretSpec) -> Data:
        value = _value_in(spec)
        return given(spec) | {"secret_string": value.value if value else None}

    def changes(self, spec: SecretSpec, found: Found) -> Iterator[AwsFix]:
        yield from super().changes(spec, found)
        want, have = (
            {each.region or "": each for each in s.replica_regions} for s in (spec, self.spec_of(found, ()))
        )
        yield from by_key(
            "replicaRegions",
            want,
            have,
            put=lambda each: self._replicating(found, each, overwrite=spec.force_overwrite_replica_secret),
            drop=lambda each: self._unreplicating(found, each),
            droppable=found.memo.listed,
            same=lambda *_: True,  # A replica's key is chosen once.
        )
        if (value := _value_in(spec)) is None or found.data.get("RotationEnabled"):
            return
        if value.wait:
            raise value.wait
        if found.memo.is_new(_VALUE, self.tracked(spec)):
            # With this token a repeated request adds no version, which would push out the previous value.
            token = digest([found.id, value.version]) * 2
            send = self.call(found, "PutSecretValue", SecretString=value.value, ClientRequestToken=token)
            shown = Difference(_VALUE, "the old one", "the Secret's", sensitive=True)
            yield AwsFix([shown], send, applies=list(value.tracked))

    async def remove(self, aws: Aws, found: Found) -> None:
        if others := self.unlisted(found):
            raise blocked(self.deletes, f"this object never listed its replica in {', '.join(others)}")
        replicas = self.spec_of(found, ()).replica_regions
        steps = [(self._unreplicating(found, each), self._replicating(found, each)) for each in replicas]
        await all_or_none(aws, steps, self.call(found, self.deletes, RecoveryWindowInDays=30))

    def _replicating(self, found: Found, replica: Replica, overwrite: bool | None = None) -> Send:
        return self.call(
            found,
            "ReplicateSecretToRegions",
            AddReplicaRegions=[replica],
            ForceOverwriteReplicaSecret=overwrite,
        )

    def _unreplicating(self, found: Found, replica: Replica) -> Send:
        return self.call(found, "RemoveRegionsFromReplication", RemoveReplicaRegions=[replica.region])


def _value_in(spec: SecretSpec) -> SecretValue | None:
    return spec.secret_string if isinstance(spec.secret_string, SecretValue) else None
