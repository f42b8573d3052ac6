"""The only module that imports the SDK. It is loaded with the first request."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Awaitable, Callable
from typing import Any

from aiobotocore.config import AioConfig
from aiobotocore.credentials import AioDeferredRefreshableCredentials
from aiobotocore.httpsession import AIOHTTPSession
from aiobotocore.session import AioSession
from aiohttp import ClientConnectorError, ConnectionTimeoutError
from botocore import xform_name
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError

from tenure.controllers.aws.connection.errors import AwsError, NotSent
from tenure.controllers.aws.connection.options import Options, SimulatedOptions
from tenure.controllers.aws.models.catalog import sdk_name
from tenure.controllers.aws.models.shapes import Data, to_request

_SECRET_PARAMETERS = "MasterUserPassword", "TdeCredentialPassword", "PreSignedUrl", "SecretString"
_NO_USER_FILES = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


class _SendsOnce(AIOHTTPSession):  # type: ignore[misc]
    async def _get_session(self, proxy_url: str | None) -> Any:
        session = await super()._get_session(proxy_url)
        # aiohttp repeats a PUT whose reply is lost, and CreateBucket is a PUT.
        session._retry_connection = False
        return session


class _Given:
    """A credential chain with one link."""

    def __init__(self, credentials: Any) -> None:
        self._credentials = credentials

    async def load_credentials(self) -> Any:
        return self._credentials


class Credentials:
    """The standard chain, or a role that `assume` gives and renews. It opens clients that use them."""

    def __init__(self, options: Options, assume: Callable[[], Awaitable[Data]] | None = None) -> None:
        self._options = options
        self._simulated = isinstance(options, SimulatedOptions)
        self._session = AioSession(session_vars=_NO_USER_FILES if self._simulated else None)
        self._session.register_component("data_loader", _loader())
        # With an endpoint given, the SDK would open a session for any call about a directory bucket.
        self._session.set_config_variable("s3_disable_express_session_auth", True)
        if assume:
            renewing = AioDeferredRefreshableCredentials(functools.partial(_renew, assume), "assume-role")
            self._session.register_component("credential_provider", _Given(renewing))
        elif self._simulated:
            self._session.set_credentials("simulated", "simulated")

    async def renew(self) -> None:
        """Fetches them if they are due, so that failing to is not taken for a failed create."""
        await (await self._resolve()).get_frozen_credentials()

    async def open(self, stack: contextlib.AsyncExitStack, service: str, region: str, endpoint: str) -> Any:
        # A client keeps the credentials that it was opened with, even if there were none.
        await self._resolve()
        options = self._options
        config = AioConfig(
            # A repeated create makes a second resource. `Cloud.send` retries reads.
            retries={"total_max_attempts": 1},
            http_session_cls=_SendsOnce,
            connect_timeout=options.timeout,
            read_timeout=options.timeout,
            max_pool_connections=64,
            s3={"addressing_style": "path" if options.aws_endpoint_use_path_style else "auto"},
            proxies={} if self._simulated else None,
            user_agent_extra="tenure",
        )
        client = await stack.enter_async_context(
            self._session.create_client(
                sdk_name(service), region, endpoint_url=endpoint or None, config=config
            )
        )
        if service == "s3control" and endpoint and options.aws_endpoint_use_path_style:
            client.meta.events.register("before-sign", _without_account_in_host)
        return client

    async def _resolve(self) -> Any:
        if credentials := await self._session.get_credentials():
            return credentials
        raise NoCredentialsError


async def send(client: Any, operation: str, parameters: Data) -> Data:
    shape = client.meta.service_model.operation_model(operation).input_shape
    request = to_request(parameters, shape)

    def refusal(code: str, message: str, status: int) -> AwsError:
        for secret in filter(None, map(request.get, _SECRET_PARAMETERS)):
            message = message.replace(secret, "[redacted]")
        return AwsError(operation, code, message, status)

    try:
        reply: Data = await getattr(client, xform_name(operation))(**request)
    except ClientError as error:
        details, status = (
            error.response.get("Error", {}),
            error.response["ResponseMetadata"]["HTTPStatusCode"],
        )
        raise refusal(details.get("Code") or "", details.get("Message") or "", status) from None
    except ParamValidationError as error:
        raise refusal("InvalidParameter", " ".join(error.kwargs["report"].split()), 0) from None
    except BotoCoreError as error:
        # botocore's own classes do not tell a failure to connect from a connection that broke.
        if isinstance(cause := error.kwargs.get("error"), ClientConnectorError | ConnectionTimeoutError):
            raise NotSent(operation, cause) from None
        raise
    # It differs in every reply, so two readings of an unchanged resource would never be equal.
    reply.pop("ResponseMetadata", None)
    # Some of EC2's calls refuse with status 200. Each of ours is about one resource.
    for item in reply.get("Unsuccessful", ()):
        code, message = (item.get("Error", {}).get(key, "") for key in ("Code", "Message"))
        raise refusal(code if code[:1].isalpha() else "Unsuccessful", message, 400)
    # So do EventBridge's calls about targets.
    for item in reply.get("FailedEntries", ()):
        raise refusal(item.get("ErrorCode") or "Unsuccessful", item.get("ErrorMessage", ""), 400)
    return reply


def next_page(service: str, operation: str, reply: Data) -> Data:
    """The parameters that ask for the page after this reply. Empty after the last."""
    paging = _loader().load_service_model(sdk_name(service), "paginators-1")["pagination"].get(operation)
    if paging is None:
        # botocore has no paginators for S3's lists of configurations, nor for a few of EC2's calls.
        tokens = {"ContinuationToken": "NextContinuationToken", "NextToken": "NextToken"}
    elif isinstance(paging["input_token"], list):
        tokens = dict(zip(paging["input_token"], paging["output_token"], strict=True))
    else:
        tokens = {paging["input_token"]: paging["output_token"]}
    return {name: reply[key] for name, key in tokens.items() if reply.get(key)}


@functools.cache
def known_regions() -> frozenset[str]:
    partitions = _loader().load_data("partitions")["partitions"]
    return frozenset(name for partition in partitions for name in partition["regions"] if name[-1].isdigit())


@functools.cache
def _loader() -> Any:
    """Shared, because each would hold its own copy of EC2's large model."""
    return AioSession(session_vars=_NO_USER_FILES).get_component("data_loader")


async def _renew(assume: Callable[[], Awaitable[Data]]) -> Data:
    given = (await assume())["Credentials"]
    return {
        "access_key": given["AccessKeyId"],
        "secret_key": given["SecretAccessKey"],
        "token": given["SessionToken"],
        "expiry_time": given["Expiration"].isoformat(),
    }


def _without_account_in_host(request: Any, **_: Any) -> None:
    account = request.headers["x-amz-account-id"]
    request.url = request.url.replace(f"://{account}.", "://", 1)
