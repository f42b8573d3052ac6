"""HealthCheck."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator, Sequence

from tenure import Handle, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import unchangeable
from tenure.controllers.aws.drivers.changes import AwsFix, Edit
from tenure.controllers.aws.drivers.comparing import covers
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.drivers.references import wait_for
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, wire_name
from tenure.controllers.aws.services.route53.driver import Route53Driver, made_with
from tenure.controllers.aws.services.route53.generated import (
    HealthCheckConfig,
    HealthCheckSpec,
    HealthCheckStatus,
)

_FIXED = "type", "request_interval", "measure_latency", "routing_control_arn"


@resource(api_version_of("route53"))
class HealthCheck(AckResource):
    """Tells Route 53 whether to answer with a record."""

    id_field = "id"
    spec: HealthCheckSpec | None = None
    status: HealthCheckStatus | None = None


class HealthChecks(Route53Driver[HealthCheckSpec]):
    model = HealthCheck
    stateful = False
    tagged_as = "healthcheck"
    gets, lists = (
        ("GetHealthCheck", "HealthCheckId", "HealthCheck"),
        ("ListHealthChecks", "HealthChecks", "Id"),
    )
    creates, deletes = ("CreateHealthCheck", "HealthCheck"), "DeleteHealthCheck"
    not_found, in_use, terminal_codes = ("NoSuchHealthCheck",), ("HealthCheckInUse",), ("InvalidInput",)

    def naming(self, found: Found) -> Data:
        return {"HealthCheckId": found.id, "HealthCheckVersion": found.data.get("HealthCheckVersion")}

    async def candidates(self, aws: Aws, at: Handle[Site]) -> Sequence[Data]:
        return [each for each in await aws.all(*self.lists[:2]) if made_with(each) in (None, at.marker)]

    def check_fixed(self, spec: HealthCheckSpec, found: Found) -> None:
        have = self.spec_of(found, ()).health_check_config
        for name in _FIXED:
            if not covers(getattr(spec.health_check_config, name), actual := getattr(have, name)):
                raise unchangeable(f"healthCheckConfig.{wire_name(HealthCheckConfig, name)}", actual)

    def changes(self, spec: HealthCheckSpec, found: Found) -> Iterator[AwsFix]:
        have, edit = self.spec_of(found, ()).health_check_config, Edit()
        names = [name for name in HealthCheckConfig.__struct_fields__ if name not in _FIXED]
        if _is_same_address(spec.health_check_config.ip_address, have.ip_address):
            names.remove("ip_address")
        edit.values(spec.health_check_config, have, *names, under="healthCheckConfig.")
        yield from edit.as_request("UpdateHealthCheck", **self.naming(found))

    def check_users(self, users: Sequence[AckResource]) -> None:
        wait_for(users, "Route 53 would let the check go, and then take their endpoints for healthy")


def _is_same_address(want: str | None, have: str | None) -> bool:
    """Route 53 shows an IPv6 address in a spelling of its own."""
    try:
        return ipaddress.ip_address(want or "") == ipaddress.ip_address(have or "")
    except ValueError:
        return False
