"""Which region, endpoint and role an object leads to.

Roles and endpoints come from what only administrators can edit, on every call. They are never taken
from the ledger, which anyone who can edit the object can edit too.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from tenure import Context, Failure, Handle, Namespace, Resource, Wait
from tenure.controllers.aws.connection.cloud import Cloud, Login
from tenure.controllers.aws.connection.errors import terminal
from tenure.controllers.aws.connection.options import Options, SimulatedOptions
from tenure.controllers.aws.models.annotations import PREFIX, REGION
from tenure.controllers.aws.models.objects import NamedConfigMap
from tenure.controllers.aws.models.role_selector import IAMRoleSelector

Reader = Context | Handle[Any]

DEFAULT_REGION = PREFIX + "default-region"
_ENDPOINT = PREFIX + "endpoint-url"
_ACCOUNT = PREFIX + "owner-account-id"
_TEAM = PREFIX + "team-id"
_ROLE = re.compile(r"arn:(?P<partition>[a-z-]+):iam::(?P<account>\d{12}):role/.+")


class RoleMissing(Wait):
    def __init__(self, message: str) -> None:
        super().__init__("RoleMissing", message, seconds=15)


async def namespace_of(obj: Resource, reader: Reader) -> Resource:
    namespace = await reader.get(Namespace, obj.namespace)
    if namespace is None:
        # Going on without it could overlook a role, a region or a `retain`.
        raise Wait("NamespaceUnseen", f"namespace {obj.namespace} is not in the cache yet", seconds=1)
    return namespace


async def login_for(obj: Resource, reader: Reader, cloud: Cloud, service: str, account: str | None) -> Login:
    """`account` is the one that the object's resource is known to be in."""
    options, namespace = cloud.options, await namespace_of(obj, reader)
    region, endpoint = region_for(obj, namespace, cloud), _endpoint(namespace, options)
    own_account, partition = await cloud.identity()
    if options.gate("IAMRoleSelector"):
        role, selected_by = await _selected_role(obj, namespace, reader)
    else:
        elsewhere = account if account != own_account else None
        role, selected_by = await _mapped_role(namespace, reader, options, service, elsewhere), ""
    if not role:
        return Login(own_account, partition, region, endpoint)
    if not (arn := _ROLE.fullmatch(role)):
        raise Failure("InvalidRole", f"{role!r} is not the ARN of an IAM role")
    return Login(arn["account"], arn["partition"], region, endpoint, role, selected_by)


def region_for(obj: Resource, namespace: Resource, cloud: Cloud) -> str:
    for holder, key in ((obj, REGION), (namespace, DEFAULT_REGION)):
        if region := holder.metadata.annotations.get(key):
            if not cloud.knows_region(region):
                raise terminal(
                    "UnknownRegion", f"annotation {key} of {holder.ref}: no region is {region[:80]!r}"
                )
            return region
    return cloud.options.region


def _endpoint(namespace: Resource, options: Options) -> str:
    url = namespace.metadata.annotations.get(_ENDPOINT)
    if not url or isinstance(options, SimulatedOptions):
        return options.aws_endpoint_url
    if fault := options.endpoint_fault(url):
        raise terminal("InvalidAnnotation", f"annotation {_ENDPOINT} of {namespace.ref} {fault}")
    return url


async def _selected_role(obj: Resource, namespace: Resource, reader: Reader) -> tuple[str, str]:
    matches = [each for each in await reader.list(IAMRoleSelector) if each.selects(obj, namespace)]
    if len(matches) > 1:
        names = ", ".join(selector.name for selector in matches)
        raise Failure("AmbiguousRole", f"several IAMRoleSelectors match: {names}; narrow all but one")
    if not (matches and matches[0].spec):
        return "", ""
    selector = matches[0]
    return matches[0].spec.arn, f"{selector.name} at resourceVersion {selector.metadata.resource_version}"


async def _mapped_role(
    namespace: Resource, reader: Reader, options: Options, service: str, account: str | None
) -> str:
    annotations = namespace.metadata.annotations
    if options.gate("TeamLevelCARM") and annotations.get(_TEAM):
        name, key = "ack-role-team-map", annotations[_TEAM]
    elif owner := annotations.get(_ACCOUNT) or account:
        name, key = "ack-role-account-map", owner
    else:
        return ""
    if not options.enable_carm:
        raise RoleMissing(f"{key} needs a role from {name}, but --enable-carm is false")
    system = os.environ.get("ACK_SYSTEM_NAMESPACE") or os.environ.get("K8S_NAMESPACE") or "ack-system"
    found = await reader.get(NamedConfigMap, name, namespace=system)
    roles: Mapping[str, str] = (found.data if found else None) or {}
    role = (options.gate("ServiceLevelCARM") and roles.get(f"{service}.{key}")) or roles.get(key)
    if not role:
        raise RoleMissing(f"ConfigMap {system}/{name} has no role for {key}")
    return role.strip()
