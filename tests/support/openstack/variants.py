"""Makes the lab's Neutron look like that of other clouds while a switch is on.

Only Tenure sees the difference, except that `port-resources` is for Nova.

Like `serve`, this runs in the lab's own environment.
"""

import json
from urllib.parse import parse_qsl, urlencode

from werkzeug.wrappers import Request, Response

_WITHOUT = {"no-routers": "router", "no-tags": "standard-attr-tag"}


def vary(neutron, switches):
    @Request.application
    def application(request):
        on = {path.name for path in switches.iterdir()} if "tenure" in request.user_agent.string else set()
        path = request.path.removeprefix("/v2.0")
        if "no-routers" in on and path.startswith(("/routers", "/floatingips")):
            return _error(404, "HTTPNotFound")
        if "no-tags" in on and (path.endswith("/tags") or "tags" in request.args):
            return _error(404, "HTTPNotFound") if request.method == "PUT" else _error(400, "HTTPBadRequest")
        if "keep-subnets" in on and request.method == "DELETE" and path.startswith("/subnets"):
            return _error(403, "PolicyNotAuthorized")
        if "keep-ips" in on and request.method == "DELETE" and path.startswith("/floatingips"):
            return _error(403, "PolicyNotAuthorized")
        if "throttle" in on:
            return Response(status=429, headers={"Retry-After": "1"})
        if "no-filters" in on:
            query = parse_qsl(request.environ["QUERY_STRING"])
            request.environ["QUERY_STRING"] = urlencode([pair for pair in query if pair[0] == "marker"])
        # `from_app` works on a copy, but the request log needs the project that Neutron adds.
        reply = Response.from_app(lambda _, start: neutron(request.environ, start), request.environ, True)
        if on & _WITHOUT.keys() and reply.is_json and reply.data:
            body = json.loads(reply.data, object_hook=_untagged if "no-tags" in on else None)
            if path == "/extensions":
                missing = {_WITHOUT.get(name) for name in on}
                body["extensions"] = [one for one in body["extensions"] if one["alias"] not in missing]
            reply.data = json.dumps(body)
        if (switches / "port-resources").exists() and path.startswith("/ports/") and reply.data:
            body = json.loads(reply.data)
            # Guaranteed bandwidth would ask for a resource that only a network agent reports.
            body.get("port", {})["resource_request"] = {"resources": {"VCPU": 1}, "required": []}
            reply.data = json.dumps(body)
        return reply

    return application


def _untagged(record):
    return {key: value for key, value in record.items() if key != "tags"}


def _error(status, kind):
    body = {"NeutronError": {"type": kind, "message": "refused by a switch", "detail": ""}}
    return Response(json.dumps(body), status, content_type="application/json")
