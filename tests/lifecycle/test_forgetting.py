import gc
import types

from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.objects import wait_for_event
from tests.support.widgets import widgets

_SHARED = (type, types.ModuleType, types.FunctionType, types.FrameType)


def texts_held_by(root):
    seen, left = {}, [root]
    while left:
        if id(each := left.pop()) not in seen and not isinstance(each, _SHARED):
            seen[id(each)] = each
            # The collector leaves out the keys of a dict whose keys are all text.
            left += [*gc.get_referents(each), *(list(each) if isinstance(each, dict) else ())]
    return {each for each in seen.values() if isinstance(each, str)}


def test_nothing_is_kept_of_an_object_that_has_gone(shop, store, kube, run_controllers):
    manager = run_controllers(widgets, time_scale=0.02).manager
    uids = []
    # Loops hold on to the last thing that they handled, so a second object follows.
    for name in ("first", "second"):
        shop.ready(name)
        uids.append(shop.get(name)["metadata"]["uid"])
        assert uids[-1] in texts_held_by(manager)
        store.locked = True
        shop.delete_all()
        wait_for_event(kube, name, "protection is on")
        store.locked = False
        shop.wait_until_clean()
    eventually(lambda: not {"first", uids[0]} & texts_held_by(manager))


def test_a_follower_keeps_nothing_of_an_object_that_has_gone(shop, kube, control_plane):
    settings = Settings(namespace=kube.namespace, lease="widgets", lease_namespace=kube.namespace)
    with Running([widgets], control_plane.kubeconfig, settings):
        shop.ready("first")
        with Running([widgets], control_plane.kubeconfig, settings) as follower:
            queue = follower.manager._runners[0].queue
            assert len(queue) == 1
            shop.ready("second")
            shop.delete_all()
            shop.wait_until_clean()
            eventually(lambda: len(queue) == 0)
