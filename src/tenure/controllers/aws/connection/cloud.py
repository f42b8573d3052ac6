"""Connections to AWS, shared by all kinds, and the requests that go over them."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import random
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from prometheus_client import Counter

from tenure import Throttled
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.connection.options import Options, SimulatedOptions
from tenure.controllers.aws.connection.pacing import Pacer
from tenure.controllers.aws.models.catalog import GLOBAL
from tenure.controllers.aws.models.shapes import Data, only_for

if TYPE_CHECKING:
    from tenure.controllers.aws.connection.sdk import Credentials

_READS = {"Get": "GET", "List": "READ_MANY", "Describe": "READ_MANY", "Scan": "READ_MANY"}
_WRITES = {
    "Create": "CREATE",
    "Allocate": "CREATE",
    "Run": "CREATE",
    "Terminate": "DELETE",
    "Delete": "DELETE",
    "Release": "DELETE",
}
_READ_RETRY_SECONDS = (0.2, 0.8)


@dataclasses.dataclass(frozen=True)
class Login:
    """As whom, and where, requests are made. Clients are shared only if all of this is equal."""

    account: str
    partition: str
    region: str
    endpoint: str = ""
    role: str = ""
    selected_by: str = dataclasses.field(default="", compare=False)


class Cloud:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.requests = Counter(
            "ack_outbound_api_requests", "Requests to AWS.", ["service", "op_type", "op_id"], registry=None
        )
        self.errors = Counter(
            "ack_outbound_api_requests_error",
            "Requests to AWS that failed. The status code is -1 if there was no answer.",
            ["service", "op_id", "status_code"],
            registry=None,
        )
        self._identity: tuple[str, str] | None = None
        self._credentials: dict[Login | None, Credentials] = {}
        self._clients: dict[tuple[str, Login], Any] = {}
        self._opening, self._identifying = asyncio.Lock(), asyncio.Lock()
        self._pacer = Pacer()
        self._stack = contextlib.AsyncExitStack()

    async def identity(self) -> tuple[str, str]:
        """The account and the partition of the controller's own credentials."""
        async with self._identifying:
            if self._identity is None:
                endpoint = self.options.aws_identity_endpoint_url or self.options.aws_endpoint_url
                login = Login("", "", self.options.region, endpoint)
                caller = await self.send("sts", login, "GetCallerIdentity", {})
                self._identity = caller["Account"], caller["Arn"].split(":")[1]
            return self._identity

    def knows_region(self, region: str) -> bool:
        from tenure.controllers.aws.connection.sdk import known_regions

        return region == self.options.region or region in known_regions()

    async def log_in(self, login: Login) -> None:
        await self._credentials_of(login).renew()

    async def send(self, service: str, login: Login, operation: str, parameters: Data) -> Data:
        """Retries a read that is throttled or gets a 5xx, since one failure would cost a whole reconcile."""
        for longest in _READ_RETRY_SECONDS if operation.startswith(tuple(_READS)) else ():
            try:
                return await self._send_once(service, login, operation, parameters)
            except AwsError as error:
                if not (error.throttled or error.status >= 500):
                    raise
            await asyncio.sleep(random.uniform(0, longest))
        try:
            return await self._send_once(service, login, operation, parameters)
        except AwsError as error:
            if error.throttled:
                raise Throttled(str(error)) from None
            raise

    async def _send_once(self, service: str, login: Login, operation: str, parameters: Data) -> Data:
        from tenure.controllers.aws.connection.sdk import send

        client = await self.client(service, login)
        if not isinstance(self.options, SimulatedOptions):
            place = login.account, "" if service in GLOBAL else login.region
            await self._pacer.wait(place, service, operation, is_read=operation.startswith(tuple(_READS)))
        self.requests.labels(service, _type_of(operation), operation).inc()
        try:
            return await send(client, operation, parameters)
        except Exception as error:
            status = error.status if isinstance(error, AwsError) else 0
            self.errors.labels(service, operation, status or -1).inc()
            raise

    async def close(self) -> None:
        self._credentials.clear()
        self._clients.clear()
        self._opening, self._identifying = asyncio.Lock(), asyncio.Lock()
        await self._stack.aclose()

    async def client(self, service: str, login: Login) -> Any:
        if (service, login) not in self._clients:
            async with self._opening:
                if (service, login) not in self._clients:
                    self._clients[service, login] = await self._credentials_of(login).open(
                        self._stack, service, login.region, login.endpoint
                    )
        return self._clients[service, login]

    def _credentials_of(self, login: Login) -> Credentials:
        from tenure.controllers.aws.connection.sdk import Credentials

        async def assume() -> Data:
            parameters = {"RoleArn": login.role, "RoleSessionName": "tenure"}
            return await self.send("sts", dataclasses.replace(login, role=""), "AssumeRole", parameters)

        key = login if login.role else None
        if key not in self._credentials:
            self._credentials[key] = Credentials(self.options, assume if login.role else None)
        return self._credentials[key]


@dataclasses.dataclass
class Aws:
    """The requests of one driver call: `await aws("DeleteVpc", VpcId=id)`.

    Parameters may be models, and their keys may have any case. None values are left out.
    """

    cloud: Cloud
    service: str
    login: Login

    async def __call__(self, operation: str, service: str = "", /, **parameters: Any) -> Data:
        return await self.cloud.send(service or self.service, self.login, operation, parameters)

    async def all(self, operation: str, key: str, /, **parameters: Any) -> list[Any]:
        """The items under `key` on every page."""
        from tenure.controllers.aws.connection.sdk import next_page

        items: list[Any] = []
        page: Data = {}
        while True:
            reply = await self(operation, **parameters, **page)
            items += reply.get(key, ())
            if not (page := next_page(self.service, operation, reply)):
                return items

    async def unless(self, codes: Collection[str], operation: str, /, **parameters: Any) -> Data | None:
        """The reply, or None for an error with one of these codes."""
        try:
            return await self(operation, **parameters)
        except AwsError as error:
            if error.code not in codes:
                raise
            return None

    async def all_unless(
        self, codes: Collection[str], operation: str, key: str, /, **parameters: Any
    ) -> list[Any]:
        """As `all`, with no items for an error with one of these codes."""
        try:
            return await self.all(operation, key, **parameters)
        except AwsError as error:
            if error.code not in codes:
                raise
            return []

    async def taken_by(self, operation: str, parameters: Data) -> Data:
        """The given parameters, without any that the operation does not take."""
        client = await self.cloud.client(self.service, self.login)
        return only_for(client.meta.service_model.operation_model(operation).input_shape, parameters)

    def in_region(self, region: str) -> Aws:
        return dataclasses.replace(self, login=dataclasses.replace(self.login, region=region))


def _type_of(operation: str) -> str:
    return next((kind for verb, kind in (_READS | _WRITES).items() if operation.startswith(verb)), "UPDATE")
