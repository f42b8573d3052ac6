"""A provider on loopback that gives its resources IDs of its own choosing."""

import contextlib
import itertools

from aiohttp import web

from tenure.testing.faults import Faults

TOKENS = {"token-of-acme": "acme", "new-token-of-acme": "acme", "token-of-globex": "globex"}


class Store:
    """`things` holds what exists, by ID. Tests change it and the other attributes directly."""

    def __init__(self):
        self.faults = Faults()
        self.things = {}
        self.created, self.deleted = [], []
        self.full = False
        """Creates are refused."""
        self.locked = False
        """Deletes are refused."""
        self.slow = False
        """Creates and deletes are accepted, and stay pending until `settle`."""
        self.unseen = set()
        """IDs that reads do not show."""
        self.reads = []
        """The query of each search."""
        self._ids = itertools.count(1)

    @contextlib.contextmanager
    def serving(self):
        with self.faults.serve(self._handle) as port:
            self.url = f"http://127.0.0.1:{port}"
            yield self

    def add(self, **fields):
        id = f"thing-{next(self._ids):03}"
        defaults = {"account": "acme", "marker": None, "name": "", "token": "", "size": 1, "state": "ready"}
        self.things[id] = {**defaults, **fields, "id": id}
        return id

    def settle(self):
        self.slow = False
        for id, thing in list(self.things.items()):
            if thing["state"] == "deleting":
                del self.things[id]
            thing["state"] = "ready"

    async def _handle(self, request):
        account = TOKENS.get(request.headers.get("Authorization"))
        if account is None:
            return web.Response(status=401, text=f"{request.headers.get('Authorization')} is no token")
        if request.path == "/account":
            return web.json_response(account)
        own = {id: thing for id, thing in list(self.things.items()) if thing["account"] == account}
        if request.method == "GET":
            wanted = request.query.items()
            self.reads.append(request.query)
            shown = [thing for id, thing in own.items() if id not in self.unseen]
            if start := request.query.get("marker-starts"):
                return web.json_response([t for t in shown if (t["marker"] or "").startswith(start)])
            return web.json_response([t for t in shown if any(t[key] == value for key, value in wanted)])
        if request.method == "POST":
            return self._create(account, await request.json(), own.values())
        if (thing := own.get(request.path.rpartition("/")[2])) is None:
            return web.Response(status=404, text="no such thing")
        if request.method == "PATCH":
            thing.update(await request.json())
        elif self.locked:
            return web.Response(status=403, text="deletion protection is on")
        else:
            self.deleted.append(thing["id"])
            thing["state"] = "deleting"
            if not self.slow:
                del self.things[thing["id"]]
        return web.json_response(None)

    def _create(self, account, fields, others):
        for other in others:
            if fields.get("token") and fields["token"] == other["token"]:
                return web.json_response(other["id"])
            if fields.get("name") and fields["name"] == other["name"]:
                return web.Response(status=409, text="the name is taken")
        if self.full:
            return web.Response(status=422, text="the quota is used up")
        self.created.append(self.add(**fields, account=account, state="creating" if self.slow else "ready"))
        return web.json_response(self.created[-1])
