"""The steps that bring a table in line with its spec. DynamoDB takes one UpdateTable at a time."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

from tenure import replace
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError, terminal, unchangeable
from tenure.controllers.aws.drivers.changes import AwsFix, Send, change, difference, request
from tenure.controllers.aws.drivers.comparing import covers, is_alias, same_key, same_policy
from tenure.controllers.aws.models.memo import Memo
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.dynamodb.generated import (
    GlobalIndex,
    OnDemandThroughput,
    Replica,
    TableSpec,
)

ON_DEMAND = "PAY_PER_REQUEST"


def listed(spec: TableSpec) -> set[str]:
    """What goes when the spec drops it, and stays if the spec never had it."""
    settings = {
        "streamSpecification": spec.stream_specification and spec.stream_specification.stream_enabled,
        "timeToLive": spec.time_to_live and spec.time_to_live.enabled,
        "resourcePolicy": spec.resource_policy,
    }
    return {
        *(f"index {index.index_name}" for index in spec.global_secondary_indexes),
        *(f"replica {replica.region_name}" for replica in spec.table_replicas),
        *(name for name, is_on in settings.items() if is_on),
    }


def tracked(spec: TableSpec) -> dict[str, str]:
    """Auto scaling moves throughput, and a key's alias is shown as its ARN."""
    capacities = {
        f"index {index.index_name}": index.provisioned_throughput for index in spec.global_secondary_indexes
    }
    capacities["throughput"] = spec.provisioned_throughput
    found = {name: f"{c.read_capacity_units}/{c.write_capacity_units}" for name, c in capacities.items() if c}
    keys = {f"key {replica.region_name}": replica.kms_master_key_id for replica in spec.table_replicas}
    keys["key"] = spec.sse_specification.kms_master_key_id if spec.sse_specification else None
    # Having no alias is recorded too, so that an alias which is added later is known to be new.
    return found | {name: key if key and is_alias(key) else "" for name, key in keys.items()}


def check_keys(spec: TableSpec, have: TableSpec) -> None:
    if spec.key_schema != have.key_schema:
        raise unchangeable("keySchema", have.key_schema)
    if not covers(spec.local_secondary_indexes, have.local_secondary_indexes):
        raise unchangeable("localSecondaryIndexes", have.local_secondary_indexes)
    types = {each.attribute_name: each.attribute_type for each in have.attribute_definitions}
    for each in spec.attribute_definitions:
        if types.get(each.attribute_name) not in (None, each.attribute_type):
            raise unchangeable(f"attributeDefinitions[{each.attribute_name}]", types[each.attribute_name])
    indexes = {index.index_name: index for index in have.global_secondary_indexes}
    for index in spec.global_secondary_indexes:
        old = indexes.get(index.index_name)
        if old and not (index.key_schema == old.key_schema and covers(index.projection, old.projection)):
            raise terminal(
                "Unchangeable",
                f"the keys and the projection of spec.globalSecondaryIndexes[{index.index_name}] cannot be "
                "changed; change them back, or add an index under another name",
            )


