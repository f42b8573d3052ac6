"""`tenure manifests --keep-ledger`, with the API server calling the webhook."""

import pytest

from tenure.local import ControlPlane
from tenure.testing import eventually
from tests.support.installed import Installed
from tests.support.objects import annotate, as_restored, event_notes, finalizers
from tests.support.shop import Shop
from tests.support.store import Store
from tests.support.widgets import Widget

LEDGER = "tenure.dev/ledger"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keep")
    with ControlPlane(controller_manager=False) as plane, Store().serving() as store:
        with Installed(plane, folder, "tests.support.widgets", "--keep-ledger") as installed:
            installed.start()
            shop = Shop(installed.kube, store)
            shop.log_in()
            yield installed, shop
        assert installed.denials() == []


def test_ledger_is_kept_from_people_but_not_from_clusterctl_and_the_webhook_fails_open(installed):
    installed, shop = installed
    kube = shop.kube
    shop.ready()
    older = as_restored(shop.get(), "annotations", "finalizers")
    shop.change(steps=["main", "second"])
    eventually(lambda: shop.says("Ready")["status"]["observedGeneration"] == 2)
    path = Widget.__kind__.path(kube.namespace, "w") + "?dryRun=All"

    def dry_run(annotations):
        changes = {"metadata": {"annotations": annotations, "finalizers": None}}
        return kube.request("PATCH", path, changes, content_type="application/merge-patch+json")

    # The API server takes a moment to learn the webhook's certificate.
    kept = eventually(lambda: (obj := dry_run(None))["metadata"].get("annotations") and obj)
    assert finalizers(kept) == ["tenure.dev/widget"]
    before = shop.ledger()
    for manifest in as_restored(shop.get()), {**older, "spec": shop.get()["spec"]}:
        shop.replace(manifest)
        assert (shop.ledger(), finalizers(shop.get())) == (before, ["tenure.dev/widget"])
    assert [note for note in event_notes(kube, "w") if not note.startswith("Created:")] == []
    moving = dry_run({LEDGER: None, "clusterctl.cluster.x-k8s.io/delete-for-move": ""})
    assert LEDGER not in moving["metadata"]["annotations"]

    shop.ready("other")
    shop.delete("other")
    installed.replicas[0].kill()
    annotate(kube, Widget, "w", {LEDGER: None})
    assert "annotations" not in shop.get()["metadata"]
