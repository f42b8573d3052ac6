"""Requests and replies as the SDK has them, for layers that correct moto operation by operation."""

from __future__ import annotations

import dataclasses
import functools
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeAlias
from urllib.parse import parse_qsl, urlencode, urlsplit

import botocore.parsers
import botocore.serialize
import botocore.session
from botocore import xform_name
from moto.core.model import ServiceModel
from moto.core.parse import PROTOCOL_PARSERS
from moto.core.serialize import SERIALIZERS
from werkzeug.datastructures import Headers, MultiDict

from tenure.simulators.aws.wire import PROTOCOLS, Call, Reply, ask_moto, error

Data: TypeAlias = dict[str, Any]


class Refusal(Exception):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(code, message, status)
        self.code, self.message = code, message


class Records:
    """What the layers know and moto does not."""

    def __init__(self) -> None:
        self.shown: defaultdict[str, Data] = defaultdict(dict)
        """By EC2 ID or by ARN: fields of the description, in place of moto's. Tests put states here."""
        self.busy_seconds = 0.0
        """How long a resource is being created, changed or deleted."""
        self.page_size = 1000
        self._due: list[tuple[float, Callable[[], object]]] = []

    def later(self, action: Callable[[], object]) -> None:
        self._due.append((time.monotonic(), action))

    def advance(self) -> None:
        while self._due and time.monotonic() - self._due[0][0] >= self.busy_seconds:
            self._due.pop(0)[1]()

    def pass_through(self, key: str, now: Data, then: Data) -> None:
        self.shown[key] |= now
        self.later(lambda: self.shown[key].update(then))

    def over(self, key: str, described: Data) -> Data:
        return described | {
            name: value for name, value in self.shown.get(key, {}).items() if value is not None
        }


@dataclasses.dataclass
class Exchange:
    call: Call

    @functools.cached_property
    def given(self) -> Data:
        call = self.call
        parser = PROTOCOL_PARSERS[PROTOCOLS[call.service]](_operation(call.service, call.operation))
        request: Any = {"values": MultiDict(call.parameters), "body": call.body, "headers": Headers()}
        if PROTOCOLS[call.service].startswith("rest"):
            query = parse_qsl(urlsplit(call.target).query)
            request |= {"values": MultiDict(query), "url_params": call.route[1]}
        return parser.parse(request)

    def allowed(self, name: str) -> list[str]:
        """The values of an enumerated parameter."""
        return list(_operation(self.call.service, self.call.operation).input_shape.members[name].enum)

    def pick(self, *names: str) -> Data:
        return {name: self.given[name] for name in names if name in self.given}

    def forward(self, **changes: Any) -> Data:
        """Passes the request on to moto. A parameter that is changed to None is left out."""
        return self.moto(self.call.operation, **self.given | changes)

    def moto(self, operation: str, /, **parameters: Any) -> Data:
        call, protocol = self.call, PROTOCOLS[self.call.service]
        model = _operation(call.service, operation)
        given = {name: value for name, value in parameters.items() if value is not None}
        request = botocore.serialize.create_serializer(protocol, False).serialize_to_request(given, model)
        body = request["body"] if isinstance(request["body"], bytes) else urlencode(request["body"]).encode()
        headers = {name: call.headers[name] for name in ("Authorization", "Host")} | request["headers"]
        if protocol.startswith("rest"):
            target = f"{request['url_path']}?{urlencode(request['query_string'])}"
            call = dataclasses.replace(call, method=request["method"], target=target)
        reply = ask_moto(dataclasses.replace(call, headers=headers, body=body))
        answer = {
            "status_code": reply.status,
            "headers": {k.lower(): v for k, v in reply.headers.items()},
            "body": reply.body,
        }
        parsed: Data = botocore.parsers.create_parser(protocol).parse(answer, model.output_shape)
        if reply.status >= 300:
            raise Refusal(parsed["Error"].get("Code", ""), parsed["Error"].get("Message", ""), reply.status)
        return parsed

    def every(self, operation: str, /, **parameters: Any) -> list[Any]:
        """The items on all of moto's pages."""
        paging, items = paging_of(self.call.service, operation), []
        assert paging
        while True:
            reply = self.moto(operation, **parameters)
            items += reply.get(paging["result_key"], ())
            parameters[paging["input_token"]] = reply.get(paging["output_token"])
            if not parameters[paging["input_token"]]:
                return items


class Layer:
    """A method that is named like an operation answers it. moto answers the rest."""

    def __init__(self, records: Records) -> None:
        self.records = records

    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        """The tags of each resource that a request has made, by the ID that the controller knows it by."""
        return {}

    def by_arn(self, account: str, region: str) -> dict[str, dict[str, str]]:
        return self.resources(account, region)

    def handler(self, operation: str) -> Callable[[Exchange], Data | None] | None:
        return getattr(self, xform_name(operation), None)

    def answer(self, call: Call) -> Reply:
        x, paging = Exchange(call), paging_of(call.service, call.operation)
        handler = self.handler(call.operation)
        lists = (
            paging
            and isinstance(paging["result_key"], str)
            and isinstance(paging["input_token"], str)
            and "non_aggregate_keys" not in paging
            and "." not in paging["result_key"]
            and call.operation.startswith(("List", "Describe", "Get"))
        )
        if not (handler or lists):
            return ask_moto(call)
        try:
            result = self._page(x, paging, handler) if paging and lists else handler and handler(x)
        except Refusal as refusal:
            return error(call, *refusal.args)
        sent = SERIALIZERS[PROTOCOLS[call.service]](_operation(call.service, call.operation)).serialize(
            result or {}
        )
        return Reply(200, sent["body"].encode() if isinstance(sent["body"], str) else sent["body"])

    def _page(self, x: Exchange, paging: Data, handler: Callable[[Exchange], Data | None] | None) -> Data:
        key, start = (
            paging["result_key"],
            int(x.given.pop(paging["input_token"], "").removeprefix("page") or 0),
        )
        end = start + min(self.records.page_size, int(x.given.pop(paging.get("limit_key", ""), None) or 1000))
        items = (handler(x) or {}).get(key, []) if handler else x.every(x.call.operation, **x.given)
        more = {paging["output_token"]: f"page{end}"} if end < len(items) else {}
        return {key: items[start:end], **more, "IsTruncated": bool(more)}


def used(backends: Any, account: str, region: str) -> list[Any]:
    """moto's backend, if there is one yet. Making one is slow."""
    return [backend for name, backend in dict.items(dict.get(backends, account, {})) if name == region]


def used_of(service: str, account: str, region: str) -> list[Any]:
    """As `used`, without importing a service that no request has needed."""
    models = sys.modules.get(f"moto.{service}.models")
    return used(getattr(models, f"{service}_backends"), account, region) if models else []


def tags_in(pairs: Any) -> dict[str, str]:
    return {pair["Key"]: pair.get("Value", "") for pair in pairs or ()}


def is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


@functools.cache
def _loaded(service: str, what: str) -> Any:
    return botocore.session.get_session().get_component("data_loader").load_service_model(service, what)


@functools.cache
def _service(service: str) -> Any:
    return ServiceModel(_loaded(service, "service-2"), service)


def _operation(service: str, name: str) -> Any:
    return _service(service).operation_model(name)


def paging_of(service: str, operation: str) -> Data | None:
    paging: Data | None = _loaded(service, "paginators-1")["pagination"].get(operation)
    return paging
