"""FlowLog."""

from __future__ import annotations

from typing import Any

from tenure import Idempotent, resource
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, given
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import FlowLogSpec, FlowLogStatus

_TYPES = {
    "vpc": "VPC",
    "subnet": "Subnet",
    "eni": "NetworkInterface",
    "tgw": "TransitGateway",
    "tgw-attach": "TransitGatewayAttachment",
    "nat": "RegionalNatGateway",
}


@resource(API_VERSION)
class FlowLog(AckResource):
    """Records the traffic of a VPC, subnet, interface or gateway. Deleting it keeps the logs."""

    id_field = "flow_log_id"
    spec: FlowLogSpec | None = None
    status: FlowLogStatus | None = None


class FlowLogs(Ec2Driver[FlowLogSpec]):
    model = FlowLog
    stateful = False
    describe = "DescribeFlowLogs", "FlowLogs"
    creates, deletes = ("CreateFlowLogs", "FlowLogIds"), "DeleteFlowLogs"
    id_key, id_prefix, tagged_as = "FlowLogId", "fl", "vpc-flow-log"
    filters_key, found_again = "Filter", Idempotent
    not_found = ("InvalidFlowLogId.NotFound",)
    terminal_codes = "InvalidParameter", "InvalidParameterValue"
    state_key, states = "DeliverLogsStatus", States(failed=("failed",))
    fixed = (
        "resource_id",
        "resource_type",
        "traffic_type",
        "log_destination",
        "log_destination_type",
        "log_format",
        "log_group_name",
        "deliver_logs_permission_arn",
        "max_aggregation_interval",
        "destination_options",
    )

    def state_message(self, data: Data) -> str:
        return f"its logs are not delivered: {data.get('DeliverLogsErrorMessage')}"

    def spec_fields(self, data: Data) -> Data:
        return {"resource_type": _TYPES.get(data["ResourceId"].rpartition("-")[0], "Unknown")}

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field == "log_destination":
            # AWS may add a slash to a bucket's ARN, and add or drop the wildcard of a log group's.
            return bool(want.rstrip("/:*") == (have or "").rstrip("/:*"))
        return super().same(field, want, have)

    def create_fields(self, spec: FlowLogSpec) -> Data:
        return {"ResourceIds": [spec.resource_id], **given(spec, but=["resource_id"])}
