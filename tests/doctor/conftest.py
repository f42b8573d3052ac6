import base64

import pytest

from tenure.testing.faults import Faults
from tenure.testing.kube import Kube
from tenure.webhooks.certificates import serving_context
from tests.support.clinic import Clinic
from tests.support.operators import Kubelet, Operator
from tests.support.staging import deny
from tests.support.store import Store
from tests.support.widgets import widgets


@pytest.fixture
def clinic(control_plane, kube):
    return Clinic(control_plane, kube)


@pytest.fixture
def denier(control_plane):
    """Gives the clientConfig of a living webhook that denies everything with a message."""
    tls = serving_context(b"".join(control_plane.authority.issue("denier", hosts=["127.0.0.1"])))
    bundle = base64.b64encode(control_plane.authority.certificate).decode()
    with Faults().serve(deny, tls) as port:
        yield lambda says: {"url": f"https://127.0.0.1:{port}/{says.replace(' ', '-')}", "caBundle": bundle}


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


@pytest.fixture(scope="module")
def kubelet(control_plane):
    with Kubelet().serving(control_plane, Kube(control_plane)) as kubelet:
        yield kubelet


@pytest.fixture
def operator(kube, kubelet):
    """Installs operators, and removes them afterwards so that none is a clue in another test."""
    installed = []

    def install(*arguments, **options):
        installed.append(Operator(kube, kubelet, *arguments, **options))
        return installed[-1]

    yield install
    for each in installed:
        for kind in ("ClusterRoleBinding", "ClusterRole"):
            kube.delete(kind, each.role)
        for kind in ("Deployment", "Pod"):
            for obj in kube.list(kind, namespace=each.home):
                kube.delete(kind, obj["metadata"]["name"], namespace=each.home)
