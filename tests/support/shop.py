import json
import re

import pytest

from tenure import ConfigMap, Meta, Namespace, Secret
from tenure.kube.errors import ApiError
from tenure.testing import eventually
from tenure.testing.kube import Kube
from tests.support.objects import (
    annotate,
    as_restored,
    condition,
    wait_for_event,
    wait_for_reason,
    wait_until_gone,
)
from tests.support.store import Store
from tests.support.widgets import Widget, WidgetSpec, widgets


@pytest.fixture
def store():
    with Store().serving() as store:
        yield store


class Shop:
    """Widgets in the test's namespace, and the store behind them."""

    def __init__(self, kube, store, kind=Widget):
        self.kube, self.store, self.kind = kube, store, kind

    def next_door(self):
        """The same kind and store in a new namespace, whose name begins with this one's."""
        kube = Kube(self.kube._plane, f"{self.kube.namespace}-2")
        kube.create(Namespace(metadata=Meta(name=kube.namespace)))
        other = Shop(kube, self.store, self.kind)
        other.log_in()
        return other

    def export(self, name="w"):
        return as_restored(self.get(name), "annotations", "finalizers", "labels")

    def answer(self, reason, answer=None):
        """Waits for a message that asks for an annotation, and sets that."""
        asked = re.search(r"(tenure.dev/\S+?)=([^\s,]+)", condition(self.says(reason))["message"])
        value = asked[2].rpartition("=")[0] + f"={answer}" if answer else asked[2]
        annotate(self.kube, self.kind, "w", {asked[1]: value})

    def log_in(self, token="token-of-acme", name="login", url=None):
        data = {"url": (url or self.store.url).encode(), "token": token.encode()}
        self.kube.apply(Secret(metadata=Meta(name=name), data=data))

    def create(self, name="w", metadata=None, **spec):
        return self.kube.create(
            self.kind(metadata=Meta(name=name, **(metadata or {})), spec=WidgetSpec(**spec))
        )

    def change(self, name="w", **spec):
        self.kube.patch(self.kind, name, {"spec": spec})

    def get(self, name="w"):
        return self.kube.get(self.kind, name)

    def ledger(self, name="w"):
        return json.loads(self.get(name)["metadata"]["annotations"]["tenure.dev/ledger"])

    def states(self, name="w"):
        return [entry["state"] for entry in self.ledger(name)["entries"]]

    def says(self, reason, saying="", name="w"):
        return wait_for_reason(self.kube, self.kind, name, reason, saying)

    def ready(self, name="w", **spec):
        """Creates a widget, and returns the ID of its thing."""
        self.create(name, **spec)
        return self.says("Ready", name=name)["status"]["id"]

    def delete(self, name="w"):
        self.kube.delete(self.kind, name)
        wait_until_gone(self.kube, self.kind, name)

    def replace(self, manifest, name="w"):
        """`kubectl replace`: all metadata and the spec are the manifest's, and the status stays."""
        kept = {k: v for k, v in manifest["metadata"].items() if k in ("name", "annotations", "finalizers")}

        def put():
            metadata = {**kept, "resourceVersion": self.get(name)["metadata"]["resourceVersion"]}
            path = self.kind.__kind__.path(self.kube.namespace, name) + "?fieldManager=kubectl-replace"
            try:
                return self.kube.request("PUT", path, {**manifest, "metadata": metadata})
            except ApiError as error:
                if error.code != 409:
                    raise

        eventually(put)

    def clone(self, id, new_id=None):
        """As a console's Clone button does, with the marker."""
        made = self.store.add(marker=self.store.things[id]["marker"])
        self.store.things[new_id or made] = {**self.store.things.pop(made), "id": new_id or made}
        return new_id or made

    def tombstones(self):
        stones = self.kube.list(ConfigMap, namespace="tenure-tombstones")
        records = {stone["metadata"]["name"]: json.loads(stone["data"]["tombstone"]) for stone in stones}
        ours = {
            name: r for name, r in records.items() if r["owner"][2] == self.kube.namespace and "entry" in r
        }
        return {name: (r["why"], r["entry"]["state"].get("id")) for name, r in ours.items()}

    def warns(self, saying, name="w"):
        wait_for_event(self.kube, name, saying)

    def wait_until_consistent(self, count):
        """Each widget is ready and shows the ID of a thing of its own, and there is no other thing."""

        def check():
            found = self.kube.list(self.kind)
            assert [condition(w).get("reason") for w in found] == ["Ready"] * count
            assert sorted(w["status"]["id"] for w in found) == sorted(self.store.things)
            return True

        eventually(check)

    def delete_all(self):
        for widget in self.kube.list(self.kind):
            self.kube.delete(self.kind, widget["metadata"]["name"])

    def wait_until_clean(self):
        wait_until_gone(self.kube, self.kind)
        assert self.store.things == {}


@pytest.fixture
def shop(kube, store):
    kube.install_crds(widgets)
    shop = Shop(kube, store)
    shop.log_in()
    return shop
