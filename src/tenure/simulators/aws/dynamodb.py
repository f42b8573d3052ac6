"""What moto's DynamoDB lacks: IDs, states, replicas, several settings, and one update at a time."""

from __future__ import annotations

import uuid
from datetime import UTC, datetime

from moto.dynamodb.models import dynamodb_backends

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Refusal, is_json_object, tags_in, used
from tenure.simulators.aws.iam import missing_role

_CHANGES = (
    "BillingMode",
    "StreamSpecification",
    "SSESpecification",
    "TableClass",
    "ReplicaUpdates",
    "GlobalSecondaryIndexUpdates",
)
_IN_MOTO = (
    "AttributeDefinitions",
    "BillingMode",
    "ProvisionedThroughput",
    "DeletionProtectionEnabled",
)


class DynamoDb(Layer):
    def by_arn(self, account: str, region: str) -> dict[str, dict[str, str]]:
        tables = self.resources(account, region).items()
        return {f"arn:aws:dynamodb:{region}:{account}:table/{id.split(':')[0]}": tags for id, tags in tables}

    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        tables = [table for db in used(dynamodb_backends, account, region) for table in db.tables.values()]
        return {f"{t.name}:{self.records.shown[t.table_arn]['TableId']}": tags_in(t.tags) for t in tables}

    def create_table(self, x: Exchange) -> Data:
        if (policy := x.given.get("ResourcePolicy")) and not is_json_object(policy):
            raise Refusal("ValidationException", "Invalid policy document")
        if missing_role(x, policy or ""):
            raise Refusal("ValidationException", "Invalid principal in policy document.")
        x.forward(SSESpecification=None)
        self.records.shown[_arn(x)] = {"TableId": str(uuid.uuid4())}
        if policy:
            x.moto("PutResourcePolicy", ResourceArn=_arn(x), Policy=policy)
        for index in x.given.get("GlobalSecondaryIndexes", ()):
            self._keep_index(x, index)
        self._keep(x, "CREATING")
        return {"TableDescription": self._table(x)}

    def describe_table(self, x: Exchange) -> Data:
        return {"Table": self._table(x)}

    def update_table(self, x: Exchange) -> Data:
        table, given = self._idle(x), x.given
        indexes = given.get("GlobalSecondaryIndexUpdates", [])
        kinds = [
            name
            for name in _CHANGES
            if name in given and not (name == _CHANGES[-1] and "BillingMode" in given)
        ]
        if (
            len(kinds) > 1
            or len(given.get("ReplicaUpdates", ())) > 1
            or sum("Update" not in each for each in indexes) > 1
        ):
            raise Refusal("ValidationException", "Only one change can be made at a time")
        if given.get("StreamSpecification", {}).get("StreamEnabled") == ("StreamSpecification" in table):
            raise Refusal("ValidationException", "The stream is already in that state")
        if given.get("BillingMode") == "PROVISIONED":
            updated = {each["Update"]["IndexName"] for each in indexes if "Update" in each}
            if any(each["IndexName"] not in updated for each in table.get("GlobalSecondaryIndexes", ())):
                raise Refusal("ValidationException", "ProvisionedThroughput must be specified for each index")
        key = given.get("SSESpecification", {}).get("KMSMasterKeyId")
        if key and _key_arn(x, key) == table.get("SSEDescription", {}).get("KMSMasterKeyArn"):
            raise Refusal("ValidationException", "Table is already encrypted with given KMSMasterKeyId.")
        for update in given.get("ReplicaUpdates", ()):
            self._replicate(x, table, update)
        in_moto = [each for each in indexes if "OnDemandThroughput" not in each.get("Update", {})]
        x.moto("UpdateTable", GlobalSecondaryIndexUpdates=in_moto or None, **x.pick("TableName", *_IN_MOTO))
        for update in indexes:
            self._keep_index(x, next(iter(update.values())))
            if "Create" in update:
                key = f"{_arn(x)}/index/{update['Create']['IndexName']}"
                self.records.pass_through(key, {"IndexStatus": "CREATING"}, {"IndexStatus": "ACTIVE"})
        self._keep(x, "UPDATING")
        return {"TableDescription": self._table(x)}

    def delete_table(self, x: Exchange) -> Data:
        table = self._idle(x)
        if table.get("DeletionProtectionEnabled"):
            raise Refusal("ValidationException", "The table is protected against deletion")
        self.records.shown[_arn(x)]["TableStatus"] = "DELETING"
        self.records.later(x.forward)
        return {"TableDescription": self._table(x)}

    def create_backup(self, x: Exchange) -> Data:
        details = x.forward()["BackupDetails"]
        arn = details["BackupArn"]
        self.records.pass_through(arn, {"BackupStatus": "CREATING"}, {"BackupStatus": "AVAILABLE"})
        return {"BackupDetails": self.records.over(arn, details)}

    def list_backups(self, x: Exchange) -> Data:
        listed = [
            self.records.over(each["BackupArn"], each)
            for each in x.every("ListBackups", **x.pick("TableName"))
        ]
        since = x.given.get("TimeRangeLowerBound", datetime.fromtimestamp(0, UTC)).replace(tzinfo=UTC)
        return {"BackupSummaries": [each for each in listed if each["BackupCreationDateTime"] >= since]}

    def tag_resource(self, x: Exchange) -> None:
        x.moto("UntagResource", TagKeys=list(tags_in(x.given["Tags"])), **x.pick("ResourceArn"))
        x.forward()

    def update_contributor_insights(self, x: Exchange) -> None:
        self._table(x)
        self.records.shown[_arn(x)]["Insights"] = x.given["ContributorInsightsAction"] + "D"

    def describe_contributor_insights(self, x: Exchange) -> Data:
        return {
            "ContributorInsightsStatus": self._table(x).get("Insights", "DISABLED"),
            **x.pick("TableName"),
        }

    def _table(self, x: Exchange) -> Data:
        table = self.records.over(_arn(x), x.moto("DescribeTable", **x.pick("TableName"))["Table"])
        indexes = [
            self.records.over(f"{_arn(x)}/index/{i['IndexName']}", i)
            for i in table.get("GlobalSecondaryIndexes", ())
        ]
        if table.get("BillingModeSummary", {}).get("BillingMode") == "PAY_PER_REQUEST":
            for each in (table, *indexes):
                each["ProvisionedThroughput"] = {"ReadCapacityUnits": 0, "WriteCapacityUnits": 0}
        if not table.get("StreamSpecification", {}).get("StreamEnabled"):
            table.pop("StreamSpecification", None)
        optional = {
            "GlobalSecondaryIndexes": indexes,
            **{name: table.get(name) for name in ("LocalSecondaryIndexes", "Replicas")},
        }
        return {name: value for name, value in (table | optional).items() if value or name not in optional}

    def _idle(self, x: Exchange) -> Data:
        if (table := self._table(x))["TableStatus"] in ("CREATING", "UPDATING", "DELETING"):
            raise Refusal("ResourceInUseException", f"The table is {table['TableStatus']}")
        return table

    def _keep(self, x: Exchange, state: str) -> None:
        shown = self.records.shown[_arn(x)]
        shown |= x.pick("OnDemandThroughput")
        if stream := x.given.get("StreamSpecification"):
            label = datetime.now(UTC).isoformat()
            shown |= {"StreamSpecification": stream, "LatestStreamArn": f"{_arn(x)}/stream/{label}"}
        if "TableClass" in x.given:
            shown["TableClassSummary"] = x.pick("TableClass")
        if (encryption := x.given.get("SSESpecification")) is not None:
            arn = _key_arn(x, encryption.get("KMSMasterKeyId", "alias/aws/dynamodb"))
            enabled = {"Status": "ENABLED", "SSEType": "KMS", "KMSMasterKeyArn": arn}
            shown["SSEDescription"] = enabled if encryption.get("Enabled") else None
        self.records.pass_through(_arn(x), {"TableStatus": state}, {"TableStatus": "ACTIVE"})

    def _keep_index(self, x: Exchange, index: Data) -> None:
        if "OnDemandThroughput" in index:
            self.records.shown[f"{_arn(x)}/index/{index['IndexName']}"]["OnDemandThroughput"] = index[
                "OnDemandThroughput"
            ]

    def _replicate(self, x: Exchange, table: Data, update: Data) -> None:
        """A replica is only listed. No table appears in its region."""
        [(verb, replica)] = update.items()
        if (
            verb == "Create"
            and table.get("StreamSpecification", {}).get("StreamViewType") != "NEW_AND_OLD_IMAGES"
        ):
            raise Refusal("ValidationException", "A replica needs a stream with new and old images")
        replicas = [each for each in table.get("Replicas", ()) if each["RegionName"] != replica["RegionName"]]
        if verb != "Delete":
            summary = (
                {"TableClass": replica["TableClassOverride"]} if "TableClassOverride" in replica else None
            )
            replicas.append(replica | {"ReplicaStatus": "ACTIVE", "ReplicaTableClassSummary": summary})
        self.records.shown[_arn(x)]["Replicas"] = replicas


def _key_arn(x: Exchange, key: str) -> str:
    id = str(uuid.uuid5(uuid.NAMESPACE_URL, key)) if "alias/" in key else key.rpartition("/")[2]
    return f"arn:aws:kms:{x.call.region}:{x.call.account}:key/{id}"


def _arn(x: Exchange) -> str:
    return f"arn:aws:dynamodb:{x.call.region}:{x.call.account}:table/{x.given['TableName']}"
