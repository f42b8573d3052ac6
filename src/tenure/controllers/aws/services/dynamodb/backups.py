"""The backup that is taken of a table before it is deleted."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from tenure import Failure, Wait
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.lag import RecentWrites
from tenure.controllers.aws.models.annotations import DELETION_POLICY
from tenure.controllers.aws.models.shapes import Data

# A deletion can be held up after its backup, while the table goes on being written to.
_GOOD_FOR = timedelta(minutes=15)
_MOST_OUTDATED = 3
_LONGEST_NAME = 255


async def keep_a_copy(aws: Aws, found: Found, recent: RecentWrites) -> None:
    """Returns once the table is known to be empty, or its backup is complete."""
    table = found.data
    if table["TableStatus"] == "ARCHIVED" and table.get("ArchivalSummary", {}).get("ArchivalBackupArn"):
        return  # DynamoDB has moved the items into a backup of its own.
    if await _is_empty(aws, table):
        return
    suffix = f"-final-{(found.owner.metadata.uid if found.owner else table['TableId'])[:8]}"
    name = table["TableName"][: _LONGEST_NAME - len(suffix)] + suffix
    try:
        backups = await _named(aws, table, name)
        for each in backups:
            if each["BackupStatus"] == "CREATING":
                recent.add(each["BackupArn"])  # However long it takes, it counts once it is complete.
        since = datetime.now(UTC) - _GOOD_FOR
        fresh = [
            each for each in backups if each["BackupCreationDateTime"] > since or each["BackupArn"] in recent
        ]
        outdated = [each for each in backups if each not in fresh]
        states = {each["BackupStatus"] for each in fresh}
        if not states and (table["TableArn"], name) not in recent:
            for each in outdated[: max(len(outdated) - _MOST_OUTDATED + 1, 0)]:
                await aws("DeleteBackup", BackupArn=each["BackupArn"])
            reply = await aws("CreateBackup", TableName=table["TableName"], BackupName=name)
            recent.add((table["TableArn"], name))
            states = {reply["BackupDetails"]["BackupStatus"]}
    except AwsError as error:
        raise Failure(
            "NoFinalBackup",
            f"the table may hold items, and cannot be backed up: {error}. To delete it without a backup, "
            f"set the annotation {DELETION_POLICY}=delete",
        ) from None
    if "AVAILABLE" not in states:
        raise Wait("BackingUp", f"the backup {name} is being taken")


async def _is_empty(aws: Aws, table: Data) -> bool:
    """ItemCount is up to six hours old, so only a read shows that there are no items."""
    try:
        reply = await aws("Scan", TableName=table["TableName"], Select="COUNT", Limit=1, ConsistentRead=True)
    except AwsError as error:
        if not error.definite:
            raise
        return False
    return not (reply["Count"] or reply.get("LastEvaluatedKey"))


async def _named(aws: Aws, table: Data, name: str) -> list[Data]:
    """The backups that this deletion has taken, the oldest first."""
    listed = await aws.all("ListBackups", "BackupSummaries", TableName=table["TableName"])
    ours = (each for each in listed if each["BackupName"] == name and each["BackupStatus"] != "DELETED")
    return sorted(ours, key=lambda each: each["BackupCreationDateTime"])
