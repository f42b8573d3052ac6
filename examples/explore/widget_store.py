"""A provider for the examples: a store of widgets that chooses their IDs, and lets them be tagged."""

import contextlib
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tenure.explorer import CloningProvider


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        wanted = parse_qsl(urlsplit(self.path).query)
        widgets = list(self.server.widgets.values())
        if page := int(dict(wanted).get("page", 0)):
            # All widgets, newest first. The pages are short, so that a scenario fills one.
            rest = widgets[::-1][2 * (page - 1) :]
            self.reply(200, {"items": rest[:2], "more": len(rest) > 2})
        else:
            self.reply(200, [w for w in widgets if any(w.get(key) == value for key, value in wanted)])

    def do_POST(self):
        id = f"widget-{next(self.server.numbers)}"
        self.server.widgets[id] = {**self.body(), "id": id}
        self.reply(201, self.server.widgets[id])

    def do_PATCH(self):
        changes, widget = self.body(), self.server.widgets.get(self.path.rpartition("/")[2], {})
        self.reply(200 if widget else 404, widget.update(changes))

    def do_DELETE(self):
        self.reply(200 if self.server.widgets.pop(self.path.rpartition("/")[2], None) else 404, None)

    def body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def store(namespace):
    """A store for one plan. It holds a stranger's widget, which must come to no harm."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.widgets = {"widget-0": {"id": "widget-0", "name": "a", "size": 1}}
        server.numbers = itertools.count(1)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

        def clone(id):
            server.widgets[f"{id}-copy"] = {**server.widgets[id], "id": f"{id}-copy"}

        try:
            url = f"http://127.0.0.1:{server.server_port}"
            yield CloningProvider(url=url, resources=server.widgets.copy, clone=clone)
        finally:
            server.shutdown()
