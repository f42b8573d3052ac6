import gc
import os
import signal

import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.needs"]

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")

_TENURE_KEPT = ("TENURE_UPSTREAM_CRDS", "TENURE_CACHE_DIR", "TENURE_CONDA_CHANNEL")
_PROCESSES = pytest.StashKey()


def pytest_configure(config):
    """No test, and no process that one starts, can see the user's clusters or cloud accounts."""
    # Under nohup or `&` these are ignored, and so they would be by the processes that tests send them to.
    for number, handler in (signal.SIGHUP, signal.SIG_DFL), (signal.SIGINT, signal.default_int_handler):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, handler)
    for name in list(os.environ):
        theirs = name.startswith(("AWS_", "OS_", "KUBERNETES_", "TENURE_"))
        if theirs and name not in _TENURE_KEPT and not name.startswith("TENURE_TEST_"):
            del os.environ[name]
    os.environ.update(
        KUBECONFIG=os.devnull,
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        BOTO_CONFIG=os.devnull,
        OS_CLIENT_CONFIG_FILE=os.devnull,
        OS_CLIENT_SECURE_FILE=os.devnull,
    )


def pytest_collection_finish():
    """Every test module is loaded by now, and each full garbage collection would go through them all."""
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


@pytest.fixture(autouse=True)
def _logs_to_standard_error():
    """Whatever the last test left: `capture_logs` can leave them on standard output, and a plan silent."""
    from tenure.runtime.logs import configure_logs

    configure_logs("debug", "text")


@pytest.fixture
async def client(control_plane):
    from tenure.kube.client.connect import connect

    client = await connect(control_plane.kubeconfig)
    yield client
    await client.close()


@pytest.fixture
def proxy(control_plane, namespace):
    from tests.support.proxy import ApiProxy

    with ApiProxy(control_plane, namespace=namespace) as proxy:
        yield proxy


@pytest.fixture
async def proxied(proxy):
    """A client whose requests go through `proxy`."""
    from tenure.kube.client.connect import connect

    async with await connect(proxy.kubeconfig) as client:
        yield client


@pytest.fixture(scope="session")
def gadgets(control_plane):
    """Installs the CRD of `tests.support.gadgets.Gadget`, and gives its kind."""
    from tenure.kube.schema.crd import crd_for
    from tenure.testing.kube import Kube
    from tests.support.gadgets import Gadget

    Kube(control_plane).install_crds(crd_for(Gadget.__kind__))
    return Gadget.__kind__


@pytest.fixture(scope="session")
def crd_source():
    from tests.support.crds import crd_for

    return crd_for


@pytest.fixture
def tenure_run(control_plane, namespace, tmp_path, request):
    """Starts `tenure run` for the test's namespace; later flags win. Install the CRDs first."""
    from tests.support.command import ControllerProcess

    processes = request.node.stash.setdefault(_PROCESSES, [])
    defaults = ["--kubeconfig", control_plane.kubeconfig, "--namespace", namespace]
    defaults += ["--metrics-bind-address=0", "--health-probe-bind-address=0"]

    def start(*arguments, env=None, wait=True):
        log = tmp_path / f"tenure-run-{len(processes) + 1}.log"
        process = ControllerProcess([*defaults, *arguments], log=log, env={**os.environ, **(env or {})})
        processes.append(process)
        process.start(wait=wait)
        return process

    yield start
    for process in processes:
        process.child.kill()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for process in item.stash.get(_PROCESSES, ()):
            lines = process.log.read_text(errors="replace").splitlines()
            report.sections.append((str(process.log), "\n".join(lines[-200:])))
    return report
