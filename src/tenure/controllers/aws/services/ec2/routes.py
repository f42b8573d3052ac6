"""Routes, and which of them have to change. Pure functions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from tenure import replace
from tenure.controllers.aws.models.shapes import Data, from_reply
from tenure.controllers.aws.services.ec2.cidrs import canonical
from tenure.controllers.aws.services.ec2.generated import Route

DESTINATIONS = ("destination_cidr_block", "destination_ipv6_cidr_block", "destination_prefix_list_id")


class RouteChanges(NamedTuple):
    delete: list[Route]
    replace: list[Route]
    create: list[Route]


def destination(route: Route) -> str:
    return canonical(next((given for name in DESTINATIONS if (given := getattr(route, name))), ""))


def static_routes(described: Iterable[Data]) -> list[Route]:
    """The routes that someone made, as opposed to local ones, propagated ones and VPC Lattice's."""
    return [
        _normal(from_reply(data, Route))
        for data in described
        if data.get("GatewayId") not in ("local", "VpcLattice")
        and data.get("Origin", "CreateRoute") == "CreateRoute"
    ]


def local_routes(described: Iterable[Data]) -> list[Route]:
    """The routes for the VPC's own blocks. They can be given another target, but not made or deleted."""
    return [
        _normal(from_reply(data, Route)) for data in described if data.get("Origin") == "CreateRouteTable"
    ]


def service_destinations(table: Data) -> set[str]:
    """The destinations of routes to another account's interfaces, which services such as FSx maintain."""
    return {
        destination(from_reply(data, Route))
        for data in table["Routes"]
        if data.get("NetworkInterfaceId") and data.get("InstanceOwnerId") not in (None, "", table["OwnerId"])
    }


def for_spec(route: Route) -> Route:
    """AWS shows both the instance and its interface, but takes one target."""
    return replace(route, instance_id=None) if route.network_interface_id else route


def route_changes(have: Iterable[Route], want: Iterable[Route], local: Iterable[Route] = ()) -> RouteChanges:
    fixed = {destination(route): route for route in local}
    actual = {destination(route): route for route in have} | fixed
    wanted = {to: _normal(r) for r in want if (to := destination(r)) in fixed or r.gateway_id != "local"}
    return RouteChanges(
        delete=[route for to, route in actual.items() if to not in wanted and to not in fixed],
        replace=[route for to, route in wanted.items() if to in actual and not _covers(actual[to], route)],
        create=[route for to, route in wanted.items() if to not in actual],
    )


def _normal(route: Route) -> Route:
    if (route.gateway_id or "").startswith("vpce-"):
        route = replace(route, gateway_id=None, vpc_endpoint_id=route.gateway_id)
    return replace(route, **{name: canonical(to) for name in DESTINATIONS if (to := getattr(route, name))})


def _covers(actual: Route, wanted: Route) -> bool:
    return all(getattr(wanted, name) in (None, getattr(actual, name)) for name in Route.__struct_fields__)
