"""The status that a pass has learned so far."""

from __future__ import annotations

from typing import Any

from tenure import Context, replace
from tenure.controllers.aws.cloud import Login
from tenure.controllers.aws.driver import AwsDriver, Found
from tenure.controllers.aws.objects import AckCondition, AckResource, AckStatus, ResourceMetadata


class Progress:
    """Publishes each change, so that a pass which waits or fails still shows it."""

    status: AckStatus

    def __init__(self, driver: AwsDriver[Any], obj: AckResource, ctx: Context) -> None:
        self._driver, self._obj, self._ctx = driver, obj, ctx
        self._publish(replace(obj.status or obj.__kind__.field_types["status"](), conditions=()))

    def note(self, condition: AckCondition) -> None:
        self._publish(replace(self.status, conditions=(*self.status.conditions, condition)))

    def show(self, id: str, found: Found | None, login: Login) -> None:
        if found:
            status = self._driver.status_of(found)
        elif self.status.ack_resource_metadata and replace(self._obj, status=self.status).id == id:
            return
        else:
            status = self._driver.status_with(id)
        metadata = ResourceMetadata(
            owner_account_id=login.account,
            region=login.region,
            partition=login.partition,
            arn=self._driver.arn(id, login),
        )
        self._publish(replace(status, ack_resource_metadata=metadata, conditions=self.status.conditions))

    def _publish(self, status: AckStatus) -> None:
        self.status = status
        self._ctx.publish(status)
