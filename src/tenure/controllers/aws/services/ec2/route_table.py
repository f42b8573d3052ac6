"""RouteTable."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Column, Idempotent, Problem, replace, resource, to_json
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.drivers.changes import AwsFix, difference
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, from_reply
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    Route,
    RouteStatus,
    RouteTableSpec,
    RouteTableStatus,
)
from tenure.controllers.aws.services.ec2.routes import (
    DESTINATIONS,
    RouteChanges,
    destination,
    for_spec,
    local_routes,
    route_changes,
    service_destinations,
    static_routes,
)


@resource(API_VERSION, columns=[Column("ID", ".status.routeTableID")])
class RouteTable(AckResource):
    """The routes of the subnets that are associated with it."""

    id_field = "route_table_id"
    spec: RouteTableSpec | None = None
    status: RouteTableStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        seen = set()
        for index, route in enumerate(self.spec.routes if self.spec else ()):
            if not (to := destination(route)):
                yield Problem(f"spec.routes[{index}]", "it has no destination")
            elif to in seen:
                yield Problem(f"spec.routes[{index}]", f"an earlier route has the destination {to} too")
            seen.add(to)


class RouteTables(Ec2Driver[RouteTableSpec]):
    model = RouteTable
    stateful = False
    describe = "DescribeRouteTables", "RouteTables"
    creates = "CreateRouteTable", "RouteTable"
    deletes = "DeleteRouteTable"
    id_key, id_prefix, tagged_as = "RouteTableId", "rtb", "route-table"
    found_again = Idempotent
    not_found = ("InvalidRouteTableID.NotFound",)
    fixed = ("vpc_id",)

    async def read_more(self, aws: Aws, found: Found) -> Data:
        routes = static_routes(found.data["Routes"])
        ids = [route.destination_prefix_list_id for route in routes if route.destination_prefix_list_id]
        lists = await aws.all("DescribeManagedPrefixLists", "PrefixLists", PrefixListIds=ids) if ids else []
        of_aws = {each["PrefixListId"] for each in lists if each["OwnerId"] == "AWS"}
        return {"Static": routes, "Spared": of_aws | service_destinations(found.data)}

    def spec_fields(self, data: Data) -> Data:
        retargeted = [route for route in local_routes(data["Routes"]) if route.gateway_id != "local"]
        routes = (*retargeted, *data["Static"])
        return {"routes": [for_spec(route) for route in routes if destination(route) not in data["Spared"]]}

    def status_fields(self, data: Data) -> Data:
        return {"route_statuses": [from_reply(route, RouteStatus) for route in data["Routes"]]}

    def create_fields(self, spec: RouteTableSpec) -> Data:
        return {"VpcId": spec.vpc_id}

    def changes(self, spec: RouteTableSpec, found: Found) -> Iterator[AwsFix]:
        static, local = found.data["Static"], local_routes(found.data["Routes"])
        routes = route_changes(static, spec.routes, local)
        routes = routes._replace(
            delete=[r for r in routes.delete if destination(r) not in found.data["Spared"]]
        )
        have = {destination(route): for_spec(route) for route in (*static, *local)}
        after = {destination(route): route for route in (*routes.replace, *routes.create)}
        if changed := [*after, *map(destination, routes.delete)]:
            shown = [
                difference(f"routes[{to}]", _target(have.get(to)), _target(after.get(to))) for to in changed
            ]
            yield AwsFix(shown, lambda aws: _set_routes(aws, found, routes))


def _target(route: Route | None) -> Route | None:
    return route and replace(route, **dict.fromkeys(DESTINATIONS))


async def _set_routes(aws: Aws, table: Found, routes: RouteChanges) -> None:
    """Old routes go last, so that their traffic still flows if a new route is refused."""
    unwanted = list(routes.delete)
    for route in routes.replace:
        target = {"gatewayID": None, "LocalTarget": True} if route.gateway_id == "local" else {}
        await aws("ReplaceRoute", RouteTableId=table.id, **(to_json(route) | target))
    for index, route in enumerate(routes.create):
        try:
            await aws("CreateRoute", RouteTableId=table.id, **to_json(route))
        except AwsError as error:
            if error.code != "RouteLimitExceeded" or len(routes.create) - index > len(unwanted):
                raise
            await _delete_route(aws, table, unwanted.pop())
            await aws("CreateRoute", RouteTableId=table.id, **to_json(route))
    for route in unwanted:
        await _delete_route(aws, table, route)


async def _delete_route(aws: Aws, table: Found, route: Route) -> None:
    await aws("DeleteRoute", RouteTableId=table.id, **{to: getattr(route, to) for to in DESTINATIONS})
