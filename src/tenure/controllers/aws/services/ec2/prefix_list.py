"""ManagedPrefixList."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tenure import Column, Difference, Idempotent, Problem, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.changes import AwsFix, difference, request
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.memo import digest
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, given
from tenure.controllers.aws.services.ec2.cidrs import canonical
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    ManagedPrefixListSpec,
    ManagedPrefixListStatus,
)

_PER_REQUEST = 100


@resource(
    API_VERSION,
    columns=[
        Column("ID", ".status.id"),
        Column("STATE", ".status.state"),
        Column("VERSION", ".status.version", "integer"),
    ],
)
class ManagedPrefixList(AckResource):
    """A named set of CIDR blocks, for rules and routes to refer to."""

    id_field = "id"
    spec: ManagedPrefixListSpec | None = None
    status: ManagedPrefixListStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.spec and len(_entries(self.spec)) < len(self.spec.entries):
            yield Problem("spec.entries", "each entry needs a cidr of its own")


class PrefixLists(Ec2Driver[ManagedPrefixListSpec]):
    model = ManagedPrefixList
    stateful = False
    describe = "DescribeManagedPrefixLists", "PrefixLists"
    creates, deletes = ("CreateManagedPrefixList", "PrefixList"), "DeleteManagedPrefixList"
    id_key, id_prefix, tagged_as = "PrefixListId", "pl", "prefix-list"
    arn_key = "PrefixListArn"
    found_again, filters_by_tag, lags = Idempotent, False, True
    not_found = "InvalidPrefixListID.NotFound", "InvalidPrefixListId.NotFound"
    terminal_codes = "InvalidParameterValue", "PrefixListMaxEntriesExceeded"
    states = States(
        busy=("*-in-progress",),
        failed=("*-failed",),
        changeable=("modify-failed", "restore-failed", "delete-failed"),
        gone=("delete-complete",),
    )
    fixed = ("address_family",)

    async def read_more(self, aws: Aws, found: Found) -> Data:
        if self.state(found.data) in ("create-in-progress", "create-failed", "delete-in-progress"):
            return {}
        return {"Entries": await aws.all("GetManagedPrefixListEntries", "Entries", PrefixListId=found.id)}

    def state_message(self, data: Data) -> str | None:
        return data.get("StateMessage")

    def belongs_to_aws(self, found: Found) -> bool:
        return found.data.get("OwnerId") == "AWS"

    def spec_fields(self, data: Data) -> Data:
        return {"name": data["PrefixListName"], "max_entries": data.get("MaxEntries", 0)}

    def tracked(self, spec: ManagedPrefixListSpec) -> dict[str, str]:
        return {"spec": digest([spec.name, spec.max_entries, _entries(spec)])}

    def create_fields(self, spec: ManagedPrefixListSpec) -> Data:
        first = _as_request(_entries(spec))[:_PER_REQUEST]
        return given(spec, but=["name", "entries"]) | {"PrefixListName": spec.name, "Entries": first}

    def changes(self, spec: ManagedPrefixListSpec, found: Found) -> Iterator[AwsFix]:
        if self.failure(found) and not found.memo.is_new("spec", self.tracked(spec)):
            return  # The same request would fail in the same way.
        have = self.spec_of(found, ())

        def step(differences: Sequence[Difference], **parameters: Any) -> AwsFix:
            send = request("ModifyManagedPrefixList", PrefixListId=found.id, **parameters)
            return AwsFix(differences, send, alone=True, applies=["spec"])

        # The size and the entries cannot change in one request.
        resize = step(
            [difference("maxEntries", have.max_entries, spec.max_entries)], MaxEntries=spec.max_entries
        )
        if spec.max_entries > have.max_entries:
            yield resize
        before, after = _entries(have), _entries(spec)
        put = [block for block in after if before.get(block) != after[block]]
        removed = [block for block in before if block not in after]
        for start in range(0, max(len(put), len(removed)), _PER_REQUEST):
            adds, removes = (each[start : start + _PER_REQUEST] for each in (put, removed))
            yield step(
                [difference(f"entries[{b}]", before.get(b), after.get(b)) for b in (*adds, *removes)],
                CurrentVersion=found.data["Version"],
                AddEntries=_as_request({block: after[block] for block in adds}),
                RemoveEntries=[{"Cidr": block} for block in removes],
            )
        if spec.max_entries < have.max_entries:
            yield resize
        if spec.name != have.name:
            yield step([difference("name", have.name, spec.name)], PrefixListName=spec.name)

    async def remove(self, aws: Aws, found: Found) -> None:
        if self.state(found.data) == "delete-failed" and found.id in self.recent:
            raise blocked(self.deletes, self.in_state(found))
        await super().remove(aws, found)
        self.recent.add(found.id)


def _entries(spec: ManagedPrefixListSpec) -> dict[str, str]:
    return {canonical(entry.cidr): entry.description or "" for entry in spec.entries if entry.cidr}


def _as_request(entries: Mapping[str, str]) -> list[Data]:
    return [{"Cidr": block, "Description": text or None} for block, text in entries.items()]