@dataclasses.dataclass(frozen=True)
class Updates:
    spec: TableSpec
    have: TableSpec
    memo: Memo
    arn: str

    def at_any_time(self) -> Iterator[AwsFix]:
        """What need not wait for an index to be filled."""
        spec, have = self.spec, self.have
        if not covers(wanted := spec.deletion_protection_enabled, have.deletion_protection_enabled):
            yield self._update(
                "deletionProtectionEnabled", not wanted, wanted, DeletionProtectionEnabled=wanted
            )
        if not covers(spec.continuous_backups, have.continuous_backups):
            send = self._request(
                "UpdateContinuousBackups", PointInTimeRecoverySpecification=spec.continuous_backups
            )
            yield change("continuousBackups", have.continuous_backups, spec.continuous_backups, send)
        if spec.resource_policy and not same_policy(spec.resource_policy, have.resource_policy):
            send = request("PutResourcePolicy", ResourceArn=self.arn, Policy=spec.resource_policy)
            yield change("resourcePolicy", have.resource_policy, spec.resource_policy, send)
        elif self._dropped("resourcePolicy"):
            yield change(
                "resourcePolicy",
                have.resource_policy,
                None,
                request("DeleteResourcePolicy", ResourceArn=self.arn),
            )
        if (
            spec.contributor_insights
            and (action := spec.contributor_insights.removesuffix("D")) != have.contributor_insights
        ):
            send = self._request("UpdateContributorInsights", ContributorInsightsAction=action)
            yield change("contributorInsights", have.contributor_insights, action, send)

    def when_idle(self) -> Iterator[AwsFix]:
        """What is added comes before what is dropped. Replicas go before the stream that they need."""
        # Leaving on-demand billing takes a capacity for every index, and a dropped index has none.
        drops_first = self.have.billing_mode == ON_DEMAND and self._mode != ON_DEMAND
        if drops_first:
            yield from self._dropped_indexes()
        yield from self._capacity()
        spec, have = self.spec, self.have
        if not covers(spec.table_class, have.table_class):
            yield self._update("tableClass", have.table_class, spec.table_class, TableClass=spec.table_class)
        yield from self._encryption()
        yield from self._stream_on()
        yield from self._indexes()
        if not drops_first:
            yield from self._dropped_indexes()
        yield from self._replicas()
        needed = any(not self._dropped(f"replica {each.region_name}") for each in have.table_replicas)
        if (self._dropped("streamSpecification") and not needed) or self._is_stream_turned_off():
            yield self._stream_off()

    def time_to_live(self) -> Iterator[AwsFix]:
        """It goes last, since DynamoDB refuses a second change within an hour."""
        wanted, actual = self.spec.time_to_live, self.have.time_to_live
        if wanted is None and not self._dropped("timeToLive"):
            return
        before, after = (each.attribute_name if each and each.enabled else None for each in (actual, wanted))
        for name, enabled in ((before, False), (after, True)) if before != after else ():
            if name:
                send = self._request(
                    "UpdateTimeToLive", TimeToLiveSpecification={"AttributeName": name, "Enabled": enabled}
                )
                shown = (None, name) if enabled else (name, None)
                yield AwsFix([difference("timeToLive", *shown)], send, alone=True)

    @property
    def _mode(self) -> str | None:
        return self.spec.billing_mode or self.have.billing_mode

    def _capacity(self) -> Iterator[AwsFix]:
        spec, have = self.spec, self.have
        if self._mode != have.billing_mode:
            names = {index.index_name for index in have.global_secondary_indexes}
            others = [
                name for name in listed(have) - listed(spec) - self.memo.listed if name.startswith("index ")
            ]
            if others and self._mode != ON_DEMAND:
                raise terminal(
                    "InvalidSpec",
                    f"spec.billingMode {self._mode} needs a provisionedThroughput for every index; add "
                    f"{', '.join(sorted(others))} to spec.globalSecondaryIndexes",
                )
            indexes = [
                {
                    "Update": {
                        "IndexName": index.index_name,
                        "ProvisionedThroughput": index.provisioned_throughput,
                    }
                }
                for index in spec.global_secondary_indexes
                if index.index_name in names
            ]
            capacity = {
                "ProvisionedThroughput": spec.provisioned_throughput,
                "GlobalSecondaryIndexUpdates": indexes or None,
            }
            yield self._update(
                "billingMode",
                have.billing_mode,
                self._mode,
                BillingMode=self._mode,
                **({} if self._mode == ON_DEMAND else capacity),
            )
        elif self._mode != ON_DEMAND and self.memo.is_new("throughput", tracked(spec)):
            wanted = spec.provisioned_throughput
            yield self._update(
                "provisionedThroughput",
                have.provisioned_throughput,
                wanted,
                "throughput",
                ProvisionedThroughput=wanted,
            )
        if self._mode == ON_DEMAND and not _same_maximum(
            most := spec.on_demand_throughput, have.on_demand_throughput
        ):
            yield self._update("onDemandThroughput", have.on_demand_throughput, most, OnDemandThroughput=most)

    def _encryption(self) -> Iterator[AwsFix]:
        wanted, actual = self.spec.sse_specification, self.have.sse_specification
        if wanted is None or wanted.enabled is None:
            return
        key = wanted.kms_master_key_id
        if wanted.enabled and actual and key:
            differs = (
                self.memo.is_new("key", tracked(self.spec))
                if is_alias(key)
                else not same_key(key, actual.kms_master_key_id)
            )
        else:
            differs = wanted.enabled != bool(actual)
        if differs:
            body = wanted if wanted.enabled else {"Enabled": False}
            step = self._update("sseSpecification", actual, wanted, "key", SSESpecification=body)
            yield step._replace(send=_unless_same_key(step.send))

    def _stream_on(self) -> Iterator[AwsFix]:
        wanted, actual = self.spec.stream_specification, self.have.stream_specification
        if wanted and wanted.stream_enabled and not covers(wanted, actual):
            if actual:
                yield self._stream_off()
            yield self._update("streamSpecification", None, wanted, StreamSpecification=wanted)

    def _is_stream_turned_off(self) -> bool:
        wanted = self.spec.stream_specification
        return bool(wanted and wanted.stream_enabled is False and self.have.stream_specification)

    def _stream_off(self) -> AwsFix:
        return self._update(
            "streamSpecification",
            self.have.stream_specification,
            None,
            StreamSpecification={"StreamEnabled": False},
        )

    def _indexes(self) -> Iterator[AwsFix]:
        have = {index.index_name: index for index in self.have.global_secondary_indexes}
        for index in self.spec.global_secondary_indexes:
            name, old, key = index.index_name, have.get(index.index_name), f"index {index.index_name}"
            field = f"globalSecondaryIndexes[{name}]"
            if old is None:
                yield self._update(
                    field,
                    None,
                    index,
                    key,
                    AttributeDefinitions=self.spec.attribute_definitions,
                    GlobalSecondaryIndexUpdates=[{"Create": for_mode(index, self._mode)}],
                )
                continue
            if self._mode == ON_DEMAND and not _same_maximum(
                index.on_demand_throughput, old.on_demand_throughput
            ):
                body: Data = {"OnDemandThroughput": index.on_demand_throughput}
            elif (
                self._mode != ON_DEMAND
                and self._mode == self.have.billing_mode
                and self.memo.is_new(key, tracked(self.spec))
            ):
                body = {"ProvisionedThroughput": index.provisioned_throughput}
            else:
                continue
            yield self._update(
                field, old, index, key, GlobalSecondaryIndexUpdates=[{"Update": {"IndexName": name, **body}}]
            )

    def _dropped_indexes(self) -> Iterator[AwsFix]:
        for old in self.have.global_secondary_indexes:
            name = old.index_name
            if self._dropped(f"index {name}"):
                yield self._update(
                    f"globalSecondaryIndexes[{name}]",
                    old,
                    None,
                    GlobalSecondaryIndexUpdates=[{"Delete": {"IndexName": name}}],
                )

    def _replicas(self) -> Iterator[AwsFix]:
        have = {replica.region_name: replica for replica in self.have.table_replicas}
        stream = self.spec.stream_specification or self.have.stream_specification
        if self.spec.table_replicas and not (stream and stream.stream_view_type == "NEW_AND_OLD_IMAGES"):
            raise terminal("InvalidSpec", "spec.tableReplicas need a stream with NEW_AND_OLD_IMAGES")
        for replica in self.spec.table_replicas:
            old, key = have.get(replica.region_name), f"key {replica.region_name}"
            new_alias = is_alias(replica.kms_master_key_id) and self.memo.is_new(key, tracked(self.spec))
            if old is None or new_alias or not _same_replica(replica, old):
                yield self._update(
                    f"tableReplicas[{replica.region_name}]",
                    old,
                    replica,
                    key,
                    ReplicaUpdates=[{"Update" if old else "Create": replica}],
                )
        for region, old in have.items():
            if self._dropped(f"replica {region}"):
                yield self._update(
                    f"tableReplicas[{region}]", old, None, ReplicaUpdates=[{"Delete": {"RegionName": region}}]
                )

    def _dropped(self, name: str) -> bool:
        return name in self.memo.listed & listed(self.have) - listed(self.spec)

    def _request(self, operation: str, **parameters: Any) -> Send:
        return request(operation, TableName=self.have.table_name, **parameters)

    def _update(
        self, field: str, before: object, after: object, applies: str = "", /, **parameters: Any
    ) -> AwsFix:
        names = [applies] if applies in tracked(self.spec) else []
        return AwsFix(
            [difference(field, before, after)],
            self._request("UpdateTable", **parameters),
            alone=True,
            applies=names,
        )


