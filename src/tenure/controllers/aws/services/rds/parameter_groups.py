"""DBParameterGroup and DBClusterParameterGroup."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar, TypeVar

from tenure import replace, resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.connection.errors import not_empty, terminal
from tenure.controllers.aws.drivers.batches import chunks
from tenure.controllers.aws.drivers.changes import AwsFix, difference
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import tail
from tenure.controllers.aws.models.annotations import allows_data_loss
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.memo import Memo, digest
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, from_reply
from tenure.controllers.aws.services.rds.driver import RdsDriver
from tenure.controllers.aws.services.rds.generated import (
    DBClusterParameterGroupSpec,
    DBClusterParameterGroupStatus,
    DBParameterGroupSpec,
    DBParameterGroupStatus,
    Parameter,
)

S = TypeVar("S", bound=DBParameterGroupSpec | DBClusterParameterGroupSpec)

_AT_ONCE = 20
# RDS checks the parameters whose names start like these against each other, so they share a request.
_TOGETHER = (
    ("character_set", "collation"),
    ("gtid-mode", "enforce_gtid_consistency"),
    ("password_encryption", "rds.accepted_password_auth_method"),
    ("ssl_min_protocol_version", "ssl_max_protocol_version"),
    ("binlog_format", "rds.change_data_capture_streaming"),
    ("aurora_enhanced_binlog", "binlog_backup", "binlog_replication_globaldb"),
)
_NAMES = "parameterNames"
"""In the memo: which parameters the spec had when the last dropped ones were reset."""


@resource(api_version_of("rds"))
class DBParameterGroup(AckResource):
    """Settings of a database's engine."""

    spec: DBParameterGroupSpec | None = None
    status: DBParameterGroupStatus | None = None

    @property
    def id(self) -> str | None:
        return self.arn and tail(self.arn)


@resource(api_version_of("rds"))
class DBClusterParameterGroup(AckResource):
    """Settings of the engine on all of a cluster's instances."""

    spec: DBClusterParameterGroupSpec | None = None
    status: DBClusterParameterGroupStatus | None = None

    @property
    def id(self) -> str | None:
        return self.arn and tail(self.arn)


class _Groups(RdsDriver[S]):
    not_found, in_use = ("DBParameterGroupNotFound",), ("InvalidDBParameterGroupState",)
    terminal_codes = "InvalidParameterValue", "InvalidParameterCombination"
    fixed = "name", "family", "description"
    parameter_calls: ClassVar[tuple[str, str, str]]
    """The operations that list, set and reset parameters."""
    arn_type: ClassVar[str]

    async def read_more(self, aws: Aws, found: Found) -> Data:
        listed = await aws.all(self.parameter_calls[0], "Parameters", Source="user", **self.naming(found))
        return {"Own": listed}

    async def read_for(self, aws: Aws, owner: AckResource, found: Found) -> Data:
        """RDS does not count every parameter that was set as the user's, least of all one at its default."""
        if not owner.spec:
            return {}
        memo, wanted = Memo.of(owner), self.listed(owner.spec)
        dropped = memo.listed - wanted if memo.is_new(_NAMES, self.tracked(owner.spec)) else set()
        names = (wanted | dropped) - {each["ParameterName"] for each in found.data["Own"]}
        listed = await self.look_up(aws, found, names) if names else []
        return {
            "Others": [each for each in listed if each["ParameterName"] in wanted],
            "Dropped": [each for each in listed if each["ParameterName"] in dropped],
        }

    async def look_up(self, aws: Aws, found: Found, names: set[str]) -> list[Data]:
        """This reads the whole list, which is long."""
        listed = await aws.all(self.parameter_calls[0], "Parameters", **self.naming(found))
        return [each for each in listed if each["ParameterName"] in names]

    def tracked(self, spec: S) -> dict[str, str]:
        return {_NAMES: digest(sorted(_overrides(spec)))}

    def in_effect(self, spec: S, found: Found, origin: str | None) -> set[str]:
        return set() if found.data.get("Dropped") else {_NAMES}

    def belongs_to_aws(self, found: Found) -> bool:
        return found.id.startswith("default.")

    def spec_fields(self, data: Data) -> Data:
        listed = *data["Own"], *data.get("Dropped", ())
        own = {each["ParameterName"]: each.get("ParameterValue", "") for each in listed}
        return {"parameter_overrides": own or None, "description": data.get("Description", "")}

    def status_fields(self, data: Data) -> Data:
        keys = "ParameterName", "ParameterValue", "ApplyMethod", "ApplyType"
        shown = [{key: each.get(key) for key in keys} for each in _parameters(data).values()]
        return {"parameter_override_statuses": [from_reply(each, Parameter) for each in shown]}

    def arn(self, id: str, login: Login) -> str:
        return f"arn:{login.partition}:rds:{login.region}:{login.account}:{self.arn_type}:{id}"

    def listed(self, spec: S) -> set[str]:
        return set(_overrides(spec))

    def create_fields(self, spec: S) -> Data:
        return super().create_fields(replace(spec, name=spec.name.lower()))

    def changes(self, spec: S, found: Found) -> Iterator[AwsFix]:
        """A static parameter takes effect at the next reboot, which is left to a person."""
        want, known = _overrides(spec), _parameters(found.data)
        if found.memo.is_new(_NAMES, self.tracked(spec)):
            # Nothing in RDS's list shows that these have been reset, so the memo does.
            known |= {each["ParameterName"]: each for each in found.data.get("Dropped", ())}
        unknown = sorted(want.keys() - known.keys())
        differing = [n for n in want if n in known and want[n] != known[n].get("ParameterValue", "")]
        dropped = sorted(found.memo.listed & known.keys() - want.keys())
        sets, resets = _requests(differing), _requests(dropped)
        for operation, requests in zip(self.parameter_calls[1:], (sets, resets), strict=True):
            for some in requests:
                shown = [
                    difference(f"parameterOverrides[{n}]", known[n].get("ParameterValue"), want.get(n))
                    for n in some
                ]
                parameters = [_setting(known[name], want.get(name)) for name in some]
                applies = [_NAMES] if resets and some == resets[-1] else []
                yield AwsFix(shown, self.call(found, operation, Parameters=parameters), applies=applies)
        if unknown:
            raise terminal(
                "InvalidSpec", f"the family {spec.family} has no parameter {', '.join(unknown)[:500]}"
            )

    async def remove(self, aws: Aws, found: Found) -> None:
        if found.owner and not allows_data_loss(found.owner):
            found.data.update(await self.read_more(aws, found))
            if others := self.unlisted(found):
                raise not_empty(f"somebody has set parameters that no spec has: {', '.join(others[:5])}")
        await super().remove(aws, found)


