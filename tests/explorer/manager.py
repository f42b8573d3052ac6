"""A program that is like a kubebuilder manager, but starts quickly. It gives each Slip a number from a Book.

Like controller-runtime, it reads from a cache that watches fill, and retries a failed reconcile.
"""

import argparse
import base64
import contextlib
import http.client
import json
import os
import queue
import socket
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

API = "/apis/numbers.example.com/v1"
FINALIZER = "numbers.example.com/slip"

flags = argparse.ArgumentParser()
for name in "--probe-port", "--webhook-port":
    flags.add_argument(name, type=int)
for name in "--lease-namespace", "--annotate-crd", "--die-on-error":
    flags.add_argument(name)
flags = flags.parse_args()
config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
cluster, cache, changes = config["clusters"][0]["cluster"], {"slips": {}, "books": {}}, queue.Queue()
given, superseded = {}, set()
trust = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())


class Refused(Exception):
    pass


def send(method, path, body=None):
    connection = http.client.HTTPSConnection(cluster["server"].removeprefix("https://"), context=trust)
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}", "Content-Type": kind}
    connection.request(method, path, body and json.dumps(body), headers)
    if (reply := connection.getresponse()).status >= 300:
        raise Refused(f"{method} {path}: {reply.status} {reply.read()}")
    return reply


def watch(plural):
    while True:
        with contextlib.suppress(OSError, Refused, http.client.HTTPException):
            listed = json.load(send("GET", f"{API}/{plural}"))
            cache[plural] = {obj["metadata"]["name"]: obj for obj in listed["items"]}
            changes.put(None)
            version = listed["metadata"]["resourceVersion"]
            for event in map(json.loads, send("GET", f"{API}/{plural}?watch=1&resourceVersion={version}")):
                if event["type"] == "ERROR":
                    break
                cache[plural] = {
                    **cache[plural],
                    (name := event["object"]["metadata"]["name"]): event["object"],
                }
                if event["type"] == "DELETED":
                    del cache[plural][name]
                changes.put(None)
        time.sleep(0.05)


def patch(slip, changes, part=""):
    meta = slip["metadata"]
    path = f"{API}/namespaces/{meta['namespace']}/slips/{meta['name']}{part}"
    changes = {
        **changes,
        "metadata": {**changes.get("metadata", {}), "resourceVersion": meta["resourceVersion"]},
    }
    send("PATCH", path, changes).read()
    superseded.add(meta["resourceVersion"])


def reconcile(slip):
    """A number that it has given out unknowingly is missing from the cache until the watch brings it."""
    meta = slip["metadata"]
    # A write from this version would conflict, and so the number of plans would depend on timing.
    if meta["resourceVersion"] in superseded:
        return
    others = [name for name in meta.get("finalizers", ()) if name != FINALIZER]
    if "deletionTimestamp" in meta:
        if FINALIZER in meta["finalizers"]:
            patch(slip, {"metadata": {"finalizers": others}})
    elif FINALIZER not in meta.get("finalizers", ()):
        patch(slip, {"metadata": {"finalizers": [*others, FINALIZER]}})
    elif "status" not in slip and (book := cache["books"].get(slip["spec"]["book"])):
        taken = {other.get("status", {}).get("number") for other in list(cache["slips"].values())}
        number = min(set(range(book["spec"]["first"], 1000)) - taken - set(given.values()))
        patch(slip, {"status": {"number": number, "ready": True}}, "/status")
        given[meta["name"]] = number


class Webhooks(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        response = {"uid": request["uid"], "allowed": True}
        if self.path == "/convert":
            converted = [converted_to(request["desiredAPIVersion"], obj) for obj in request["objects"]]
            response |= {"result": {"status": "Success"}, "convertedObjects": converted}
        elif self.path == "/default" and "first" not in request["object"]["spec"]:
            change = json.dumps([{"op": "add", "path": "/spec/first", "value": 100}]).encode()
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(change).decode()}
        elif self.path == "/validate" and cache["slips"]:
            response |= {"allowed": False, "status": {"message": "the book still has slips"}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({**review, "response": response}).encode())


def converted_to(version, slip):
    [book] = slip.get("spec", {"": None}).values()
    return {**slip, "apiVersion": version, "spec": {"book" if version.endswith("/v1") else "fromName": book}}


if flags.probe_port:
    probes = socket.create_server(("127.0.0.1", flags.probe_port))
if flags.webhook_port:
    folder = Path(os.environ["TMPDIR"], "k8s-webhook-server/serving-certs")
    (serving := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(
        folder / "tls.crt", folder / "tls.key"
    )
    server = ThreadingHTTPServer(("127.0.0.1", flags.webhook_port), Webhooks)
    server.socket = serving.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
if namespace := flags.lease_namespace:
    # It dies if another holds the Lease, and that includes its own predecessor.
    leases = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
    with contextlib.suppress(Refused):
        send("GET", f"{leases}/numbers")
    send("POST", leases, {"metadata": {"name": "numbers", "namespace": namespace}})
if flags.annotate_crd:
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/slips.numbers.example.com"
    before = json.load(send("GET", path))["metadata"].get("annotations", {}).get("starts", "")
    send("PATCH", path, {"metadata": {"annotations": {"starts": before + flags.annotate_crd}}})
if Path(os.environ["TMPDIR"], "broken").exists():
    sys.exit("panic: the state is corrupt")
for plural in cache:
    threading.Thread(target=watch, args=[plural], daemon=True).start()
while True:
    changes.get()
    for slip in list(cache["slips"].values()):
        try:
            reconcile(slip)
        except (OSError, Refused, http.client.HTTPException) as error:
            if flags.die_on_error and " 500 " in str(error):
                if flags.die_on_error == "for-ever":
                    Path(os.environ["TMPDIR"], "broken").touch()
                sys.exit(f"panic: {error}")
            print(error, flush=True)
            threading.Timer(0.5, changes.put, [None]).start()