def for_mode(index: GlobalIndex, mode: str | None) -> GlobalIndex:
    """ACK writes a throughput of 0 into the spec of an on-demand table, which DynamoDB refuses."""
    return replace(index, provisioned_throughput=None) if mode == ON_DEMAND else index


def _unless_same_key(send: Send) -> Send:
    """DynamoDB may refuse the key that the table has, which an alias can turn out to name."""

    async def tolerant(aws: Aws) -> None:
        try:
            await send(aws)
        except AwsError as error:
            if "already encrypted with given" not in str(error):
                raise

    return tolerant


def _same_maximum(want: OnDemandThroughput | None, have: OnDemandThroughput | None) -> bool:
    """-1 is no maximum."""
    names = OnDemandThroughput.__struct_fields__
    return all(getattr(want, name, None) in (None, getattr(have, name, None) or -1) for name in names)


def _same_replica(want: Replica, have: Replica) -> bool:
    key, indexes = (
        want.kms_master_key_id,
        {index.index_name: index for index in have.global_secondary_indexes},
    )
    return (
        (not key or is_alias(key) or same_key(key, have.kms_master_key_id))
        and all(covers(index, indexes.get(index.index_name)) for index in want.global_secondary_indexes)
        and covers(want.provisioned_throughput_override, have.provisioned_throughput_override)
        and covers(want.table_class_override, have.table_class_override or "STANDARD")
    )