class ParameterGroups(_Groups[DBParameterGroupSpec]):
    model = DBParameterGroup
    stateful = False
    gets = "DescribeDBParameterGroups", "DBParameterGroupName", "DBParameterGroups"
    lists = "DescribeDBParameterGroups", "DBParameterGroups", "DBParameterGroupName"
    creates, deletes = ("CreateDBParameterGroup", "DBParameterGroup"), "DeleteDBParameterGroup"
    parameter_calls = "DescribeDBParameters", "ModifyDBParameterGroup", "ResetDBParameterGroup"
    id_keys = named_by = ("DBParameterGroupName",)
    arn_key, arn_type, indexed_as = "DBParameterGroupArn", "pg", "rds:pg"
    renames = {"name": "DBParameterGroupName", "family": "DBParameterGroupFamily"}


class ClusterParameterGroups(_Groups[DBClusterParameterGroupSpec]):
    model = DBClusterParameterGroup
    stateful = False
    gets = "DescribeDBClusterParameterGroups", "DBClusterParameterGroupName", "DBClusterParameterGroups"
    lists = "DescribeDBClusterParameterGroups", "DBClusterParameterGroups", "DBClusterParameterGroupName"
    creates, deletes = (
        ("CreateDBClusterParameterGroup", "DBClusterParameterGroup"),
        "DeleteDBClusterParameterGroup",
    )
    parameter_calls = (
        "DescribeDBClusterParameters",
        "ModifyDBClusterParameterGroup",
        "ResetDBClusterParameterGroup",
    )
    id_keys = named_by = ("DBClusterParameterGroupName",)
    arn_key, arn_type, indexed_as = "DBClusterParameterGroupArn", "cluster-pg", "rds:cluster-pg"
    renames = {"name": "DBClusterParameterGroupName", "family": "DBParameterGroupFamily"}

    async def look_up(self, aws: Aws, found: Found, names: set[str]) -> list[Data]:
        """A cluster's group also takes an instance's parameters, which RDS may leave out of its list."""
        listed, marker = await super().look_up(aws, found, names), None
        missing, family = names - {each["ParameterName"] for each in listed}, self.renames["family"]
        while missing:
            reply = await aws(
                "DescribeEngineDefaultParameters", Marker=marker, **{family: found.data[family]}
            )
            page = reply["EngineDefaults"]
            # The group does not have the instance's default, so that value has to be set too.
            unset = (each | {"ParameterValue": None} for each in page.get("Parameters", ()))
            listed += [each for each in unset if each["ParameterName"] in missing]
            if not (marker := page.get("Marker")):
                break
        return listed


def _overrides(spec: DBParameterGroupSpec | DBClusterParameterGroupSpec) -> dict[str, str]:
    """A cluster's group has an older field for them too."""
    older = {each.parameter_name: each.parameter_value or "" for each in getattr(spec, "parameters", ())}
    return {name: value for name, value in {**older, **(spec.parameter_overrides or {})}.items() if name}


def _parameters(data: Data) -> dict[str, Data]:
    return {each["ParameterName"]: each for each in (*data["Own"], *data.get("Others", ()))}


def _requests(names: list[str]) -> list[Sequence[str]]:
    if len(names) <= _AT_ONCE:
        return [names] if names else []
    groups = [[name for name in names if name.startswith(starts)] for starts in _TOGETHER]
    rest = [name for name in names if not any(name in group for group in groups)]
    return [some for group in (*groups, rest) for some in chunks(group, _AT_ONCE)]


def _setting(parameter: Data, value: str | None) -> Data:
    method = "pending-reboot" if parameter.get("ApplyType") == "static" else "immediate"
    return {"ParameterName": parameter["ParameterName"], "ParameterValue": value, "ApplyMethod": method}
