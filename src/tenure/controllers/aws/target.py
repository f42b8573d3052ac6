"""The `aws` target: its kinds, and the controllers that its flags make of them."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any

from tenure import Controller, Serve, Setup, TenureError, from_json, kind_of, to_json
from tenure.controllers.aws.cloud import Cloud
from tenure.controllers.aws.driver import AwsDriver
from tenure.controllers.aws.ec2.address import Addresses
from tenure.controllers.aws.ec2.internet_gateway import InternetGateways
from tenure.controllers.aws.ec2.nat_gateway import NatGateways
from tenure.controllers.aws.ec2.route_table import RouteTables
from tenure.controllers.aws.ec2.security_group import SecurityGroups
from tenure.controllers.aws.ec2.subnet import Subnets
from tenure.controllers.aws.ec2.vpc import Vpcs
from tenure.controllers.aws.exports import export_controller
from tenure.controllers.aws.options import Options, SimulatedOptions
from tenure.controllers.aws.reconciler import Reconciler
from tenure.controllers.aws.references import Links
from tenure.controllers.aws.s3.bucket import Buckets

DRIVERS: tuple[type[AwsDriver[Any]], ...] = (
    Buckets,
    Vpcs,
    Subnets,
    SecurityGroups,
    InternetGateways,
    RouteTables,
    Addresses,
    NatGateways,
)
_MODELS = [driver.model for driver in DRIVERS]
_LINKS = Links(_MODELS)


def build(options: Options) -> list[Controller[Any]]:
    options.check_kinds([kind_of(model).name for model in _MODELS])
    cloud = Cloud(options)
    controllers = [
        Reconciler(driver(cloud, _LINKS)).controller()
        for driver in DRIVERS
        if options.reconciles(kind_of(driver.model).name)
    ]
    if options.enable_field_export_reconciler:
        controllers.append(export_controller(options, _MODELS))
    return controllers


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
    aliases={
        "--metrics-addr": "--metrics-bind-address",
        "--healthz-addr": "--health-probe-bind-address",
        "--enable-leader-election": "--leader-elect",
        "--enable-development-logging": "--log-format=text",
    },
)
