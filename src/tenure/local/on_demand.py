"""`python -m tenure.local.on_demand PORT`: a second control plane, which starts when it is first asked for.

A GET on that loopback port answers with the path of its kubeconfig, as a JSON string. Only this user can read
the file.
"""

from __future__ import annotations

import contextlib
import functools
import json
import signal
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from tenure.local.control_plane import ControlPlane


def serve(port: int) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        plane = functools.cache(lambda: stack.enter_context(ControlPlane(controller_manager=False)))

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = json.dumps(str(plane().kubeconfig)).encode()
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        stack.enter_context(HTTPServer(("127.0.0.1", port), Handler)).serve_forever()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
