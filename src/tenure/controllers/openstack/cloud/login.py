"""From a site to a logged-in project."""

from __future__ import annotations

import functools
import threading
from typing import TYPE_CHECKING

from tenure import Handle, Namespace, Secret, TenureError
from tenure.controllers.openstack.cloud.api import Cloud
from tenure.controllers.openstack.cloud.credentials import Credentials, read_credentials
from tenure.controllers.openstack.cloud.errors import AUTHENTICATION_FAILED, LoginFailed
from tenure.controllers.openstack.cloud.site import BaseSite
from tenure.controllers.openstack.models.identity import OpenStackClusterIdentity

if TYPE_CHECKING:
    from tenure.controllers.openstack.cloud.session import Session

_making = threading.Lock()


async def connect(at: Handle[BaseSite]) -> Cloud:
    secret, login = await _secret(at), at.site.login
    data = secret.data or {}
    try:
        if "clouds.yaml" not in data:
            raise TenureError("it has no key clouds.yaml")
        parts = data["clouds.yaml"], login.cloud, login.region, data.get("cacert")
        session = await at.blocking(_open, *parts)
    except TenureError as error:
        raise LoginFailed(f"{secret.ref}: {error}") from None
    project, region = await at.blocking(session.log_in)
    return Cloud(project, region, session, at.blocking)


async def _check_access(at: Handle[BaseSite], identity: OpenStackClusterIdentity) -> None:
    if selector := identity.spec.namespace_selector:
        namespace = await at.get(Namespace, at.owner.namespace)
        if not (namespace and selector.matches(namespace.metadata.labels)):
            raise LoginFailed(f"the namespaceSelector of {identity.ref} does not admit this namespace")


async def _secret(at: Handle[BaseSite]) -> Secret:
    login = at.site.login
    if login.secret:
        namespace, name = at.owner.namespace, login.secret.name
    else:
        # Checked at every use, because whoever can edit the cluster can edit its ledger.
        identity = await at.need(OpenStackClusterIdentity, login.identity, reason=AUTHENTICATION_FAILED)
        await _check_access(at, identity)
        namespace, name = identity.spec.secret_ref.namespace, identity.spec.secret_ref.name
    return await at.need(Secret, name, namespace=namespace, reason=AUTHENTICATION_FAILED)


def _open(text: bytes, cloud: str, region: str, authority: bytes | None) -> Session:
    credentials = read_credentials(text, cloud, region, authority)
    with _making:
        return _session(credentials)


@functools.lru_cache(maxsize=256)
def _session(credentials: Credentials) -> Session:
    from tenure.controllers.openstack.cloud.session import Session

    return Session(credentials)
