"""CapacityReservation."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from tenure import Column, Idempotent, resource
from tenure.controllers.aws.drivers.changes import Change, Edit, difference, request
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.memo import digest
from tenure.controllers.aws.models.objects import AckResource, AckStatus
from tenure.controllers.aws.models.shapes import Data, Shape, given
from tenure.controllers.aws.models.tags import Tag
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver


class CapacityReservationSpec(Shape):
    instance_count: int
    instance_platform: str
    instance_type: str
    additional_info: str | None = None
    availability_zone: str | None = None
    availability_zone_id: str | None = None
    commitment_duration: int | None = None
    delivery_preference: str | None = None
    ebs_optimized: bool | None = None
    end_date: datetime | None = None
    end_date_type: str | None = None
    ephemeral_storage: bool | None = None
    instance_match_criteria: str | None = None
    outpost_arn: str | None = None
    placement_group_arn: str | None = None
    start_date: datetime | None = None
    """Used by the create only."""
    tenancy: str | None = None
    tags: tuple[Tag, ...] = ()


class CapacityAllocation(Shape):
    allocation_type: str | None = None
    count: int | None = None


class CommitmentInfo(Shape):
    commitment_end_date: datetime | None = None
    committed_instance_count: int | None = None


class CapacityReservationStatus(AckStatus):
    available_instance_count: int | None = None
    capacity_allocations: tuple[CapacityAllocation, ...] = ()
    capacity_reservation_fleet_id: str | None = None
    capacity_reservation_id: str | None = None
    commitment_info: CommitmentInfo | None = None
    create_date: datetime | None = None
    owner_id: str | None = None
    reservation_type: str | None = None
    state: str | None = None
    total_instance_count: int | None = None
    unused_reservation_billing_owner_id: str | None = None


@resource(
    API_VERSION,
    columns=[
        Column("ID", ".status.capacityReservationID"),
        Column("START_DATE", ".spec.startDate", "date"),
        Column("STATE", ".status.state"),
    ],
)
class CapacityReservation(AckResource):
    """Capacity for instances of one type in one zone. It is paid for whether or not they run."""

    id_field = "capacity_reservation_id"
    spec: CapacityReservationSpec | None = None
    status: CapacityReservationStatus | None = None


class CapacityReservations(Ec2Driver[CapacityReservationSpec]):
    model = CapacityReservation
    describe = "DescribeCapacityReservations", "CapacityReservations"
    creates = "CreateCapacityReservation", "CapacityReservation"
    # Without a quote, AWS refuses a cancellation that would cost money.
    deletes = "CancelCapacityReservation"
    id_key, id_prefix, tagged_as = "CapacityReservationId", "cr", "capacity-reservation"
    arn_key = "CapacityReservationArn"
    found_again, filters_by_tag, stateful, lags = Idempotent, False, True, True
    not_found = ("InvalidCapacityReservationId.NotFound",)
    states = States(
        busy=("pending", "payment-pending", "cancelling"),
        waiting=("assessing", "delayed"),
        failed=("failed", "payment-failed", "unsupported", "unavailable"),
        dead=("failed", "payment-failed", "unsupported", "unavailable"),
        gone=("cancelled", "expired"),
    )
    fixed = (
        "availability_zone",
        "availability_zone_id",
        "ebs_optimized",
        "ephemeral_storage",
        "instance_platform",
        "instance_type",
        "outpost_arn",
        "placement_group_arn",
        "tenancy",
    )
    create_only = "commitment_duration", "delivery_preference"
    safeguards = "end_date", "end_date_type"

    def spec_fields(self, data: Data) -> Data:
        return {"instance_count": data["TotalInstanceCount"], "start_date": None, "delivery_preference": None}

    def safest(self, field: str, spec: CapacityReservationSpec, have: CapacityReservationSpec) -> object:
        """Capacity that has run out may not be on offer again."""
        if getattr(spec, field) is not None and have.end_date_type == "unlimited":
            return getattr(have, field)
        return super().safest(field, spec, have) if field == "end_date" else spec.end_date_type

    def create_fields(self, spec: CapacityReservationSpec) -> Data:
        return given(spec, but=["additional_info"])

    def tracked(self, spec: CapacityReservationSpec) -> dict[str, str]:
        return {"additionalInfo": digest(spec.additional_info)} if spec.additional_info else {}

    def tracked_by_create(self, spec: CapacityReservationSpec) -> dict[str, str]:
        return {}

    def changes(self, spec: CapacityReservationSpec, found: Found) -> Iterator[Change]:
        edit, names = Edit(), ("instance_count", "end_date", "end_date_type", "instance_match_criteria")
        edit.values(spec, self.spec_of(found, ()), *names)
        if "end_date" in edit.parameters:
            edit.parameters["end_date_type"] = "limited"
        yield from edit.as_request("ModifyCapacityReservation", CapacityReservationId=found.id)
        if found.memo.is_new("additionalInfo", self.tracked(spec)):
            send = request(
                "ModifyCapacityReservation",
                CapacityReservationId=found.id,
                AdditionalInfo=spec.additional_info,
            )
            yield Change(
                [difference("additionalInfo", None, spec.additional_info)], send, applies=["additionalInfo"]
            )
