"""Kinds that references lead to and that this process does not serve. Only what they stand for is read."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from tenure import Problem, resource
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckResource, AckStatus
from tenure.controllers.aws.models.shapes import Shape


class ForeignSpec(Shape):
    name: str | None = None
    policy_document: str | None = None


class ForeignStatus(AckStatus):
    allocation_id: str | None = None
    id: str | None = None
    internet_gateway_id: str | None = None
    key_id: str | None = None
    nat_gateway_id: str | None = None
    route_table_id: str | None = None
    service_name: str | None = None
    subnet_id: str | None = None
    transit_gateway_id: str | None = None
    vpc_endpoint_id: str | None = None
    vpc_id: str | None = None
    vpc_peering_connection_id: str | None = None


@functools.cache
def foreign_model(service: str, kind: str) -> type[AckResource]:
    @resource(api_version_of(service), kind=kind, foreign=True)
    class Foreign(AckResource):
        spec: ForeignSpec | None = None
        status: ForeignStatus | None = None

        def problems(self) -> Iterator[Problem]:
            return iter(())

    return Foreign
