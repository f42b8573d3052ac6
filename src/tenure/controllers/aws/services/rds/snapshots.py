"""What is kept of a database when it is deleted, as its annotations say."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tenure import Failure, Problem, Wait
from tenure.controllers.aws.models.shapes import Data

SKIP = "rds.services.k8s.aws/skip-final-snapshot"
NAME = "rds.services.k8s.aws/final-db-snapshot-identifier"
BACKUPS = "rds.services.k8s.aws/delete-automated-backups"

# As Go reads a boolean, since ACK's manifests may use any of these.
_TRUTH = dict.fromkeys(("true", "t", "1"), True) | dict.fromkeys(("false", "f", "0"), False)
_NO_SNAPSHOT_IN = "failed", "incompatible-restore", "incompatible-network"
_DATA_IS_IN = (
    "ReadReplicaSourceDBInstanceIdentifier",
    "ReadReplicaSourceDBClusterIdentifier",
    "DBClusterIdentifier",
)


def snapshot_problems(annotations: Mapping[str, str]) -> Iterator[Problem]:
    for key in (SKIP, BACKUPS):
        if annotations.get(key, "false").lower() not in _TRUTH:
            yield Problem(f"annotation {key}", f"{annotations[key][:80]!r} is neither true nor false")
    if annotations.get(NAME) and _flag(annotations, SKIP):
        yield Problem(f"annotation {SKIP}", f"it is true, but {NAME} asks for a snapshot; remove one")


def delete_parameters(annotations: Mapping[str, str], data: Data) -> Data:
    """For the delete of an instance or a cluster.

    A database with data of its own gets a snapshot, unless a person says not.
    """
    if problems := list(snapshot_problems(annotations)):
        raise Failure("InvalidAnnotation", "; ".join(map(str, problems)))
    is_cluster = "DBInstanceIdentifier" not in data
    has_no_data = not is_cluster and any(data.get(key) for key in _DATA_IS_IN)
    parameters: Data = {"SkipFinalSnapshot": True, "DeleteAutomatedBackups": _flag(annotations, BACKUPS)}
    if parameters["DeleteAutomatedBackups"] is None and not has_no_data:
        parameters["DeleteAutomatedBackups"] = False
    skip = _flag(annotations, SKIP)
    if skip or (has_no_data and skip is None and not annotations.get(NAME)):
        return parameters
    if (
        what := "a replica or a member of a cluster"
        if has_no_data
        else None
        if is_cluster
        else _without_snapshots(data)
    ):
        raise Wait(
            "NoFinalSnapshot",
            f"a final snapshot is due, and {what} cannot have one; to delete it without, "
            f"set {SKIP}=true and remove {NAME}",
            seconds=60,
        )
    keys = (
        ("DBClusterIdentifier", "DbClusterResourceId")
        if is_cluster
        else ("DBInstanceIdentifier", "DbiResourceId")
    )
    name, unique = (data[key] for key in keys)
    derived = f"{name}-final-{unique.split('-', 1)[-1].lower()}"
    return parameters | {
        "SkipFinalSnapshot": False,
        "FinalDBSnapshotIdentifier": annotations.get(NAME) or derived,
    }


def _without_snapshots(data: Data) -> str | None:
    if data["DBInstanceStatus"] in _NO_SNAPSHOT_IN:
        return f"an instance that is {data['DBInstanceStatus']}"
    return "an RDS Custom instance" if data["Engine"].startswith("custom-") else None


def _flag(annotations: Mapping[str, str], key: str) -> bool | None:
    return _TRUTH.get(annotations.get(key, "").lower())
