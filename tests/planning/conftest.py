import pytest

from tests.support.planning import plan_for
from tests.support.shop import shop, store  # noqa: F401
from tests.support.widgets import widgets


@pytest.fixture
def plan(shop, proxy):  # noqa: F811
    """Plans the test's namespace, and fails if the API server or the store gets a write."""

    def make(*targets, **options):
        writes = shop.store.faults.writes
        made = plan_for(
            proxy, shop.kube.namespace, *(targets or [widgets]), **{"time_scale": 0.01, **options}
        )
        assert shop.store.faults.writes == writes
        return made

    return make
