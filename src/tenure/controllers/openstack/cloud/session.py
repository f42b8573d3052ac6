"""A login through openstacksdk. Everything here blocks, and this module is imported only to run."""

from __future__ import annotations

import atexit
import ssl
import threading
from collections.abc import Mapping
from typing import Any

import requests
from keystoneauth1 import exceptions, session
from keystoneauth1.identity import v3
from openstack.connection import Connection
from openstack.exceptions import SDKException

from tenure import TenureError, Throttled, tls_context
from tenure.controllers.openstack.cloud.credentials import Credentials
from tenure.controllers.openstack.cloud.errors import ApiError, LoginFailed

_TIMEOUT = 30.0
_PLUGINS: Mapping[str, Any] = {
    "password": v3.Password,
    "applicationcredential": v3.ApplicationCredential,
    "token": v3.Token,
}
_SDK_ERRORS = (exceptions.ClientException, SDKException)


class Session:
    """Built from values alone, so the SDK reads no file and no OS_* variable of this process."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        http = requests.Session()
        http.auth = lambda request: request  # Otherwise ~/.netrc would be sent to the tenant's URL.
        tls = tls_context(credentials.authority, None, insecure=not credentials.verify)
        http.mount("https://", _FixedTrust(tls))
        self._auth = _PLUGINS[credentials.method](auth_url=credentials.auth_url, **dict(credentials.auth))
        self._session = session.Session(self._auth, session=http, timeout=_TIMEOUT, app_name="tenure")
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        self.extensions: frozenset[str] | None = None
        """The aliases of Neutron's extensions, once they have been listed."""

    def log_in(self) -> tuple[str, str]:
        """The project and the region. The token is renewed shortly before it expires, and after a 401."""
        try:
            access = self._auth.get_access(self._session)
        except _SDK_ERRORS as error:
            raise LoginFailed(f"cannot log in: {_explain(error, 'Keystone')}") from None
        if not access.project_id:
            raise LoginFailed("the login is not scoped to a project")
        region, interface = self._credentials.region, self._credentials.interface
        found = access.service_catalog.get_endpoint_data_list("network", interface, region or None)
        regions = {endpoint.region_name or "" for endpoint in found}
        if len(regions) != 1:
            where = "several regions; set spec.identityRef.region" if regions else "no region with that name"
            raise LoginFailed(f"the catalogue has a {interface} network endpoint in {where}")
        return access.project_id, regions.pop()

    def offers(self, service_type: str) -> bool:
        """Whether the catalogue has the service under this type or an older one."""
        region, interface = self._credentials.region or None, self._credentials.interface
        catalogue = self._auth.get_access(self._session).service_catalog
        return bool(catalogue.get_endpoint_data_list(service_type, interface, region))

    def request(
        self,
        service: str,
        method: str,
        path: str,
        query: Mapping[str, str],
        body: object,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """One request, repeated only after a 401. Returns the reply's JSON, or None if it has none."""
        # The SDK's debug log would show the body, which may hold bootstrap data.
        options = {"raise_exc": False, "connect_retries": 0, "log": False, "headers": dict(headers or {})}
        try:
            reply = getattr(self._connect(), service).request(
                path, method, params=query, json=body, **options
            )
        except _SDK_ERRORS as error:
            self._disconnect()
            failure = LoginFailed if isinstance(error, exceptions.Unauthorized) else TenureError
            raise failure(_explain(error, f"the {service.replace('_', '-')} service")) from None
        try:
            content = reply.json()
        except ValueError:
            content = None
        if reply.status_code < 300:
            return content
        refused = ApiError(f"{method} {path}", reply.status_code, content)
        if not refused.from_service:
            self._disconnect()
        # Every retry starts with a read, so making reads wait is enough.
        delay = reply.headers.get("Retry-After", "")
        if method == "GET" and reply.status_code in (429, 503) and delay.isdecimal():
            raise Throttled(str(refused), seconds=max(float(delay), 1))
        raise refused

    def _connect(self) -> Connection:
        with self._lock:
            region, interface = self._credentials.region or None, self._credentials.interface
            if self._connection is None:
                self._connection = Connection(session=self._session, region_name=region, interface=interface)
                # The SDK's exit hook would keep every connection alive.
                atexit.unregister(self._connection.close)
            return self._connection

    def _disconnect(self) -> None:
        """The SDK keeps the endpoint that it found, even if it had to guess during an outage."""
        self._connection = None


class _FixedTrust(requests.adapters.HTTPAdapter):
    """Trusts what the context trusts. Left to itself, requests would add its own bundle."""

    def __init__(self, tls: ssl.SSLContext) -> None:
        super().__init__()
        self._tls = tls

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, _ = super().build_connection_pool_key_attributes(request, verify, cert)
        return host, {"ssl_context": self._tls, "cert_reqs": self._tls.verify_mode}

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        pass


def _explain(error: BaseException, service: str) -> str:
    """Our own message, because the SDK's messages quote replies and URLs and change on every try."""
    if isinstance(error, exceptions.Unauthorized):
        return "Keystone refused the credentials (401); check the user, the secret and the project"
    if isinstance(error, exceptions.HttpError):
        return f"{service} answered {error.http_status}"
    if isinstance(error, exceptions.CatalogException):
        return f"{service} is not in the catalogue of this region"
    root = error
    while inner := root.__cause__ or root.__context__:
        root = inner
    if isinstance(root, ssl.SSLCertVerificationError):
        return (
            f"the certificate of {service} is not trusted ({root.verify_message}); put its CA in the "
            "Secret's key cacert, as a path in clouds.yaml is not read"
        )
    if isinstance(root, OSError) and not isinstance(root, ValueError):
        return f"no answer from {service} ({root.strerror or type(root).__name__})"
    return f"no usable answer from {service} ({type(error).__name__})"
