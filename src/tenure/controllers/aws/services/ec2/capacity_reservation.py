"""CapacityReservation."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Column, Idempotent, resource
from tenure.controllers.aws.drivers.changes import AwsFix, Edit, difference, request
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.memo import digest
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, given
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    CapacityReservationSpec,
    CapacityReservationStatus,
)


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
    filters_by_id = False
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

    def changes(self, spec: CapacityReservationSpec, found: Found) -> Iterator[AwsFix]:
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
            yield AwsFix(
                [difference("additionalInfo", None, spec.additional_info)], send, applies=["additionalInfo"]
            )
