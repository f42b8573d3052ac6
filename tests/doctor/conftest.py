import pytest

from tests.support.clinic import Clinic
from tests.support.store import Store
from tests.support.widgets import widgets


@pytest.fixture
def clinic(control_plane, kube):
    return Clinic(control_plane, kube)


@pytest.fixture
def store(kube):
    """The widgets' provider, with its login in the test's namespace."""
    kube.install_crds(widgets)
    with Store().serving() as store:
        login = {"url": store.url, "token": "token-of-acme"}
        kube.create(
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": login}
        )
        yield store
