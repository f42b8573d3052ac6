"""The status that a reconcile has built so far."""

from __future__ import annotations

from typing import Any

from tenure import Context, kind_of, replace
from tenure.controllers.aws.connection.cloud import Login
from tenure.controllers.aws.drivers.driver import AwsDriver
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.objects import AckCondition, AckResource, AckStatus, ResourceMetadata
from tenure.controllers.aws.models.takeover import is_from_ack


class Progress:
    """Publishes each change, so that a reconcile that waits or fails still shows it.

    `ctx.step` does not fit: ACK's conditions carry their own text when true, and some belong to no step.
    """

    status: AckStatus

    def __init__(self, driver: AwsDriver[Any], obj: AckResource, ctx: Context) -> None:
        self._driver, self._obj, self._ctx = driver, obj, ctx
        self._publish(replace(obj.status or kind_of(obj).field_types["status"](), conditions=()))

    @property
    def id(self) -> str | None:
        return replace(self._obj, status=self.status).id

    def note(self, condition: AckCondition) -> None:
        self._publish(replace(self.status, conditions=(*self.status.conditions, condition)))

    def show(self, id: str, found: Found | None, login: Login) -> None:
        if found:
            status = self._driver.status_of(found)
        elif is_from_ack(self._obj.status):
            return  # ACK's ID may be newer than the ledger's.
        elif self.status.ack_resource_metadata and self.id == id:
            return
        else:
            status = self._driver.status_with(id)
        metadata = ResourceMetadata(
            owner_account_id=login.account,
            region=login.region,
            partition=login.partition,
            arn=(found and found.data.get(self._driver.arn_key)) or self._driver.arn(id, login),
        )
        self._publish(replace(status, ack_resource_metadata=metadata, conditions=self.status.conditions))

    def _publish(self, status: AckStatus) -> None:
        self.status = status
        self._ctx.publish(status)
