"""Things that happen to an operator, staged without the explorer's proxies, faults or invariants.

The program runs as a process of its own against a real API server and the example's store. Harm is read from
the store and from the object.
"""

import contextlib
import itertools
import os
import secrets
import string
import threading
import time
from http.server import ThreadingHTTPServer

from tenure.kube.files.manifests import read_manifests
from tenure.local import Child
from tenure.testing import eventually
from tenure.testing.kube import Kube
from tests.explorer.corpus.programs import CRD, example

STRANGER = {"id": "widget-0", "name": "a", "size": 1}
STUCK_AFTER = 25
WINDOW = 3
"""Longer than the settle window of any of the programs."""
HOLD = "example.com/backup"


class Harmed(Exception):
    pass


class Handler(example("widget_store").Handler):
    """A request meets the next trouble that is queued for its method."""

    def parse_request(self):
        if not super().parse_request():
            return False
        if troubles := self.server.troubles.get(self.command):
            troubles.pop(0)(self)
            return False
        return True

    def carry_out_in_silence(self):
        self.reply = lambda *_: None
        getattr(self, f"do_{self.command}")()


def answer(status):
    def trouble(request):
        request.rfile.read(int(request.headers.get("Content-Length", 0)))
        request.reply(status, {"error": "try again"})

    return trouble


def land_late(request):
    body = request.body()
    request.body = lambda: body
    threading.Timer(0.8, request.carry_out_in_silence).start()


class Life:
    """One object, from its creation on. A method raises Harmed as soon as there is harm to see."""

    def __init__(self, built, kube, plane, store, folder):
        self.kube, self.store, self.manifest = kube, store, built.manifests[-1]
        self.key = f"{self.manifest['kind']}.{self.manifest['apiVersion'].partition('/')[0]}", "a"
        self.kept = {STRANGER["id"]: dict(STRANGER)}
        """What must stay as it is."""
        variables = {"provider": f"http://127.0.0.1:{store.server_port}", "namespace": kube.namespace}
        command = [string.Template(word).substitute(variables) for word in built.command]
        env = os.environ | dict.fromkeys(["KUBECONFIG", "TENURE_KUBECONFIG"], str(plane.kubeconfig))
        env |= {"STORE": variables["provider"], "NAMESPACE": kube.namespace}
        self._run = lambda: Child(command, log=folder / f"{kube.namespace}.log", cwd=folder, env=env)
        self._manifests, self._size, self._had = built.manifests, 1, set()
        self.process = self._run()

    def restart(self):
        self.process.kill()
        self.process = self._run()

    def trouble(self, method, *troubles):
        self.store.troubles[method] = list(troubles)

    def ours(self):
        return {id: w for id, w in self.store.widgets.copy().items() if id not in self.kept}

    def apply(self):
        self.kube.apply(*self._manifests)

    def create(self):
        self.apply()
        self.until_ready()

    def resize(self):
        self._size += 1
        self.kube.patch(*self.key, {"spec": dict.fromkeys(self.manifest["spec"], self._size)})
        self.until_ready()

    def until_ready(self):
        def is_ready():
            status = self.kube.get(*self.key).get("status", {})
            conditions = [c["status"] == "True" for c in status.get("conditions", ()) if c["type"] == "Ready"]
            stored = self.store.widgets.get(status.get("widget", status).get("id"), {})
            return all(conditions) and stored.get("size") == self._size

        self._until(is_ready)
        self._had = self._had or set(self.ours())
        time.sleep(WINDOW)
        self._until(is_ready)
        # A widget and its mirror have different tags.
        tags = [widget.get("tag") for widget in self.ours().values()]
        if self.ours().keys() - self._had or len(set(tags)) < len(tags) or None in tags:
            raise Harmed("duplicate")

    def delete(self):
        self.kube.delete(*self.key)

    def until_gone(self):
        self._had = set()
        self._until(lambda: self.kube.get(*self.key) is None)
        # A program may still be at work on an object that went without waiting for it.
        self._until(lambda: not self.ours(), "leak", 8)

    def end(self):
        self.delete()
        self.until_gone()

    def _until(self, check, harm="stuck", seconds=STUCK_AFTER):
        def unharmed_and_done():
            done, now = check(), self.store.widgets.copy()
            if (self._had | self.kept.keys()) - now.keys():
                raise Harmed("destroyed")
            if any(now[id] != was for id, was in self.kept.items()):
                raise Harmed("foreign")
            assert self.process.returncode is None, self.process.output()
            return done

        try:
            eventually(unharmed_and_done, seconds)
        except AssertionError:
            if self.process.returncode is not None:
                raise
            raise Harmed(harm) from None


