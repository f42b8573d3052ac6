"""The driver of tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from tenure import Failure, Wait, replace
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError, blocked, protected
from tenure.controllers.aws.drivers.changes import AwsFix
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.drivers.states import States, among
from tenure.controllers.aws.models.annotations import ADOPTED, ADOPTION_POLICY, allows_data_loss, is_true
from tenure.controllers.aws.models.objects import AckResource, AckStatus
from tenure.controllers.aws.models.shapes import Data, from_reply, given
from tenure.controllers.aws.models.tags import from_pairs, to_pairs
from tenure.controllers.aws.services.dynamodb import backups, updates
from tenure.controllers.aws.services.dynamodb.generated import GlobalIndex, Replica, TableSpec, TableStatus
from tenure.controllers.aws.services.dynamodb.model import Table

_AFTER_CREATE = "time_to_live", "continuous_backups", "contributor_insights", "table_replicas"


class Tables(NamedDriver[TableSpec]):
    model = Table
    service, name_field, adoption_key, arn_key = "dynamodb", "table_name", "tableName", "TableArn"
    stateful = True
    tag_calls = TagCalls("TagResource", "UntagResource", "ResourceArn")
    id_keys, indexed_as, inherits_by_name = ("TableName", "TableId"), "dynamodb:table", True
    not_found = ("ResourceNotFoundException",)
    in_use = ("ResourceInUseException",)
    terminal_codes = "InvalidParameter", "ValidationException"
    state_key = "TableStatus"
    states = States(
        busy=("creating", "updating", "deleting"),
        failed=("inaccessible_encryption_credentials", "archiving", "archived", "replication_not_authorized"),
    )
    fixed = ("table_name",)
    safeguards = "deletion_protection_enabled", "continuous_backups", "sse_specification", "time_to_live"

    async def read(self, aws: Aws, name: str) -> Found | None:
        if (reply := await self.describe(aws, "DescribeTable", TableName=name)) is None:
            return None
        table = reply["Table"]
        # A global table may list its own region too.
        table["Replicas"] = [
            each for each in table.get("Replicas", ()) if each["RegionName"] != aws.login.region
        ]
        try:
            tags = await aws.all("ListTagsOfResource", "Tags", ResourceArn=table["TableArn"])
        except AwsError as error:
            if error.code not in self.not_found or self.state(table) not in ("CREATING", "DELETING"):
                raise
            tags = []
        return Found(_id(table), from_pairs(tags), table)

    async def names(self, aws: Aws) -> Sequence[str]:
        return await aws.all("ListTables", "TableNames")

    async def read_more(self, aws: Aws, found: Found) -> Data:
        if among(self.state(found.data), ("creating", "deleting", *self.states.failed)):
            return {}
        table = {"TableName": found.data["TableName"]}
        expiry = (await aws("DescribeTimeToLive", **table))["TimeToLiveDescription"]
        backups = (await aws("DescribeContinuousBackups", **table))["ContinuousBackupsDescription"]
        policy = await aws.unless(
            ["PolicyNotFoundException"], "GetResourcePolicy", ResourceArn=found.data["TableArn"]
        )
        recovers = (
            backups.get("PointInTimeRecoveryDescription", {}).get("PointInTimeRecoveryStatus") == "ENABLED"
        )
        expires = expiry["TimeToLiveStatus"].startswith("ENABL")
        return {
            "TimeToLive": {"Enabled": True, "AttributeName": expiry["AttributeName"]} if expires else None,
            "ContinuousBackups": {"PointInTimeRecoveryEnabled": recovers},
            "ResourcePolicy": policy and policy.get("Policy"),
        }

    async def read_named(self, aws: Aws, spec: TableSpec, found: Found) -> Data:
        if spec.contributor_insights is None or "ContinuousBackups" not in found.data:
            return {}
        reply = await aws("DescribeContributorInsights", TableName=found.data["TableName"])
        return {
            "ContributorInsights": "ENABLE"
            if reply.get("ContributorInsightsStatus", "").startswith("ENABL")
            else "DISABLE"
        }

    def failure(self, found: Found) -> Failure | Wait | None:
        if unusable := super().failure(found):
            return unusable
        if not (parts := _unsettled(found.data)):
            return None
        text = ", ".join(f"{name} is {state}" for name, state in parts.items())
        if all(state in ("CREATING", "UPDATING", "DELETING") for state in parts.values()):
            return Wait("Updating", text, seconds=10)
        return Failure("ResourceFailed", text)

    def spec_fields(self, data: Data) -> Data:
        mode = data.get("BillingModeSummary", {}).get("BillingMode", "PROVISIONED")
        key, stream = data.get("SSEDescription", {}), data.get("StreamSpecification", {})
        encryption = {
            "enabled": True,
            "sseType": key.get("SSEType"),
            "kmsMasterKeyID": key.get("KMSMasterKeyArn"),
        }
        return {
            "billing_mode": mode,
            "table_class": data.get("TableClassSummary", {}).get("TableClass", "STANDARD"),
            "sse_specification": encryption
            if key.get("Status", "DISABLED").startswith(("ENABL", "UPDAT"))
            else None,
            "global_secondary_indexes": [
                updates.for_mode(from_reply(index, GlobalIndex), mode)
                for index in data.get("GlobalSecondaryIndexes", ())
            ],
            "table_replicas": [
                from_reply(
                    each,
                    Replica,
                    table_class_override=each.get("ReplicaTableClassSummary", {}).get("TableClass"),
                )
                for each in data["Replicas"]
            ],
            **({"provisioned_throughput": None} if mode == updates.ON_DEMAND else {}),
            **({} if stream.get("StreamEnabled") else {"stream_specification": None}),
        }

    def imported(self, spec: TableSpec) -> TableSpec:
        """Listed replicas are deleted with the table, and their regions may be somebody else's."""
        return replace(
            spec,
            deletion_protection_enabled=spec.deletion_protection_enabled or None,
            continuous_backups=spec.continuous_backups if _recovers(spec) else None,
            table_replicas=(),
        )

    def safest(self, field: str, spec: TableSpec, have: TableSpec) -> object:
        want, actual = getattr(spec, field), getattr(have, field)
        if want is None or field == "deletion_protection_enabled":
            return super().safest(field, spec, have)
        if field == "continuous_backups":
            is_safer = _recovers(have) and want.point_in_time_recovery_enabled is False
        elif field == "sse_specification":
            is_safer = actual is not None and want.enabled is False
        else:
            is_safer = want.enabled and actual is None  # A time to live deletes items.
        return actual if is_safer else want

    def status_of(self, found: Found) -> AckStatus:
        indexes = found.data.get("GlobalSecondaryIndexes", ())
        return from_reply({**found.data, "GlobalSecondaryIndexesDescriptions": indexes}, TableStatus)

    def check_fixed(self, spec: TableSpec, found: Found) -> None:
        super().check_fixed(spec, found)
        updates.check_keys(spec, self.spec_of(found, ()))

    def listed(self, spec: TableSpec) -> set[str]:
        return updates.listed(spec)

    def tracked(self, spec: TableSpec) -> dict[str, str]:
        return updates.tracked(spec)

    def in_effect(self, spec: TableSpec, found: Found, origin: str | None) -> set[str]:
        names = super().in_effect(spec, found, origin)
        if origin == "adopted" and "key" not in found.memo.sent:
            # An alias cannot be compared. The object's first alias is assumed to name the present key.
            names |= {name for name in self.tracked(spec) if name.startswith("key")}
        return names

    def tracked_by_create(self, spec: TableSpec) -> dict[str, str]:
        return self.tracked(replace(spec, table_replicas=()))

    def is_terminal(self, error: AwsError) -> bool:
        # On an update, the same code also says "not yet", as for a second change of the TTL within an hour.
        return error.operation == "CreateTable" and super().is_terminal(error)

    async def make(self, aws: Aws, spec: TableSpec, tags: Mapping[str, str], token: str) -> str:
        stream, key = spec.stream_specification, spec.sse_specification
        plain = replace(
            spec,
            provisioned_throughput=None
            if spec.billing_mode == updates.ON_DEMAND
            else spec.provisioned_throughput,
            global_secondary_indexes=tuple(
                updates.for_mode(i, spec.billing_mode) for i in spec.global_secondary_indexes
            ),
            stream_specification=stream if stream and stream.stream_enabled else None,
            sse_specification=key if key and key.enabled else None,
            resource_policy=spec.resource_policy or None,
        )
        reply = await aws("CreateTable", Tags=to_pairs(tags), **given(plain, but=_AFTER_CREATE))
        return _id(reply["TableDescription"])

    def changes(self, spec: TableSpec, found: Found) -> Iterator[AwsFix]:
        steps = updates.Updates(spec, self.spec_of(found, ()), found.memo, found.data["TableArn"])
        yield from steps.at_any_time()
        if not {"CREATING", "UPDATING", "DELETING"} & set(_unsettled(found.data).values()):
            yield from steps.when_idle()
        yield from steps.time_to_live()

    async def remove(self, aws: Aws, found: Found) -> None:
        table, spec = {"TableName": found.data["TableName"]}, found.owner.spec if found.owner else None
        guarded = found.data.get("DeletionProtectionEnabled")
        if guarded and "deletion_protection_enabled" not in found.turned_off:
            raise protected("deletionProtectionEnabled", spec and spec.deletion_protection_enabled)
        if found.data["Replicas"] and found.owner and _has_imported_spec(found.owner):
            regions = ", ".join(each["RegionName"] for each in found.data["Replicas"])
            why = (
                f"the table was adopted, so its replicas may be somebody else's; remove them first: {regions}"
            )
            raise blocked("DeleteTable", why, self.in_use[0])
        if others := [name for name in self.unlisted(found) if name.startswith("replica ")]:
            raise blocked("DeleteTable", f"this object never listed its {', '.join(others)}", self.in_use[0])
        if changing := [
            f"{name} is {state}" for name, state in _unsettled(found.data).items() if state.endswith("ING")
        ]:
            raise Wait("Updating", ", ".join(changing))
        if not allows_data_loss(found.owner):
            await backups.keep_a_copy(aws, found, self.recent)
        if guarded:
            await aws("UpdateTable", DeletionProtectionEnabled=False, **table)
            raise Wait("Updating", "deletion protection is being turned off")
        for replica in found.data["Replicas"][:1]:
            await aws(
                "UpdateTable", ReplicaUpdates=[{"Delete": {"RegionName": replica["RegionName"]}}], **table
            )
            raise Wait("Updating", f"replica {replica['RegionName']} is being deleted")
        await aws("DeleteTable", **table)


def _recovers(spec: TableSpec) -> bool:
    return bool(spec.continuous_backups and spec.continuous_backups.point_in_time_recovery_enabled)


def _has_imported_spec(obj: AckResource) -> bool:
    """ACK's adoption lists every replica, so being listed does not show that a person meant one."""
    return is_true(obj, ADOPTED) and obj.metadata.annotations.get(ADOPTION_POLICY) != "adopt-or-create"


def _id(table: Data) -> str:
    return f"{table['TableName']}:{table['TableId']}"


def _unsettled(table: Data) -> dict[str, str]:
    """The state of each index and replica that is not active."""
    parts = {
        f"index {each['IndexName']}": each.get("IndexStatus")
        for each in table.get("GlobalSecondaryIndexes", ())
    }
    parts |= {f"replica {each['RegionName']}": each.get("ReplicaStatus") for each in table["Replicas"]}
    return {name: state for name, state in parts.items() if state not in (None, "ACTIVE")}
