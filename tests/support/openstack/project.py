"""A project of the lab, as its user sees it. It shares no code with the controller."""

import json
import urllib.error
import urllib.request
from urllib.parse import urlencode

_BALANCING = ("loadbalancers", "listeners", "pools", "healthmonitors", "providers")
_IDENTITY = ("projects", "users", "roles", "services", "endpoints", "regions")
_COMPUTE = {"servers": "servers", "flavors": "flavors", "aggregates": "os-aggregates"}
_COMPUTE |= {
    "server_groups": "os-server-groups",
    "keypairs": "os-keypairs",
    "compute_quotas": "os-quota-sets",
}
_STORAGE = ("volumes", "snapshots")
_OWNED = ("networks", "subnets", "routers", "ports", "security_groups", "floatingips", "loadbalancers")
_OWNED += ("trunks", "servers", "volumes")


def send(method, url, body=None, headers=()):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(
        url, data, {"Content-Type": "application/json", **dict(headers)}, method=method
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=300) as reply:
            return reply.headers, json.loads(reply.read() or "null")
    except urllib.error.HTTPError as error:
        raise RuntimeError(f"{method} {url} gave {error.code}: {error.read()[:1000]}") from None


class Project:
    """The project and its one user have the same name. A collection is named as in replies."""

    def __init__(self, lab, name):
        self.lab, self.name = lab, name
        named = {"name": name, "domain": {"id": "default"}}
        identity = {"methods": ["password"], "password": {"user": named | {"password": lab.password}}}
        login = {"auth": {"identity": identity, "scope": {"project": named}}}
        headers, reply = send("POST", f"{lab.urls['identity']}/v3/auth/tokens", login)
        self.token = headers["X-Subject-Token"]
        self.id, self.user_id = reply["token"]["project"]["id"], reply["token"]["user"]["id"]

    def clouds_yaml(self, *, identity=None, region="RegionOne", **auth):
        login = {"username": self.name, "password": self.lab.password, "project_name": self.name}
        auth = {"auth_url": f"{identity or self.lab.urls['identity']}/v3", **(auth or login)}
        return json.dumps({"clouds": {"lab": {"region_name": region, "auth": auth}}})

    def call(self, method, collection, rest="", body=None):
        urls, path = self.lab.urls, collection.replace("_", "-")
        headers = {"X-Auth-Token": self.token}
        if collection == "balancer_quotas":
            root, path = f"{urls['load_balancer']}/v2/lbaas", "quotas"
        elif collection in _BALANCING:
            root = f"{urls['load_balancer']}/v2/lbaas"
        elif collection in _IDENTITY:
            root = f"{urls['identity']}/v3"
        elif collection in _COMPUTE:
            root, path = f"{urls['compute']}/v2.1", _COMPUTE[collection]
            headers["OpenStack-API-Version"] = "compute 2.60"
        elif collection in _STORAGE:
            root = f"{urls['block_storage']}/v3"
        elif collection == "images":
            root = f"{urls['image']}/v2"
            headers |= {"Content-Type": "application/octet-stream"} if isinstance(body, bytes) else {}
        else:
            root = f"{urls['network']}/v2.0"
        return send(method, f"{root}/{path}{rest}", body, headers)[1]

    def upload_image(self, name, **fields):
        formats = {"disk_format": "raw", "container_format": "bare"}
        image = self.call("POST", "images", body={"name": name, **formats, **fields})
        self.call("PUT", "images", f"/{image['id']}/file", bytes(4096))
        return image

    def act(self, collection, id, action, arguments=None):
        self.call("POST", collection, f"/{id}/action", {action: arguments})

    def list(self, collection, **filters):
        detail = "/detail" if collection in ("servers", "volumes") else ""
        page = self.call("GET", collection, f"{detail}?{urlencode(filters)}")
        items = page[collection]
        if items and any(link["rel"] == "next" for link in page.get(f"{collection}_links", ())):
            return items + self.list(collection, **filters | {"marker": items[-1]["id"]})
        return items

    def own(self, collection, **filters):
        if collection in ("servers", "volumes"):  # Nova takes a name for a pattern.
            return [item for item in self.list(collection) if filters.items() <= item.items()]
        return self.list(collection, project_id=self.id, **filters)

    def one(self, collection, **filters):
        found = self.own(collection, **filters)
        assert len(found) == 1, f"{len(found)} {collection} match {filters}"
        return found[0]

    def create(self, collection, **fields):
        return self.call("POST", collection, body={collection[:-1]: fields})[collection[:-1]]

    def update(self, collection, id, **fields):
        return self.call("PUT", collection, f"/{id}", {collection[:-1]: fields})[collection[:-1]]

    def delete(self, collection, id):
        self.call("DELETE", collection, f"/{id}" + ("?cascade=true" if collection == "loadbalancers" else ""))

    def everything(self):
        """What the project has, by `collection/id`, without the group that Neutron gives every project."""
        found = ((collection, item) for collection in _OWNED for item in self.own(collection))
        return {f"{kind}/{item['id']}": item for kind, item in found if item.get("name") != "default"}

    def requests(self):
        """The method and path of each request that Tenure has sent for this project."""
        return [(r["method"], r["path"]) for r in self.lab.requests() if r["project"] == self.id]

    def writes(self):
        return [request for request in self.requests() if request[0] != "GET"]
