"""`tenure import`, for a driver of an author's own."""

import graphlib
import json
import re
import urllib.request

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Adopt, Existing, Meta, Resource, Unmarked, controller, kind_of, resource
from tenure.inventory.manifests import Candidate, closing_edges, names_of
from tests.support.clinic import invoke
from tests.support.shop import Shop
from tests.support.widgets import TaggedThings, WidgetSpec, WidgetStatus, site_of

SITE = '{"region": "north", "login": {"name": "login"}}'


@resource("imports.tenure.dev/v1")
class Crate(Resource):
    """An import reads its kind's ledgers in every namespace, so no other test may use this kind."""

    spec: WidgetSpec = WidgetSpec()
    status: WidgetStatus = WidgetStatus()


class Importable(TaggedThings):
    """It has no room for a marker, so only a ledger shows a holder. Its listing blocks."""

    identity = Unmarked(settles_within=1)

    def existing(self, at, wanted):
        login = {key: value.decode() for key, value in at.secret(at.site.login).data.items()}
        request = urllib.request.Request(
            f"{login['url']}/things?marker-starts=none", headers={"Authorization": login["token"]}
        )
        with urllib.request.urlopen(request) as reply:
            things = json.load(reply)
        return [Existing(t["id"], widget_for(t), marker=None, tags=t.get("tags", {})) for t in things]


def widget_for(thing):
    spec = WidgetSpec(adopt=thing["id"], size=thing["size"])
    return Crate(metadata=Meta(name=thing.get("title", "")), spec=spec)


@controller(Crate, drivers=[Importable])
async def importing(widget, ctx):
    await ctx.external("main", Importable, site_of(widget), widget.spec.size, adopt=Adopt(widget.spec.adopt))


@pytest.fixture
def shop(kube, store):
    kube.install_crds(importing)
    shop = Shop(kube, store, Crate)
    shop.log_in()
    return shop


@pytest.fixture
def run(shop, proxy):
    def run(*flags, target=__file__):
        result = invoke("import", target, "--kubeconfig", proxy.kubeconfig, "-n", shop.kube.namespace, *flags)
        assert proxy.writes() == []
        return result

    return run


def names(result):
    return re.findall(r"^  name: (.*)", result.stdout, re.MULTILINE)


def test_what_is_imported_is_adopted_and_kept_and_not_imported_again(shop, run, run_controllers):
    store = shop.store
    first = store.add(marker="none", size=3, title="Größe_1 / A", tags={"app": "shop", "tier": "a"})
    store.add(marker="none", size=4, title="other", tags={"app": "else", "tier": "b"})
    assert "name one with --site" in run().stderr
    assert names(run("--site", SITE, "--tag", "tier")) == ["groe-1-a", "other"]
    result = run("--site", SITE, "--tag", "tier", "--tag", "app=shop", "--kind", "crates")
    assert result.exit_code == 0 and "Crate: read 2 of 2" in result.stderr
    with run_controllers(importing):
        shop.kube.apply(result.stdout)
        shop.says("Ready", name="groe-1-a")
        again = run()
        assert names(again) == ["other"] and "1 manifest; 1 resource already held" in again.stderr
        shop.delete("groe-1-a")
    assert store.things[first]["size"] == 3
    assert run("--site", SITE, "--tag", "app=shop").stdout == result.stdout


def test_a_resource_whose_manifest_would_be_refused_is_named_and_left_out(shop, run):
    bad = shop.store.add(marker="none", size="big")
    shop.store.add(marker="none", size=1, title="good")
    result = run("--site", SITE)
    assert (result.exit_code, names(result)) == (1, ["good"])
    assert f"Crate {bad}: its manifest would be refused: spec.size" in result.stderr


def test_mistakes_are_explained(shop, run):
    assert "can import Crate" in str(run("--kind", "gadget").exception)
    assert "has the method `existing`" in str(run(target="tests.support.widgets").exception)
    assert "has the fields region, login" in str(run("--site", '{"zone": 1}').exception)
    assert "namespace nowhere does not exist" in str(run("-n", "nowhere").exception)
    assert run("--site", "{").exit_code == run("--tag", "=a").exit_code == 2
    shop.log_in(token="wrong")
    refused = run("--site", SITE)
    assert (refused.exit_code, refused.stdout) == (1, "") and "the store answered 401" in refused.stderr


@given(st.lists(st.text() | st.sampled_from(["a", "A", "a_", "taken", "x" * 70, "x" * 71]), max_size=8))
def test_names_are_valid_distinct_and_the_same_in_any_order(titles):
    kind = kind_of(Crate)
    candidates = [
        Candidate(kind, Existing("_" * n, Crate(metadata=Meta(name=title)), marker=None), str(n))
        for n, title in enumerate(titles)
    ]
    taken = {kind.ref("team", "taken")}
    made = names_of(candidates, taken, "team")
    assert all(re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name) for name in made)
    assert len({*made, "taken"}) == len(titles) + 1
    assert names_of(candidates[::-1], taken, "team") == made[::-1]


@given(st.dictionaries(st.integers(0, 6), st.lists(st.integers(0, 7), max_size=4)))
def test_only_references_that_close_a_circle_are_dropped(graph):
    closing = closing_edges(graph)
    rest = {node: set(targets) - closing.get(node, set()) for node, targets in graph.items()}
    graphlib.TopologicalSorter(rest).prepare()
    for node, targets in closing.items():
        for target in targets:
            with pytest.raises(graphlib.CycleError):
                graphlib.TopologicalSorter(rest | {node: {*rest[node], target}}).prepare()
