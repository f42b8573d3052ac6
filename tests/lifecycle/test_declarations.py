"""`may_read`, `patches` and `metrics` of a controller."""

from prometheus_client import Counter

from tenure import ConfigMap, Meta, controller
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.objects import wait_for_reason
from tests.support.widgets import Widget, WidgetSpec


async def sign(widget, ctx):
    board = await ctx.get(ConfigMap, "board")
    if widget.name not in board.data:
        await ctx.patch(board, {"data": {widget.name: "was here"}})


def make_board_and_widget(kube):
    kube.create(ConfigMap(metadata=Meta(name="board"), data={"other": "stays"}))
    kube.create(Widget(metadata=Meta(name="w"), spec=WidgetSpec()))


def test_a_patched_kind_is_watched_from_its_first_read_and_keeps_its_other_fields(kube, proxy, namespace):
    kube.install_crds(Widget)
    signer = controller(Widget, patches=[ConfigMap])(sign)
    with Running([signer], proxy.kubeconfig, Settings(namespace=namespace)):
        assert not proxy.seen(path="/configmaps")
        make_board_and_widget(kube)
        eventually(lambda: kube.get(ConfigMap, "board")["data"] == {"other": "stays", "w": "was here"})


def test_patching_a_kind_that_is_only_read_says_what_to_declare(kube, run_controllers):
    run_controllers(controller(Widget, may_read=[ConfigMap])(sign))
    make_board_and_widget(kube)
    wait_for_reason(kube, Widget, "w", "Failed", "add ConfigMap to `patches=`")


def test_a_metric_that_controllers_share_is_served_once(run_controllers):
    calls = Counter("provider_calls", "Calls.", registry=None)
    calls.inc(3)
    pair = [controller(Widget, name=name, metrics=[calls])(sign) for name in ("first", "second")]
    assert run_controllers(*pair).manager.metrics().count(b"\nprovider_calls_total 3.0\n") == 1
