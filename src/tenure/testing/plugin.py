"""The fixtures. pytest loads this file in every project that has Tenure installed, so imports are late."""

from __future__ import annotations

import contextlib
import functools
import re
import secrets
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from tenure.testing import waiting

if TYPE_CHECKING:
    from tenure.explorer import Report, Scenario
    from tenure.kube.model.resource import Kind
    from tenure.local import ControlPlane
    from tenure.targets import Target
    from tenure.testing.background import Running
    from tenure.testing.kube import Kube


@pytest.fixture(scope="session")
def control_plane() -> Iterator[ControlPlane]:
    """A real etcd, API server and garbage collector, shared by the tests of this process."""
    from tenure.local import ControlPlane

    with ControlPlane() as plane:
        yield plane


@pytest.fixture
def namespace(control_plane: ControlPlane, request: pytest.FixtureRequest) -> str:
    """The name of a new namespace for this test alone."""
    from tenure.testing.kube import Kube

    words = re.sub(r"[^a-z0-9]+", "-", request.node.name.lower().removeprefix("test"))
    name = f"{words[:24].strip('-') or 'test'}-{secrets.token_hex(4)}"
    Kube(control_plane).request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    return name


@pytest.fixture(scope="session")
def crd_source() -> Callable[[Kind], dict[str, Any]]:
    """Gives the CRD to install for a kind. Override it to test on another project's real CRDs."""
    from tenure.kube.schema.crd import crd_for

    return crd_for


@pytest.fixture
def kube(
    control_plane: ControlPlane, namespace: str, crd_source: Callable[[Kind], dict[str, Any]]
) -> Iterator[Kube]:
    """A synchronous client that works in the test's namespace."""
    from tenure.testing.conditions import describe_namespace
    from tenure.testing.kube import Kube

    kube = Kube(control_plane, namespace, crd_source=crd_source)
    waiting.describers.append(describer := functools.partial(describe_namespace, kube))
    yield kube
    waiting.describers.remove(describer)


@pytest.fixture
def run_controllers(
    kube: Kube, control_plane: ControlPlane, crd_source: Callable[[Kind], dict[str, Any]]
) -> Iterator[Callable[..., Running]]:
    """Installs the CRDs of controllers or targets, and runs them in the test's namespace until it ends.

    They have the RBAC rules that `tenure manifests` derives. `webhooks=True` also serves their admission
    rules and older versions. Other keyword arguments are `Settings`.
    """
    from tenure.lifecycle.settings import Settings
    from tenure.targets import kinds_of, load_targets
    from tenure.testing.background import Running
    from tenure.testing.webhooks import temporary_webhooks
    from tenure.webhooks.registration import kinds_to_protect

    def run(*targets: Target, webhooks: bool = False, **settings: Any) -> Running:
        controllers = load_targets(targets)
        kube.install_crds(*controllers)
        chosen = Settings(**{"namespace": kube.namespace, **settings})
        kinds = [kind for kind in kinds_of(controllers) if webhooks and kind.origin == "own"]
        serve = functools.partial(
            temporary_webhooks,
            kinds,
            control_plane.kubeconfig,
            crd_source,
            protects=kinds_to_protect(controllers),
        )
        kubeconfig = kube.kubeconfig_for(controllers)
        return started.enter_context(Running(controllers, kubeconfig, chosen, webhooks=serve))

    with contextlib.ExitStack() as started:
        yield run


@pytest.fixture
def explore(control_plane: ControlPlane) -> Callable[..., Report]:
    """`tenure.explorer.explore` on the shared control plane. A violation fails the test."""
    from tenure import explorer

    def run(scenario: Scenario, **options: Any) -> Report:
        report = explorer.explore(scenario, control_plane=control_plane, **options)
        if report.violations:
            pytest.fail(str(report), pytrace=False)
        return report

    return run


@pytest.fixture
def eventually() -> Callable[..., Any]:
    """`tenure.testing.eventually`, for tests that would rather not import it."""
    return waiting.eventually