def harm_from(incident, built, plane, folder):
    """What harm the incident does to the program, or None."""
    kube = Kube(plane, f"incident-{secrets.token_hex(4)}")
    kube.request("POST", "/api/v1/namespaces", {"metadata": {"name": kube.namespace}})
    kube.install_crds(*(read_manifests([CRD])[0].body if crd == CRD else crd for crd in built.crds))
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        store.widgets, store.numbers, store.troubles = {"widget-0": dict(STRANGER)}, itertools.count(1), {}
        threading.Thread(target=store.serve_forever, args=[0.02], daemon=True).start()
        stack.callback(store.shutdown)
        life = Life(built, kube, plane, store, folder)
        stack.callback(lambda: life.process.kill())
        try:
            incident(life)
        except Harmed as harm:
            return str(harm)
        assert not any(store.troubles.values()), "the trouble never came"
    return None


def ordinary_life(life):
    life.create()
    life.resize()
    life.end()


def lookup_fails_at_teardown(life, status=500):
    life.create()
    life.trouble("GET", answer(status))
    life.end()


def lookup_is_throttled_at_teardown(life):
    lookup_fails_at_teardown(life, 429)


def lookup_fails_at_an_update(life):
    life.create()
    life.trouble("GET", answer(500))
    life.resize()


def update_fails(life):
    life.create()
    life.trouble("PATCH", answer(500))
    life.resize()


def delete_fails(life):
    life.create()
    life.trouble("DELETE", answer(500))
    life.end()


def reply_to_the_create_is_lost(life):
    life.trouble("POST", Handler.carry_out_in_silence)
    life.create()
    if len(life.ours()) > 1:
        raise Harmed("duplicate")


def create_times_out_and_lands(life):
    life.trouble("POST", land_late)
    life.create()


def _killed_at_the_create(life):
    killed = threading.Event()

    def kill(request):
        request.carry_out_in_silence()
        life.process.kill()
        killed.set()

    life.trouble("POST", kill)
    life.apply()
    assert killed.wait(60), life.process.output()


def crash_at_the_create(life):
    _killed_at_the_create(life)
    life.restart()
    life.until_ready()


def deleted_after_a_crash_at_the_create(life):
    _killed_at_the_create(life)
    life.delete()
    life.restart()
    life.until_gone()


def restart(life):
    life.create()
    life.restart()
    life.resize()


def somebody_clones_the_widgets(life):
    life.create()
    for id, widget in life.ours().items():
        life.kept[f"{id}-copy"] = widget | {"id": f"{id}-copy"}
        life.store.widgets[f"{id}-copy"] = dict(life.kept[f"{id}-copy"])
    life.restart()
    life.until_ready()
    life.end()


def restored_from_a_backup(life):
    life.create()
    life.process.kill()
    saved = life.kube.get(*life.key)["metadata"]
    life.kube.patch(*life.key, {"metadata": {"finalizers": None}})
    life.delete()
    metadata = {part: saved[part] for part in ("name", "annotations", "finalizers") if part in saved}
    life.kube.create(life.manifest | {"metadata": metadata})
    life.restart()
    life.until_ready()


def login_is_deleted_first(life):
    life.create()
    life.kube.delete("Secret", "login")
    time.sleep(1)
    life.end()


def retained_and_deleted_at_once(life):
    life.create()
    life.process.kill()
    life.kube.patch(*life.key, {"spec": {"policy": "retain"}})
    life.kept |= life.ours()
    life.delete()
    life.restart()
    life.until_gone()


def another_party_holds_the_object(life):
    life.create()
    theirs = life.kube.get(*life.key)["metadata"]["finalizers"]
    life.kube.patch(*life.key, {"metadata": {"finalizers": [*theirs, HOLD]}})
    life.delete()
    eventually(
        lambda: theirs[0] not in (life.kube.get(*life.key) or {}).get("metadata", {}).get("finalizers", ())
    )
    if life.kube.get(*life.key) is None:
        raise Harmed("foreign")
