"""The `aws` target: its kinds, and the controllers that its flags make of them."""

from __future__ import annotations

import importlib.util
import pkgutil
import sys
from collections.abc import Collection, Sequence
from typing import Any

from tenure import Controller, Serve, Setup, TenureError, from_json, kind_of, replace, to_json
from tenure.controllers.aws.ack.exports import export_controller
from tenure.controllers.aws.ack.reconciler import Reconciler
from tenure.controllers.aws.connection.cloud import Cloud
from tenure.controllers.aws.connection.options import Options, SimulatedOptions
from tenure.controllers.aws.drivers.driver import AwsDriver
from tenure.controllers.aws.drivers.references import Links
from tenure.controllers.aws.models.catalog import KINDS, group_of, name_of, selected


def drivers_of(services: Sequence[str]) -> list[type[AwsDriver[Any]]]:
    places = (
        f"{__package__}.services.{service}.{KINDS[service][kind]}" for service, kind in selected(services)
    )
    return [pkgutil.resolve_name(place) for place in places]


def build(options: Options) -> list[Controller[Any]]:
    drivers = drivers_of(options.services)
    models = [driver.model for driver in drivers]
    options.check_kinds([kind_of(model).name for model in models])
    cloud, links = Cloud(options), Links(models)
    controllers = [
        Reconciler(driver(cloud, links)).controller()
        for driver in drivers
        if options.reconciles(kind_of(driver.model).name)
    ]
    if options.enable_field_export_reconciler:
        controllers.append(export_controller(options, models))
    return controllers


def for_kinds(options: Options, wanted: Collection[tuple[str, str]]) -> Options:
    """Names each kind, since a later release may add kinds to a service. The default ones never change."""
    more = [(service, kind) for service, kind in selected(["all"]) if (group_of(service), kind) in wanted]
    if not (more or options.services):
        return options
    chosen = dict.fromkeys([*selected(options.services), *more])
    return replace(options, services=tuple(name_of(*each) for each in chosen))


async def check(options: Options) -> None:
    _require(["aiobotocore", "jq"], "the aws target", "aws")
    if not options.region:
        raise TenureError("the aws target needs a region; pass --aws-region or set AWS_REGION")
    cloud = Cloud(options)
    try:
        await cloud.identity()
    except Exception as error:
        raise TenureError(f"cannot tell which AWS account this is: {error}") from error
    finally:
        await cloud.close()


def local(options: Options, serve: Serve) -> Options:
    if options.use_real_aws or options.aws_endpoint_url:
        return options
    _require(["aiobotocore", "jq", "moto", "flask"], "`tenure dev aws`", "aws-local")
    url = serve("moto", lambda port: [sys.executable, "-m", f"{__package__}.simulator", str(port)])
    return simulated(options, url)


def simulated(options: Options, url: str) -> Options:
    """The options, changed so that every request goes to the simulator at `url`."""
    changes = {
        "awsRegion": options.region or "us-west-2",
        "awsEndpointUrl": url,
        "awsIdentityEndpointUrl": url,
        "awsEndpointUsePathStyle": True,
        "allowUnsafeAwsEndpointUrls": True,
    }
    return from_json(to_json(options) | changes, SimulatedOptions)


def _require(packages: list[str], what: str, extra: str) -> None:
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise TenureError(f"{what} needs {', '.join(missing)}; run: pip install 'tenure[{extra}]'")


setup = Setup(
    Options,
    build,
    check=check,
    local=local,
    for_kinds=for_kinds,
    aliases={
        "--metrics-addr": "--metrics-bind-address",
        "--healthz-addr": "--health-probe-bind-address",
        "--enable-leader-election": "--leader-elect",
        "--enable-development-logging": "--log-format=text",
    },
)
